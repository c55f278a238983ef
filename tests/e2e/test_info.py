"""The info and gc commands, against programs' own counts and against /proc."""

import grp
import os
import platform
import pwd
import re
import socket
from pathlib import Path

import pytest

from harness.sandbox import free_port, wait_for
from harness.servers import Redis, await_port

MIB = 1 << 20
PRELOADS = {"glibc": [], "jemalloc": ["libjemalloc.so.2"]}
NO_DECAY = {"MALLOC_CONF": "dirty_decay_ms:-1"}  # Or jemalloc returns memory by itself.


def hoard(box, *orders, allocator="glibc", env=NO_DECAY, **options):
    process = box.start("hoard", env=env, **{"preload": PRELOADS[allocator], "fifo": box.fifo,
                                             "start": "manual", **options})
    for order in ["ping", *orders]:
        process.ask(order)
    return process


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.split() for key, _, value in (line.partition(":") for line in lines)}


def resident(pid, key="VmRSS"):
    return int(status_of(pid)[key][0]) * 1024


def settled(box, target, *words):
    """On a loaded machine, even a busy host may not get a CPU within a second."""
    def attempt():
        reply = box.ctl(target, *words)
        return all(host["state"] != "pending" for host in reply["hosts"]) and reply

    return wait_for(attempt, "a reply from every host")


def logged_gain(process):
    found = wait_for(lambda: re.search(r"gc in .*returned ([\d.]+) MiB", process.log()), "the gc")
    return float(found[1]) * MIB


def gain_of_gc(box, process):
    [host] = box.ctl(process.pid, "gc")["hosts"]
    return logged_gain(process) if host["state"] == "pending" else host["returned_bytes"]


def test_process_facts_are_those_of_proc(each_users_box):
    box = each_users_box
    process = hoard(box, "keep 1000", "threads 2")
    reply = settled(box, process.pid, "info")
    [host] = reply["hosts"]
    uid, gid = (int(status_of(process.pid)[key][0]) for key in ["Uid", "Gid"])
    user, group, file = pwd.getpwuid(uid), grp.getgrgid(gid), os.stat(box.program("hoard"))
    expected = {
        "pid": process.pid, "parent_pid": os.getpid(), "program": "hoard", "threads": 3,
        "cpus": len(os.sched_getaffinity(process.pid)), "directory": str(box.folder),
        "executable": box.program("hoard"), "executable_bytes": file.st_size,
        "executable_mode": file.st_mode & 0o7777, "executable_modified_ns": file.st_mtime_ns,
        "uid": uid, "effective_uid": uid, "user": user.pw_name, "effective_user": user.pw_name,
        "gid": gid, "effective_gid": gid, "group": group.gr_name, "home": user.pw_dir,
    }
    assert {key: host[key] for key in expected} == expected
    assert host["resident_bytes"] == pytest.approx(resident(process.pid), rel=0.1)
    assert host["peak_resident_bytes"] == pytest.approx(resident(process.pid, "VmHWM"), rel=0.1)
    assert (reply["hostname"], reply["architecture"], reply["page_bytes"]) == (
        socket.gethostname(), platform.machine(), os.sysconf("SC_PAGE_SIZE"))
    assert f"uid={uid}({user.pw_name})" in box.prof("ctl", process.pid, "info").output
    box.send("info\n")
    process.wait_for_log(f"libprof:   directory: {box.folder}\n")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_groups_with_and_without_names(box):
    process = hoard(box, "busy", wrapper=["setpriv", "--groups", "1,3999999999"])
    assert box.ctl(process.pid, "info")["groups"] == [
        {"pid": process.pid, "gid": 1, "group": grp.getgrgid(1).gr_name},
        {"pid": process.pid, "gid": 3999999999}]


def test_environment_only_on_request_and_never_the_secret(box):
    odd = 'a=b\n\x1b[2J"\\'
    shell = box.start("sh", "-c", 'COPY="x$LIBPROF_TREE" exec "$0"', box.program("hoard"),
                      env={"ODD": odd}, start="manual")
    pid = shell.ask("busy")
    environment = Path(f"/proc/{pid}/environ").read_text()
    secret = re.search(r"LIBPROF_TREE=\w+-(\w+)", environment)[1]
    assert "ODD" not in str(box.ctl(pid, "info"))
    reply, text = box.ctl(pid, "info", "env"), box.prof("ctl", pid, "info", "env").output
    expected = dict(entry.split("=", 1) for entry in environment.split("\0")[:-1])
    del expected["LIBPROF_TREE"], expected["COPY"]
    assert {entry["name"]: entry["value"] for entry in reply["environment"]} == expected
    assert expected["ODD"] == odd and "ODD=a=b\\x0a\\x1b[2J" in text
    assert secret not in str(reply) + text


