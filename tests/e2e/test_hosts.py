"""Each program in tests/hosts must run as it does alone, and be profiled all the same."""

import os
import re
import select
from pathlib import Path

import pytest

from harness.profiles import Profile
from harness.sandbox import TIMEOUT_S, wait_for
from harness.traces import Trace

SOURCES = Path(__file__).resolve().parents[1] / "hosts"
HOSTS = sorted(path.stem for path in SOURCES.glob("*.c*") if "int main(" in path.read_text())
RATES = {
    "defaults": {},
    "highest": {"cpu_hz": 20000, "heap_rate": 1, "max_depth": 4096},
    "everything": {"profiles": "all,trace"},
}

# The function that a program spends most of its time in, where that is not `churn`.
WORK = {
    "brings_own_allocator": "work",
    "cancels_busy_threads": "compute|churn",
    "churns_threads": "compute",
    "confines_running_threads": "compute",
    "enters_strict_seccomp": "compute",
    "exits_without_cleanup": "allocate",
    "forbids_allocation": "work",
    "forbids_clocks_and_masks": "decode",
    "forbids_signal_handlers": "compute",
    "handles_faults_on_altstack": "on_fault",
    "has_small_altstack": "compute",
    "loads_and_unloads_libraries": "cycle",
    "loads_cxx_plugin": "plugin_work",
    "relies_on_errno": "work",
    "runs_generated_code": "compute|churn",
    "throws_exceptions": "descend.*",
    "uses_every_allocation_call": "use",
    "uses_every_mutex_type": "count",
    "uses_libunwind_itself": "walk",
    "waits_on_condition_variables": "play",
}

# What libprof has to say about a program, besides where the profiles are.
WARNINGS = {
    "brings_own_allocator": "malloc is defined in the executable",
    "enters_strict_seccomp": "CPU sampling had to stop",
    "forbids_allocation": "malloc is defined in the executable",
    "forbids_signal_handlers": "CPU sampling had to stop",
    "spawns_under_filter": "could not get a CPU timer",
}

# The part of the CPU time that may be in no profile, where it is more than start-up and exit.
UNSEEN = {
    "enters_strict_seccomp": 0.25,  # What follows the warning, unless the collector is quick.
    "execs_with_clean_environment": 0.3,  # The last image has no profiler.
    "forbids_signal_handlers": 0.25,  # As in strict mode.
    "forks_while_threads_allocate": 0.5,  # Hundreds of children that do little but exit.
    "spawns_commands": 0.1,  # The loading of twenty shells.
    "spawns_under_filter": 0.35,  # Confined images stay out of the tree.
}

RACY = [
    "cancels_blocked_reader",
    "cancels_busy_threads",
    "churns_threads",
    "confines_running_threads",
    "forks_while_threads_allocate",
    "handles_sigurg_itself",
    "loads_and_unloads_libraries",
    "reads_sigurg_from_signalfd",
    "uses_libunwind_itself",
    "waits_for_sigurg",
    "works_under_loader_lock",
]


def run_to_end(box, host, **settings):
    """Checks output and status. Returns the process, with the kernel's count of its CPU time."""
    process = box.start(host, **settings)
    pidfd = os.pidfd_open(process.pid)
    has_ended = select.select([pidfd], [], [], TIMEOUT_S)[0]
    os.close(pidfd)
    assert has_ended, process.log()
    # A confined host can neither wait for its files nor read its clock, which lasts until wait4.
    if os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT).si_status == 0:
        box.await_profile("cpu", pid=process.pid)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    process.cpu_ns = (usage.ru_utime + usage.ru_stime) * 1e9
    assert (process.returncode, process.stdout.read()) == (0, "ok\n"), process.log()
    return process


def time_in(profiles, function):
    pattern = re.compile(function)
    return sum(profile.total("cpu", lambda sample: any(map(pattern.fullmatch, sample.names)))
               for profile in profiles)


def check_profiled(box, host, rates):
    process = run_to_end(box, host, **RATES[rates])
    profiles = [Profile(path) for path in box.files("*.cpu.pprof")]
    total_ns = sum(profile.total("cpu") for profile in profiles)
    assert 0.85 - UNSEEN.get(host, 0) <= total_ns / process.cpu_ns <= 1.1
    assert time_in(profiles, WORK.get(host, "churn")) / total_ns >= 0.35
    process.wait_for_log(WARNINGS.get(host, "wrote"))
    if rates == "everything":
        wait_for(lambda: box.files(f"*.{process.pid}.1.trace.json.gz"), "the trace")
        assert any([Trace(path).slices for path in box.files("*.trace.json.gz")])


def test_tables_name_real_programs():
    assert {*WORK, *WARNINGS, *UNSEEN, *RACY} <= set(HOSTS)


@pytest.mark.parametrize("rates", RATES)
@pytest.mark.parametrize("host", HOSTS)
def test_is_unharmed_and_profiled(each_users_box, host, rates):
    check_profiled(each_users_box, host, rates)


@pytest.mark.parametrize("attempt", range(2))
@pytest.mark.parametrize("host", RACY)
def test_wins_its_race_again(box, host, attempt):
    check_profiled(box, host, "highest")


def test_a_host_that_may_not_read_its_clock_has_a_true_total(box):
    """Its own estimates leave out the kernel's part of each signal, which is much at this rate."""
    process = run_to_end(box, "confines_running_threads", cpu_hz=20000)
    assert box.profile("cpu").total("cpu") == pytest.approx(process.cpu_ns, rel=0.03)


@pytest.mark.parametrize("attempt", range(4))
def test_a_wait_for_libunwinds_own_lock_is_not_walked_under_it(box, attempt):
    run_to_end(box, "uses_libunwind_itself", profiles="cpu,block", block_rate="1ns")


def test_children_forked_without_libc_have_their_own_profiles(box):
    run_to_end(box, "forks_without_libc")
    work_ms = sorted(time_in([Profile(path)], "churn_for_ms") / 1e6
                     for path in box.files("*.cpu.pprof"))
    assert work_ms == pytest.approx([100] * 5 + [200], rel=0.4)
