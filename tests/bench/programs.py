"""What the defaults cost Debian's programs that run to an end."""

import random
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from contenders import (EXACT, FLOOR_SHIM, GPERFTOOLS_CPU, HEAPTRACK, JEMALLOC_PROFILER,
                        LIBPROF, PERF, PLAIN, reap_collectors, run, side_by_side)
from figures import added, figure, heading, percent_more, rotated, row
from harness.sandbox import WORKLOADS

PEERS = [GPERFTOOLS_CPU, JEMALLOC_PROFILER, PERF, HEAPTRACK]
PARTS = [LIBPROF.but("Hooks alone", LIBPROF_CPU_HZ="0", LIBPROF_HEAP_RATE="0"),
         LIBPROF.but("With heap samples", LIBPROF_CPU_HZ="0"),
         LIBPROF.but("With CPU samples too")]
RUN_TWICE = "import runpy, sys\nfor _ in 1, 2: runpy.run_path(sys.argv[1])"
QUIETLY = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}


def write_text(path):
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(5000)]
    path.write_text(" ".join(chance.choices(words, k=300_000)))
    return path


def commands(folder):
    return {
        "sqlite3": ["sqlite3", ":memory:", f".read '{WORKLOADS / 'work.sql'}'"],
        "python3": ["python3", "-c", RUN_TWICE, WORKLOADS / "work.py"],
        "xz": ["xz", "-c", write_text(folder / "words.txt")],
        "g++ -O2": ["g++", "-O2", "-c", WORKLOADS / "work.cc"],
    }


def compare(contenders, command, rounds, baseline=PLAIN):
    """How much more CPU time each takes."""
    ratios = defaultdict(list)
    for turn in range(rounds):
        with side_by_side(rotated([baseline, *contenders], turn), command, **QUIETLY) as runs:
            for contender in contenders:
                ratios[contender].append(runs[contender].cpu_s / runs[baseline].cpu_s)
    return map(percent_more, ratios.values())


def time_alone(command, rounds):
    """Waiting is wall time less CPU time, which the machine's speed hardly moves."""
    waits_ms, plain_s, collectors = [], [], []
    for turn in range(rounds):
        reap_collectors()
        runs = {contender: run(contender, *command, **QUIETLY)
                for contender in rotated([PLAIN, LIBPROF], turn)}
        waited_s = {contender: ended.wall_s - ended.cpu_s for contender, ended in runs.items()}
        waits_ms.append(1000 * (waited_s[LIBPROF] - waited_s[PLAIN]))
        plain_s.append(runs[PLAIN].wall_s)
        collectors += reap_collectors()
    return [f"{statistics.median(plain_s):.1f} s", added(waits_ms, " ms", 0),
            f"{1000 * statistics.median(usage.cpu_s for usage in collectors):.0f} ms, "
            f"{statistics.median(usage.peak_mib for usage in collectors):.0f} MiB"]


def programs(rounds):
    heading("Program", FLOOR_SHIM.name, LIBPROF.name, "Plain", "Waiting", "Collector")
    with tempfile.TemporaryDirectory() as folder:
        for name, command in commands(Path(folder)).items():
            row(name, *compare([FLOOR_SHIM, LIBPROF], command, max(rounds // 2, 2)),
                *time_alone(command, 3))


def parts(rounds):
    heading("CPU time", *(part.name for part in PARTS))
    with tempfile.TemporaryDirectory() as folder:
        for name in ["sqlite3", "g++ -O2"]:
            row(name, *compare(PARTS, commands(Path(folder))[name], max(rounds // 4, 2)))


def peers(rounds):
    """Without gperftools' heap profiler, under which one run takes minutes."""
    heading("CPU time", *(peer.name for peer in PEERS))
    with tempfile.TemporaryDirectory() as folder:
        for name, command in commands(Path(folder)).items():
            count = max(rounds // 10, 2)
            row(name, *(cell for peer in PEERS
                        for cell in compare([peer], command, count, peer.baseline or PLAIN)))


def exactly(rounds):
    """Wall time until the output is written. Real programs' stacks vary, as a loop's do not."""
    heading("Every allocation", "Plain", HEAPTRACK.name, EXACT.name, "Of heaptrack's")
    with tempfile.TemporaryDirectory() as folder:
        for name in ["sqlite3", "python3"]:
            command, seconds = commands(Path(folder))[name], defaultdict(list)
            for turn in range(max(rounds // 4, 2)):
                for contender in rotated([PLAIN, HEAPTRACK, EXACT], turn):
                    seconds[contender].append(run(contender, *command, **QUIETLY).wall_s)
            ratios = [ours / theirs for ours, theirs in zip(seconds[EXACT], seconds[HEAPTRACK])]
            row(name, *(f"{statistics.median(times):.1f} s" for times in seconds.values()),
                figure(ratios, "", 2))