@pytest.mark.parametrize("allocator", PRELOADS)
def test_figures_and_gc_match_the_program_and_the_kernel(box, allocator):
    process = hoard(box, allocator=allocator)
    held = int(process.ask("keep 3000"))
    process.ask("busy")
    [host] = settled(box, process.pid, "info")["hosts"]
    assert host["allocator"] == allocator
    assert host["heap_allocated_bytes"] == pytest.approx(held, rel=0.1)
    assert host["heap_mapped_bytes"] >= host["heap_allocated_bytes"]

    freed = held - int(process.ask("thin"))
    process.ask("busy")
    assert settled(box, process.pid, "info")["hosts"][0]["heap_allocated_bytes"] < held / 10
    before = resident(process.pid)
    gain = gain_of_gc(box, process)
    assert gain == pytest.approx(before - resident(process.pid), rel=0.1) and gain > 0.8 * freed
    assert settled(box, process.pid, "gc")["hosts"][0]["returned_bytes"] < freed / 10
    process.finish()


def test_jemalloc_in_front_of_the_hooks_answers_from_epoll(box):
    process = hoard(box, env={"LD_PRELOAD": f"libjemalloc.so.2 {box.installation.library}"})
    held = int(process.ask("keep 1000"))
    process.ask("epoll")
    [host] = settled(box, process.pid, "info")["hosts"]
    assert host["allocator"] == "jemalloc"
    assert host["heap_allocated_bytes"] == pytest.approx(held, rel=0.15)


@pytest.mark.parametrize("library", ["libtcmalloc_minimal.so.4", "libmimalloc.so.2"])
def test_other_allocators_are_named_and_left_alone(box, library):
    process = hoard(box, "busy", preload=[library])
    [host] = box.ctl(process.pid, "info")["hosts"]
    assert host["state"] == "unsupported" and host["allocator"].startswith(library.split(".")[0])
    assert host["threads"] == 1 and not [key for key in host if key.startswith("heap_")]
    assert box.ctl(process.pid, "gc", status=1)["hosts"][0]["state"] == "unsupported"


def test_an_allocator_in_the_executable_is_not_taken_for_glibcs(box):
    process = box.start("hoard_with_own_malloc", start="manual")
    process.ask("epoll")
    [host] = box.ctl(process.pid, "info")["hosts"]
    assert (host["allocator"], host["state"]) == ("hoard_with_own_malloc", "unsupported")


def test_an_idle_host_is_pending_until_it_allocates_outside_a_handler(box):
    process = hoard(box, "keep 2000", "thin", "poll")
    before = resident(process.pid)
    box.send("gc\ngc\nget keep\n")
    [host] = box.ctl(process.pid, "info")["hosts"]
    assert (host["state"], host["allocator"], host["threads"]) == ("pending", "glibc", 1)
    assert "heap_allocated_bytes" not in host
    process.wait_for_log("pending", times=2)
    assert process.log().index("keep all") < process.log().index("pending")

    process.ask("handle")
    child = process.ask("fork")
    process.ask("allocate")
    assert resident(child, "RssAnon") > 0.9 * resident(process.pid, "RssAnon") > 0.8 * before
    process.ask("exit")
    process.ask("busy")
    assert logged_gain(process) == pytest.approx(before - resident(process.pid), rel=0.1)
    process.finish()
    assert process.log().count("gc in") == 3


def test_no_handler_runs_inside_the_allocator(box):
    process = hoard(box, "idle", "keep 4000", "thin", "tick")
    assert gain_of_gc(box, process) > 50 * MIB
    process.finish()


@pytest.mark.parametrize("before, state", [("ping", "done"), ("idle", "unsupported")])
def test_a_fork_without_handlers_may_leave_another_threads_locks(box, before, state):
    process = hoard(box, before)
    child = int(process.ask("_Fork"))
    process.ask("epoll")
    assert settled(box, process.pid, "info", f"pid={child}")["hosts"][0]["state"] == state
    process.finish()


def test_jemalloc_is_not_entered_from_its_own_call(box):
    process = hoard(box, allocator="jemalloc")
    box.send("gc\ninfo\nget keep\n")
    process.wait_for_log("keep all")
    print("background\nbusy", file=process.stdin, flush=True)  # A deadlock would never answer.
    process.wait_for_log("returned")
    process.finish()


