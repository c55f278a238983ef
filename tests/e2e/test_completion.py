"""Tab completion, typed into real shells."""

import os
import shutil

import pytest
from conftest import BUILD
from harness import help_text
from harness.sandbox import Sandbox
from harness.shells import Shell

ODD_NAME = "odd $(touch run) `touch run` 'it\"s; *.pprof"


@pytest.fixture(scope="module")
def home(installation):
    with Sandbox(installation) as box:
        for name, folder in [("prof.bash", "bash-completion/completions"),
                             ("_prof", "zsh/site-functions")]:
            (box.folder / "share" / folder).mkdir(parents=True)
            shutil.copy(BUILD / "packaging" / name, box.folder / "share" / folder)
        (box.folder / "files/sources").mkdir(parents=True)
        for name in ["some.pprof", ODD_NAME]:
            (box.folder / "files" / name).touch()
        yield box


@pytest.fixture(scope="module")
def host(home):
    return home.serve()


@pytest.fixture(scope="module", params=["bash", "zsh"])
def shell(request, home):
    environment = home.environment(preload=None, dir=None)
    environment["PATH"] = f"{home.installation.folder}:{environment['PATH']}"
    environment["XDG_DATA_DIRS"] = str(home.folder / "share")
    shell = Shell(request.param, home.folder, environment)
    yield shell
    shell.close()


def test_subcommands(shell, prof):
    assert shell.offers("prof ") == {*help_text.subcommands(prof), "help"}
    assert shell.tab("prof dis") == ["prof", "disasm"]
    assert shell.tab("prof help me")[-1] == "merge"
    assert shell.tab("prof --v")[-1] == "--version"


def test_every_commands_options(shell, prof):
    for command in help_text.subcommands(prof):
        assert shell.offers(f"prof {command} -") == help_text.flags(prof, command) | {"--help"}


def test_kinds(shell, prof):
    kinds = help_text.kinds(prof)
    assert shell.offers("prof fetch 1 ") == kinds | {"binary"}
    assert shell.offers("prof fetch --seconds 5 1 ") == kinds | {"binary"}
    assert shell.offers("prof top --kind ") == kinds - {"trace"}
    assert shell.tab("prof top --kind=mu")[-1] == "--kind=mutex"
    assert shell.tab("prof fetch grpc://localhost:7070 mu")[-1] == "mutex"
    for line in ["run --profiles", "push 1 --kinds", "ctl 1 start", "ctl 1 set profiles"]:
        assert shell.tab(f"prof {line} cpu,bl")[-1].rstrip(",") == "cpu,block"
    assert shell.tab("prof push 1 --kinds pe")[-1] == "pe"


@pytest.mark.parametrize("line, words", [
    ("run --cpu-timer", "auto posix perf"), ("run --start", "now manual"),
    ("run --children", "on off"), ("graph --format", "svg pdf png dot"),
    ("export --format", "folded"), ("top --by", "thread scope lock pid"),
    ("ctl 1 set symbols", "full names none"), ("ctl --json 1 info", "env pid"),
    ("ctl 1 set children", ""),
    ("ctl 1 set symbols full", ""), ("ctl 1 status", ""), ("top -n", ""), ("list", ""),
])
def test_keywords(shell, line, words):
    assert shell.offers(f"prof {line} ") == set(words.split())


def test_control_commands_are_the_collectors(shell, home, host):
    assert shell.offers("prof ctl 1 ") == help_text.verbs(home, host)
    settings = help_text.settings(home, host)
    fixed = {"dir", "fifo", "log", "start", "duration", "children", "only"}
    assert shell.offers("prof ctl 1 get ") == settings
    assert shell.offers("prof ctl 1 set ") == settings - fixed


def test_targets(shell, host):
    for command in ["ctl", "ctl --json", "fetch", "serve", "push"]:
        offered = shell.offers(f"prof {command} ")
        assert str(host.pid) in offered and str(os.getpid()) not in offered
        assert all(word.isdigit() for word in offered)
    assert shell.tab("prof ctl ./ct")[-1] == "./ctl"
    assert any(word.endswith(str(host.pid)) for word in shell.offers("prof ctl 1 gc pid="))


def test_files_and_folders(shell):
    for line in ["top", "top a.pprof", "list main", "top --base", "graph -o", "run --log"]:
        assert shell.tab(f"prof {line} files/som")[-1] == "files/some.pprof"
    for line in ["list --source", "run --dir"]:
        assert shell.offers(f"prof {line} files/so") == {"files/sources"}


def test_run_completes_a_command_line(shell):
    for flags in ["--", "", "--labels=a=b:c --jemalloc --", "--cpu-hz 10"]:
        assert shell.tab(f"prof run {flags} takes_stock_of_i")[-1] == "takes_stock_of_itself"
        assert shell.tab(f"prof run {flags} prof top --hide")[-1] == "--hide-runtime"


def test_text_stays_text(shell, home):
    odd = home.start("obey", ODD_NAME, fifo=home.folder / "$(touch run) x", start="manual")
    odd.ask("ping")
    assert shell.tab("prof top files/od") == ["prof", "top", "files/" + ODD_NAME]
    assert str(odd.pid) in shell.offers("prof ctl ")
    odd.finish()
    for line in ["", "ctl", "ctl 1", "ctl 1 set", "ctl 1 start", "top --kind", "run --profiles"]:
        for word in ["'$(touch run)'", "'x[$(touch run)]'", "\\`touch\\ run\\`,"]:
            shell.tab_and_erase(f"prof {line} {word}")
            shell.tab_and_erase(f"prof {line} {word} ")
    assert not (home.folder / "run").exists()
