"""What this machine allows."""

import time

import pytest

CLOCK_MONOTONIC_COARSE = 6
TICK_HZ = round(1 / time.clock_getres(CLOCK_MONOTONIC_COARSE))
MS = 1_000_000


def require_perf(box):
    if box.run("may_use_perf", preload=None, status=None).returncode:
        pytest.skip("perf events are not allowed here")


def require_breakpoints(box):
    if box.run("may_use_breakpoints", preload=None, status=None).returncode:
        pytest.skip("hardware breakpoints are not to be had here")
