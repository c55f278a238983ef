"""The files, as the real `go tool pprof` sees them."""

import re
from pathlib import Path

import pytest

from harness.profiles import go_pprof
from harness.sandbox import Sandbox

SOURCE = (Path(__file__).parents[1] / "programs" / "hot_line.c").read_text().splitlines()
HEAP_TYPES = [("alloc_objects", "count"), ("alloc_space", "bytes"),
              ("inuse_objects", "count"), ("inuse_space", "bytes")]
KINDS = {
    "cpu": ([("samples", "count"), ("cpu", "nanoseconds")], "cpu", "square"),
    "heap": (HEAP_TYPES, "inuse_space", "allocate"),
    "allocs": (HEAP_TYPES, "alloc_space", "allocate"),
    "mutex": ([("contentions", "count"), ("delay", "nanoseconds")], "delay", "hold"),
}


def line_marked(mark):
    return next(number for number, text in enumerate(SOURCE, 1) if f"/* {mark} LINE */" in text)


@pytest.fixture(scope="module")
def run(installation):
    with Sandbox(installation) as box:
        box.run("hot_line", profiles="all,allocs")
        assert Path(box.program("hot_line")).read_bytes()[16] == 3, "not a PIE"
        yield box


@pytest.mark.parametrize("kind", KINDS)
def test_top_shows_the_right_function(run, kind):
    types, default_type, function = KINDS[kind]
    profile = run.profile(kind)
    assert profile.types == types
    output = go_pprof("-top", profile.path)
    assert f"Type: {default_type}\n" in output
    first_row = output.split("cum%\n")[1].split()
    assert first_row[5] == function and float(first_row[1].rstrip("%")) > 85


@pytest.mark.parametrize("kind, function, mark", [
    ("cpu", "square", "CPU"), ("cpu", "compute", "CALL"),
    ("heap", "allocate", "HEAP"), ("mutex", "hold", "MUTEX"),
])
def test_list_shows_the_right_line(run, kind, function, mark):
    unit = "B" if kind == "heap" else "ns"
    output = go_pprof(f"-list=^{function}$", f"-unit={unit}", run.profile(kind).path)
    rows = re.findall(rf"^\s*\S+\s+(\d+){unit}\s+(\d+):(.*)$", output, re.MULTILINE)
    _, number, text = max(rows, key=lambda row: int(row[0]))
    assert int(number) == line_marked(mark) and f"{mark} LINE" in text


def test_disasm_shows_the_right_instructions(run):
    profile = run.profile("cpu")
    output = go_pprof("-disasm=compute", "-sample_index=samples", run.program("hot_line"),
                      profile.path)
    rows = re.findall(r"^\s*(\d+)\s+\d+\s+[0-9a-f]+: (\w+)", output, re.MULTILINE)
    in_multiplications = sum(int(count) for count, name in rows if name.upper().startswith("IMUL"))
    assert in_multiplications > 0.85 * profile.total("samples")


def test_pprof_can_symbolize_a_profile_that_has_no_symbols(box):
    box.run("hot_line", symbols="none")
    assert " compute\n" in go_pprof("-top", "-nodecount=1", box.profile("cpu").path)


def test_empty_profiles_are_valid(box):
    box.run("true", cpu_hz=0, heap_rate=0)
    for kind in ["cpu", "heap", "mutex"]:
        assert not box.profile(kind).samples
        assert "Showing nodes accounting for 0" in go_pprof("-top", box.profile(kind).path)


@pytest.mark.parametrize("kind", KINDS)
def test_files_suit_the_strictest_readers(run, kind):
    profile = run.profile(kind)
    message = profile.message
    for table in [message.mapping, message.location, message.function]:
        assert [entry.id for entry in table] == list(range(1, len(table) + 1))
    assert profile.strings[message.mapping[0].filename] == run.program("hot_line")
    for location in message.location:
        if location.mapping_id:
            mapping = message.mapping[location.mapping_id - 1]
            assert mapping.memory_start <= location.address < mapping.memory_limit
    for sample in message.sample:
        assert all(label.key and (label.str or label.num_unit) for label in sample.label)
    assert message.period_type.type and message.period and message.duration_nanos > 4e8
    assert abs(message.time_nanos / 1e9 - profile.path.stat().st_mtime) < 60
    assert f"command: {run.program('hot_line')}" in profile.comments
    assert profile.path.stat().st_mode & 0o777 == 0o600
