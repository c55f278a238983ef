"""What it costs to start and end a process or a thread."""

import contextlib
import statistics
import time

from contenders import (FLOOR_SHIM, GPERFTOOLS_CPU, GPERFTOOLS_HEAP, HEAPTRACK, JEMALLOC_PROFILER,
                        LIBPROF, PERF, PLAIN, Run, reap_collectors, run)
from figures import added, heading, rotated, row

ONLY_LIBUNWIND = FLOOR_SHIM.but(
    "", LD_PRELOAD=f"{FLOOR_SHIM.variables['LD_PRELOAD']} libunwind-x86_64.so.8")


def time_true(rounds):
    contenders = [PLAIN, FLOOR_SHIM, LIBPROF, GPERFTOOLS_CPU, GPERFTOOLS_HEAP, JEMALLOC_PROFILER]
    added_ms = {contender: [] for contender in [*contenders[1:], HEAPTRACK, PERF]}
    for turn in range(3 * rounds):
        seconds = {contender: run(contender, "true").wall_s
                   for contender in rotated(contenders + [HEAPTRACK, PERF] * (turn < 6), turn)}
        for contender in seconds.keys() - {PLAIN}:
            added_ms[contender].append(1000 * (seconds[contender] - seconds[PLAIN]))
    heading("Start and exit of `true`", "Added")
    for contender, times in added_ms.items():
        row(contender.name, added(times, " ms"))


def time_lives(what, rounds):
    """Each contender's process stays, and they take turns."""
    contenders = [PLAIN, FLOOR_SHIM, ONLY_LIBUNWIND, LIBPROF]
    means_us = {contender: [] for contender in contenders}
    with contextlib.ExitStack() as stack:
        runs = [stack.enter_context(Run(contender, ["life_cost", what]))
                for contender in contenders]
        for started in runs:
            started.process.stdout.readline()
        for turn in range(2 * rounds):
            for started in rotated(runs, turn):
                means_us[started.contender].append(int(started.process.ask("go")) / 1000)
                time.sleep(0.02)  # What is left for the collector must not fall on the next.
        for started in runs:
            started.finish()
    return means_us


def lives(rounds):
    time_true(rounds)
    heading("From start to end", "Plain", "Do-nothing shim", "The same, with libunwind", "libprof")
    for title, what in [("An executed descendant", "exec"), ("A fork", "fork"),
                        ("Of that, in the parent", "parent"), ("A thread", "thread")]:
        reap_collectors()
        plain, *others = time_lives(what, rounds).values()
        row(title, f"{statistics.median(plain):.0f} µs",
            *(added([ours - base for ours, base in zip(times, plain)], " µs", 0)
              for times in others))
