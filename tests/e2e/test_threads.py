"""Thread dumps, and who started each thread."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness.profiles import Profile
from harness.sandbox import wait_for
from harness.servers import Memcached, Redis


def stand_still(box, *arguments, **settings):
    process = box.start("stand_still", *arguments, **{"start": "manual", **settings})
    assert process.stdout.readline()
    return process


def fetch(box, pid, kind="threads"):
    box.prof("fetch", pid, kind, "-o", "fetched.pprof")
    return Profile(box.folder / "fetched.pprof")


def settled_dump(box, pid, waiting):
    """The last threads to start may not have reached their waits yet."""
    def dump():
        profile = fetch(box, pid)
        return sum("wait" in s.labels for s in profile.samples) == waiting and profile
    return wait_for(dump, "the threads to wait")


def tids(pid):
    return set(map(int, os.listdir(f"/proc/{pid}/task")))


def test_an_idle_process_shows_every_thread_with_no_window_open(each_users_box):
    process = stand_still(each_users_box, 99)
    profile = settled_dump(each_users_box, process.pid, 99)
    assert profile.types == [("goroutine", "count")] and profile.total("goroutine") == 100
    assert profile.label_values("tid") == tids(process.pid)
    for sample in profile.samples:
        if sample.labels["tid"] != process.pid:
            assert sample.names[-4:] == ["pthread_cond_wait", "idle", "start_thread", "clone3"]
            assert [sample.labels[key] for key in ["thread", "state", "wait", "lock"]] == [
                "idle", "blocked", "condition", "has_work"]


def test_a_running_thread_says_where_it_is(box):
    process = stand_still(box, 0, "spin")

    def answer():
        profile = fetch(box, process.pid, "goroutine")
        [spinner] = [s for s in profile.samples if s.labels["thread"] == "spinner"]
        assert spinner.labels["state"] == "running"
        assert (spinner.names == ["[unsampled]"]) == ("too little CPU time" in profile.notes())
        return "spin" in spinner.names
    wait_for(answer, "the thread to get a CPU during a dump")


@pytest.mark.parametrize("profiles", ["cpu", "all"])
def test_a_deadlock_is_named(unprivileged_box, profiles):
    box = unprivileged_box
    process = stand_still(box, 2, "deadlock", profiles=profiles)

    def report():
        text = box.prof("fetch", process.pid, "threads").output
        return "the end of thread" in text and "deadlock:" in text and text
    text = wait_for(report, "the deadlock")
    ids = {name: tid for tid, name in re.findall(r"^thread (\d+) \((.*?)\): ", text, re.M)}
    transfer, audit = (f"thread {ids[name]} ({name})" for name in ["transfer", "audit"])
    assert sorted(text.partition("deadlock:\n")[2].strip("\n").splitlines()) == sorted([
        f"    {transfer} waits for rwlock ledger, held by {audit}",
        f"    {audit} waits for mutex accounts, held by {transfer}"])
    assert f"(boss\\x1b[0m): blocked; waits for the end of {audit}\n" in text
    assert re.search(r"^    audit  stand_still.c:\d+$", text, re.M)


def test_a_mutex_that_is_only_held_for_long_is_no_deadlock(box):
    process = box.serve()
    process.ask("take")
    held = f"waits for mutex gate, held by thread {process.pid} (obey)"
    wait_for(lambda: held in box.prof("fetch", process.pid, "threads").output, "the wait")
    assert "deadlock" not in box.prof("fetch", process.pid, "threads").output


def test_a_stopped_process_is_shown_as_stopped(box):
    process = stand_still(box, 2, "spin")
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    profile = fetch(box, process.pid)
    assert profile.label_values("state") == {"stopped"}
    assert profile.cum("goroutine", "idle") == 2 and profile.cum("goroutine", "spin") == 1


def test_a_dump_has_the_threads(box):
    process = box.serve()
    box.ctl(process.pid, "dump")
    assert box.profile("threads", "dump1").label_values("tid") == {process.pid}


def test_threadcreate_names_the_creators(box):
    stand_still(box, 7, "deadlock", start="now", profiles="threadcreate").finish()
    profile = box.profile("threadcreate")
    assert profile.total("threadcreate") == profile.flat("threadcreate", "start") == 10
    assert profile.cum("threadcreate", "start_pool") == 7
    assert profile.cum("threadcreate", "start_deadlock") == 3


@pytest.mark.parametrize("server", [Memcached, Redis])
def test_a_servers_threads_are_those_that_the_kernel_lists(unprivileged_box, server):
    box = unprivileged_box
    pid = server(box, profiles="threadcreate").process.pid

    def is_settled():
        dump = fetch(box, pid)
        return dump.label_values("tid") == tids(pid) and dump.whole_share("goroutine") == 1
    wait_for(is_settled, "every thread's whole stack")

    def has_creators():
        """jemalloc starts its thread past every hook."""
        names = [Path(f"/proc/{pid}/task/{tid}/comm").read_text() for tid in tids(pid) - {pid}]
        created = sum(not name.startswith("jemalloc") for name in names)
        return fetch(box, pid, "threadcreate").total("threadcreate") == created
    wait_for(has_creators, "a creator for each thread but the first")
    assert len(tids(pid)) > 3
