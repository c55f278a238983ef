"""The ways to run a program: plain, under libprof, or under another profiler."""

import contextlib
import ctypes
import json
import os
import shutil
import subprocess
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.sandbox import PATH, Installation, Sandbox, wait_for

BUILD = Path(os.environ["BUILD_DIR"]).resolve()
PROGRAMS = BUILD / "tests/bench"
CORES = sorted(os.sched_getaffinity(0))
PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Contender:
    name: str
    variables: dict = field(default_factory=dict, hash=False)
    wrapper: tuple = ()
    leaves: str = "stderr.0"  # A file that shows that it was at work.
    baseline: "Contender" = None

    def but(self, name, **variables):
        return replace(self, name=name, variables={**self.variables, **variables})


PLAIN = Contender("plain")
PLAIN_AGAIN = Contender("plain again")
FLOOR_SHIM = Contender("do-nothing shim", {"LD_PRELOAD": str(PROGRAMS / "floor_shim.so")})
LIBPROF = Contender("libprof", {"LD_PRELOAD": str(BUILD / "libprof.so")},
                    leaves="libprof.out/latest/*.cpu.pprof")
EXACT = LIBPROF.but("libprof, `heap_rate=1`", LIBPROF_HEAP_RATE="1")
GPERFTOOLS_CPU = Contender("gperftools CPU",
                           {"LD_PRELOAD": "libprofiler.so.0", "CPUPROFILE": "cpu"}, leaves="cpu*")
GPERFTOOLS_HEAP = Contender("gperftools heap",
                            {"LD_PRELOAD": "libtcmalloc.so.4", "HEAPPROFILE": "heap"},
                            leaves="heap*")
JEMALLOC = Contender("jemalloc", {"LD_PRELOAD": "libjemalloc.so.2"})
JEMALLOC_PROFILER = replace(
    JEMALLOC.but("jemalloc's profiler", MALLOC_CONF="prof:true,prof_final:true"),
    leaves="jeprof.*", baseline=JEMALLOC)
HEAPTRACK = Contender("heaptrack", wrapper=("heaptrack", "-o", "track"), leaves="track*")
PERF = Contender("perf record", leaves="perf.data",
                 wrapper=("perf", "record", "-q", "-o", "perf.data", "--no-buildid-cache",
                          "--call-graph", "dwarf", "-F", "100", "--"))


def sandbox():
    return Sandbox(Installation(BUILD))


def adopt_orphans():
    """A collector is then this process's child, whose use of CPU and memory wait4 tells."""
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0


def children():
    return set(map(int, Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()))


@dataclass
class Usage:
    cpu_s: float
    peak_mib: float


def reap(pid):
    _, status, usage = os.wait4(pid, 0)
    return os.waitstatus_to_exitcode(status), Usage(usage.ru_utime + usage.ru_stime,
                                                    usage.ru_maxrss / 1024)


def reap_collectors():
    """Once every program has ended. Waits for those that are left, and gives their usage."""
    return [reap(pid)[1] for pid in children()]


class Run:
    """One program, started at once in a folder of its own. `command` may be a function of that."""

    def __init__(self, contender, command, core=None, stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE):
        self.contender, self.box = contender, sandbox()
        command = command(self.box.folder) if callable(command) else command
        program = shutil.which(command[0], path=f"{PROGRAMS}:{PATH}")
        os.sched_setaffinity(0, CORES if core is None else [core])
        self.began = time.perf_counter()
        self.process = self.box.start(*contender.wrapper, program, *command[1:], preload=None,
                                      dir=None, env=contender.variables, stdin=stdin, stdout=stdout)
        os.sched_setaffinity(0, CORES)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.box.__exit__(*error)

    def finish(self):
        """Sets `output`, `wall_s` and `cpu_s`, which takes in the children that it waited for."""
        process = self.process
        if process.stdin:
            process.stdin.close()
        self.output = process.stdout.read() if process.stdout else ""
        process.returncode, usage = reap(process.pid)
        self.wall_s, self.cpu_s = time.perf_counter() - self.began, usage.cpu_s
        assert process.returncode == 0, process.log()
        wait_for(lambda: list(self.box.folder.glob(self.contender.leaves)),
                 f"the output of {self.contender.name}")
        return self

    def figures(self):
        return json.loads(next(line for line in self.output.splitlines() if line.startswith("{")))


def run(contender, *command, **options):
    with Run(contender, command, **options) as started:
        return started.finish()


@contextlib.contextmanager
def side_by_side(contenders, command, **options):
    """Gives the ended runs, which took turns on one core. A shared machine's speed changes by tens
    of percent within a second, and this way all get the same."""
    with contextlib.ExitStack() as stack:
        runs = [stack.enter_context(Run(contender, command, CORES[-1], **options))
                for contender in contenders]
        yield {started.contender: started.finish() for started in runs}
