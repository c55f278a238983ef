"""`prof serve --http` and `prof run --http`, with real clients on loopback."""

import base64
import contextlib
import gzip
import html
import http.client
import json
import os
import re
import select
import signal
import socket
import ssl
import struct
from pathlib import Path

import pytest

from harness.profiles import go_pprof
from harness.sandbox import TIMEOUT_S, Sandbox, is_running, wait_for
from harness.servers import Redis, is_listening
from harness.serving import PREFIX, HttpServer, make_certificate

FOR_EVER = "seconds=3600"
MOST_RECORDINGS, MOST_CONNECTIONS, COLLECTOR_WINDOWS = 56, 256, 64
TOKEN = "s3cret-t0ken"
TEXT = "text/plain; charset=utf-8"


class Served:
    """tests/programs/obey.c, with a server beside it."""

    def __init__(self, box, *options, address=0, **settings):
        self.box, self.host = box, box.serve(**{"heap_rate": 1, "profiles": "all", **settings})
        self.server = HttpServer.start(box, self.host.pid, *options, address=address)
        self.ask = self.server.ask

    def windows(self):
        return self.box.ctl(self.box.fifo, "status").get("windows", [])

    def await_windows(self, count):
        wait_for(lambda: len(self.windows()) == count, f"{count} windows")

    def end_recordings(self):
        self.server.process.terminate()


@pytest.fixture
def served(box):
    return Served(box)


@pytest.fixture(scope="module")
def settled(installation):
    """One host, for the tests that change nothing in it."""
    with Sandbox(installation) as box:
        served = Served(box)
        served.host.ask("keep a 7 1000")
        served.waited_ns = int(served.host.ask("contend a 50"))
        served.host.ask("take")
        yield served


@pytest.fixture(scope="module", autouse=True)
def idlers(installation):
    """Clients that stall. Their time runs out while the other tests run."""
    with Sandbox(installation) as box:
        served = Served(box, address=f"unix:{box.folder}/http")
        recording = served.ask(f"profile?{FOR_EVER}")
        served.await_windows(1)
        silent, halfway = served.server.connect(), served.server.connect()
        halfway.sendall(f"GET {PREFIX}heap HTTP/1.1\r\nHost: loc".encode())
        deaf = ask_for_many_names(served).connection
        with silent, halfway, deaf, recording.connection:
            yield served, [silent, halfway, deaf], recording


