"""Descendants join the first host's collector, and get files of their own."""

import os
import shlex
import subprocess

import pytest

from harness.acting import (KEPT_BYTES, assert_worked, await_work, collector_pid, messages, paused,
                            resume)
from harness.profiles import Profile
from harness.sandbox import TIMEOUT_S, is_running, wait_for


def run_of(profile):
    return next(line for line in profile.comments if line.startswith("window: ")).split()[4]


def test_forked_and_executed_descendants_get_their_own_files(each_users_box):
    box = each_users_box
    process = box.run("act", "work_a", "fork", "say", "work_b", "end",
                      "fork", "exec", box.program("act"), "thread", "end", "reap")
    first = box.profile("cpu", pid=process.pid)
    [forked], [executed] = await_work(box, "work_b"), await_work(box, "work_in_thread")
    assert_worked(first, "work_a")
    assert forked.path.name == f"act.{process.output.split()[0]}.1.cpu.pprof"
    assert not {"work_b", "work_in_thread"} & first.names()
    assert "work_a" not in forked.names() | executed.names()
    assert run_of(first) == run_of(forked) == run_of(executed)


def test_files_of_descendants_that_ended_earlier_exist_when_the_first_host_has_left(box):
    box.run("act", "fork_many", 20, "keep_a", "end", "reap", heap_rate=1, profiles="heap")
    assert len(box.files()) == 21


def test_a_forked_child_has_the_live_heap_and_no_other_counts(box):
    parent = box.serve(start="now", heap_rate=1)
    for order in ["keep a 100 1000", "spin a 50", "contend a 5"]:
        parent.ask(order)
    child = parent.ask("fork")
    for order in ["keep b 10 500", "spin b 50", "contend b 5"]:
        parent.ask(order)
    box.ctl(parent.pid, "dump")
    parent.ask("release")
    parent.ask("exit")
    parent.finish()

    heap = box.profile("heap", "dump1", pid=child)
    assert heap.cum("inuse_space", "keep_a") == 100 * 1000
    assert heap.cum("alloc_space", "keep_a") == 0
    assert heap.cum("inuse_space", "keep_b") == heap.cum("alloc_space", "keep_b") == 10 * 500
    cpu, mutex = (box.profile(kind, "dump1", pid=child).names() for kind in ["cpu", "mutex"])
    assert "spin_b" in cpu and "spin_a" not in cpu
    assert "hold_b" in mutex and "hold_a" not in mutex
    assert box.await_profile("heap", pid=child).cum("inuse_space", "keep_a") == 0
    assert box.profile("heap", pid=parent.pid).cum("inuse_space", "keep_a") == 100 * 1000


def test_a_window_reaches_children_forked_before_and_during_it(box):
    process = box.start("act", "fork", "pause", "work_a", "pause", "end", "pause",
                        "fork", "work_b", "pause", "end", "reap", start="manual", fifo=box.fifo)
    paused(process), paused(process)
    box.send("start\n")
    process.wait_for_log("is recording")
    resume(process, 2)
    children = {paused(process), paused(process)}
    box.send("stop\n")
    profiles = await_work(box, "work_a") + await_work(box, "work_b")
    assert {pid for profile in profiles for pid in profile.label_values("pid")} >= children
    process.finish()


def record_through_the_fifo(box, process):
    """For a program whose steps are: pause work_a pause."""
    pid = paused(process)
    box.send("start\n")
    wait_for(lambda: box.ctl(box.fifo, "status").get("windows"), "the window")
    resume(process)
    paused(process)
    box.send("stop\n")
    assert_worked(box.await_profile("cpu", program="act", pid=pid), "work_a")
    process.finish()
    wait_for(lambda: not box.fifo.exists(), "the FIFO to be removed")


def test_the_fifo_works_after_a_wrapper_has_execd_the_program(each_users_box):
    box = each_users_box
    process = box.start("sh", "-c", 'exec "$0" pause work_a pause', box.program("act"),
                        start="manual", fifo=box.fifo)
    record_through_the_fifo(box, process)


def test_the_fifo_works_after_a_daemons_parent_has_left(each_users_box):
    box = each_users_box
    process = box.start("act", "daemon", "pause", "work_a", "pause", start="manual", fifo=box.fifo)
    assert process.wait(TIMEOUT_S) == 0
    record_through_the_fifo(box, process)
    assert not messages(process, "nothing was written")


