"""What `prof serve --http` gives under /debug/pprof/, to real clients on loopback."""

import base64
import gzip
import html
import json
import os
import re
import socket

import pytest

from harness import served_host
from harness.profiles import go_pprof
from harness.sandbox import wait_for
from harness.served_host import (FOR_EVER, TEXT, TOKEN, Served, assert_refused, flat_by_pprof,
                                 resident_bytes)
from harness.servers import Redis
from harness.serving import PREFIX, HttpServer

served, settled = served_host.served, served_host.settled
pprof_saves_nothing_at_home = served_host.pprof_saves_nothing_at_home


def test_go_pprof_profiles_redis_under_load(box):
    redis = Redis(box, start="manual", heap_rate="16K")
    server = HttpServer.start(box, redis.process.pid)
    load = box.start("redis-benchmark", "-h", "127.0.0.1", "-p", redis.port, "-q", "-n", 10**8,
                     "-r", 100000, "-P", 16, "-t", "set", preload=None)
    wait_for(lambda: int(redis.ask("dbsize")) > 50000, "keys")
    cpu = go_pprof("-top", "-cum", "-nodefraction=0", f"{server.url}profile?seconds=2")
    assert "File: redis-" in cpu and "Type: cpu" in cpu
    assert float(re.search(r"([\d.]+)%\s+aeMain\n", cpu)[1]) > 80
    assert " setGenericCommand\n" in cpu
    load.kill()
    used = int(re.search(r"used_memory:(\d+)", redis.ask("info", "memory"))[1])
    heap = go_pprof("-top", "-unit=B", f"{server.url}heap")
    assert 0.6 * used < int(re.search(r"of (\d+)B total", heap)[1]) < 1.2 * used
    redis.stop()
    server.process.finish()


@pytest.mark.parametrize("path, first_type, name", [
    ("heap", "alloc_objects", "keep_a"), ("heap?gc=1", "alloc_objects", "keep_a"),
    ("allocs", "alloc_objects", "keep_a"), ("peak", "inuse_objects", "keep_a"),
    ("mutex", "contentions", "hold_a"), ("block", "contentions", "wait_at_gate"),
    ("goroutine", "goroutine", "wait_at_gate"), ("threadcreate", "threadcreate", "take_gate"),
])
def test_snapshots_have_gos_headers_and_the_right_stacks(settled, path, first_type, name):
    response = settled.ask(path).reply()
    assert response.getheader("Content-Type") == "application/octet-stream"
    assert response.getheader("Content-Disposition") == (
        f'attachment; filename="{path.partition("?")[0]}"')
    assert response.getheader("X-Content-Type-Options") == "nosniff"
    assert not response.getheader("Content-Encoding")
    profile = settled.ask(path).profile()
    assert profile.types[0][0] == first_type and name in profile.names()


def test_seconds_is_the_length_of_a_recording(settled):
    cpu, wall, trace = map(settled.ask, ["profile?seconds=1", "wall?x&seconds=%31",
                                         "trace?seconds=0.2"])
    for profile, column in [(cpu.profile(), "cpu"), (wall.profile(), "wall")]:
        assert profile.types[1] == (column, "nanoseconds")
        assert 0.5e9 < profile.message.duration_nanos < 29e9
    assert "wait_at_gate" in profile.names()
    assert json.loads(gzip.decompress(trace.reply().body))["traceEvents"]


@pytest.mark.parametrize("query", ["", "seconds=0", "seconds=-1", "seconds=1.5", "seconds=x"])
def test_a_cpu_profile_without_valid_seconds_takes_30(settled, query):
    settled.await_windows(0)
    with settled.ask(f"profile?{query}").connection:
        settled.await_windows(1)
        status = settled.box.prof("ctl", settled.host.pid, "status").output
    times = re.search(r"open for ([\d.]+) s, closes in ([\d.]+) s", status).groups()
    assert round(sum(map(float, times))) == 30


