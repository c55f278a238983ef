"""Runs stress scenarios and prints their figures. scripts/stress starts this."""

import argparse
import sys
import traceback
from pathlib import Path

from harness.sandbox import Sandbox
from scenarios import SCENARIOS
from trial import MIB, Trial, installed, limit_time

ROW = "{:16} {:>9} {:>7} {:>9} {:>7} {:>5}  {}"


def run(scenario, is_short, installation):
    arguments = SCENARIOS[scenario][is_short]
    limit_time(300 if is_short else 3600)
    with Sandbox(installation) as box:
        trial = Trial(box)
        try:
            scenario(trial, *arguments)
        except Exception:
            traceback.print_exc()
            print(f"{scenario.__name__:16} FAILED  {', '.join(trial.notes)}", flush=True)
            return False
    print(ROW.format(scenario.__name__, f"{arguments[0]:,}", f"{trial.seconds:.1f} s",
                     f"{trial.peak_bytes / MIB:.0f} MiB", f"{trial.cpu_ns / 1e9:.1f} s", trial.lost,
                     ", ".join(trial.notes)), flush=True)
    return True


def main():
    by_name = {scenario.__name__: scenario for scenario in SCENARIOS}
    parser = argparse.ArgumentParser(prog="scripts/stress")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--short", action="store_true", help="scale every scenario down, for CI")
    parser.add_argument("names", nargs="*", metavar="SCENARIO", help=", ".join(by_name))
    options = parser.parse_args()
    if unknown := set(options.names) - set(by_name):
        parser.error(f"unknown scenario {unknown.pop()}; there are {', '.join(by_name)}")

    print(ROW.format("scenario", "count", "time", "peak RSS", "CPU", "lost",
                     "(RSS and CPU are the collector's)"), flush=True)
    with installed(options.build) as installation:
        passed = [run(by_name[name], options.short, installation)
                  for name in options.names or by_name]
    return 0 if all(passed) else 1


sys.exit(main())
