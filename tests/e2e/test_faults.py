"""Whatever goes wrong, the host runs on, and the user is told once and plainly."""

import contextlib
import glob
import os
import shutil
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest

from harness.acting import (after_mounting, assert_worked, await_work, collector_pid, messages,
                            paused, resume)
from harness.machine import require_breakpoints
from harness.profiles import Profile
from harness.sandbox import NOBODY, is_running, wait_for

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to be two users")


def fallback_profile(box):
    [path] = box.folder.glob("libprof-*/*.cpu.pprof")
    assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700
    return Profile(path)


def on_a_full_disk(box):
    return after_mounting(box, "mkdir out; mount -t tmpfs -o size=64k small out; "
                               "head -c 64k /dev/zero >out/filler")


def test_windows_that_do_not_fit_on_the_disk_are_kept_for_the_next_try(each_users_box):
    box = each_users_box
    process = box.start("act", "work_a", "pause", "work_b", "pause", profiles="cpu", fifo=box.fifo,
                        wrapper=on_a_full_disk(box))
    paused(process)
    out = Path(f"/proc/{process.pid}/root{box.out}")
    assert "No space left" in box.ctl(box.fifo, "stop", status=1)["error"]
    box.ctl(box.fifo, "start")
    resume(process)
    paused(process)
    box.ctl(box.fifo, "stop", status=1)
    assert os.listdir(out) == ["filler"]
    assert len(messages(process, "No space left")) == 1

    (out / "filler").unlink()
    box.ctl(box.fifo, "dump", "heap")
    assert_worked(Profile(out / f"act.{process.pid}.1.cpu.pprof"), "work_a")
    assert_worked(Profile(out / f"act.{process.pid}.2.cpu.pprof"), "work_b")
    process.finish()


def test_a_disk_that_is_full_at_the_end_sends_the_profile_to_tmpdir(each_users_box):
    box = each_users_box
    process = box.run("act", "work_a", wrapper=on_a_full_disk(box))
    assert len(messages(process, "No space left")) == 1
    assert_worked(fallback_profile(box), "work_a")


def test_a_removed_folder_is_made_again(each_users_box):
    box = each_users_box
    process = box.start("act", "pause", "work_a")
    paused(process)
    box.ctl(process.pid, "dump")
    shutil.rmtree(box.out)
    process.finish()
    assert len(messages(process, "had been removed")) == 1
    assert_worked(box.profile("cpu"), "work_a")


def test_an_unwritable_folder_sends_the_profile_to_tmpdir(unprivileged_box):
    box = unprivileged_box
    box.out.mkdir(0o555)
    process = box.run("act", "work_a")
    assert len(messages(process, "Permission denied")) == 1
    assert_worked(fallback_profile(box), "work_a")


def test_with_nowhere_to_write_the_loss_is_reported(unprivileged_box):
    box = unprivileged_box
    box.out.mkdir(0o555)
    process = box.run("act", "exit", status=3, env={"TMPDIR": str(box.out)}, fifo="off")
    assert len(messages(process, "the profiles are lost")) == 1


def test_a_deleted_fifo_is_made_again(each_users_box):
    box = each_users_box
    process = box.serve()
    box.fifo.unlink()
    process.wait_for_log("had been deleted")
    box.send("dump\n")
    box.await_profile("heap", "dump1")
    process.finish()
    assert len(messages(process, "had been deleted")) == 1


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_for(lambda: ") T " in Path(f"/proc/{pid}/stat").read_text(), "it to stop")
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def test_a_killed_collector_leaves_the_host_running(box):
    process = box.serve(start="now", heap_rate=1)
    collector = collector_pid(box, process)
    os.kill(collector, signal.SIGKILL)
    wait_for(lambda: not is_running(collector), "the collector to end")
    for order in ["keep a 50000 8", "spin a 20", "fork", "keep b 50000 8", "exit", "release"]:
        process.ask(order)
    process.finish()
    assert messages(process) == messages(process, "the collector has died or stalled")
    assert len(messages(process)) == 1 and not box.files("*")


def test_a_stopped_collector_lets_the_host_leave_and_writes_afterwards(box):
    process = box.start("act", "pause", "work_a", "fork", "exec", box.program("act"), "work_b",
                        "end", "reap")
    paused(process)
    with stopped(collector_pid(box, process)):
        assert process.finish() == "reaped 1\n"
        assert len(messages(process)) == len(messages(process, "has died or stalled")) == 1
    await_work(box, "work_a"), await_work(box, "work_b")


def test_only_one_child_waits_for_a_stopped_collectors_breakpoints(box):
    require_breakpoints(box)
    process = box.serve(scope="main")
    with stopped(collector_pid(box, process)):
        began = time.monotonic()
        for order in ["fork", "exit"] * 30:
            process.ask(order)
        assert time.monotonic() - began < 20  # A second for each, if they all wait.
    process.finish()


def test_what_a_stopped_collector_misses_is_lost_and_totals_stay_true(box):
    process = box.serve(heap_rate=1, profiles="heap")
    box.ctl(process.pid, "start")
    with stopped(collector_pid(box, process)):
        process.ask("keep a 50000 24")
    box.ctl(process.pid, "status")
    process.ask("keep b 1000 24")
    box.ctl(process.pid, "stop")
    heap = box.profile("heap")
    assert heap.total("alloc_objects") == 51000 and heap.total("alloc_space") == 51000 * 24
    assert 0 < heap.cum("alloc_objects", "[lost]") == 50000 - heap.cum("alloc_objects", "keep_a")
    assert heap.cum("alloc_objects", "keep_b") == 1000
    assert "lost" in heap.notes()