def test_deltas_hold_what_changed_in_the_window(served):
    served.host.ask("keep a 5 1000")
    served.host.ask("contend a 20")
    pending = [served.ask(f"{kind}?{FOR_EVER}") for kind in ["heap", "mutex", "goroutine", "peak"]]
    served.await_windows(4)
    began_ns = served.ask("goroutine").profile().message.time_nanos
    for order in ["release", "keep b 3 200"]:
        served.host.ask(order)
    waited_ns = int(served.host.ask("contend b 100"))
    served.end_recordings()
    heap, mutex, threads, peak = (request.profile() for request in pending)
    assert [heap.cum(column, "keep_a") for column, _ in heap.types] == [0, 0, -5, -5000]
    assert [heap.cum(column, "keep_b") for column, _ in heap.types] == [3, 600, 3, 600]
    assert all(any(sample.values.values()) for sample in heap.samples)
    assert "_IO_file_doallocate" not in heap.names()  # stdin's buffer, live all along.
    assert "hold_a" not in mutex.names() and 1e8 <= mutex.cum("delay", "hold_b") <= waited_ns
    assert threads.total("goroutine") == 0
    assert peak.cum("inuse_space", "keep_a") == 5000
    for delta in [heap, mutex, threads]:
        end_ns = delta.message.time_nanos
        assert end_ns - delta.message.duration_nanos < began_ns < end_ns - 1e8


def test_a_delta_is_named_so(settled):
    response = settled.ask("block?seconds=1").reply()
    assert response.getheader("Content-Disposition") == 'attachment; filename="block-delta"'


def test_gc_returns_memory_first(box):
    served = Served(box, heap_rate=None)
    # The small block that a thread leaves behind keeps free() from trimming the heap by itself.
    for order in ["keep a 40000 2000", "contend a 1", "release"]:
        served.host.ask(order)
    served.ask("heap?gc=0").profile()
    before = resident_bytes(served.host.pid)
    pending = served.ask("heap?gc=1")
    wait_for(lambda: served.host.ask("keep b 1 1") and served.host.ask("spin a 5") and
             resident_bytes(served.host.pid) < before - 60e6, "the memory")
    pending.profile()


def test_pprof_reads_the_text_forms_and_finds_the_same_numbers(settled):
    url = settled.server.url
    assert flat_by_pprof(f"{url}heap?debug=1", "-unit=B")["keep_a"] == "7000B"
    assert flat_by_pprof(f"{url}threadcreate?debug=1")
    for kind in ["mutex", "block"]:
        assert "Type: delay" in go_pprof("-top", f"{url}{kind}?debug=1")


def test_text_forms(settled):
    def text(path):
        assert settled.ask(path, "HEAD").reply().getheader("Content-Type") == TEXT
        return settled.ask(path).text()

    def record(values, name):
        return rf"\n{values} @( 0x\w+)+\n(#.*\n)*#\t0x\w+\t{name}\t\S*obey.c:\d+\n"

    heap = settled.ask("heap").profile()
    totals = [heap.total(column) for column, _ in heap.types]
    assert text("heap?debug=1").startswith(
        "heap profile: {2}: {3} [{0}: {1}] @ heap/2\n".format(*totals))
    for kind in ["heap", "allocs", "peak"]:
        assert re.search(record(r"7: 7000 \[7: 7000\]", "keep_a"), text(f"{kind}?debug=1"))
    mutex = text("mutex?debug=1")
    assert mutex.startswith("--- mutex:\ncycles/second=1000000000\nsampling period=1\n")
    assert 5e7 <= int(re.search(record(r"(\d+) 1", "hold_a"), mutex)[1]) <= settled.waited_ns
    assert text("block?debug=1").startswith("--- contention:\ncycles/second=1000000000\n")
    assert text("threadcreate?debug=1").startswith("threadcreate profile: total 2\n")
    threads = text("goroutine?debug=1")
    assert threads.startswith("goroutine profile: total 2\n")
    assert re.search(record("1", "wait_at_gate"), threads)

    dump = dict(re.findall(r"goroutine (\d+) (\[.*\]:\n(?:.+\n\t.+:\d+\n)+)\n",
                           text("goroutine?debug=2")))
    assert sorted(dump) == sorted(os.listdir(f"/proc/{settled.host.pid}/task"))
    del dump[str(settled.host.pid)]
    waiter, = dump.values()
    assert waiter.startswith("[blocked, ") and "\nwait_at_gate\n\t" in waiter
    assert "lock=gate" in waiter and f"holder={settled.host.pid}" in waiter


