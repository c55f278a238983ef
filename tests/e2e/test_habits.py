"""How every command of prof behaves on a terminal, in a pipe, and with users' text."""

import json
import os
import re
import subprocess

import pytest

from harness.foreign import cpu
from harness.reports import on_terminal, width
from harness.sandbox import TIMEOUT_S
from harness.windows import timed, write_kind

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
WIPE = "\r\x1b[K"
HOSTILE = '\x1b[2J\r\n"\\%s%n\x9b\u202e é'
REPORTS = [["top"], ["top", "--by", "thread"], ["top", "--calls", "."], ["top", "--lines"],
           ["spans"], ["export"]]


@pytest.fixture
def shown(installation):
    """Gives what a command leaves on the screen, where a slow machine may have shown progress."""

    def run(*arguments, **options):
        with on_terminal(installation.prof, *arguments, **options) as screen:
            return screen.read().rpartition(WIPE)[2]

    return run


def window_about(folder, name):
    labels = {"thread": name, "scope": name, "span": 1}
    write_kind(folder, "cpu", [timed([name + "!", name], 5, **labels)], notes=[name])
    write_kind(folder, "spans", [timed([name], 5, start=1, **labels)])
    return folder


def test_every_command_has_help_with_examples_that_is_paged(prof, shown):
    commands = re.findall(r"^  (\w+) ", prof("--help").stdout, re.MULTILINE)
    assert len(commands) >= 11
    for command in commands:
        text = prof(command, "--help").stdout
        assert re.search(rf"Examples:\n.*prof .*{command}", text), command
        paged = shown(command, "--help", PAGER="sed 's/^/|/'")
        assert paged == "".join(f"|{line}\n" for line in text.splitlines())


def test_a_mistyped_option_gets_a_suggestion(refusal):
    assert "did you mean --focus?" in refusal("graph", "--focsu", "x", status=2)


def test_colour_only_on_a_terminal_that_wants_it(prof, shown, tmp_path):
    path = cpu({"a<main": 9, "b<main": 1}).write(tmp_path / "a")
    plain, coloured = prof("top", path, env={"TERM": "xterm"}).stdout, shown("top", path)
    assert "\x1b" not in plain and COLOUR.search(coloured) and COLOUR.sub("", coloured) == plain
    assert shown("top", path, NO_COLOR="1") == shown("top", path, TERM="dumb") == plain
    assert json.loads(shown("top", path, "--json"))


def test_long_names_are_cut_only_on_a_terminal(prof, shown, tmp_path):
    names = ["x" * 200, "語" * 200, "\x1b" * 200, "y" * 34]
    path = cpu(dict.fromkeys(names, 1)).write(tmp_path / "a.pprof")
    assert names[0] in prof("top", path).stdout
    rows = shown("top", path, columns=70, NO_COLOR="1").splitlines()[4:8]
    assert [width(row) for row in rows] == [70, 70, 70, 69]
    assert [row.endswith("...") for row in rows] == [True, True, False, True]


@pytest.mark.parametrize("command", REPORTS[:-1], ids=" ".join)
def test_reports_fit_the_width(shown, tmp_path, command):
    text = shown(*command, window_about(tmp_path, "long 語name" * 30), columns=72)
    assert 70 <= max(width(COLOUR.sub("", line)) for line in text.splitlines()) <= 72


@pytest.mark.parametrize("command", REPORTS, ids=" ".join)
def test_hostile_names_stay_text(prof, report, tmp_path, command):
    text = prof(*command, window_about(tmp_path / "hostile", HOSTILE)).stdout
    harmless = prof(*command, window_about(tmp_path / "harmless", "f")).stdout
    assert text.replace("\n", "").isprintable() and text.count("\n") == harmless.count("\n")
    if command != ["export"]:
        assert json.dumps(HOSTILE) in json.dumps(report(*command, tmp_path / "hostile"))


def test_slow_work_shows_progress_and_wipes_it(installation, tmp_path):
    os.mkfifo(tmp_path / "slow")
    with on_terminal(installation.prof, "top", tmp_path / "slow", NO_COLOR="1") as screen:
        screen.read(until="prof: reading slow")
        cpu({"f": 1}).write(tmp_path / "slow")
        assert screen.read().rpartition(WIPE)[2].startswith("cpu profile\n")


@pytest.mark.parametrize("command", [
    "top", "spans", "export", "merge -o -", "graph -o - --format dot", "graph -o - --format svg",
])
def test_a_closed_pipe_is_quiet_but_a_full_disk_is_not(installation, tmp_path, command):
    def run(descriptor):
        return subprocess.run([installation.prof, *command.split(), window_about(tmp_path, "f")],
                              stdout=descriptor, stderr=subprocess.PIPE, text=True,
                              timeout=TIMEOUT_S)

    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe, open("/dev/full", "wb") as full:
        closed, failed = run(pipe), run(full)
    assert (closed.returncode, closed.stderr) == (0, "")
    assert failed.returncode == 1 and "No space left" in failed.stderr
