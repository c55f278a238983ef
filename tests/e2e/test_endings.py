"""The open window is written however a host ends, and named whatever became of its files."""

import os
import resource
import shutil
import signal
from pathlib import Path

import pytest

from harness.acting import KEPT_BYTES, assert_worked, await_work, paused, resume
from harness.sandbox import TIMEOUT_S, wait_for


def assert_nothing_is_missing(box, pid):
    """For the steps: work_a keep_a. The allocations are the last thing before the end."""
    assert_worked(box.await_profile("cpu", pid=pid), "work_a")
    heap = box.await_profile("heap", pid=pid)
    assert heap.cum("alloc_space", "keep_a") == heap.cum("inuse_space", "keep_a") == KEPT_BYTES


@pytest.mark.parametrize("ending", ["exit", "_exit", "quick_exit"])
def test_files_exist_when_an_exit_returns(each_users_box, ending):
    box = each_users_box
    process = box.start("act", "work_a", "keep_a", ending, heap_rate=1)
    assert process.wait(TIMEOUT_S) == 3
    assert len(box.files()) == 3
    assert_nothing_is_missing(box, process.pid)


@pytest.mark.parametrize("ending, number", [
    ("abort", signal.SIGABRT), ("fault", signal.SIGSEGV), ("kill", signal.SIGKILL)])
def test_a_crash_keeps_its_status_and_its_samples(each_users_box, ending, number):
    box = each_users_box
    process = box.run("act", "work_a", "keep_a", ending, heap_rate=1, status=-number)
    assert_nothing_is_missing(box, process.pid)


@pytest.mark.parametrize("ending", ["exit", "_exit", "quick_exit", "abort", "fault", "kill"])
def test_a_forked_child_is_written_while_its_parent_lives(box, ending):
    process = box.start("act", "fork", "say", "work_a", "keep_a", ending, "end", "pause",
                        heap_rate=1)
    [child] = {paused(process), paused(process)} - {process.pid}
    assert_nothing_is_missing(box, child)
    assert process.poll() is None


@pytest.mark.parametrize("ending", ["abort", "fault"])
def test_the_core_dump_is_unchanged(box, ending):
    if resource.getrlimit(resource.RLIMIT_CORE)[1] == 0:
        pytest.skip("core dumps are forbidden")

    def crash(**options):
        process = box.start("act", ending, wrapper=["sh", "-c", 'ulimit -c hard; exec "$@"', "sh"],
                            **options)
        end = wait_for(lambda: os.waitid(os.P_PID, process.pid,
                                         os.WEXITED | os.WNOWAIT | os.WNOHANG), "the crash")
        cores = list(box.folder.glob("core*"))
        size = sum(core.stat().st_size for core in cores)
        for core in cores:
            core.unlink()
        return (end.si_code, end.si_status, len(cores)), size

    (plain, plain_size), (profiled, profiled_size) = crash(preload=None), crash()
    assert profiled == plain
    assert profiled_size < plain_size + (32 << 20)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_to_the_group_leaves_every_hosts_samples(each_users_box, number):
    box = each_users_box
    process = box.start("act", "fork", "work_a", "keep_a", "pause", "end", "work_a", "keep_a",
                        "pause", heap_rate=1, wrapper=["env", "--default-signal"])
    pids = [paused(process), paused(process)]
    os.killpg(process.pid, number)
    assert process.wait(TIMEOUT_S) == -number
    for pid in pids:
        assert_nothing_is_missing(box, pid)


def test_ctrl_c_at_a_terminal_under_prof_run(box):
    keyboard, terminal = os.openpty()
    try:
        process = box.start("setsid", "--ctty", "--wait", box.program("prof"), "run",
                            "--heap-rate", 1, "--", box.program("act"), "work_a", "keep_a", "pause",
                            stdin=terminal, preload=None, wrapper=["env", "--default-signal"])
        pid = paused(process)
        os.write(keyboard, b"\x03")
        assert process.wait(TIMEOUT_S) == 128 + signal.SIGINT
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert_nothing_is_missing(box, pid)
    assert "work_a" in process.log()


