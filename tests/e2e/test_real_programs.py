"""Real servers, runtimes and builds: each does its usual work, and is profiled meanwhile."""

import os
import random
import re
import shutil
import signal
import subprocess
import urllib.request
from pathlib import Path

import pytest

from harness.machine import MS
from harness.profiles import Profile
from harness.sandbox import WORKLOADS, free_port, used_cpu_ns, wait_for
from harness.servers import Memcached, Redis, await_port

HIGHEST = {"cpu_hz": 20000, "heap_rate": 1, "max_depth": 4096}


@pytest.fixture(params=[{}, HIGHEST], ids=["defaults", "highest"])
def rates(request):
    return request.param


def cpu_profiles(box, program="*", window="1"):
    return [Profile(path) for path in box.files(f"{program}.*.{window}*.cpu.pprof")]


def cpu_in(profiles, function):
    return sum(profile.cum("cpu", function) for profile in profiles)


def total_cpu(profiles):
    return sum(profile.total("cpu") for profile in profiles)


def assert_quiet(process):
    """Nothing but where the files are."""
    lines = [line for line in process.log().splitlines() if line.startswith("libprof: ")]
    usual = "wrote|files? in|too few|waiting;|is recording|perf events"
    assert lines and all(re.search(usual, line) for line in lines), lines


def run_both_ways(box, *command, rates, **options):
    plain = box.run(*command, preload=None, **options).output
    process = box.run(*command, **rates, **options)
    assert process.output == plain and plain
    process.wait_for_log("wrote ")  # Go leaves by the bare system call, and so does not wait.
    assert_quiet(process)
    return process


def hosts_of(box, target):
    return {host["pid"] for host in box.ctl(target, "status")["hosts"]}


NGINX_CONFIGURATION = """
daemon off; worker_processes 2; pid nginx.pid; error_log error.log;
events {{ }}
http {{
    access_log off; gzip on; gzip_types text/plain; gzip_min_length 1;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    server {{ listen 127.0.0.1:{port} reuseport; location / {{ return 200 "{body}"; }} }}
}}
"""


def test_nginx_workers_under_load_and_through_a_reload(box, rates):
    # Hard to compress, so that deflate gets most of a worker's samples.
    port, body = free_port(), random.Random(1).randbytes(1500).hex()
    (box.folder / "nginx.conf").write_text(NGINX_CONFIGURATION.format(port=port, body=body))
    master = box.start("nginx", "-p", box.folder, "-c", "nginx.conf", "-e", "error.log",
                       start="manual", fifo=box.fifo, **rates)
    await_port(master, port)

    def workers_other_than(known):
        hosts = hosts_of(box, box.fifo) - {master.pid}
        return hosts if len(hosts) == 2 and hosts.isdisjoint(known) else None

    def keep_busy(workers):
        """For far longer than a worker's exit takes, however small its share of the machine."""
        def have_worked():
            load()
            return min(map(used_cpu_ns, workers)) > 400 * MS

        wait_for(have_worked, "the workers' work", timeout_s=60)

    def load():
        report = box.run("wrk", "-t1", "-c32", "-d1s", "--timeout", "30s",
                         "-H", "Accept-Encoding: gzip", f"http://127.0.0.1:{port}/",
                         preload=None).output
        assert "requests in" in report and "errors" not in report and "Non-2xx" not in report

    early = wait_for(lambda: workers_other_than([]), "the workers")
    if os.geteuid() == 0:
        wait_for(lambda: all(os.stat(f"/proc/{pid}").st_uid for pid in early), "another user")
    box.send("start\n")
    master.wait_for_log("is recording")
    keep_busy(early)
    master.send_signal(signal.SIGHUP)
    late = wait_for(lambda: workers_other_than(early), "new workers")
    keep_busy(late)
    box.ctl(master.pid, "stop")

    for pid in early | late:
        profile = box.profile("cpu", pid=pid)
        assert profile.share("cpu", "ngx_process_events_and_timers") > 0.8
        assert profile.cum("cpu", "deflate") and profile.whole_share() > 0.99
    assert urllib.request.urlopen(f"http://127.0.0.1:{port}/", timeout=30).read().decode() == body
    master.send_signal(signal.SIGQUIT)
    master.finish()
    assert not (box.folder / "error.log").read_text()


def test_redis_through_a_background_save(unprivileged_box, rates):
    box = unprivileged_box
    redis = Redis(box, **rates)
    redis.load(40000)
    # All those keys are worth a few heap samples, and saving them a few CPU samples.
    redis.ask("setrange", "large", 64 << 20, "x")
    keys = redis.ask("dbsize")
    assert "started" in redis.ask("bgsave")
    wait_for(lambda: "rdb_bgsave_in_progress:0" in redis.ask("info", "persistence"), "the save")
    assert "rdb_last_bgsave_status:ok" in redis.ask("info", "persistence")
    redis.stop()
    assert f"{keys} keys read" in box.run("redis-check-rdb", "dump.rdb", preload=None).output

    [pid] = {int(path.name.split(".")[1]) for path in box.files()} - {redis.process.pid}
    child, inherited = box.profile("cpu", pid=pid), box.profile("heap", pid=pid)
    assert child.cum("cpu", "rdbSave") and "zaddGenericCommand" not in child.names()
    assert inherited.cum("inuse_space", "setrangeCommand") >= 64 << 20
    assert inherited.cum("alloc_space", "setrangeCommand") == 0
    assert_quiet(redis.process)


