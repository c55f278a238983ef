"""prof top against go tool pprof -top, on a million samples."""

import subprocess
import tempfile
import time

from contenders import BUILD, reap
from figures import heading, row


def measure(command):
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        process.returncode, usage = reap(process.pid)
    assert process.returncode == 0, command
    wall_s = time.perf_counter() - start
    return f"{wall_s:.1f} s", f"{usage.cpu_s:.1f} s", f"{usage.peak_mib:,.0f} MiB"


def top(_):
    with tempfile.NamedTemporaryFile(suffix=".pprof") as profile:
        subprocess.run([BUILD / "tests/bench/million_samples"], stdout=profile, check=True)
        commands = {
            "prof top": [BUILD / "prof", "top"],
            "go tool pprof -top": ["go", "tool", "pprof", "-top", "-symbolize=none"],
        }
        heading("A million samples", "Wall time", "CPU time", "Memory")
        for name, command in commands.items():
            row(f"`{name}`", *measure([*command, profile.name]))
