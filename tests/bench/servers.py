"""What libprof costs redis and nginx under load. The servers that are compared take turns on one
core, and their loads on another, so that all get the same machine speed."""

import contextlib
import os
import re
import signal
import socket
import statistics
import subprocess
import time
from collections import defaultdict

from contenders import (CORES, GPERFTOOLS_CPU, HEAPTRACK, JEMALLOC_PROFILER, LIBPROF, PERF, PLAIN,
                        PLAIN_AGAIN, Run, children, reap_collectors)
from figures import figure, heading, percent_more, rotated, row
from harness.sandbox import TIMEOUT_S, free_port, wait_for
from harness.servers import await_port
from trial import MIB, Gauge

REQUESTS = LIBPROF.but("libprof, `requests=http`", LIBPROF_REQUESTS="http")
WARM_UP_S, MEASURED_S = 0.3, 1.5

NGINX_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid;
events {{ }}
http {{
    access_log off; keepalive_requests 1000000;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    server {{ listen 127.0.0.1:{port}; root .; location /count {{ stub_status; }} }}
}}
"""


class Server(Run):
    def __init__(self, contender):
        self.port = free_port()
        others = children()
        super().__init__(contender, self.command)
        await_port(self.process, self.port)
        pid_file = self.box.folder / f"{self.name}.pid"
        pid = wait_for(lambda: pid_file.exists() and pid_file.read_text(), "a pid")
        self.gauge = Gauge(int(pid))
        os.sched_setaffinity(self.gauge.pid, [CORES[-1]])
        self.collectors = [Gauge(pid) for pid in children() - others - {self.process.pid}]

    def is_bursting(self):
        """A window's first samples come faster, which is paid only once."""
        return self.collectors and self.box.ctl(self.gauge.pid, "status")["cpu_timer"] == "perf"

    def cpu_ns(self):
        """Its own and its collector's."""
        return self.gauge.cpu_ns(), sum(collector.cpu_ns() for collector in self.collectors)

    def load(self):
        """Starts a load that goes on until it is interrupted."""
        return subprocess.Popen(["taskset", "--cpu-list", str(CORES[0]), *self.load_command()],
                                stdout=subprocess.DEVNULL)

    def ask(self, request):
        with socket.create_connection(("127.0.0.1", self.port), TIMEOUT_S) as connection:
            connection.sendall(request)
            return connection.recv(65536)

    def finish(self):
        os.kill(self.gauge.pid, signal.SIGTERM)
        return super().finish()


class Redis(Server):
    name = "redis"

    def command(self, _):
        return ["redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", "",
                "--logfile", "redis.log", "--pidfile", "redis.pid"]

    def load_command(self):
        return ["redis-benchmark", "-h", "127.0.0.1", "-p", str(self.port), "-l", "-n", "20000",
                "-r", "100000", "-P", "8", "-t", "set,get"]

    def requests(self):
        return int(re.search(rb"total_commands_processed:(\d+)", self.ask(b"INFO stats\r\n"))[1])


class Nginx(Server):
    name = "nginx"

    def command(self, folder):
        (folder / "nginx.conf").write_text(NGINX_CONFIGURATION.format(port=self.port))
        (folder / "page.html").write_text("hello " * 100)
        return ["nginx", "-p", folder, "-c", "nginx.conf", "-e", "error.log"]

    def load_command(self):
        return ["wrk", "-t1", "-c32", "-d60s", f"http://127.0.0.1:{self.port}/page.html"]

    def requests(self):
        status = self.ask(b"GET /count HTTP/1.0\r\n\r\n")
        return int(re.search(rb"requests\n \d+ \d+ (\d+)", status)[1])


@contextlib.contextmanager
def loaded(servers):
    loads = [server.load() for server in servers]
    try:
        yield
    finally:
        for load in loads:
            load.kill()
            load.wait()


def counters(server):
    return server.requests(), *server.cpu_ns()


def serve_side_by_side(kind, contenders, lives):
    """The server's and the collector's nanoseconds of CPU for each request. Servers
    are started anew now and then, since some of a process's speed is its luck."""
    results = defaultdict(list)
    for life in range(lives):
        with contextlib.ExitStack() as stack:
            servers = [stack.enter_context(kind(contender))
                       for contender in rotated(contenders, life)]
            with loaded(servers):
                time.sleep(WARM_UP_S)
                wait_for(lambda: not any(server.is_bursting() for server in servers), "steadiness")
                before = list(map(counters, servers))
                time.sleep(MEASURED_S)
                for server, earlier in zip(servers, before):
                    requests, *cpu_ns = (new - old for new, old in zip(counters(server), earlier))
                    results[server.contender].append([ns / requests for ns in cpu_ns])
            for server in servers:
                server.finish()
        reap_collectors()
    return results


def compare(kind, contenders, lives):
    results = serve_side_by_side(kind, [PLAIN, *contenders], lives)
    plain_us = statistics.median(server_ns for server_ns, _ in results[PLAIN]) / 1000
    heading(f"{kind.name}, {plain_us:.1f} µs a request", "CPU time", "Collector, at full load")
    for contender in contenders:
        pairs = list(zip(results[contender], results[PLAIN]))
        shares = [100 * collector_ns / server_ns for server_ns, collector_ns in results[contender]]
        row(contender.name, percent_more([ours[0] / plain[0] for ours, plain in pairs]),
            figure(shares, "% of a core") if any(shares) else "")


def servers(rounds):
    compare(Redis, [PLAIN_AGAIN, LIBPROF], rounds)
    compare(Nginx, [PLAIN_AGAIN, LIBPROF, REQUESTS], rounds)


def peers(rounds):
    for kind in [Redis, Nginx]:
        compare(kind, [GPERFTOOLS_CPU, JEMALLOC_PROFILER, PERF, HEAPTRACK], max(rounds // 7, 1))


def stop(rounds):
    """The time is from the FIFO to the line that says that the files are there."""
    stop_ms, collector_shares = [], []
    with Redis(LIBPROF.but("", LIBPROF_START="manual", LIBPROF_FIFO="ctl")) as redis:
        [collector] = redis.collectors
        for window in range(1, max(rounds // 7, 1) + 1):
            redis.box.send("start\n")
            began, before_ns = time.perf_counter(), collector.cpu_ns()
            with loaded([redis]):
                time.sleep(10)
                stopped = time.perf_counter()
                redis.box.send("stop\n")
                while redis.process.log().count("wrote") < window:
                    time.sleep(0.0005)
                stop_ms.append(1000 * (time.perf_counter() - stopped))
            collector_shares.append((collector.cpu_ns() - before_ns) / (stopped - began) / 1e7)
        heading("10 s of redis", "`stop` to files", "Collector, of a core", "Its peak memory")
        row(LIBPROF.name, figure(stop_ms, " ms", 0), figure(collector_shares, "%", 2),
            f"{collector.peak_bytes() / MIB:.0f} MiB")
        redis.finish()
