"""Usage: sanitized.py BUILD. Real runs against a collector that was built with sanitizers.

The collector gets none of the sanitizers' variables, so their reports go to its log. It is
stripped: give a report's offsets to `addr2line -e BUILD/preload/collector/libprof-collector`.
"""

import sys
from pathlib import Path

from harness.profiles import Profile
from harness.sandbox import Sandbox, is_running, wait_for
from trial import Trial, installed, limit_time


def cpu_and_exact_heap(trial, begin):
    begin("thread_churn", 2000, heap_rate=1, cpu_hz=1000, labels="a=b")
    trial.cue()
    trial.end()
    assert trial.box.profile("heap").cum("alloc_objects", "allocate") == 2000
    assert trial.box.profile("cpu").cum("cpu", "work") > 0


def forks_and_execs(trial, begin):
    begin("process_churn", 40, heap_rate=1)
    trial.cue()
    trial.end()
    heaps = [Profile(path) for path in trial.box.files("*.heap.pprof")]
    for function in ["allocate_when_forked", "allocate_when_executed"]:
        assert sum(heap.cum("alloc_objects", function) for heap in heaps) == 20


def mutexes_and_fifo_commands(trial, begin):
    def mutex_dump_has_waits():
        path = trial.ctl("dump", "mutex")["files"][0]["path"]
        return Profile(path).cum("contentions", "work")

    begin("steady_load", 1, start="manual", interval="50ms", keep=2)
    trial.box.send(b"start\nstart all 20ms name=a\nset heap_rate 4K\nset symbols names\nget\n"
                   b"status\nhelp\nstrat\n\0\xff\ndumpstop name=none\n" + b"x" * 5000 + b"\ndump\n")
    trial.box.await_profile("cpu", "a")
    wait_for(lambda: trial.box.files(f"*.{trial.process.pid}.[1-9][0-9]*.cpu.pprof"),
             "enough intervals for `keep` to delete")
    wait_for(mutex_dump_has_waits, "contention")
    trial.end()


def fetches(trial, begin):
    begin("steady_load", 1, start="manual")
    trial.cue()
    path = trial.box.folder / "fetched"
    trial.box.prof("fetch", trial.process.pid, "cpu", "--seconds", "0.2", "-o", path)
    assert Profile(path).total("cpu") > 0
    trial.box.prof("fetch", trial.process.pid, "heap", "-o", path)
    assert Profile(path).cum("alloc_objects", "mark") == 1
    trial.end()


def looks_from_outside(trial, begin):
    begin("steady_load", 1, start="manual")
    for command in ["start all,trace name=a", "dump", "info", "gc"]:
        trial.cue()
        trial.ctl(*command.split())
    assert trial.box.profile("threads", "dump1").total("goroutine") >= 2
    trial.process.kill()
    assert trial.box.await_profile("wall", "a").cum("wall", "main")
    wait_for(lambda: not is_running(trial.collector.pid), "the collector's end")


def check(run, installation):
    def begin(*arguments, **settings):
        trial.begin(*arguments, log=log, **settings)
        assert "libasan" in Path(f"/proc/{trial.collector.pid}/maps").read_text()

    limit_time(300)
    with Sandbox(installation) as box:
        trial, log = Trial(box), box.folder / "log"
        log.touch()
        box.out.mkdir()
        try:
            run(trial, begin)
        finally:
            reports = [line for line in log.read_text(errors="replace").splitlines()
                       if not line.startswith("libprof: ")]
            assert not reports, "\n".join([f"in {run.__name__}:", *reports])


with installed(Path(sys.argv[1])) as copy:
    for each in [cpu_and_exact_heap, forks_and_execs, mutexes_and_fifo_commands, fetches,
                 looks_from_outside]:
        check(each, copy)
