"""What libprof costs with its defaults. Run it through scripts/bench, on an idle machine."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"


def run(command, is_profiled, stdin=os.devnull):
    """Returns the wall time, the wait for the files included, and the output."""
    with tempfile.TemporaryDirectory() as folder, open(stdin) as source:
        environment = {"PATH": os.defpath, "TMPDIR": folder}
        if is_profiled:
            environment.update(LD_PRELOAD=str(BUILD / "libprof.so"), LIBPROF_LOG="off")
        start = time.perf_counter()
        output = subprocess.run(command, cwd=folder, env=environment, stdin=source, check=True,
                                stdout=subprocess.PIPE, timeout=600).stdout
        seconds = time.perf_counter() - start
        if is_profiled and not list(Path(folder).glob("libprof.out/latest/*.cpu.pprof")):
            raise SystemExit(f"{command[0]} was not profiled")
    return seconds, output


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

    times = list(paired_seconds(["sqlite3", ":memory:"], pairs, ROOT / "tests/workloads/work.sql"))
    print_row("sqlite3", f"{statistics.median(plain for plain, _ in times):.2f} s",
              [100 * (profiled / plain - 1) for plain, profiled in times], "%")

    times = list(paired_seconds(["true"], 3 * pairs))
    print_row("start and exit of true", f"{1000 * statistics.median(p for p, _ in times):.1f} ms",
              [1000 * (profiled - plain) for plain, profiled in times], "ms")


if __name__ == "__main__":
    main()