def test_a_program_that_a_wrapper_execd_is_the_first_host(box):
    process = box.run("sh", "-c", 'exec "$0" work_a', box.program("act"))
    assert_worked(box.profile("cpu", program="act", pid=process.pid), "work_a")
    assert box.files("act.*.mutex.pprof") and not box.files("sh.*.mutex.pprof")
    assert len(messages(process, "wrote")) == 1


@pytest.mark.parametrize("how", ["spawn", "fork"])
def test_a_child_started_just_before_its_parent_exits_is_profiled(box, how):
    steps = ["spawn", box.program("act"), "work_a"] if how == "spawn" else [
        "fork", "work_a", "end", "_exit"]
    for count in range(1, 4):
        box.run("act", *steps, status=None)
        await_work(box, "work_a", count)


def test_children_off_leaves_descendants_out(box):
    process = box.run("act", "fork", "work_b", "end", "fork", "exec", box.program("act"), "work_b",
                      "end", "reap", "exec", box.program("act"), "work_a", children="off")
    assert {path.name.split(".")[1] for path in box.files()} == {str(process.pid)}
    await_work(box, "work_a")


def test_only_picks_programs_by_name(box):
    script = f"{box.program('act')} work_a; echo spin a 50 | {box.program('obey')}; true"
    box.run("sh", "-c", script, only="nothing,a?t")
    await_work(box, "work_a")
    assert {path.name.split(".")[0] for path in box.files()} == {"act"}


def test_descendants_print_nothing(box):
    process = box.run("sh", "-c", '"$0" work_a 2>inner; "$0" fork work_b end reap 2>>inner; true',
                      box.program("act"), cpu_hz="wrong")
    await_work(box, "work_b")
    assert (box.folder / "inner").read_text() == ""
    assert len(messages(process, "wrong")) == len(messages(process, "wrote")) == 1
    assert "act." not in process.log()


def test_descendants_skip_empty_kinds(box):
    process = box.run("act", "fork", "work_a", "end", "reap")
    await_work(box, "work_a")
    assert box.files("*.mutex.pprof") == box.files(f"act.{process.pid}.1.mutex.pprof") != []


def test_other_settings_begin_another_tree(box):
    script = 'LIBPROF_HEAP_RATE=1 "$0" keep_a fork work_a end reap; "$0" work_b; true'
    shell = box.run("sh", "-c", script, box.program("act"))
    [inner], [outer] = await_work(box, "work_a"), await_work(box, "work_b")
    heaps = [Profile(path) for path in box.files("act.*.heap.pprof")]
    exact = [heap for heap in heaps if heap.cum("alloc_space", "keep_a") == KEPT_BYTES]
    assert [run_of(heap) for heap in exact] == [run_of(inner)]
    assert run_of(outer) == run_of(box.profile("cpu", pid=shell.pid)) != run_of(inner)


@pytest.mark.parametrize("steps", ["close pause", "fork close pause end"])
def test_command_substitution_does_not_wait_for_the_collector(each_users_box, steps):
    """The tree, and so the collector, lives until the input ends: after the substitution."""
    box = each_users_box
    library = shlex.quote(str(box.installation.library))
    script = f'x=$(LD_PRELOAD={library} "$0" {steps} 2>&1); echo $$'
    if not steps.startswith("fork"):
        script = f'exec 3<&0; x=$(LD_PRELOAD={library} "$0" {steps} <&3 2>&1 &); echo $$'
    process = box.start("bash", "-c", script, box.program("act"), preload=None, fifo=box.fifo)
    paused(process)
    assert box.ctl(box.fifo, "status")["hosts"]
    process.finish()


def test_the_last_message_reaches_a_pipe(box):
    process = box.start("act", "work_a", stderr=subprocess.PIPE)
    assert "libprof: wrote" in process.communicate(timeout=TIMEOUT_S)[1]


def test_the_collector_ends_with_the_tree_and_not_before(each_users_box):
    box = each_users_box
    process = box.start("act", "pause", "fork", "pause", "work_a", "end")
    paused(process)
    collector = collector_pid(box, process)
    assert os.getsid(collector) != os.getsid(process.pid)
    resume(process)
    paused(process)
    process.wait(TIMEOUT_S)
    assert is_running(collector)
    process.finish()
    wait_for(lambda: not is_running(collector), "the collector to end")
    await_work(box, "work_a")


def test_workers_that_drop_privileges_are_profiled(box):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    box.run("act", "fork", "drop", "work_a", "fork", "work_b", "end", "reap",
            "exec", box.program("act"), "thread", "end", "reap")
    for function in ["work_a", "work_b", "work_in_thread"]:
        assert await_work(box, function)[0].path.stat().st_uid == 0