def test_memcached(unprivileged_box, rates):
    box = unprivileged_box
    memcached = Memcached(box, **rates)
    memcached.load(100)
    memcached.stop()
    profile = box.profile("cpu")
    assert profile.share("cpu", "event_base_loop") > 0.6 and profile.whole_share() > 0.99
    assert len({s.labels["tid"] for s in profile.samples if "event_base_loop" in s.names}) >= 3
    assert_quiet(memcached.process)


def test_postgresql(unprivileged_box, rates):
    """It wakes its processes with SIGURG, which they read from a signalfd."""
    box, port = unprivileged_box, free_port()
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
    box.run(programs / "initdb", "-D", "data", "-U", "test", "--no-sync", preload=None)
    server = box.start(programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "",
                       "-F", "-c", "force_parallel_mode=on", **rates)
    client = ["-h", "127.0.0.1", "-p", port, "-U", "test"]
    wait_for(lambda: box.run(programs / "pg_isready", *client, preload=None,
                             status=None).returncode == 0, "the server")
    box.run(programs / "pgbench", *client, "-i", "postgres", preload=None)
    report = box.run(programs / "pgbench", *client, "-c", 3, "-t", 30, "postgres", preload=None)
    assert "processed: 90/90" in report.output
    # Long texts, so that hashing them is sure of a sample.
    query = "select count(distinct md5(repeat(aid::text, 200))) from pgbench_accounts"
    assert box.run(programs / "psql", *client, "-Atc", query, "postgres",
                   preload=None).output == "100000\n"
    server.send_signal(signal.SIGINT)
    server.finish()
    assert not re.search("PANIC|ERROR|WARNING|terminated by", server.log())
    profiles = cpu_profiles(box)
    assert cpu_in(profiles, "md5_text") and cpu_in(profiles, "CopyFrom")
    assert cpu_in(profiles, "PostmasterMain") > 0.7 * total_cpu(profiles)
    assert_quiet(server)


def test_node(box, rates):
    process = run_both_ways(box, "node", WORKLOADS / "busy.js", rates=rates)
    profile = box.profile("cpu", pid=process.pid)  # Its fork may get a sample before the exec.
    assert len(profile.label_values("tid")) >= 2 and profile.whole_share() > 0.8
    assert profile.total("cpu", lambda s: any("JsonStringif" in name for name in s.names)) > 0


def test_java(box, rates):
    box.run("javac", "-d", ".", WORKLOADS / "Busy.java", preload=None)
    process = run_both_ways(box, "java", "-XX:-UsePerfData", "Busy", rates=rates)
    profile = box.profile("cpu", pid=process.pid)
    assert any("Compiler" in str(thread) for thread in profile.label_values("thread"))
    assert profile.total("samples") > 30 and profile.share("cpu", "[unsampled]") < 0.3


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_python_multiprocessing(box, method, rates):
    first = run_both_ways(box, "python3", WORKLOADS / "pool.py", method, rates=rates)

    def workers():
        return [profile for profile in cpu_profiles(box) if profile.cum("cpu", "deflate")]

    wait_for(lambda: len(workers()) >= 3, "the workers' profiles")
    assert all(first.pid not in profile.label_values("pid") for profile in workers())


def test_bash_pipelines(box, rates):
    script = """
        set -eo pipefail
        digest=$(seq 300000 | awk '{ print $1 * 7919 % 300007 }' | sort -n | gzip -9 | sha256sum)
        diff <(seq 100) <(seq 100 | cat)
        { yes || echo "yes ended with $?" >&3; } 3>status | head -1
        (sleep 0.01; echo later) & wait $!
        echo "$digest" "$(<status)"
    """
    assert "with 141" in run_both_ways(box, "bash", "-c", script, rates=rates).output
    for program in ["awk", "sort", "gzip"]:
        assert box.profile("cpu", program=program).whole_share() > 0.9


def test_make_with_gcc(box, rates):
    names = ["contend", "cpu_mix", "obey", "short_threads"]
    root = WORKLOADS.parents[1]
    (box.folder / "Makefile").write_text(
        f"VPATH = {root}/tests/programs\nCC = gcc\nCFLAGS = -O2 -D_GNU_SOURCE -I{root}\n"
        f"all: {' '.join(names)}\n\tsha256sum $^\n")
    run_both_ways(box, "make", "-s", "-B", "-j4", rates=rates)
    compilers = cpu_profiles(box, "cc1")
    assert len(compilers) == len(names)
    assert all(profile.share("cpu", "toplev::main") > 0.7 for profile in compilers)


@pytest.fixture(scope="module")
def go_program(installation):
    program = installation.folder / "busy_go"
    subprocess.run(["go", "build", "-o", program, WORKLOADS / "busy.go"], check=True, timeout=300,
                   env={**os.environ, "CGO_ENABLED": "1", "GOFLAGS": "", "GOPROXY": "off",
                        "GOCACHE": str(installation.folder / "go-cache")})
    shutil.rmtree(installation.folder / "go-cache")
    return program


def test_go_with_cgo(box, go_program, rates):
    """Go preempts goroutines with SIGURG, and does not look at `environ`."""
    process = run_both_ways(box, go_program, rates=rates)
    profile = box.profile("cpu", pid=process.pid)
    assert profile.share("cpu", "work_in_c") > 0.1
    assert profile.share("cpu", "main.spinForEver") > 0.1
    assert box.profile("heap", pid=process.pid).flat("alloc_space", "work_in_c") == pytest.approx(
        2000 * 100000, rel=0.3)
    assert box.profile("cpu", program="sh").total("samples")
    assert process.log().count("wrote ") == 1, "its child joined the same tree"
