"""prof run, ps, ctl and fetch."""

import json
import signal
from pathlib import Path

import pytest

from harness.machine import MS
from harness.profiles import Profile
from harness.sandbox import wait_for


def top_function(report):
    return report.split("function\n")[1].splitlines()[0].split()[-1]


def test_run_shows_the_top_functions_and_leaves_stdout_to_the_program(box):
    process = box.prof("run", "--cpu-hz", 1000, "--symbols=names", "--", box.program("obey"),
                       input="spin a 200\n")
    assert int(process.output) >= 200 * MS
    assert top_function(process.log()) == "spin_a"
    [path] = box.folder.glob("libprof.out/latest/*.cpu.pprof")
    assert Profile(path).message.period == MS
    assert "cpu profile of" in box.prof("top").output


def test_run_shows_the_kind_that_was_recorded(box):
    process = box.prof("run", "--profiles", "heap", "--heap-rate", 1, "--dir", "a [b]",
                       box.program("obey"), input="keep b 10 100000\n")
    assert top_function(process.log()) == "keep_b"


@pytest.mark.parametrize("command, status", [
    (["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill -9 $$"], 137), (["no-such-program"], 127),
    (["/etc/passwd"], 126),
])
def test_run_passes_on_the_exit_status(box, command, status):
    log = box.prof("run", "--", *command, status=status).log()
    assert ("cannot run" if status in (126, 127) else "cpu profile of") in log


def test_run_passes_signals_on_and_still_reports(box):
    process = box.start("prof", "run", "--symbols", "names", box.program("obey"), preload=None)
    process.ask("spin b 200")
    process.terminate()
    assert process.wait(timeout=60) == 128 + signal.SIGTERM
    assert top_function(process.log()) == "spin_b"


def test_run_with_jemalloc(box):
    process = box.prof("run", "--jemalloc", "cat", "/proc/self/maps")
    assert "libjemalloc" in process.output and "libprof.so" in process.output


@pytest.mark.parametrize("arguments, expected", [
    ([], "Usage: prof"),
    (["tpo"], "did you mean top?"),
    (["run"], "needs a command"),
    (["run", "--cpu-hz", "fast", "true"], "from 0 to 20000"),
    (["run", "--cpuhz", "5", "true"], "did you mean cpu_hz?"),
    (["run", "--cpu-hz", "--", "true"], "needs a value"),
    (["ps", "everything"], "unexpected"),
    (["ctl", "1"], "needs a target and a command"),
    (["ctl", "1", "strat"], "did you mean start?"),
    (["ctl", "1", "start\nstop"], "one command"),
    (["fetch", "1", "cpu"], "-o FILE"),
    (["fetch", "1", "cpus", "-o", "x"], "did you mean cpu?"),
    (["fetch", "1", "cpu", "--seconds", "0", "-o", "x"], "above 0"),
])
def test_wrong_usage(box, arguments, expected):
    process = box.prof(*arguments, status=2)
    assert expected in process.log() and not process.output
    assert not (box.folder / "libprof.out").exists()


@pytest.mark.parametrize("command", ["run", "ps", "ctl", "fetch", "top"])
def test_help(box, command):
    assert box.prof(command, "--help").output.startswith(f"Usage: prof {command}")
    assert f"  {command} " in box.prof("--help").output


def test_ps_lists_live_hosts(box):
    def listed():
        return {host["pid"]: host for host in json.loads(box.prof("ps", "--json").output)["hosts"]}

    process = box.serve(start="now")
    child = int(process.ask("fork"))
    for pid in [process.pid, child]:
        assert listed()[pid] == {"pid": pid, "windows": 1, "fifo": str(box.fifo),
                                 "program": "obey", "command": box.program("obey")}
    rows = [line.split() for line in box.prof("ps").output.splitlines()]
    assert [str(child), "1", str(box.fifo), box.program("obey")] in rows
    process.ask("exit")
    assert child not in listed() and process.pid in listed()