def test_head_has_the_headers_and_no_body(settled):
    with settled.ask("cmdline", "HEAD", Connection="close").connection as connection:
        whole = connection.makefile("rb").read().decode()
    assert whole.startswith("HTTP/1.1 200 OK\r\n") and whole.endswith("\r\n\r\n")
    assert f"Content-Length: {len(settled.box.program('obey'))}\r\n" in whole


def test_requests_may_be_pipelined_and_the_client_may_stop_sending(settled):
    with settled.ask("trace?seconds=0.3").connection as connection:
        settled.ask("cmdline", connection=connection, Connection="close")
        assert connection.makefile("rb").read().count(b"HTTP/1.1 200 OK\r\n") == 2
    pending = settled.ask("heap")
    pending.connection.shutdown(socket.SHUT_WR)
    assert "keep_a" in pending.profile().names()


def test_symbol_names_link_time_and_run_time_addresses(settled):
    profile = settled.ask("goroutine").profile()
    frames = [frame for sample in profile.samples for frame in sample.frames]
    linked = next(frame.address for frame in frames if frame.name == "wait_at_gate")
    in_libc = next(frame.address for frame in frames if frame.name == "start_thread")
    bias = int(re.search(r"load bias: (\w+)", "\n".join(profile.comments))[1], 16)
    query = f"{linked:#x}+0x1+junk+{linked + bias:#x}+{in_libc:#x}"
    expected = (f"num_symbols: 1\n{linked:#x} wait_at_gate\n{linked + bias:#x} wait_at_gate\n"
                f"{in_libc:#x} start_thread\n")
    assert settled.ask(f"symbol?{query}").text() == expected
    assert settled.ask(f"symbol?pid={settled.host.pid}&{query}").text() == expected
    assert settled.ask("symbol", "POST", query.encode()).text() == expected
    assert settled.ask("symbol").text() == "num_symbols: 1\n"


def test_symbol_gives_no_name_where_two_programs_differ(box):
    box.run("objcopy", "--redefine-sym", "main=other", box.program("obey"), "twin", preload=None)
    host = box.start("sh", "-c", f"sleep 100 | ./twin & exec {box.program('obey')}")
    host.ask("ping")
    server = HttpServer.start(box, host.pid)
    twin = wait_for(lambda: re.search(r"(\d+)</a><td><code>./twin", server.ask("").text()), "it")[1]
    symbols = box.run("nm", "twin", preload=None).output
    address = hex(int(re.search(r"(\w+) T other\n", symbols)[1], 16))
    assert [server.ask(f"symbol?{address}{query}").text().splitlines()[1:]
            for query in [f"&pid={host.pid}", f"&pid={twin}", ""]] == [
        [f"{address} main"], [f"{address} other"], []]


def test_pprof_gets_missing_names_from_the_server(box):
    served = Served(box, symbols="none")
    served.host.ask("keep b 3 500")
    assert "keep_b" not in served.ask("heap").profile().names()
    flat = flat_by_pprof(f"{served.server.url}heap", "-symbolize=remote", "-unit=B")
    assert flat["keep_b"] == "1500B"


def test_a_tree_is_merged_unless_pid_picks_a_host(served):
    served.host.ask("keep a 2 1000")
    child = served.host.ask("fork")
    served.host.ask("keep b 3 1000")
    parent = served.host.pid
    wait_for(lambda: f'"?pid={child}"' in served.ask("").text(), "the child")
    assert served.ask("goroutine").profile().label_values("pid") == {parent, int(child)}
    assert served.ask(f"goroutine?pid={child}").profile().label_values("pid") == {int(child)}
    for query, expected in [("", [2, 3]), (f"pid={parent}", [2, 0]), (f"pid={child}", [0, 3])]:
        heap = served.ask(f"allocs?{query}").profile()
        assert [heap.cum("alloc_objects", name) for name in ["keep_a", "keep_b"]] == expected