def ask_for_many_names(served):
    """The reply takes a while to make, and is larger than a socket's buffer."""
    address = served.ask("goroutine").profile().samples[0].frames[0].address
    return served.ask("symbol", "POST", b"+".join([b"%#x" % address] * 60000))


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def state_of(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    return "gone"


def resident_bytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def assert_refused(response, status, words):
    assert (response.status, response.getheader("X-Go-Pprof")) == (status, "1")
    assert response.getheader("Content-Type") == TEXT
    assert not response.getheader("Content-Disposition")
    assert words in response.body.decode() and response.body.endswith(b"\n")


def flat_by_pprof(source, *options):
    rows = go_pprof("-top", "-nodefraction=0", *options, source).split("cum%\n")[1]
    return {row.split()[5]: row.split()[0] for row in rows.splitlines()}


@pytest.fixture(autouse=True)
def pprof_saves_nothing_at_home(monkeypatch, tmp_path):
    monkeypatch.setenv("PPROF_TMPDIR", str(tmp_path))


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


def test_stalled_work_holds_up_no_other_request(served):
    def stall_a_job():
        """None if the job was too quick."""
        pending = ask_for_many_names(served)
        while not select.select([pending.connection], [], [], 0.001)[0]:
            for job in children_of(served.server.process.pid):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(job, signal.SIGSTOP)
                if wait_for(lambda: state_of(job).strip("RSD"), "the job to stop") == "T":
                    return job, pending
        pending.reply()

    job, pending = wait_for(stall_a_job, "a stalled job")
    assert served.ask("heap").profile().samples and served.ask("heap?debug=1").text()
    os.kill(job, signal.SIGKILL)
    assert_refused(pending.reply(), 500, "was killed")


def test_overlapping_requests_leave_the_users_window_alone(served):
    box, host = served.box, served.host
    box.ctl(host.pid, "start", "cpu,heap")
    truth = {"spin_a": int(host.ask("spin a 300"))}
    first = served.ask(f"profile?{FOR_EVER}")
    served.await_windows(2)
    truth["spin_b"] = int(host.ask("spin b 300"))
    second, abandoned = (served.ask(f"profile?{FOR_EVER}") for _ in range(2))
    served.await_windows(4)
    abandoned.connection.close()
    served.ask("heap").profile()
    truth["spin_c"] = int(host.ask("spin c 300"))
    served.end_recordings()
    first, second = first.profile(), second.profile()
    served.server.process.finish()
    assert [window["name"] for window in served.windows()] == ["1"] and not box.files()
    box.ctl(host.pid, "stop")
    for profile, seen in [(box.profile("cpu"), "abc"), (first, "bc"), (second, "c")]:
        for name, spent_ns in truth.items():
            assert profile.cum("cpu", name) == pytest.approx(spent_ns * (name[-1] in seen), rel=0.2)


@pytest.mark.parametrize("how", ["exit", "kill"])
def test_requests_under_way_get_what_was_recorded_when_the_target_ends(served, how):
    cpu, heap = (served.ask(f"{kind}?{FOR_EVER}") for kind in ["profile", "allocs"])
    served.await_windows(2)
    spent_ns = int(served.host.ask("spin a 300"))
    served.host.ask("keep a 4 100")
    served.host.finish() if how == "exit" else served.host.kill()
    assert cpu.profile().cum("cpu", "spin_a") == pytest.approx(spent_ns, rel=0.2)
    assert heap.profile().cum("alloc_space", "keep_a") == 400
    served.server.process.finish()


def test_a_request_fails_clearly_if_the_collector_dies(served):
    pending = served.ask(f"profile?{FOR_EVER}")
    served.await_windows(1)
    os.kill(served.box.ctl(served.host.pid, "status")["collector_pid"], signal.SIGKILL)
    assert_refused(pending.reply(), 503, "hung up without answering")
    served.server.process.finish()
    served.host.ask("ping")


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


def test_oversized_and_malformed_requests_are_refused(settled):
    assert settled.ask("symbol", "POST", b"0" * 2**20).reply().status == 200
    assert settled.ask("symbol", "POST", b"0" * (2**20 + 1)).reply().status == 413
    assert settled.ask("cmdline", Padding="x" * 16000).reply().status == 200
    assert settled.ask("cmdline", Padding="x" * 16400).reply().status == 400
    assert settled.ask("", "\x16\x03\r\n").reply().status == 400


def test_loopback_says_who_can_connect_and_refuses_foreign_hosts(settled):
    log = settled.server.process.log()
    assert "other users of this machine can connect" in log and "--http unix:PATH" in log
    listeners = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines()
                 if line.split()[3] == "0A"]
    assert f"0100007F:{settled.server.port:04X}" in listeners
    for host in ["localhost:1", "LOCALHOST", "127.0.0.1:6060", "[::1]:6060", "[::1]"]:
        assert settled.ask("cmdline", Host=host).reply().status == 200
    for host in ["a.example", "localhost.example", "127.0.0.1.example:80", "192.0.2.1", ""]:
        assert_refused(settled.ask("cmdline", Host=host).reply(), 403, "Host header")