def test_the_collector_outlasts_the_sigterm_of_a_service_manager(box):
    process = box.start("act", "work_a", "pause")
    paused(process)
    os.kill(collector_pid(box, process), signal.SIGTERM)
    process.terminate()
    await_work(box, "work_a")


@pytest.mark.parametrize("seed", range(6))
def test_a_stray_write_over_the_shared_memory_spares_the_collector(box, seed):
    process = box.run("sh", "-c", '"$0" "$1" && "$2" work_a; true', box.program("scribble"), seed,
                      box.program("act"))
    assert process.output == "ok\n"
    assert not messages(process, "collector") and box.profile("cpu", pid=process.pid)
    await_work(box, "work_a", pattern="act.*.cpu.pprof")
    for path in box.files():
        assert all(value >= 0 for s in Profile(path).samples for value in s.values.values())


def assert_runs_unprofiled(box, program, reason):
    process = box.prof("run", "--", program, status=7)
    assert process.output == "hello\n"
    [line] = process.log().splitlines()
    assert "runs unprofiled" in line and reason in line


def test_prof_run_explains_a_static_program(box):
    assert_runs_unprofiled(box, box.program("static_program"), "statically linked")


def compile_greeter(box, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    source = Path(__file__).parents[1] / "trees" / "greet.c"
    subprocess.run([compiler, source, "-o", box.folder / "greet"], check=True, timeout=120)
    return box.folder / "greet"


def test_prof_run_explains_a_musl_program(box):
    assert_runs_unprofiled(box, compile_greeter(box, "musl-gcc"), "musl")


@needs_root
def test_prof_run_explains_a_setuid_program(box):
    if os.statvfs(box.folder).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    program = compile_greeter(box, "cc")
    os.chown(program, NOBODY, NOBODY)
    program.chmod(0o4755)
    assert_runs_unprofiled(box, program, "setuid")


def test_malloc_in_the_executable_is_reported(box):
    process = box.run("brings_own_allocator")
    assert len(messages(process, "malloc is defined in the executable")) == 1
    assert "malloc is defined in the executable" in box.profile("heap").notes()
    assert box.profile("cpu").total("samples")


def test_without_proc(each_users_box):
    box = each_users_box
    process = box.run("act", "work_a", "fork", "work_b", "end", "fork", "exec", box.program("act"),
                      "thread", "end", "reap",
                      wrapper=after_mounting(box, "mount -t tmpfs empty /proc"))
    for function in ["work_a", "work_b", "work_in_thread"]:
        await_work(box, function)
    assert len(messages(process, "/proc")) == 1


def test_without_libunwind(box):
    libraries = {os.path.realpath(path) for path in glob.glob("/usr/lib*/**/libunwind*.so.8")}
    hiding = "; ".join(f"mount --bind /dev/null {path}" for path in libraries)
    process = box.run("act", "work_a", "exec", box.program("act"), "work_b",
                      wrapper=after_mounting(box, hiding or "true"))
    assert len(messages(process, "libunwind cannot be loaded")) == 1
    assert "frame pointers" in await_work(box, "work_a")[0].notes()


def test_loaded_twice(box):
    copy = shutil.copy(box.installation.library, box.folder / "libprof-copy.so")
    process = box.run("act", "work_a", "keep_a", "thread", preload=[str(copy)], heap_rate=1)
    assert len(messages(process, "loaded twice")) == 1
    assert_worked(box.profile("cpu"), "work_a", "work_in_thread")
    assert box.profile("heap").cum("alloc_objects", "keep_a") == 100


@needs_root
def test_another_user_cannot_send_commands_or_read_profiles(box, unprivileged_box):
    stranger = unprivileged_box
    box.folder.chmod(0o755)
    process = box.serve(start="now", wrapper=["sh", "-c", 'umask 0; exec "$@"', "sh"])
    box.ctl(process.pid, "dump")
    for target in [process.pid, box.fifo]:
        stranger.prof("ctl", target, "stop", status=1)
    assert stranger.run("sh", "-c", f"echo stop >{box.fifo}", preload=None, status=None).returncode
    assert box.ctl(process.pid, "status")["windows"]
    assert len(box.files()) == 4
    for path in box.files():
        stranger.run("cat", path, preload=None, status=1)


@needs_root
@pytest.mark.parametrize("link, settings", [
    ("out", {}),
    ("above", {"dir": "above/out"}),
    ("libprof.out", {"dir": None}),
    ("libprof-0", {}),
    ("above", {"log": "above/log"}),
    ("above", {"fifo": "above/ctl"}),
    ("file", {"log": "file"}),
    ("file", {"fifo": "file"}),
])
def test_another_users_link_redirects_nothing(box, link, settings):
    target = box.folder / "target"
    target.mkdir(0o700)
    (box.folder / link).symlink_to(target / "file" if link == "file" else target)
    os.lchown(box.folder / link, NOBODY, NOBODY)
    process = box.start("act", "pause", **settings)
    paused(process)
    assert not os.listdir(target)
    process.finish()
    assert not os.listdir(target)
    assert messages(process, link) and messages(process, "wrote")


@needs_root
def test_a_link_in_place_of_a_profile_is_not_followed(box):
    process = box.start("act", "pause", "work_a")
    paused(process)
    box.out.mkdir()
    (box.out / f"act.{process.pid}.1.cpu.pprof").symlink_to(box.folder / "target")
    process.finish()
    assert not (box.folder / "target").exists()
    assert_worked(box.profile("cpu", "1-2"), "work_a")
