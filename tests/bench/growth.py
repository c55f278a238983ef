"""How much memory libprof takes, and how that and its time grow with what there is to profile."""

import time

from contenders import EXACT, LIBPROF, PLAIN, Run, reap_collectors
from figures import heading, row
from trial import MIB, Gauge


def resident_bytes(contender, thing, count):
    """All that the kernel counts, the libraries and the shared ring too."""
    with Run(contender, ["many_things", thing, count]) as started:
        started.process.stdout.readline()
        started.process.ask("go")
        resident = Gauge(started.process.pid).resident_bytes()
        started.finish()
    return resident


def added_bytes(thing, count):
    return resident_bytes(LIBPROF, thing, count) - resident_bytes(PLAIN, thing, count)


def memory(_):
    heading("A host", "Added resident memory")
    one, many = added_bytes("threads", 1), added_bytes("threads", 201)
    row("Just started", f"{one / MIB:.1f} MiB")
    row("Once it has used all of its ring", f"{added_bytes('seconds', 3) / MIB:.1f} MiB")
    row("Each thread", f"{(many - one) / 200 / 1024:.1f} KiB")


def costs(contender, thing, count):
    with Run(contender, ["many_things", thing, count]) as started:
        started.process.stdout.readline()
        started.process.ask("go")
        began = time.perf_counter()
        started.finish()
        exit_s = time.perf_counter() - began
    [collector] = reap_collectors()
    return (f"{1000 * collector.cpu_s:,.0f} ms", f"{collector.peak_mib:,.0f} MiB",
            f"{1000 * exit_s:,.0f} ms")


def growth(_):
    heading("A window with", "Collector's CPU time", "Its peak memory", "Exit and files")
    for title, contender, thing, count in [("threads", LIBPROF, "threads", 100),
                                           ("distinct stacks", EXACT, "stacks", 30_000),
                                           ("live sampled blocks", EXACT, "blocks", 500_000),
                                           ("seconds", LIBPROF, "seconds", 3)]:
        for scaled in [count, 10 * count]:
            row(f"{scaled:,} {title}", *costs(contender, thing, scaled))