@pytest.mark.parametrize("options, status, words", [
    ("--http 0.0.0.0:0", 2, "needs TLS"),
    ("--http :0 --token-file token", 2, "needs TLS"),
    ("--http [::]:0 --tls-cert a.pem --tls-key a.key", 2, "and a token"),
    ("--http 0 --grpc 192.0.2.1:0", 2, "that --grpc address"),
    # These two pass that rule, and fail at the next step, before anything is bound.
    ("--http :0 --tls-cert a.pem --tls-key a.key --token-file token", 1, "cannot use a.pem"),
    ("--http :0 --tls-cert a.pem --tls-key a.key --insecure", 1, "cannot use a.pem"),
    ("--http 0 --tls-cert a.pem", 2, "go together"),
    ("--http 65536", 2, "PORT, HOST:PORT or unix:PATH"),
    ("--http unix:", 2, "1 to 107 bytes"),
    ("--insecure", 2, "--http ADDR"),
    ("--http 0 --token-file empty", 1, "must hold a token"),
    ("--http 0 --token-file missing", 1, "No such file"),
    ("--http 0 --tls-cert token --tls-key token", 1, "as the TLS certificate"),
    ("--http unix:token", 1, "Address already in use"),
])
@pytest.mark.parametrize("command", ["serve nonesuch {}", "run {} -- touch ran"])
def test_refusals_to_start(refusal, tmp_path, command, options, status, words):
    (tmp_path / "token").write_text(TOKEN)
    (tmp_path / "empty").touch()
    assert words in refusal(*command.format(options).split(), status=status, cwd=tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["empty", "token"]


def test_tls_and_a_token(box, monkeypatch):
    certificate, key = make_certificate(box, "server")
    stranger, _ = make_certificate(box, "stranger")
    (box.folder / "token").write_text(TOKEN + "\n")
    served = Served(box, "--tls-cert", certificate, "--tls-key", key, "--token-file", "token")
    served.host.ask("keep a 2 100")
    with pytest.raises((ConnectionError, http.client.BadStatusLine)):
        served.ask("heap", Authorization=f"Bearer {TOKEN}").reply()
    served.server.tls = ssl.create_default_context(cafile=stranger)
    with pytest.raises(ssl.SSLCertVerificationError):
        served.ask("heap")
    served.server.tls = ssl.create_default_context(cafile=certificate)
    assert_refused(served.ask("").reply(), 401, "token")
    for wrong in [TOKEN, "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", f"Basic {TOKEN}",
                  "Basic " + base64.b64encode(f"{TOKEN}:".encode()).decode()]:
        assert_refused(served.ask("heap", Authorization=wrong).reply(), 401, "token")
    right = {"Authorization": f"Bearer {TOKEN}", "Host": "app.example"}
    assert "keep_a" in served.ask("heap", **right).profile().names()
    url = served.server.url.replace("http://", f"https://me:{TOKEN}@")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert flat_by_pprof(f"{url}heap", "-unit=B")["keep_a"] == "200B"
    with served.ask(f"profile?{FOR_EVER}", **right).connection:
        served.await_windows(1)
    served.await_windows(0)
    assert "other users" not in served.server.process.log()


def test_a_unix_socket_is_private_and_replaces_only_a_dead_one(box):
    path = box.folder / "http"
    served = Served(box, address=f"unix:{path}")
    assert path.stat().st_mode & 0o777 == 0o600 and "other users" not in served.server.process.log()
    assert "in use" in box.prof("serve", box.fifo, "--http", f"unix:{path}", status=1).log()
    assert served.ask("heap", Host="any.example").profile().types
    served.server.process.kill()
    served.server.process.wait()
    successor = HttpServer.start(box, box.fifo, address=f"unix:{path}")
    assert successor.ask("heap").profile().types
    successor.process.terminate()
    successor.process.finish()
    assert not path.exists()


def test_50_clients_at_once_leave_room_for_the_user(served):
    pending = [served.ask(f"profile?{FOR_EVER}") for _ in range(MOST_RECORDINGS)]
    served.await_windows(MOST_RECORDINGS)
    assert_refused(served.ask("wall?seconds=1").reply(), 503, "56 recordings are under way")
    served.host.ask("keep a 2 100")
    snapshots = [served.ask("heap") for _ in range(150)]
    for number in range(COLLECTOR_WINDOWS - MOST_RECORDINGS):
        served.box.ctl(served.host.pid, "start", "cpu", f"name=own{number}")
    assert {request.profile().cum("inuse_space", "keep_a") for request in snapshots} == {200}
    spent_ns = int(served.host.ask("spin a 300"))
    served.end_recordings()
    for request in pending:
        assert request.profile().cum("cpu", "spin_a") == pytest.approx(spent_ns, rel=0.2)


def test_connections_over_the_limit_are_told_so(served):
    before = served.server.descriptors()
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(served.server.connect()) for _ in range(MOST_CONNECTIONS)]
        assert_refused(served.ask("heap").reply(), 503, "256 connections are open")
        assert served.ask("heap", connection=held[-1]).reply().status == 200
    wait_for(lambda: served.server.descriptors() <= before, "the descriptors")
    assert served.ask("heap").reply().status == 200


