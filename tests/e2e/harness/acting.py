"""Drives tests/trees/act.c, and checks profiles against what it is known to do."""

import functools
import os
import select
import subprocess

import pytest

from harness.profiles import Profile
from harness.sandbox import TIMEOUT_S, wait_for

WORK_NS = 100e6  # Of each step that works.
KEPT_BYTES = 100 * 1000  # By each step that keeps.


def paused(process):
    """Waits until some process of the tree says its pid, as `pause` does, and returns it."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([process.stdout], [], [], TIMEOUT_S)[0], process.log()
        letter = os.read(process.stdout.fileno(), 1)
        assert letter, process.log()
        line += letter
    return int(line)


def resume(process, count=1):
    os.write(process.stdin.fileno(), b"." * count)


def assert_worked(profile, *functions):
    """Each did one step's work. A sample at either edge can fall on the other side."""
    for function in functions:
        assert profile.cum("cpu", function) == pytest.approx(WORK_NS, rel=0.35), profile.names()


def await_work(box, function, count=1, pattern="*.cpu.pprof"):
    """Returns the profiles that show the function, once `count` of them are written."""
    def enough():
        found = [p for p in map(Profile, box.files(pattern)) if function in p.names()]
        return found if len(found) >= count else None

    profiles = wait_for(enough, f"{function} in {count} of {pattern}", timeout_s=30)
    assert len(profiles) == count
    for profile in profiles:
        assert_worked(profile, function)
    return profiles


def collector_pid(box, process):
    return int(box.ctl(process.pid, "status")["collector_pid"])


def messages(process, text=""):
    lines = process.log().splitlines()
    return [line for line in lines if line.startswith("libprof: ") and text in line]


@functools.cache
def refusal(user, *command):
    identity = {} if user is None else {"user": user, "group": user, "extra_groups": []}
    result = subprocess.run([*command, "true"], capture_output=True, text=True, cwd="/",
                            timeout=TIMEOUT_S, **identity)
    return result.stderr if result.returncode else None


def unshared(box, *options):
    """A wrapper that enters new namespaces, inside a user namespace if it takes one."""
    is_root = box.user is None and os.geteuid() == 0
    command = ["unshare", *([] if is_root else ["--map-root-user"]), *options]
    if reason := refusal(box.user, *command):
        pytest.skip(f"the kernel refuses these namespaces: {reason}")
    return command


def after_mounting(box, script):
    """A wrapper that first runs the script, in a mount namespace of its own."""
    return [*unshared(box, "--mount", "--propagation", "private"),
            "sh", "-ec", script + '; exec "$@"', "sh"]
