"""The `requests` setting, on unmodified servers and on connections that are played step by step."""

import gzip
import http.client
import shutil
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from harness.machine import MS
from harness.profiles import Profile
from harness.sandbox import TIMEOUT_S, WORKLOADS, free_port, wait_for
from harness.servers import Redis, await_port

CHEAP, COSTLY = "GET /cheap/:id", "GET /costly"
MARK_BYTES = 1 << 20

NGINX_CONFIGURATION = """
daemon off; worker_processes 2; pid nginx.pid; error_log error.log;
events {{ }}
http {{
    access_log off; root .; sendfile on; gzip on; gzip_types text/plain; gzip_comp_level 6;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    server {{ listen 127.0.0.1:{port} reuseport; location /cheap {{ return 200 ok; }} }}
}}
"""


class Server:
    def __init__(self, box, program, **settings):
        self.box, self.program, self.port = box, program, free_port()
        if program == "nginx":
            (box.folder / "nginx.conf").write_text(NGINX_CONFIGURATION.format(port=self.port))
            (box.folder / "costly").write_text(" ".join(str(i**2 % 10007) for i in range(20000)))
            arguments = ["-p", box.folder, "-c", "nginx.conf", "-e", "error.log"]
        else:
            script = WORKLOADS / ("endpoints.js" if program == "node" else "endpoints.py")
            arguments = [shutil.copy(script, box.folder), self.port]
        self.process = box.start(program, *arguments, **settings)
        await_port(self.process, self.port)

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_S))

    def stop(self):
        """A reply can reach its client before the server has returned from writing it."""
        wait_for(lambda: all(state == "S" for state in self.states()), "the server to be idle")
        self.box.ctl(self.process.pid, "stop")
        if self.program == "nginx":
            self.process.send_signal(signal.SIGQUIT)
        self.process.finish()

    def states(self):
        for host in self.box.ctl(self.process.pid, "status")["hosts"]:
            for path in Path(f"/proc/{host['pid']}/task").glob("*/stat"):
                try:
                    yield path.read_text().rpartition(") ")[2][0]
                except OSError:
                    continue


def fetch(connection, path, method="GET", body=None, **headers):
    connection.request(method, path, body, {"Accept-Encoding": "gzip", **headers})
    response = connection.getresponse()
    assert response.read() and response.status == 200


def by_scope(box, kind, column, where=lambda sample: True):
    totals = Counter()
    for path in box.files(f"*.{kind}.pprof"):
        for sample in filter(where, Profile(path).samples):
            totals[sample.labels.get("scope")] += sample.values[column]
    return totals


def span_counts(box):
    return by_scope(box, "spans", "spans")


def calls(part_of_name):
    return lambda sample: any(part_of_name in name for name in sample.names)


@pytest.mark.parametrize("program", ["nginx", "node", "python3"])
def test_a_server_under_load_shows_cpu_by_endpoint(unprivileged_box, program):
    box = unprivileged_box
    server = Server(box, program, requests="http", cpu_hz=1000)

    def load(client):
        with server.connect() as connection:
            for turn in range(25):
                fetch(connection, f"/cheap/{turn}?client={client}")
                fetch(connection, "/costly")
                fetch(connection, f"/cheap/{client}")
                if not turn % 5:
                    connection.close()

    with ThreadPoolExecutor(4) as clients:
        list(clients.map(load, range(4)))
    server.stop()

    assert span_counts(box) == {CHEAP: 200, COSTLY: 100}
    compressing = by_scope(box, "cpu", "cpu", calls("deflate"))
    assert compressing[COSTLY] > 0.97 * compressing.total() > 0
    cpu = by_scope(box, "cpu", "cpu")
    assert cpu[COSTLY] > 2 * cpu[CHEAP]
    waiting = by_scope(box, "wall", "wall", calls("epoll_"))
    assert waiting[CHEAP] + waiting[COSTLY] <= 0.25 * waiting.total()


def test_redis_shows_cpu_by_port(unprivileged_box):
    box = unprivileged_box
    redis = Redis(box, requests="socket", cpu_hz=1000)
    name = f"port {redis.port}"
    redis.client("redis-cli", "-r", 300, "set", "secret", "secret")
    redis.client("redis-cli", "-r", 20, "eval", "for i = 1, 2000000 do end", 0)
    redis.stop()
    assert span_counts(box) == {name: 320}
    scripts = by_scope(box, "cpu", "cpu", calls("evalGenericCommand"))
    assert scripts[name] == scripts.total() > 0


def test_a_wait_is_the_requests_only_until_its_reply_is_written(box):
    server = Server(box, "python3", requests="http")
    with server.connect() as connection:
        began_ns = time.monotonic_ns()
        fetch(connection, "/slow")
        time.sleep(1)
        fetch(connection, "/cheap/1")
        elapsed_ns = time.monotonic_ns() - began_ns
    server.stop()
    assert 300 * MS <= by_scope(box, "spans", "wall")["GET /slow"] <= elapsed_ns - 500 * MS
    assert by_scope(box, "wall", "wall", calls("nanosleep"))["GET /slow"] > 150 * MS
    idle = by_scope(box, "wall", "wall", calls("recv"))
    assert idle[None] > 0.9 * idle.total() > 0


def shared_memory(pid):
    [line] = [line for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
              if "libprof-channel" in line]
    start, end = (int(address, 16) for address in line.split()[0].split("-"))
    with open(f"/proc/{pid}/mem", "rb") as memory:
        memory.seek(start)
        return memory.read(end - start)


