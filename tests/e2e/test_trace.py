"""The timeline, against programs' own clocks. Reading a Trace checks that every track nests."""

import contextlib
import os
import re
import signal
import socket
import stat
from pathlib import Path

import pytest

from harness.acting import after_mounting, collector_pid, messages
from harness.sandbox import TIMEOUT_S, free_port, wait_for
from harness.servers import Redis, await_port
from harness.traces import Trace

MS = 1_000_000
EVERY_WAIT = {"profiles": "trace", "block_rate": "1ns"}


def trace_path(box, window="1", pid="*"):
    [path] = wait_for(lambda: box.files(f"*.{pid}.{window}.trace.json.gz"), "the trace")
    return path


def read(box, window="1", pid="*"):
    return Trace(trace_path(box, window, pid))


def flood(box, process, waits):
    """In steps that fit in the ring, since a command makes the collector read it."""
    for _ in range(waits // 5000):
        process.ask("5000")
        box.ctl(process.pid, "get", "keep")


def flood_until(process, condition):
    """Whatever does not fit in the ring is lost."""
    wait_for(lambda: process.ask("8000") and condition(), "the trace to grow", TIMEOUT_S)


def test_a_relay_is_shown_as_it_was_run(box):
    truth = box.truth("relay", "laps", profiles="trace", cpu_hz=250, wall_hz=200)
    trace, tids = read(box), [runner["tid"] for runner in truth["runners"]]
    # Time spent waiting for a CPU may go to either side of where it happened.
    queued_ns = truth["compute_ns"] - truth["compute_cpu_ns"]
    for function in "compute", "doze":
        expected_ns = truth[f"{function}_ns"]
        assert abs(trace.time_in(function) - expected_ns) < (expected_ns + queued_ns) / 10
    assert sum(s.ns for s in trace.under("doze", "blocked")) > 0.9 * trace.time_in("doze")
    assert [s.tid for s in trace.slices if s.name == "doze" and s.ns > 75 * MS] == tids

    assert [(start.tid, end.tid, end.args["lock"]) for start, end in trace.arrows] == [
        (holder, waiter, "baton") for holder, waiter in zip(tids, tids[1:])]
    assert [s.args["holder"] for s in trace.slices if s.name == "[mutex baton]"] == tids[:-1]

    origin_ns = int(re.search(r"time 0: (\d+)", "".join(trace.notes))[1])
    for number, runner in enumerate(truth["runners"]):
        assert trace.thread_names[runner["tid"]] == f"runner {number}"
        for edge in "start", "end":
            [mark] = [e for e in trace.named(f"thread {edge}", "i") if e["tid"] == runner["tid"]]
            assert runner[edge][0] <= origin_ns + mark["ns"] <= runner[edge][1]
    assert stat.S_IMODE(trace_path(box).stat().st_mode) == 0o600
    assert [path.name for path in box.out.iterdir()] == [trace_path(box).name]


def test_every_wait_has_a_slice_of_its_length(box):
    truth = box.truth("waits", profiles="all,trace")
    trace = read(box)
    for function, expected in truth.items():
        kind = function.split("_")[0]
        waits = [s for s in trace.under(function, "wait") if kind in (s.args["wait"], "never")]
        assert len(waits) == expected["count"], function
        assert sum(s.ns for s in waits) == pytest.approx(expected["ns"], rel=0.1), function
        if kind in ("mutex", "rwlock"):
            assert all(s.args["holder"] != s.tid for s in waits)
    assert box.profile("block").total("contentions") >= len(trace.under("measure", "wait"))


def test_the_counter_follows_the_live_heap(box):
    process = box.serve(heap_rate=1)
    box.ctl(box.fifo, "start", "trace")
    for order in "keep a 2000 5000", "release", "keep b 300 10000":
        process.ask(order)
    box.ctl(box.fifo, "stop")
    heap = read(box).heap
    assert (heap[0], max(heap), heap[-1]) == pytest.approx((0, 10e6, 3e6), abs=20e3)


def test_any_name_is_valid_json(box):
    name = b'a"b\\c\x01\t\xff\xc3\xa9'
    program = box.folder / os.fsdecode(name)
    box.run("objcopy", "--redefine-sym", os.fsdecode(b"spin_a=" + name), box.program("obey"),
            program, preload=None)
    process = box.start(program, profiles="trace", symbols="names")
    process.stdin.buffer.write(b"name %s\n" % name[::-1])
    process.ask("spin a 100")
    process.finish()
    trace = read(box)
    assert trace.time_in(name.decode(errors="replace")) > 50 * MS
    assert trace.programs[process.pid] == name.decode(errors="replace")
    assert trace.thread_names[process.pid] == name[::-1].decode(errors="replace")


@pytest.mark.parametrize("symbols, present, absent", [
    ("full", "spin_for", r"obey\+0x.*"), ("names", "spin_a", "spin_for"),
    ("none", r"obey\+0x.*", "spin_a")])
def test_symbols(box, symbols, present, absent):
    box.run("obey", input="spin a 50\n", profiles="trace", symbols=symbols)
    names = {s.name for s in read(box).slices}
    assert any(re.fullmatch(present, name) for name in names)
    assert not any(re.fullmatch(absent, name) for name in names)


def test_little_memory_costs_only_inlined_calls(box):
    box.run("obey", input="spin a 50\n", profiles="trace", wrapper=["prlimit", f"--as={1 << 30}"])
    assert read(box).time_in("spin_a") and read(box).note("inlined calls are left out")


@pytest.mark.parametrize("reason, options", [
    ("trace_limit", {"trace_limit": "128K"}),
    ("ulimit -f", {"wrapper": ["prlimit", f"--fsize={128 << 10}"]})])
def test_it_stops_at_its_limit_and_says_so(box, reason, options):
    process = box.start("relay", "flood", **EVERY_WAIT, **options)
    flood(box, process, 30_000)
    process.finish()
    assert 100 << 10 < trace_path(box).stat().st_size <= 128 << 10
    assert read(box).note(f"stops here.*{reason}") and len(messages(process, reason)) == 1


def test_memory_stays_flat_while_a_trace_grows(box):
    process = box.start("relay", "flood", **EVERY_WAIT)
    process.ask("0")
    collector = Path(f"/proc/{collector_pid(box, process)}")

    def bytes_on_disk():
        box.ctl(process.pid, "dump", "threadcreate")  # Answered once the writer has caught up.
        with contextlib.suppress(FileNotFoundError):
            return sum(fd.stat().st_size for fd in (collector / "fd").iterdir()
                       if os.readlink(fd).endswith(".tmp (deleted)"))
        return 0

    def resident_at(size):
        flood_until(process, lambda: bytes_on_disk() > size)
        return int(re.search(r"RssAnon:\s*(\d+)", (collector / "status").read_text())[1]) << 10

    early, late = resident_at(1 << 20), resident_at(7 << 20)
    process.finish()
    assert trace_path(box).stat().st_size > 7 << 20
    assert late - early < 4 << 20


def test_a_dump_is_the_trace_so_far_and_takes_nothing_from_it(box):
    process = box.start("relay", "flood", **EVERY_WAIT)
    flood(box, process, 35_000)
    box.ctl(process.pid, "dump", "trace", "name=1")
    flood(box, process, 5000)
    process.finish()
    assert trace_path(box).stat().st_size > 256 << 10  # So a part of it was on disk.
    assert [len(read(box, window).under("flood", "wait")) for window in ("1", "1-2")] == [
        35_000, 40_000]


def test_a_full_disk_ends_it_early_and_sends_it_to_tmpdir(box):
    wrapper = after_mounting(box, "mkdir out; mount -t tmpfs -o size=64k small out")
    process = box.start("relay", "flood", **EVERY_WAIT, wrapper=wrapper)
    flood_until(process, lambda: messages(process, "cannot be kept on disk"))
    process.finish()
    [path] = box.folder.glob("libprof-*/*.trace.json.gz")
    assert path.stat().st_size < 3 << 20
    box.run("gzip", "--test", path, preload=None)


def test_a_killed_host_keeps_its_trace_and_the_wait_that_it_was_in(box):
    process = box.serve(start="now", profiles="trace")
    process.ask("take")
    spun_ns = int(process.ask("spin a 200"))
    wait_for(lambda: box.prof("fetch", process.pid, "trace", "-o", "so_far.gz") and
             Trace(box.folder / "so_far.gz").time_in("wait_at_gate") > spun_ns / 2, "a look")
    process.send_signal(signal.SIGKILL)
    trace = read(box)
    [wait] = [s for s in trace.slices if s.name == "[mutex gate]"]
    assert trace.time_in("wait_at_gate") > spun_ns / 2 and wait.ns >= spun_ns
    assert trace.time_in("spin_a") > 0.8 * spun_ns


def test_intervals_are_kept_like_any_others(box):
    process = box.serve(start="now", profiles="trace", interval="30ms", keep=2)
    wait_for(lambda: any(int(path.name.split(".")[2]) > 4 for path in box.files("*.gz")), "windows")
    box.ctl(box.fifo, "stop")
    assert len(box.files("*")) == 2
    assert all(Trace(path).programs == {process.pid: "obey"} for path in box.files("*"))


def test_descendants_skip_an_empty_trace(box):
    process = box.run("obey", input="fork\nexit\n", profiles="trace", cpu_hz=0, wall_hz=1,
                      block_rate=0, start="now")
    process.wait_for_log("wrote")
    assert box.files("*") == [trace_path(box, pid=process.pid)]


def test_a_fetch_has_all_hosts_of_a_tree_and_makes_no_folder(box):
    process = box.serve()
    child = int(process.ask("fork"))
    fetch = box.start("prof", "fetch", box.fifo, "trace", "--seconds", 100, "-o", "both.json.gz",
                      preload=None)
    wait_for(lambda: box.ctl(box.fifo, "status").get("windows"), "the fetch")
    fetch.wait_for_log("recording")
    process.ask("spin b 100")
    fetch.send_signal(signal.SIGINT)
    fetch.finish()
    trace = Trace(box.folder / "both.json.gz")
    assert set(trace.programs) == {process.pid, child} and not box.out.exists()
    assert {s.pid for s in trace.slices if s.name == "spin_b"} == {child}
    assert {s.pid for s in trace.under("run_child", "blocked")} == {process.pid}


def test_it_is_no_part_of_all_and_no_profile(box):
    box.run("obey", input="", profiles="all")
    assert not box.files("*.gz")
    assert "Perfetto" in box.prof("top", "--kind", "trace", box.out, status=2).log()


def test_redis(box):
    redis = Redis(box, profiles="trace", cpu_hz=250)
    redis.load(20000)
    redis.stop()
    trace = read(box)
    assert trace.time_in("processCommand") and trace.under("aeMain", "blocked")
    assert "condition" in {s.args["wait"] for s in trace.under("bioProcessBackgroundJobs", "wait")}
    assert max(trace.heap) > trace.heap[0] + 1e6


def test_memcached(unprivileged_box):
    box, port = unprivileged_box, free_port()
    server = box.start("memcached", "-l", "127.0.0.1", "-p", port, "-U", 0, "-t", 2,
                       profiles="trace", cpu_hz=250)
    await_port(server, port)
    orders = b"".join(b"set k%d 0 0 5 noreply\r\nhello\r\n" % i for i in range(100_000))
    with (socket.create_connection(("127.0.0.1", port), 60) as first,
          socket.create_connection(("127.0.0.1", port), 60) as second):
        for connection in first, second:
            connection.sendall(orders + b"get k7\r\n")
        assert first.recv(5) == second.recv(5) == b"VALUE"
    server.terminate()
    server.finish()
    trace = read(box)
    running = [s for s in trace.under("event_base_loop", "stack") if s.name.startswith("memcached")]
    assert len({s.tid for s in running} - {server.pid}) >= 2
    assert all(start.tid != end.tid and start.tid in trace.thread_names
               for start, end in trace.arrows)
