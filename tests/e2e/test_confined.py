"""Hosts that leave their session, root or namespace, or have little to work with."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.acting import (KEPT_BYTES, assert_worked, await_work, messages, paused, resume,
                            unshared)
from harness.profiles import Profile

AS_PID_1 = ["--pid", "--fork", "--mount-proc", "--kill-child"]


@pytest.fixture(params=[{}, {"cpu_hz": 20000, "heap_rate": 1, "max_depth": 4096}],
                ids=["defaults", "highest"])
def rates(request):
    return request.param


def family(box):
    """Steps that work in the process itself, in a forked child's thread and in an executed one."""
    return ["work_a", "keep_a", "fork", "thread", "end",
            "fork", "exec", box.program("act"), "work_b", "end", "reap"]


def assert_family_is_profiled(box, process):
    assert process.output == "reaped 2\n"
    for function in ["work_a", "work_in_thread", "work_b"]:
        await_work(box, function)


def test_daemonizing(each_users_box, rates):
    box = each_users_box
    assert_family_is_profiled(box, box.run("act", "daemon", "daemon", *family(box), **rates))


def test_chroot(each_users_box, rates):
    box = each_users_box
    jail = box.folder / "jail"
    jail.mkdir()
    shutil.copy(box.program("red.so"), jail)
    process = box.run("act", "chroot", jail, "work_a", "fork", "load", "/red.so", "call", "end",
                      "reap", wrapper=unshared(box), **rates)
    assert process.output == "reaped 1\n"
    await_work(box, "work_a"), await_work(box, "work_in_red")
    assert os.listdir(jail) == ["red.so"]


def test_pid_1(each_users_box, rates):
    box = each_users_box
    process = box.run("act", *family(box), wrapper=unshared(box, *AS_PID_1), **rates)
    assert_worked(box.profile("cpu", pid=1), "work_a")
    assert_family_is_profiled(box, process)


def test_pid_1_that_execs_sees_no_child(each_users_box):
    box = each_users_box
    process = box.run("act", "exec", box.program("act"), "work_a", "reap",
                      wrapper=unshared(box, *AS_PID_1))
    assert process.output == "reaped 0\n"
    await_work(box, "work_a")


def test_processes_that_die_with_pid_1_are_written_first(each_users_box):
    box = each_users_box
    os.mkfifo(box.folder / "done")
    (box.folder / "done").chmod(0o666)
    script = 'exec 3<&0; "$0" work_a pause <&3 >done & read pid <done'
    process = box.start("sh", "-c", script, box.program("act"), wrapper=unshared(box, *AS_PID_1),
                        fifo=box.fifo)
    assert process.wait(60) == 0
    assert_worked(box.profile("cpu", program="act"), "work_a")
    assert not box.fifo.exists()


def test_a_nested_pid_namespace(each_users_box, rates):
    box = each_users_box
    process = box.run("act", "unshare_pids", "fork", *family(box), "end", "reap",
                      wrapper=unshared(box), **rates)
    process.output = process.output.removesuffix("reaped 1\n")
    assert_family_is_profiled(box, process)


def test_pid_1_of_a_nested_namespace_is_not_taken_for_the_first_host(each_users_box):
    box = each_users_box
    process = box.run("unshare", "--pid", "--fork", box.program("act"), "work_a",
                      wrapper=unshared(box, *AS_PID_1))
    await_work(box, "work_a")
    assert not messages(process, "collector")


def test_a_host_whose_first_child_will_be_pid_1_can_still_fork(each_users_box):
    box = each_users_box
    process = box.run("act", "fork", "say", "end", "reap", wrapper=unshared(box, "--pid"))
    assert process.output == "1\nreaped 1\n"
    assert len(messages(process, "is not profiled")) == 1


@pytest.mark.parametrize("since", ["before exec", "main"])
def test_a_subreaper(each_users_box, rates, since):
    box = each_users_box
    options = {"wrapper": ["act", "subreaper", "exec"]} if since == "before exec" else {}
    process = box.run("act", "subreaper", *family(box), **options, **rates)
    assert_family_is_profiled(box, process)


def limited(option):
    return ["bash", "-c", f'ulimit {option}; exec "$@"', "bash"]


@pytest.mark.parametrize("option", ["-v 30000", "-n 16", "-f 64", "-S -f 64", "-i 0"])
def test_a_low_limit(each_users_box, rates, option):
    box = each_users_box
    if option == "-i 0" and box.run("may_use_perf", preload=None, status=None).returncode:
        pytest.skip("with no signal to queue only perf events can sample, and they are refused")
    process = box.run("act", *family(box), wrapper=limited(option), **rates)
    assert_family_is_profiled(box, process)
    if rates:
        assert box.profile("heap", pid=process.pid).cum("alloc_space", "keep_a") == KEPT_BYTES


@pytest.mark.parametrize("option", ["-v 40000", "-n 16", "-f 64"])
def test_more_children_than_a_limit_has_room_for_are_profiled_or_reported(box, option):
    count = 60
    process = box.start("act", "fork_many", count, "keep_a", "pause", "end", "work_a", "reap",
                        wrapper=limited(option), heap_rate=1)
    for _ in range(count):
        paused(process)
    resume(process, count)
    assert process.finish() == f"reaped {count}\n"
    assert_worked(box.profile("cpu", pid=process.pid), "work_a")
    heaps = map(Profile, box.files("*.heap.pprof"))
    profiled = sum(heap.cum("alloc_space", "keep_a") == KEPT_BYTES for heap in heaps)
    assert profiled and len(messages(process, "unprofiled")) == (profiled < count)


def test_a_soft_limit_on_address_space_leaves_room_for_every_child(box):
    process = box.start("act", "fork_many", 60, "keep_a", "pause", "end", "reap",
                        wrapper=limited("-S -v 30000"), heap_rate=1, profiles="heap")
    for _ in range(60):
        paused(process)
    process.finish()
    assert len(box.files()) == 61


@pytest.mark.parametrize("option", ["-n 4", "-v 12000", "-f 0"])
def test_a_limit_too_low_to_profile_under_spares_the_host(box, option):
    process = box.start("act", "keep_a", "fork", "end", "reap", wrapper=limited(option),
                        stderr=subprocess.PIPE)
    output, log = process.communicate(timeout=60)
    assert (process.returncode, output) == (0, "reaped 1\n")
    assert log.startswith("libprof: ") and f"`ulimit {option[:2]}`" in log


@pytest.mark.parametrize("ending", [["kill"], ["exec", "env", "-i", "cat"]], ids=["kill", "exec"])
def test_a_file_size_limit_keeps_other_endings_and_leaves_no_shared_memory(box, ending):
    process = box.start("act", "say", "work_a", *ending, wrapper=limited("-f 64"))
    paused(process)
    await_work(box, "work_a")
    segments = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
    destined_to_go = 0o1000
    assert all(int(mode, 8) & destined_to_go for _, _, mode, _, creator, *_ in segments
               if int(creator) == process.pid)


def test_pid_1_with_a_file_size_limit(box):
    process = box.run("act", *family(box), wrapper=[*unshared(box, *AS_PID_1), *limited("-f 64")])
    assert_family_is_profiled(box, process)


def test_a_profile_over_the_file_size_limit_is_reported_and_holds_up_no_other(box):
    process = box.start("act", "work_a", "keep_a", "thread", heap_rate=1, stderr=subprocess.PIPE,
                        wrapper=["prlimit", "--fsize=500"])
    log = process.communicate(timeout=60)[1]
    assert process.returncode == 0 and "ulimit -f" in log
    assert box.profile("mutex") and not box.files("*.cpu.pprof") and not box.files(".*")
