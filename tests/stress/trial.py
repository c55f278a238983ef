"""One stress program under libprof, and the kernel's figures for it and its collector."""

import os
import shutil
import signal
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.sandbox import Installation, is_running, used_cpu_ns, wait_for

MIB = 1 << 20


@contextmanager
def installed(build):
    """A copy, so that building again does not disturb a long run."""
    programs = [path for path in (build / "tests/stress").iterdir() if path.is_file()]
    with tempfile.TemporaryDirectory(prefix="libprof-stress-") as folder:
        for path in [build / "libprof.so", build / "prof", *programs]:
            shutil.copy(path, folder)
        yield Installation(Path(folder))


def limit_time(seconds):
    def time_out(*_):
        raise TimeoutError(f"no end after {seconds} s")

    signal.signal(signal.SIGALRM, time_out)
    signal.alarm(seconds)


@dataclass
class Gauge:
    pid: int

    def _status_bytes(self, field):
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field + ":")) * 1024

    def peak_bytes(self):
        return self._status_bytes("VmHWM")

    def resident_bytes(self):
        return self._status_bytes("VmRSS")

    def own_bytes(self):
        """Leaves out mapped files and the ring, whose pages come in as they are first used."""
        return self._status_bytes("RssAnon")

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    def cpu_ns(self):
        return used_cpu_ns(self.pid)


class Trial:
    def __init__(self, box):
        self.box = box
        self.notes = []

    def begin(self, program, argument, **options):
        """Returns once the program waits for its first cue."""
        self.began = time.monotonic()
        self.process = self.box.start(program, argument, fifo=self.box.fifo, **options)
        assert self.process.stdout.readline(), self.process.log()
        self.host = Gauge(self.process.pid)
        self.collector = Gauge(self.ctl("status")["collector_pid"])

    def cue(self):
        return int(self.process.ask("go"))

    def ctl(self, *words):
        return self.box.ctl(self.process.pid, *words)

    def memory(self):
        return {"host": self.host.own_bytes(), "collector": self.collector.own_bytes()}

    def check_flat(self, before, after, **allowed_bytes):
        for who, allowed in allowed_bytes.items():
            growth = after[who] - before[who]
            self.notes.append(f"{who} {growth / 1024:+.0f} KiB")
            assert growth <= allowed, f"the {who} grew from {before[who]} to {after[who]} bytes"

    def end(self):
        """Takes the figures, and sees host and collector off."""
        self.seconds = time.monotonic() - self.began
        self.lost = self.ctl("status")["samples_lost"]
        self.peak_bytes = self.collector.peak_bytes()
        self.cpu_ns = self.collector.cpu_ns()
        self.process.finish()
        wait_for(lambda: not is_running(self.collector.pid), "the collector's end", 120)
        strays = [path.name for path in self.box.out.iterdir() if path.suffix != ".pprof"]
        assert not strays, strays
