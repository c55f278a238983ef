"""prof top against go tool pprof -top, on a million samples. Run it through scripts/bench."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
MOST_TIME, MOST_MEMORY = 1 / 3, 1 / 2


def measure(command):
    """Returns wall seconds, CPU seconds and peak MiB."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{command[0]} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    with tempfile.NamedTemporaryFile(suffix=".pprof") as profile:
        subprocess.run([BUILD / "tests/bench/million_samples"], stdout=profile, check=True)
        commands = {
            "prof top": [BUILD / "prof", "top"],
            "go tool pprof -top": ["go", "tool", "pprof", "-top", "-symbolize=none"],
        }
        print(f"{'a million samples':<28}{'wall':>10}{'CPU':>10}{'memory':>12}")
        figures = []
        for name, command in commands.items():
            figures.append(measure([*command, profile.name]))
            print("{:<28}{:>8.2f} s{:>8.2f} s{:>8.0f} MiB".format(name, *figures[-1]), flush=True)
    wall, cpu, memory = (ours / theirs for ours, theirs in zip(*figures))
    verdict = "within" if wall < MOST_TIME and memory < MOST_MEMORY else "OVER"
    print(f"{'ratio':<28}{wall:>10.2f}{cpu:>10.2f}{memory:>12.2f}  {verdict} the aims of "
          f"{MOST_TIME:.2f} of the time and {MOST_MEMORY:.2f} of the memory\n")


if __name__ == "__main__":
    main()