def test_no_query_header_or_body_is_kept(box):
    server = Server(box, "python3", requests="http", profiles="all,trace")
    with server.connect() as connection:
        for length in range(1, 17):
            fetch(connection, f"http://hush:hush@hush/kept/{'x' * length}?hush", "POST",
                  "GET /hush HTTP/1.1\r\n\r\n" * 1000, Cookie="hush" * 100)
    places = [shared_memory(server.process.pid)]
    server.stop()
    places += [gzip.decompress(path.read_bytes()) for path in box.files("*")]
    assert sum(b"POST /kept/xxx" in place for place in places) >= 3
    assert not any(b"hush" in place for place in [*places, server.process.log().encode()])


def test_names_are_folded_and_a_tree_has_a_thousand(unprivileged_box):
    box = unprivileged_box
    server = Server(box, "nginx", requests="http")
    with server.connect() as connection:
        for path in ["7/of/123e4567-E89B-12d3-a456-426614174000", "007/of/8?page=2"]:
            fetch(connection, f"/cheap/{path}")
    box.ctl(server.process.pid, "status")  # Has the rings read, so that this name is the first.
    for batch in range(12):
        with server.connect() as connection:
            for number in range(100):
                fetch(connection, f"/cheap/v{batch}.{number}")
    server.stop()
    counts = span_counts(box)
    assert counts.pop("GET /cheap/:id/of/:id") == 2 and counts.pop("[other]") == 201
    assert list(counts.values()) == [1] * 999


@pytest.mark.parametrize("program", ["nginx", "node"])
def test_set_reaches_connections_that_are_already_open(unprivileged_box, program):
    box = unprivileged_box
    server = Server(box, program)
    with server.connect() as connection:
        fetch(connection, "/cheap/before")
        wait_for(lambda: "R" not in server.states(), "the server to wait for more")
        box.ctl(server.process.pid, "set", "requests", "http")
        for number in range(3):
            fetch(connection, f"/cheap/{number}")
        server.stop()
    assert span_counts(box) == {CHEAP: 3} and box.files("*.wall.pprof")


def play(box, scene, requests="http"):
    return box.truth("python3", WORKLOADS / "connections.py", scene, requests=requests,
                     heap_rate="16K", profiles="heap")


def marks(box):
    sizes = by_scope(box, "heap", "inuse_space", calls("ffi_call"))
    return {scope: size // MARK_BYTES for scope, size in sizes.items() if size >= MARK_BYTES}


def test_every_call_that_reads_or_writes(box):
    truth = play(box, "calls")
    named = [f"in/{name}" for name in truth["reads"] if name not in ("splice", "discard")]
    named += [f"out/{name}" for name in truth["writes"]] + ["last"]
    assert span_counts(box) == {f"port {truth['port']}": 2, **{f"GET /{x}": 1 for x in named}}


def test_split_lines_bodies_and_what_is_not_plain_http(box):
    truth = play(box, "framing")
    assert span_counts(box) == {
        "GET /split/:id": 1, "POST /continue": 1, "POST /answered-early": 1, "PUT /chunks": 1,
        "GET /upgrade": 1, f"port {truth['port']}": 6}


def test_descriptors_are_followed_through_copying_and_reuse(box):
    play(box, "descriptors")
    assert span_counts(box) == {
        **{f"GET /{way}": 3 for way in ["dup", "fcntl", "dup2"]},
        **{f"GET /{way}": 1 for way in ["close", "syscall", "fclose", "close_range", "received"]}}


def test_each_family_of_socket_as_the_setting_changes(box):
    truth = play(box, "families", requests="off")
    names = ["unix app.sock", *(f"port {truth[key]}" for key in ["port", "port6"] if key in truth)]
    assert span_counts(box) == {"GET /again": 1, **{name: 6 for name in names}}
    assert marks(box) == {names[-1] if "port6" in truth else names[0]: 1, None: 2}


def test_another_thread_or_process_serves_what_was_accepted(box):
    play(box, "elsewhere")
    assert span_counts(box) == {"GET /thread": 1, "GET /fork": 1, "GET /exec": 2}
    assert marks(box) == {"GET /thread": 1}


def test_work_goes_to_the_last_connection_and_the_programs_scopes_nest(box):
    play(box, "event_loop")
    assert marks(box) == {"GET /a": 1 + 16, "GET /b": 2 + 4 + 32, "query": 8, None: 64}
    assert {tuple(sample.names) for sample in box.profile("spans").samples} == {
        ("GET /a",), ("GET /b",), ("query", "GET /a")}


def test_a_request_lasts_from_its_read_to_its_last_write(box):
    truth = play(box, "durations")
    lengths = by_scope(box, "spans", "wall")
    assert len(lengths) == 3
    for name, length_ns in lengths.items():
        assert truth[name][0] <= length_ns <= truth[name][1]


def test_vfork_handlers_cancellation_and_seccomp(each_users_box):
    box = each_users_box
    assert box.run("serves_connections", requests="http").output == "ok\n"
    assert span_counts(box) == {"GET /work": 1, "GET /handler": 1, "GET /confined": 1}
    assert set(by_scope(box, "cpu", "cpu", calls("churn"))) == {"GET /work"}


@pytest.mark.parametrize("host", [
    "cancels_blocked_reader", "closes_all_fds", "enters_strict_seccomp", "forbids_allocation",
    "installs_seccomp_filter", "reads_sigurg_from_signalfd", "receives_urgent_data",
    "relies_on_errno", "spawns_commands", "spawns_under_filter", "takes_stock_of_itself"])
def test_a_host_is_unharmed(box, host):
    assert box.run(host, requests="http").output == "ok\n"
