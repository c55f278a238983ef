"""What wall, thread dumps and marks cost."""

import statistics
import time

from contenders import BUILD, sandbox
from figures import heading, row
from trial import Gauge

STAND_STILL, MARK_COST = BUILD / "tests/programs/stand_still", BUILD / "tests/bench/mark_cost"


def collectors_share(box, process, seconds):
    collector = Gauge(box.ctl(process.pid, "status")["collector_pid"])
    before_ns = collector.cpu_ns()
    time.sleep(seconds)
    return f"{(collector.cpu_ns() - before_ns) / seconds / 1e7:.2f} %"


def standing_still(box, *arguments):
    process = box.start(STAND_STILL, *arguments, start="manual")
    process.stdout.readline()
    return process


def seconds_to_dump(box, process):
    start = time.perf_counter()
    box.prof("fetch", process.pid, "threads")
    return time.perf_counter() - start


def watching(_):
    heading("Work", "Cost")
    with sandbox() as box:
        for threads in [10, 1000]:
            process = standing_still(box, threads)
            box.ctl(process.pid, "start", "wall")
            time.sleep(1)
            row(f"wall on {threads} idle threads, collector's share of a core",
                collectors_share(box, process, 10))
            process.finish()

        process = standing_still(box, 99)
        first, *later = [1000 * seconds_to_dump(box, process) for _ in range(12)]
        row("prof fetch threads, 100 threads, first time", f"{first:.0f} ms")
        row("the same, later", f"{statistics.median(later):.0f} ms")
        process.finish()

        process = box.start(BUILD / "examples/example_frames")
        time.sleep(0.5)
        row("a 120 Hz loop, collector's share of a core", collectors_share(box, process, 1.2))
        process.finish()

        marked, plain = box.truth(MARK_COST), box.truth(MARK_COST, preload=None)
        for work, key in [("prof_scope_begin + prof_scope_end", "scope_ns"),
                          ("prof_frame", "frame_ns")]:
            row(work, f"{marked[key]:.1f} ns")
            row("the same, without the preload", f"{plain[key]:.1f} ns")
        row("fast sampling, added to its thread's CPU time", f"{marked['fast_sampling']:.1%}")