def test_the_index_links_to_everything_and_keeps_names_as_text(box):
    arguments = ["<script>alert(1)</script>", "", 'a "b"']
    host = box.start("obey", *arguments, env={"SECRET": TOKEN})
    host.ask("ping")
    server = HttpServer.start(box, host.pid)
    assert server.ask("cmdline").text() == "\0".join([box.program("obey"), *arguments])
    for path in ["/", "/debug/pprof"]:
        response = server.ask(path).reply()
        assert (response.status, response.getheader("Location")) == (301, PREFIX)
    assert server.ask("").reply().getheader("Content-Type") == "text/html; charset=utf-8"
    page = server.ask(f"?pid={host.pid}").text()
    assert "<script" not in page and "&lt;script&gt;alert(1)" in page
    links = re.findall(r'href="(\w+)\?([^"]*)"', html.unescape(page))
    assert {name for name, _ in links} == {
        "report", "profile", "wall", "heap", "allocs", "peak", "mutex", "block", "goroutine",
        "threadcreate", "trace", "cmdline", "symbol"}
    assert all(query.endswith(f"pid={host.pid}") for _, query in links)
    pending = [server.ask(name + "?" + re.sub(r"seconds=\d+", "seconds=1", query))
               for name, query in links]
    for response in (request.reply() for request in pending):
        body = response.body
        assert response.status == 200
        assert TOKEN.encode() not in (gzip.decompress(body) if body[:2] == b"\x1f\x8b" else body)


def test_the_report_is_of_the_seconds_that_follow(served):
    served.host.ask("contend b 1")
    pending = served.ask(f"report?{FOR_EVER}")
    served.await_windows(6)
    for order in ["spin a 200", "keep a 1 100", "contend a 10"]:
        served.host.ask(order)
    served.end_recordings()
    encoded = re.search(r'type="application/gzip">([^<]*)<', pending.text())[1]
    data = gzip.decompress(base64.b64decode(encoded)).decode()
    assert [view["kind"] for view in json.loads(data)["profiles"]] == [
        "cpu", "wall", "heap", "mutex", "block"]
    assert all(f'"{name}"' in data for name in ["spin_a", "keep_a", "hold_a"])
    assert '"hold_b"' not in data


@pytest.mark.parametrize("method, path, status, words", [
    ("GET", "nonesuch", 404, "Unknown profile"),
    ("GET", "/debug/vars", 404, "Unknown profile"),
    ("GET", "../../etc/passwd", 404, "Unknown profile"),
    ("GET", "heap?seconds=0", 400, "must be a positive integer"),
    ("GET", "mutex?seconds=1.5", 400, "must be a positive integer"),
    ("GET", "heap?seconds=1&debug=1", 400, "seconds and debug params are incompatible"),
    ("GET", "profile?seconds=3601", 400, "at most 3600 seconds"),
    ("GET", "heap?seconds=99999999999999999999", 400, "at most 3600 seconds"),
    ("GET", "trace?seconds=inf", 400, "at most 3600 seconds"),
    ("GET", "report?seconds=3601", 400, "at most 3600 seconds"),
    ("GET", "heap?pid=1%0Astop", 400, '"pid"'),
    ("GET", "heap?pid=4294967297", 400, '"pid"'),
    ("GET", f"heap?pid={os.getpid()}", 404, "not in this tree"),
    ("GET", f"cmdline?pid={os.getpid()}", 404, "not in this tree"),
    ("GET", f"symbol?pid={os.getpid()}", 404, "not in this tree"),
    ("POST", "heap", 405, "Method Not Allowed"),
    ("DELETE", "symbol", 405, "Method Not Allowed"),
], ids=lambda value: str(value).replace(str(os.getpid()), "OTHER"))
def test_refusals_have_gos_form(settled, method, path, status, words):
    assert_refused(settled.ask(path, method).reply(), status, words)


def test_pprof_shows_a_refusal(settled):
    with pytest.raises(AssertionError, match="400 Bad Request - a recording may last at most"):
        go_pprof("-top", f"{settled.server.url}profile?seconds=3601")
