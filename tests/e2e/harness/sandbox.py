"""Runs profiled programs in a folder of their own, and cleans up after them."""

import ctypes
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from harness.profiles import Profile

NOBODY = 65534
TIMEOUT_S = 120
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
WORKLOADS = Path(__file__).resolve().parents[2] / "workloads"


def wait_for(condition, what, timeout_s=30):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_running(pid):
    """A zombie has ended, whether or not anyone collects it."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def used_cpu_ns(pid):
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime_ns(clock.value)


@dataclass
class Installation:
    folder: Path
    sandbox_folders: list = field(default_factory=list)

    @property
    def library(self):
        return self.folder / "libprof.so"

    @property
    def prof(self):
        return self.folder / "prof"


class Process(subprocess.Popen):
    """A running program. Its stderr goes to a file, which `log` reads."""

    log_path = None

    def log(self):
        return self.log_path.read_text(errors="replace")

    def wait_for_log(self, text, times=1):
        wait_for(lambda: self.log().count(text) >= times, f"{text!r} in {self.log_path}")

    def ask(self, line):
        """For tests/programs/obey.c: gives an order, and waits until it is carried out."""
        self.stdin.write(line + "\n")
        self.stdin.flush()
        answer = self.stdout.readline().strip()
        assert answer, self.log()
        return answer

    def finish(self):
        """Closes stdin, waits for a clean exit, and returns what was left on stdout."""
        output = self.communicate(timeout=TIMEOUT_S)[0]
        assert self.returncode == 0, self.log()
        return output


class Sandbox:
    """Keyword arguments that are not named below are libprof's settings."""

    def __init__(self, installation, user=None):
        self.installation = installation
        self.user = user
        self.folder = Path(tempfile.mkdtemp(prefix="libprof-box-")).resolve()
        installation.sandbox_folders.append(self.folder)
        self.out = self.folder / "out"
        self.fifo = self.folder / "ctl"
        self.processes = []
        if user is not None:
            os.chown(self.folder, user, user)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            if process.poll() is None:  # Until it is collected, its id cannot be reused.
                os.killpg(process.pid, signal.SIGKILL)
            process.__exit__(None, None, None)
        shutil.rmtree(self.folder, ignore_errors=True)

    def program(self, name):
        """A test program's path; any other name is left for PATH."""
        path = self.installation.folder / str(name)
        return str(path if path.is_file() else name)

    def environment(self, preload=(), **settings):
        """preload: libraries after libprof.so, or None for no profiling. A None unsets."""
        environment = {"PATH": PATH, "HOME": str(self.folder), "TMPDIR": str(self.folder),
                       "LANG": "C.UTF-8"}
        if preload is not None:
            environment["LD_PRELOAD"] = " ".join([str(self.installation.library), *preload])
        for name, value in {"dir": self.out, **settings}.items():
            if value is not None:
                environment["LIBPROF_" + name.upper()] = str(value)
        return environment

    def start(self, name, *arguments, wrapper=(), env=None, stdin=subprocess.PIPE,
              stdout=subprocess.PIPE, stderr=None, preload=(), **settings):
        """wrapper: a command that runs unprofiled and then execs the rest. env: more variables."""
        environment = {**self.environment(preload, **settings), **(env or {})}
        command = [self.program(name), *map(str, arguments)]
        if wrapper:
            preloading = [f"LD_PRELOAD={environment.pop('LD_PRELOAD', '')}"]
            command = [self.program(wrapper[0]), *map(str, wrapper[1:]), "env", *preloading,
                       *command]
        identity = {} if self.user is None else {
            "user": self.user, "group": self.user, "extra_groups": []}
        log_path = self.folder / f"stderr.{len(self.processes)}"
        with open(log_path, "ab") as log:
            process = Process(command, cwd=self.folder, env=environment, stdin=stdin, stdout=stdout,
                              stderr=stderr or log, text=True, errors="replace",
                              start_new_session=True, **identity)
        process.log_path = log_path
        self.processes.append(process)
        return process

    def run(self, name, *arguments, status=0, input=None, **options):
        """Returns the ended process, with its stdout as `output`. status: None takes any."""
        process = self.start(name, *arguments, **options)
        process.output = process.communicate(input, timeout=TIMEOUT_S)[0]
        assert status is None or process.returncode == status, process.log()
        return process

    def truth(self, name, *arguments, **options):
        """Runs a program that prints what it has measured itself, as JSON."""
        return json.loads(self.run(name, *arguments, **options).output)

    def serve(self, **settings):
        """Starts tests/programs/obey.c with a FIFO, and waits until its main runs."""
        process = self.start("obey", **{"fifo": self.fifo, "start": "manual", **settings})
        process.ask("ping")
        return process

    def prof(self, *arguments, **options):
        return self.run("prof", *arguments, **{"preload": None, "dir": None, **options})

    def ctl(self, target, *words, status=0):
        """Returns the reply, as a dictionary."""
        return json.loads(self.prof("ctl", "--json", target, *words, status=status).output)

    def send(self, data):
        """Writes to the FIFO in one go, as a writer of its own."""
        fifo = os.open(self.fifo, os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.set_blocking(fifo, True)
            os.write(fifo, data.encode() if isinstance(data, str) else data)
        finally:
            os.close(fifo)

    def files(self, pattern="*.pprof"):
        return sorted(self.out.glob(pattern))

    def profile(self, kind, window="1", program="*", pid="*"):
        """The one file that matches, which must be there already."""
        files = self.files(f"{program}.{pid}.{window}.{kind}.pprof")
        assert len(files) == 1, [path.name for path in self.files()]
        return Profile(files[0])

    def await_profile(self, kind, window="1", program="*", pid="*"):
        pattern = f"{program}.{pid}.{window}.{kind}.pprof"
        wait_for(lambda: self.files(pattern), pattern)
        return self.profile(kind, window, program, pid)