def test_1000_abandoned_requests_leak_nothing(served):
    paths = ["profile?" + FOR_EVER, "heap?" + FOR_EVER, "heap", "heap?debug=1", "",
             "mutex?" + FOR_EVER, "wall?" + FOR_EVER, "nonesuch", "symbol", "report?" + FOR_EVER]
    server = served.server.process.pid
    collector = served.box.ctl(served.host.pid, "status")["collector_pid"]

    def descriptors():
        return [len(os.listdir(f"/proc/{pid}/fd")) for pid in [server, collector]]

    def abandon(count):
        for first in range(0, count, 50):
            batch = [served.ask(paths[i % len(paths)]).connection for i in range(first, first + 50)]
            served.ask("nonesuch").reply()  # By now the server has taken them all.
            for i, connection in enumerate(batch):
                if i % 3 == 0:  # By a reset.
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER,
                                          struct.pack("ii", 1, 0))
                connection.close()
            wait_for(lambda: descriptors()[0] <= idle[0], "the server's descriptors")
        served.await_windows(0)

    served.ask("heap").profile()
    idle = descriptors()
    abandon(200)
    warm, warm_bytes = descriptors(), resident_bytes(server)
    abandon(1000)
    wait_for(lambda: descriptors()[1] <= warm[1], "the collector's descriptors")
    assert resident_bytes(server) - warm_bytes < 1000 * 1000 and not children_of(server)
    served.host.ask("keep a 2 100")
    assert served.ask("heap").profile().cum("inuse_space", "keep_a") == 200
    served.host.finish()
    served.server.process.finish()
    assert served.host.log().count("\n") == 1 and not served.box.files()


def run_and_serve(box, *options, **more):
    process = box.start("prof", "run", "--heap-rate", 1, "--http=0", *options, "--",
                        box.program("obey"), preload=None, **more)
    return process, int(process.ask("ping")), HttpServer(box, process)


def test_run_serves_and_the_host_gets_no_socket_and_no_token(box):
    process, host, server = run_and_serve(box, env={"PROF_TOKEN": TOKEN})
    assert sorted(os.listdir(f"/proc/{host}/fd")) == ["0", "1", "2"]
    assert TOKEN.encode() not in Path(f"/proc/{host}/environ").read_bytes()
    assert_refused(server.ask("heap").reply(), 401, "token")
    pending = server.ask(f"allocs?{FOR_EVER}", Authorization=f"Bearer {TOKEN}")
    wait_for(lambda: len(box.ctl(host, "status")["windows"]) == 2, "the request's window")
    process.ask("keep a 3 100")
    process.send_signal(signal.SIGTERM)
    assert pending.profile().cum("alloc_space", "keep_a") == 300
    assert process.wait(60) == 128 + signal.SIGTERM
    assert not is_listening(server.port) and box.profile("heap").samples


def test_the_server_of_run_ends_with_prof(box):
    process, host, server = run_and_serve(box)
    companion, = set(children_of(process.pid)) - {host}
    process.kill()
    wait_for(lambda: not is_running(companion), "the server to end")
    assert is_running(host) and not is_listening(server.port)


def test_idle_clients_are_dropped_but_not_one_that_waits_for_a_recording(idlers):
    served, stalled, recording = idlers
    for connection in stalled:
        hang_up = select.poll()
        hang_up.register(connection, select.POLLRDHUP)
        assert hang_up.poll(TIMEOUT_S * 1000)
    assert len(served.windows()) == 1
    served.end_recordings()
    assert recording.profile().message.duration_nanos > 19e9
