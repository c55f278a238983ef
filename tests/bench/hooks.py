"""What the hooks on malloc and on locks cost."""

import re
import statistics

from contenders import (EXACT, FLOOR_SHIM, GPERFTOOLS_HEAP, HEAPTRACK, JEMALLOC, JEMALLOC_PROFILER,
                        LIBPROF, PLAIN, PROGRAMS, Run, reap_collectors, run)
from figures import added, figure, heading, rotated, row
from harness.profiles import Profile

COUNTING_SHIM = FLOOR_SHIM.but("A shim that only counts down and looks in a filter",
                               LD_PRELOAD=str(PROGRAMS / "counting_shim.so"))


def alternate(contender, *work):
    return run(contender, "hook_cost", PROGRAMS / "floor_shim.so", *work).figures()


def column(results, key):
    return [result[key] for result in results]


def time_hooks(rounds):
    heading("A pair of calls", "Plain", "Do-nothing shim", "libprof, over the shim")
    for title, *work in [("`malloc` + `free`", "malloc", 1),
                         ("The same, on two threads", "malloc", 2),
                         ("The same, of 4,096 blocks in turn", "scatter", 1),
                         ("The same, with 20 GiB live", "scatter", 1, 20),
                         ("Lock + unlock", "lock", 1)]:
        results = [alternate(LIBPROF, *work) for _ in range(rounds if len(work) < 3 else 6)]
        row(title, f"{statistics.median(column(results, 'plain')):.1f} ns",
            added(column(results, "floor"), " ns", 2),
            added(column(results, "over_floor"), " ns", 2))


def time_others(rounds):
    """jemalloc's profiler cannot be bypassed in its own process, so libc's malloc is the
    yardstick between two."""
    heading("`malloc` + `free`", "Added")
    results = [alternate(COUNTING_SHIM, "malloc", 1) for _ in range(rounds)]
    row(f"{COUNTING_SHIM.name}, over the do-nothing one",
        added(column(results, "over_floor"), " ns", 2))
    differences = []
    for turn in range(rounds):
        results = {contender: alternate(contender, "malloc", 1)
                   for contender in rotated([JEMALLOC, JEMALLOC_PROFILER], turn)}
        differences.append(results[JEMALLOC_PROFILER]["hooked"] - results[JEMALLOC]["hooked"])
    row("jemalloc's profiler, over jemalloc", added(differences, " ns", 2))


def time_fight(rounds):
    results = [alternate(LIBPROF, "fight", 2) for _ in range(rounds // 2)]
    heading("Two threads, one lock held 5 µs", "Throughput")
    for name, key in [(FLOOR_SHIM.name, "floor"), (LIBPROF.name, "hooked")]:
        row(name, added([-100 * result[key] / (result["plain"] + result[key])
                         for result in results], "%"))


def instructions(contender, work):
    """The difference of two runs leaves out start-up. The shell is there to begin the tree, since
    valgrind cannot start a collector."""
    totals = []
    for pairs in [200_000, 1_200_000]:
        output = run(contender, "sh", "-c", '"$@" 2>&1; true', "sh", "valgrind", "--tool=callgrind",
                     "--callgrind-out-file=/dev/null", "--collect-atstart=no",
                     "--toggle-collect=*_often", PROGRAMS / "many_calls", work, pairs).output
        totals.append(int(re.search(r"Collected : (\d+)", output)[1]))
    return (totals[1] - totals[0]) / 1_000_000


def count_instructions(_):
    contenders = [PLAIN, FLOOR_SHIM, LIBPROF, JEMALLOC, JEMALLOC_PROFILER]
    heading("Instructions", *(contender.name for contender in contenders))
    for title, work in [("`malloc` + `free`", "malloc"), ("Lock + unlock", "lock")]:
        row(title, *(f"{instructions(contender, work):.1f}" for contender in contenders))


def record_every_call(contender, pairs):
    """Wall time until the output is written, and the CPU time of every process, for one pair."""
    with Run(contender, ["many_calls", "malloc", pairs]) as started:
        started.finish()
        cpu_s = started.cpu_s + sum(usage.cpu_s for usage in reap_collectors())
        if contender is EXACT:
            heap = Profile(next(started.box.folder.glob("libprof.out/latest/*.heap.pprof")))
            assert heap.cum("alloc_objects", "allocate_often") == pairs
            assert heap.cum("inuse_objects", "allocate_often") == 0
    return 1e9 * started.wall_s / pairs, 1e9 * cpu_s / pairs


def time_exact(rounds):
    reap_collectors()
    pairs = {EXACT: 5_000_000, HEAPTRACK: 5_000_000, GPERFTOOLS_HEAP: 100_000}
    results = {contender: [] for contender in pairs}
    for turn in range(max(rounds // 3, 2)):
        for contender in rotated(list(pairs), turn):
            results[contender].append(record_every_call(contender, pairs[contender]))
    heading("Every `malloc` + `free`", "Wall time", "Of heaptrack's", "CPU time, all processes")
    for contender, times in results.items():
        ratios = [ours[0] / theirs[0] for ours, theirs in zip(times, results[HEAPTRACK])]
        row(contender.name, figure(column(times, 0), " ns", 0),
            "" if contender is HEAPTRACK else figure(ratios, "", 2),
            figure(column(times, 1), " ns", 0))


def hooks(rounds):
    time_hooks(rounds)
    time_others(rounds)
