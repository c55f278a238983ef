"""prof list and prof disasm, and naming a profile's addresses afterwards, on a real program."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from harness.foreign import CPU, Builder
from harness.profiles import Profile
from harness.reports import flats, on_terminal
from harness.sandbox import TIMEOUT_S, Sandbox

ROOT = Path(__file__).resolve().parents[2]


def tool(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=TIMEOUT_S,
                          **options).stdout


@pytest.fixture(scope="module")
def runs(installation):
    """Profiles of one build, whose files have all been moved to kept/ since."""
    with Sandbox(installation) as box:
        built, kept = box.folder / "built", box.folder / "kept"
        (built / "src").mkdir(parents=True)
        shutil.copy(ROOT / "tests/programs/hot_line.c", built / "src")
        for name, flags in [("app", "-O2"), ("other", "-O1")]:
            tool("gcc", "-g", flags, "-D_GNU_SOURCE", f"-I{ROOT}", "src/hot_line.c", "-o", name,
                 cwd=built)
        tool("objcopy", "--only-keep-debug", "app", "app.debug", cwd=built)
        tool("strip", "app", "-o", "stripped", cwd=built)
        box.run(built / "app", dir="full")
        box.run(built / "app", dir="bare", symbols="none")
        box.run(built / "stripped", dir="stripped")
        built.rename(kept)
        yield box.folder


@pytest.fixture
def rebuilt(runs):
    """Puts a file of kept/ where the program was."""
    (runs / "built").mkdir()
    yield lambda name, place="app": shutil.copy(runs / "kept" / name, runs / "built" / place)
    shutil.rmtree(runs / "built")


def costliest(rows):
    return max(rows, key=lambda row: row["cum"])


@pytest.mark.parametrize("kind, function, mark", [
    ("cpu", "square", "CPU"), ("cpu", "compute", "CALL"), ("heap", "allocate", "HEAP"),
    ("mutex", "hold", "MUTEX"),
])
def test_list_shows_the_guilty_line(report, runs, kind, function, mark):
    listed = report("list", function, "full", "--kind", kind, "--source", "kept", cwd=runs)
    first = listed["functions"][0]
    assert (first["name"], first["problem"]) == (function, None)
    assert f"{mark} LINE" in costliest(first["lines"])["text"]
    assert f" {function}(" in first["lines"][0]["text"]
    assert sum(row["flat"] for row in first["lines"]) == first["flat"]


def test_a_missing_source_is_explained_and_the_lines_still_counted(prof, runs):
    text = prof("list", "square", "full", cwd=runs).stdout
    assert "hot_line.c is missing" in text and "--source DIR" in text
    assert re.search(r"ms +\d+\.\d%  12\n", text)


def test_long_functions_changed_sources_and_odd_paths(prof, report, tmp_path):
    source = tmp_path / "long.c"
    source.write_text("".join(f"\tline {n} \x1b[2J\n" for n in range(1, 301)))
    os.mkfifo(tmp_path / "fifo")
    builder = Builder(CPU)
    builder.message.time_nanos = time.time_ns()
    for name, path, lines in [("long", source, [100, 200]), ("odd", tmp_path / "fifo", [1])]:
        for line in lines:
            builder.sample([builder.location(name)], [1, 10**6])
            builder.message.location[-1].line[0].line = line
        builder.message.function[-1].filename = builder.string(str(path))
    path = builder.write(tmp_path / "a")

    text = prof("list", "long", path).stdout
    assert "100      line 100 \\x1b[2J\n" in text and "line 150" not in text
    assert "has changed" not in text
    assert "line 150" in prof("list", "long", path, "--all").stdout
    os.utime(source, (time.time() + 60,) * 2)
    assert "has changed" in report("list", "long", path)["functions"][0]["problem"]
    assert "fifo is missing" in prof("list", "odd", path).stdout
    assert {row["cum"] for row in report("list", "long", path, "--base", path, "--base", path)
            ["functions"][0]["lines"]} == {0, -(10**6)}


def test_a_listing_is_paged_if_it_fills_the_screen(installation, runs):
    for rows, is_paged in [(5, True), (500, False)]:
        with on_terminal(installation.prof, "list", "square", runs / "full", rows=rows,
                         PAGER="echo paged; cat") as screen:
            assert ("paged\n" in screen.read()) == is_paged


def test_disasm_puts_each_sample_on_its_instruction(report, runs):
    [function] = report("disasm", "square", "full", "--binary", "kept", cwd=runs)["functions"]
    assert function["name"] == "compute", "it was inlined there"
    truth = {}
    for sample in Profile(next(runs.glob("full/*.cpu.pprof"))).samples:
        if sample.names[0] in ["square", "compute"]:
            address = sample.frames[0].address
            truth[address] = truth.get(address, 0) + sample.values["cpu"]
    rows = [row for row in function["instructions"] if row["flat"]]
    assert truth.items() <= {row["address"]: row["flat"] for row in rows}.items()
    on_multiplying = [row for row in rows if row["text"].startswith("imul")]
    assert sum(row["flat"] for row in on_multiplying) > 0.7 * function["flat"]
    assert {row["source"] for row in on_multiplying} == {"hot_line.c:12, inlined from square"}


def test_disasm_charges_a_caller_at_its_call(report, runs):
    for profile, name in [("full", "^main$"), ("stripped", r"^stripped\+")]:
        functions = report("disasm", name, profile, "--kind", "heap", "--binary", "kept",
                           cwd=runs)["functions"]
        calls = [costliest(function["instructions"])["text"] for function in functions]
        assert calls and all(call.startswith("call") for call in calls)
        assert any(call.endswith("<allocate>" if profile == "full" else "<malloc@plt>")
                   for call in calls)


def test_a_missing_or_different_binary_is_explained(refusal, prof, runs, rebuilt):
    message = refusal("disasm", "compute", "full", cwd=runs)
    assert "built/app is missing" in message and "--binary PATH" in message
    rebuilt("other")
    message = refusal("disasm", "compute", "full", cwd=runs)
    assert "is another build: its build id is" in message and "--binary PATH" in message
    text = prof("top", "bare", "--binary", "kept/other", cwd=runs).stdout
    assert "kept/other is left out" in text and "is another build" in text and "square" not in text


def test_missing_lines_and_tools_are_explained(refusal, prof, runs):
    assert "--binary PATH" in refusal("list", r"^stripped\+", "stripped", cwd=runs)
    assert "needs a REGEX" in refusal("list", status=2)
    result = prof("disasm", "compute", "full", "--binary", "kept", cwd=runs, check=False,
                  env={"PATH": "/absent"})
    assert result.returncode == 1 and "apt install binutils" in result.stderr


def test_bare_addresses_are_named_from_where_the_program_was(report, runs, rebuilt):
    assert "square" not in flats(report("top", "bare", cwd=runs))
    rebuilt("app")
    top = report("top", "bare", cwd=runs)
    assert top["functions"][0]["name"] == "square"
    assert {"main", "__libc_start_main"} < set(flats(top))


@pytest.mark.parametrize("profile, binary", [
    ("bare", "kept/app"), ("bare", "kept/app.debug"), ("bare", "kept"),
    ("stripped", "kept/app.debug"), ("stripped", "kept/app"),
])
def test_names_and_lines_come_afterwards(prof, runs, tmp_path, profile, binary):
    prof("merge", profile, "--kind", "heap", "--binary", binary, "-o", tmp_path / "named", cwd=runs)
    named, truth = Profile(tmp_path / "named"), Profile(next(runs.glob("full/*.heap.pprof")))

    def largest_stack(profile):
        sample = max(profile.samples, key=lambda sample: sample.values["alloc_space"])
        return [(frame.name, frame.file, frame.line) for frame in sample.frames]

    assert largest_stack(named) == largest_stack(truth)


def test_a_debug_package_is_found_by_build_id(report, runs, tmp_path):
    build_id = re.search(r"Build ID: (\w+)", tool("readelf", "-n", runs / "kept/app"))[1]
    folder = tmp_path / "usr/lib/debug/.build-id" / build_id[:2]
    folder.mkdir(parents=True)
    shutil.copy(runs / "kept/app.debug", folder / f"{build_id[2:]}.debug")
    top = report("top", "stripped", "--binary", tmp_path, cwd=runs)
    assert top["functions"][0]["name"] == "square"