def test_ctl_waits_prints_and_sets_its_status(box):
    process = box.serve(profiles="cpu")
    assert box.prof("ctl", "ctl", "start").output == "window 1 is recording cpu\n"
    assert box.prof("ctl", process.pid, "stop").output.startswith(f"wrote {box.files()[0]}\n")
    refused = box.prof("ctl", box.fifo, "stop", status=1)
    assert "no window is open" in refused.log() and not refused.output
    assert "window" not in process.log()


@pytest.mark.parametrize("target, expected", [
    ("4194304", "not being profiled"), ("missing", "No such file"), (".", "not the FIFO"),
])
def test_a_wrong_target(box, target, expected):
    assert expected in box.prof("ctl", target, "status", status=1).log()


@pytest.mark.parametrize("command, options", [
    ("serve", ["--http", "unix:socket"]), ("push", ["--url", "http://localhost:1", "--name", "a"]),
])
def test_serve_and_push_say_that_they_take_no_server(box, command, options):
    log = box.prof(command, "grpc://localhost:1", *options, status=1).log()
    assert "needs a pid or a control FIFO" in log and "No such file" not in log


def test_fetch_records_without_disturbing_the_users_window(box):
    process = box.serve(start="now")
    before_ns = int(process.ask("spin a 200"))
    fetch = box.start("prof", "fetch", process.pid, "cpu", "--seconds", 600, "-o", "cpu.pprof",
                      preload=None)
    wait_for(lambda: len(box.ctl(process.pid, "status")["windows"]) == 2, "the fetch")
    during_ns = int(process.ask("spin b 300"))
    fetch.send_signal(signal.SIGINT)
    fetch.finish()
    fetched = Profile(box.folder / "cpu.pprof")
    assert "spin_a" not in fetched.names()
    assert fetched.total("cpu") == pytest.approx(during_ns, rel=0.05)
    assert not box.files()
    process.finish()
    assert box.profile("cpu").total("cpu") == pytest.approx(before_ns + during_ns, rel=0.05)


def test_a_timed_fetch_ends_by_itself_or_with_its_host(box):
    process = box.serve()
    box.prof("fetch", process.pid, "mutex", "--seconds", 0.2, "-o", "timed")
    assert Profile(box.folder / "timed").message.duration_nanos >= 199 * MS
    fetch = box.start("prof", "fetch", process.pid, "cpu", "--seconds", 600, "-o", "cut",
                      preload=None)
    wait_for(lambda: "windows" in box.ctl(process.pid, "status"), "the fetch")
    process.ask("spin c 100")
    process.kill()
    fetch.finish()
    assert Profile(box.folder / "cut").share("cpu", "spin_c") > 0.9


def test_an_abandoned_fetch_frees_its_window(box):
    process = box.serve()
    fetch = box.start("prof", "fetch", process.pid, "cpu", "-o", "x", preload=None)
    wait_for(lambda: "windows" in box.ctl(process.pid, "status"), "the fetch")
    fetch.kill()
    wait_for(lambda: "windows" not in box.ctl(process.pid, "status"), "its window to close")
    assert not (box.folder / "x").exists()


def test_fetch_takes_one_host_by_pid_and_all_by_fifo(box):
    process = box.serve(heap_rate=1)
    process.ask("keep a 3 1000")
    child = int(process.ask("fork"))
    process.ask("keep b 2 500")
    allocated = {}
    for target in [process.pid, child, box.fifo]:
        box.prof("fetch", target, "heap", "-o", "heap.pprof")
        profile = Profile(box.folder / "heap.pprof")
        allocated[target] = [profile.flat("alloc_space", name) for name in ["keep_a", "keep_b"]]
    assert allocated == {process.pid: [3000, 0], child: [0, 1000], box.fifo: [3000, 1000]}


def test_fetch_binary_and_a_bad_path(box):
    process = box.serve()
    box.prof("fetch", process.pid, "binary", "-o", "copy")
    assert (box.folder / "copy").read_bytes() == Path(box.program("obey")).read_bytes()
    assert "cannot write no/x" in box.prof("fetch", process.pid, "cpu", "-o", "no/x",
                                           status=1).log()