def test_a_host_that_ends_with_requests_pending(box):
    process = hoard(box)
    box.send("gc\ninfo\nget keep\n")
    process.wait_for_log("keep all")
    process.finish()
    process.wait_for_log(f"gc in {process.pid} (hoard, glibc): the program ended first")
    process.wait_for_log("no figures")


def test_every_host_of_the_tree_or_one(box):
    process = hoard(box, "threads 1")
    child = int(process.ask("fork"))
    held = int(process.ask("keep 1000"))
    process.ask("busy")
    hosts = {host["pid"]: host for host in settled(box, process.pid, "info")["hosts"]}
    assert set(hosts) == {process.pid, child} and hosts[child]["parent_pid"] == process.pid
    assert hosts[child]["heap_allocated_bytes"] - hosts[process.pid]["heap_allocated_bytes"] == (
        pytest.approx(held, rel=0.1))
    for command in ["info", "gc"]:
        assert [h["pid"] for h in box.ctl(process.pid, command, f"pid={child}")["hosts"]] == [child]
        assert not box.ctl(process.pid, command, f"pid={os.getpid()}", status=1)["ok"]


@pytest.mark.parametrize("allocator", PRELOADS)
def test_a_filter_that_forbids_madvise_stops_gc_alone(box, allocator):
    process = hoard(box, "keep 500", "thin", "forbid madvise", "busy", allocator=allocator)
    box.send("gc\n")
    process.wait_for_log("seccomp filter forbids")
    assert settled(box, process.pid, "info")["hosts"][0]["state"] == "done"
    process.finish()


def test_gc_is_weighed_from_outside_if_the_host_may_not_open_files(box):
    process = hoard(box, "keep 2000", "thin", "forbid open", "busy")
    before = resident(process.pid)
    assert gain_of_gc(box, process) == pytest.approx(before - resident(process.pid), rel=0.1)
    process.finish()


@pytest.mark.parametrize("allocator", PRELOADS)
def test_a_flood_of_requests_leaves_heap_samples_true(box, allocator):
    process = hoard(box, "threads 3", allocator=allocator, heap_rate="16K")
    for _ in range(10):
        box.send("gc\ninfo\n" * 5)
        held = int(process.ask("keep 200"))
    process.wait_for_log("allocator: " + allocator, times=50)
    box.ctl(process.pid, "dump", "heap")
    profile = box.profile("heap", "dump1")
    assert profile.cum("inuse_space", "main") == pytest.approx(held, rel=0.1)
    process.finish()


def test_redis_agrees_with_its_own_figures(unprivileged_box):
    box = unprivileged_box
    redis = Redis(box, env=NO_DECAY, start="manual")
    redis.client("redis-benchmark", "-q", "-n", 6000, "-r", 1000000, "-d", 10000, "-P", 8, "-c", 2,
                 "-t", "set")
    [host] = settled(box, redis.process.pid, "info")["hosts"]
    assert host["allocator"] == "jemalloc"

    def agrees():  # Its figures are as old as its last timer tick.
        own = dict(re.findall(r"allocator_(\w+):(\d+)\s", redis.ask("info", "memory")))
        return all(host[f"heap_{name}_bytes"] == pytest.approx(int(own[name]), rel=0.1)
                   for name in ["allocated", "active", "resident"])

    wait_for(agrees, f"redis to agree with {host}")
    redis.ask("eval", "for _, k in ipairs(redis.call('keys', '*')) do redis.call('del', k) end", 0)
    before = resident(redis.process.pid)
    gain = gain_of_gc(box, redis.process)
    assert gain == pytest.approx(before - resident(redis.process.pid), rel=0.1) and gain > 40 * MIB
    redis.stop()


def test_an_idle_memcached_answers(unprivileged_box):
    box, port = unprivileged_box, free_port()
    server = box.start("memcached", "-l", "127.0.0.1", "-p", port, "-U", 0, "-t", 1, "-m", 128,
                       start="manual")
    await_port(server, port)
    with socket.create_connection(("127.0.0.1", port), 60) as client:
        for i in range(6000):
            client.sendall(b"set k%d 0 0 10000 noreply\r\n%s\r\n" % (i, b"x" * 10000))
        client.sendall(b"stats slabs\r\nquit\r\n")
        with client.makefile() as replies:
            own = int(re.search(r"total_malloced (\d+)", replies.read())[1])
    [host] = settled(box, server.pid, "info")["hosts"]
    assert host["allocator"] == "glibc"
    assert host["heap_allocated_bytes"] == pytest.approx(own, rel=0.1)
    assert host["threads"] == len(os.listdir(f"/proc/{server.pid}/task"))
