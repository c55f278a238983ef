"""Whole stacks, and the right names on them."""

import shutil
import subprocess

import pytest

from harness.machine import require_perf
from harness.sandbox import Sandbox

ROOT = ["main", "__libc_start_call_main", "__libc_start_main", "_start"]
ODD_FRAMES = ["through_signal", "through_signal_stack", "through_realigned", "through_huge_frame",
              "through_other_register", "through_no_unwind_data", "through_dead_end",
              "through_late_library"]


@pytest.fixture(scope="module")
def odd_frames(installation):
    with Sandbox(installation) as box:
        box.run("odd_frames", box.program("libplugin.so"), cpu_hz=4000, heap_rate=1, max_depth=1100)
        yield box


@pytest.mark.parametrize("kind, column", [("cpu", "samples"), ("heap", "alloc_objects")])
@pytest.mark.parametrize("frame", ODD_FRAMES)
def test_stacks_pass_odd_frames(odd_frames, frame, kind, column):
    samples = [s for s in odd_frames.profile(kind).samples if {frame, "leaf"} <= set(s.names)]
    assert samples
    for sample in samples:
        assert sample.names[-4:] == ROOT
        assert sample.names.count(frame) == sample.names.count("leaf") == 1


@pytest.mark.parametrize("program", ["start_files", "start_files_without_pie"])
def test_stacks_pass_every_instruction_of_the_start_files(box, program):
    steps = box.truth(program, heap_rate=1)["steps"]
    samples = [s for s in box.profile("heap").samples if "note_step" in s.names]
    assert sum(s.values["alloc_objects"] for s in samples) == steps > 40
    assert {tuple(s.names[-5:]) for s in samples} == {("step_through", *ROOT)}
    # Between the signal's frame and step_through: that function, and _init.
    assert {len(s.names[2:-5]) for s in samples if "__gmon_start__" in s.names} == {2}


def test_signal_frames_are_in_order(odd_frames):
    for sample in odd_frames.profile("heap").samples:
        if "handle_signal" in sample.names:
            assert sample.names[:3] == ["leaf", "handle_signal", "__restore_rt"]
            assert "raise" in sample.names


def test_stacks_start_in_the_vdso_and_in_plt_stubs(odd_frames):
    require_perf(odd_frames)
    profile = odd_frames.profile("cpu")
    in_vdso = [s for s in profile.samples if "through_vdso" in s.names
               and profile.strings[s.frames[0].mapping.filename] == "[vdso]"]
    in_stub = [s for s in profile.samples if s.names[0] == "__ctype_get_mb_cur_max@plt"]
    assert in_vdso and in_stub
    assert all(sample.names[-4:] == ROOT for sample in in_vdso)
    assert all(sample.names[1:] == ["through_plt", *ROOT] for sample in in_stub)
    assert profile.whole_share() >= 0.995


def test_a_late_library_has_names(odd_frames):
    stacks = [sample.names for sample in odd_frames.profile("heap").samples]
    assert ["leaf", "plugin_call_back", "through_late_library", *ROOT] in stacks


def test_deep_stacks_are_whole_up_to_max_depth(odd_frames):
    stacks = [sample.names for sample in odd_frames.profile("heap").samples]
    assert ["leaf", *["recurse"] * 1000, *ROOT] in stacks


def test_libprofs_own_frames_never_show(odd_frames):
    for kind in ["cpu", "heap"]:
        assert not any("libprof.so" in text for text in odd_frames.profile(kind).strings)


@pytest.mark.parametrize("depth, names", [
    (2, ["keep_a", "obey", "main", "[truncated]"]),
    (4, ["keep_a", "obey", *ROOT[:3], "[truncated]"]),
    (5, ["keep_a", "obey", *ROOT]),
])
def test_only_a_cut_stack_ends_in_truncated(box, depth, names):
    box.run("obey", input="keep a 1 100\n", heap_rate=1, max_depth=depth)
    assert [s.names for s in box.profile("heap").samples if "keep_a" in s.names] == [names]


def test_constructors_of_libraries_are_profiled(box):
    box.run("true", preload=[box.program("libplugin.so")], heap_rate=1)
    assert box.profile("heap").flat("inuse_space", "plugin_start") == 4321


def test_cpp_and_rust_names_are_demangled(box):
    box.run("cpp_names")
    profile = box.profile("cpu")
    assert profile.share("cpu", "geometry::area::compute") > 0.3
    assert any(sample.names[-6:] == ["shapes::Circle<int>::measure", "shapes::draw", *ROOT]
               for sample in profile.samples)


def test_symbols_names_has_no_lines(box):
    box.run("hot_line", symbols="names")
    profile = box.profile("cpu")
    assert profile.flat("cpu", "compute") > 0.9 * profile.total("cpu")
    assert not any(frame.line for sample in profile.samples for frame in sample.frames)


def binutils(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=60).stdout


def test_symbols_none_has_addresses_and_build_ids(box):
    box.run("hot_line", symbols="none")
    profile = box.profile("cpu")
    assert profile.names() <= {"", "[unsampled]", "[truncated]"}
    program = profile.message.mapping[0]
    assert profile.strings[program.filename] == box.program("hot_line")
    assert profile.strings[program.build_id] in binutils("readelf", "-n", box.program("hot_line"))
    assert len(profile.strings[program.build_id]) >= 16


@pytest.fixture
def stripped(box):
    path = box.folder / "stripped"
    shutil.copy(box.program("hot_line"), path)
    binutils("objcopy", "--only-keep-debug", path, box.folder / "apart.debug")
    binutils("strip", path)
    return path


def test_code_without_a_symbol_is_named_by_its_functions_start(box, stripped):
    starts = {line.split()[2]: int(line.split()[0], 16)
              for line in binutils("nm", "--defined-only", box.program("hot_line")).splitlines()}
    box.run(stripped)
    profile = box.profile("cpu")
    assert profile.flat("cpu", f"stripped+{starts['compute']:#x}") > 0.9 * profile.total("cpu")
    assert profile.share("cpu", f"stripped+{starts['main']:#x}") > 0.9


def test_a_debuglink_gives_names_and_lines(box, stripped):
    binutils("objcopy", f"--add-gnu-debuglink={box.folder / 'apart.debug'}", stripped)
    box.run(stripped)
    profile = box.profile("cpu")
    hot_ns = profile.total("cpu", lambda sample: sample.names[:3] == ["square", "compute", "main"]
                           and sample.frames[0].file.endswith("hot_line.c")
                           and sample.frames[0].line > 0)
    assert hot_ns > 0.9 * profile.total("cpu")


def test_a_debug_file_is_found_by_build_id(odd_frames):
    """Debian's libc is stripped, and libc6-dbg has its debug file."""
    frames = [frame for sample in odd_frames.profile("cpu").samples for frame in sample.frames
              if frame.name == "__libc_start_call_main"]
    assert frames and all(f.file.endswith("libc_start_call_main.h") and f.line for f in frames)
