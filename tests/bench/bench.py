"""What libprof costs with its defaults. Run it through scripts/bench, on an idle machine."""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"


@contextlib.contextmanager
def started(command, is_profiled, stdin):
    with tempfile.TemporaryDirectory() as folder, open(stdin) as source:
        environment = {"PATH": os.defpath, "TMPDIR": folder}
        if is_profiled:
            environment.update(LD_PRELOAD=str(BUILD / "libprof.so"), LIBPROF_LOG="off")
        with subprocess.Popen(command, cwd=folder, env=environment, stdin=source,
                              stdout=subprocess.PIPE) as process:
            yield process
        if process.returncode:
            raise SystemExit(f"{command[0]} failed")
        if is_profiled and not list(Path(folder).glob("libprof.out/latest/*.cpu.pprof")):
            raise SystemExit(f"{command[0]} was not profiled")


def run(command, is_profiled, stdin=os.devnull):
    """Returns the wall time, the wait for the files included, and the output."""
    start = time.perf_counter()
    with started(command, is_profiled, stdin) as process:
        output = process.communicate()[0]
        return time.perf_counter() - start, output


def cpu_seconds(process):
    process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime


def paired_cpu_seconds(command, pairs, stdin):
    """(plain, profiled) CPU times of two runs that take turns on one core. A shared machine's speed
    changes by tens of percent within seconds, and this way both runs get the same."""
    pinned = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]
    for _ in range(pairs):
        with started(pinned + command, False, stdin) as plain:
            with started(pinned + command, True, stdin) as profiled:
                yield cpu_seconds(plain), cpu_seconds(profiled)


def paired_seconds(command, pairs, stdin=os.devnull):
    """(plain, profiled) times. Which goes first alternates, so that drift favours neither."""
    for pair in range(pairs):
        order = [False, True] if pair % 2 else [True, False]
        seconds = {is_profiled: run(command, is_profiled, stdin)[0] for is_profiled in order}
        yield seconds[False], seconds[True]


def print_row(work, plain, added, unit):
    low, median, high = statistics.quantiles(added, n=4)
    print(f"{work:<28}{plain:>10}{median:>+9.2f} {unit:<3}{low:>+9.2f} to {high:+.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--pairs", type=int, default=21, help="runs with and without libprof")
    pairs = max(parser.parse_args().pairs, 3)
    print(f"{'work':<28}{'plain':>10}{'added':>9}{'':<7}middle half")

    runs = [json.loads(run([BUILD / "tests/bench/hook_cost"], True)[1]) for _ in range(7)]
    for key, work in [("malloc", "malloc + free"), ("lock", "uncontended lock + unlock")]:
        plain_ns = statistics.median(result[key]["plain_ns"] for result in runs)
        print_row(work, f"{plain_ns:.1f} ns", [result[key]["added_ns"] for result in runs], "ns")

    for work, measure in [("sqlite3, CPU time", paired_cpu_seconds),
                          ("sqlite3, wall time", paired_seconds)]:
        times = list(measure(["sqlite3", ":memory:"], pairs, ROOT / "tests/workloads/work.sql"))
        print_row(work, f"{statistics.median(plain for plain, _ in times):.2f} s",
                  [100 * (profiled / plain - 1) for plain, profiled in times], "%")

    times = list(paired_seconds(["true"], 3 * pairs))
    print_row("start and exit of true", f"{1000 * statistics.median(p for p, _ in times):.1f} ms",
              [1000 * (profiled - plain) for plain, profiled in times], "ms")


if __name__ == "__main__":
    main()