def test_exec_of_a_profiled_program_leaves_both_profiles(each_users_box):
    box = each_users_box
    process = box.run("act", "work_a", "keep_a", "exec", box.program("obey"), heap_rate=1,
                      input="spin a 50\n")
    assert_worked(box.profile("cpu", program="act", pid=process.pid), "work_a")
    assert box.profile("heap", program="act").cum("alloc_space", "keep_a") == KEPT_BYTES
    assert "work_a" not in box.profile("cpu", program="obey", pid=process.pid).names()


@pytest.mark.parametrize("in_child", [False, True])
def test_exec_of_an_unprofiled_program_writes_the_window_while_it_runs(each_users_box, in_child):
    box = each_users_box
    steps = ["say", "work_a", "keep_a", "exec", box.program("static_program"), "wait"]
    process = box.start("act", *(["fork", *steps, "end", "pause"] if in_child else steps),
                        heap_rate=1)
    pid = max((paused(process) for _ in range(1 + in_child)), key=lambda pid: pid != process.pid)
    assert_nothing_is_missing(box, pid)
    assert process.poll() is None


def copy_in(box, name, new_name):
    """By a rename, as installers do it."""
    shutil.copy(box.program(name), box.folder / "new")
    return (box.folder / "new").rename(box.folder / new_name)


def test_an_unloaded_library_keeps_its_names(each_users_box):
    box = each_users_box
    box.run("act", "load", box.program("red.so"), "call", "unload", "work_a")
    assert_worked(box.profile("cpu"), "work_in_red", "work_a")


def test_two_libraries_at_one_address_are_told_apart(each_users_box):
    box = each_users_box
    box.run("act", "load", box.program("red.so"), "call", "unload",
            "load", box.program("tan.so"), "call", "unload")
    profile = box.profile("cpu")
    assert_worked(profile, "work_in_red", "work_in_tan")
    starts = {frame.mapping.memory_start for sample in profile.samples for frame in sample.frames
              if frame.name.startswith("work_in_")}
    assert len(starts) == 1


def spoil(box, path, how, other):
    if how == "deleted":
        path.unlink()
    elif how == "replaced":
        copy_in(box, other, path.name)
    else:
        path.write_bytes(Path(box.program(other)).read_bytes())


@pytest.mark.parametrize("how", ["deleted", "replaced"])
def test_a_program_that_changes_on_disk_keeps_its_names(each_users_box, how):
    box = each_users_box
    program = copy_in(box, "act", "app")
    process = box.start(program, "pause", "work_a", "fork", "work_b", "end", "reap")
    paused(process)
    spoil(box, program, how, "obey")
    process.finish()
    await_work(box, "work_a"), await_work(box, "work_b")


@pytest.mark.parametrize("how", ["deleted", "replaced"])
@pytest.mark.parametrize("when", ["at start", "sampled", "before its first sample"])
def test_a_library_that_changes_on_disk_keeps_its_names(each_users_box, when, how):
    box = each_users_box
    library = copy_in(box, "red.so", "plugin.so")
    steps = ["call", "pause"] if when == "sampled" else ["pause", "call"]
    process = box.start("act", "load", library, *steps,
                        preload=[str(library)] if when == "at start" else [])
    paused(process)
    box.ctl(process.pid, "status")  # The collector has had its turn.
    spoil(box, library, how, "tan.so")
    process.finish()
    assert_worked(box.profile("cpu"), "work_in_red")


@pytest.mark.parametrize("how", ["replaced", "overwritten"])
def test_a_library_that_is_rebuilt_and_reloaded_has_both_sets_of_names(each_users_box, how):
    box = each_users_box
    library = copy_in(box, "red.so", "plugin.so")
    process = box.start("act", "load", library, "call", "unload", "pause", "load", library, "call")
    paused(process)
    box.ctl(process.pid, "status" if how == "replaced" else "dump")  # No old file will be left.
    spoil(box, library, how, "tan.so")
    resume(process)
    process.finish()
    assert_worked(box.profile("cpu"), "work_in_red", "work_in_tan")


def test_a_short_lived_program_that_is_deleted_at_once_keeps_its_names(each_users_box):
    box = each_users_box
    box.run("sh", "-c", 'cp "$0" app; ./app work_a; rm app', box.program("act"))
    await_work(box, "work_a")
