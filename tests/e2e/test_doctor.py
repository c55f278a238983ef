"""prof doctor, where the truth is known, and beside what another program gets."""

import glob
import json
import os
import re
import shutil

import pytest

from harness.acting import after_mounting
from harness.machine import TICK_HZ, require_breakpoints, require_perf
from harness.profiles import Profile
from harness.sandbox import NOBODY, wait_for

# What these say does not depend on the machine's kernel, given the tests' packages.
CERTAIN = {"profiling", "preload", "fifo", "tick_rate", "libunwind", "debug_files", "graphviz",
           "objdump"}


def examine(box, *arguments, program="prof", env=None, **options):
    env = {"LD_LIBRARY_PATH": str(box.installation.folder), **(env or {})}
    process = box.run(program, "doctor", *arguments, preload=None, dir=None, env=env, **options)
    assert process.log() == ""
    return process.output


def checks_of(box, status=0, **options):
    reply = json.loads(examine(box, "--json", status=status, **options))
    assert reply["ok"] == (status == 0)
    for check in reply["checks"].values():
        assert check["found"] and bool(check["effect"]) == bool(check["remedy"]) != check["ok"]
    return reply["checks"]


def failing(checks):
    return {key for key, check in checks.items() if not check["ok"]}


def what_a_program_gets(box, program="obey", **options):
    process = box.start(program, fifo=box.fifo, profiles="cpu", cpu_hz=8 * TICK_HZ, scope="spin_a",
                        **options)
    process.ask("spin a 400")

    def blocked_stack():
        box.prof("fetch", box.fifo, "threads", "-o", "threads.pprof")
        [thread] = Profile(box.folder / "threads.pprof").samples
        return thread.labels["state"] == "blocked" and thread

    thread = wait_for(blocked_stack, "it to wait for its next order")
    process.finish()
    cpu = box.profile("cpu")
    return {"perf_events": cpu.total("samples") > 3 * TICK_HZ * cpu.total("cpu") / 1e9,
            "breakpoints": bool(box.files("*.spans.pprof")),
            "thread_dumps": "[not visible]" not in thread.names}


def assert_agrees_with_a_program(box, checks, **options):
    got = what_a_program_gets(box, **options)
    assert {key: checks[key]["ok"] for key in got} == got


def with_kernel_settings(box, **settings):
    """Only the files that tell them change, and only for the command."""
    writes = "; ".join(f"echo {value} > /proc/sys/kernel/{name.replace('__', '/')}"
                       for name, value in settings.items())
    return after_mounting(
        box, f"mount -t tmpfs none /proc/sys/kernel; mkdir /proc/sys/kernel/yama; {writes}")


def test_this_machine_as_it_is(each_users_box):
    box = each_users_box
    checks = checks_of(box, env={"LIBPROF_ONLY": "nothing", "LIBPROF_CPU_HZ": "bad"})
    assert not [path for path in box.folder.rglob("*") if path.is_file() and path.stat().st_size]
    assert CERTAIN <= set(checks) - failing(checks)
    assert checks["tick_rate"]["found"].startswith(f"{TICK_HZ} Hz")
    assert str(box.installation.library) in checks["profiling"]["found"]
    for key, probe in [("perf_events", "may_use_perf"), ("breakpoints", "may_use_breakpoints")]:
        assert checks[key]["ok"] == (box.run(probe, preload=None, status=None).returncode == 0)
    assert_agrees_with_a_program(box, checks)


@pytest.mark.parametrize("manner", ["refuse", "kill"])
def test_perf_events_denied_by_seccomp(unprivileged_box, manner):
    box, wrapper = unprivileged_box, ["deny_perf", manner]
    checks = checks_of(box, wrapper=wrapper)
    assert failing(checks) - {"thread_dumps"} == {"perf_events", "breakpoints"}
    assert "seccomp" in checks["perf_events"]["found"]
    assert "perf_event_open" in checks["perf_events"]["remedy"]
    assert "need perf events" in checks["breakpoints"]["found"]
    assert_agrees_with_a_program(box, checks, wrapper=wrapper)


def test_debug_registers_in_use(box):
    require_breakpoints(box)
    checks = checks_of(box, wrapper=["take_debug_registers"])
    assert checks["perf_events"]["ok"] and "in use" in checks["breakpoints"]["found"]
    assert_agrees_with_a_program(box, checks, wrapper=["take_debug_registers"])


def test_memory_that_cannot_be_read(unprivileged_box):
    """The kernel hides a process whose executable its user may not read."""
    box = unprivileged_box
    shutil.copy(box.installation.library, box.folder)
    for name in ["prof", "obey"]:
        os.chmod(shutil.copy(box.program(name), box.folder), 0o111)
    checks = checks_of(box, program=box.folder / "prof")
    assert not checks["thread_dumps"]["ok"] and "readable" in checks["thread_dumps"]["remedy"]
    assert not what_a_program_gets(box, box.folder / "obey")["thread_dumps"]


def test_the_kernels_settings_explain_a_refusal_and_decide_nothing(box):
    require_perf(box)
    if os.geteuid() != 0:
        pytest.skip("needs root")
    strict = with_kernel_settings(box, perf_event_paranoid=3, yama__ptrace_scope=2)
    assert checks_of(box, wrapper=strict) == checks_of(box)

    os.chown(box.folder, NOBODY, NOBODY)
    shutil.copy(box.installation.library, box.folder)
    os.chmod(shutil.copy(box.installation.prof, box.folder), 0o111)
    checks = checks_of(box, program=box.folder / "prof", wrapper=[
        *strict, "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
        box.program("deny_perf"), "refuse"])
    assert "kernel.perf_event_paranoid=2" in checks["perf_events"]["remedy"]
    assert "kernel.yama.ptrace_scope=1" in checks["thread_dumps"]["remedy"]


def test_without_proc(box):
    for path in [box.installation.library, box.installation.prof]:
        shutil.copy(path, box.folder)
    checks = checks_of(box, program=box.folder / "prof",
                       wrapper=after_mounting(box, "mount -t tmpfs none /proc"))
    assert checks["thread_dumps"]["found"] == "/proc is not mounted"


def test_without_libunwind_and_debug_files(box):
    libraries = {os.path.realpath(path) for path in glob.glob("/usr/lib*/**/libunwind*.so.8")}
    hiding = [f"mount --bind /dev/null {path}" for path in libraries]
    for key, package, script in [
            ("libunwind", "libunwind8", "; ".join(hiding)),
            ("debug_files", "libc6-dbg", "mount -t tmpfs none /usr/lib/debug")]:
        checks = checks_of(box, wrapper=after_mounting(box, script))
        assert failing(checks) & CERTAIN == {key} and package in checks[key]["remedy"]


def test_without_timers_or_a_folder_for_the_fifo(box):
    (box.folder / f"libprof-{os.geteuid()}").touch()
    checks = checks_of(box, wrapper=["prlimit", "--sigpending=0"])
    assert failing(checks) & CERTAIN == {"tick_rate", "fifo"}
    assert "ulimit -i" in checks["tick_rate"]["remedy"]


def test_a_library_that_the_loader_does_not_know(box):
    is_installed = not box.run("true", start="manual", env={"LD_PRELOAD": "libprof.so"}).log()
    check = checks_of(box, env={"LD_LIBRARY_PATH": ""})["preload"]
    assert check["ok"] == is_installed
    assert is_installed or f"LD_PRELOAD={box.installation.library}" in check["remedy"]


def test_missing_and_broken_tools_in_words(box):
    broken = box.folder / "objdump"
    broken.write_text("#!/bin/sh\necho no such machine >&2; exit 1\n")
    broken.chmod(0o755)
    text = examine(box, env={"PATH": str(box.folder)})
    assert re.search(r"^ok +libunwind +stacks are whole", text, re.M)
    assert re.search(r"^NO +Graphviz +dot is not on PATH\n +So: +prof graph .*\n"
                     r" +Mend: sudo apt install graphviz$", text, re.M)
    assert re.search(r"^NO +objdump +objdump failed: no such machine$", text, re.M)
    assert "Profiling works, within those limits" in text


@pytest.mark.parametrize("options, cause", [
    ({"wrapper": ["prlimit", "--nofile=12"]}, "`ulimit -n` to be 16 or more"),
    ({"env": {"TMPDIR": "/nowhere"}}, "cannot make a folder in /nowhere"),
])
def test_it_fails_where_the_trial_does(box, options, cause):
    checks = checks_of(box, status=1, **options)
    assert cause in checks["profiling"]["found"]
    assert set(checks) == {"profiling", "graphviz", "objdump"}


def test_prof_without_its_library(box):
    lone = shutil.copy(box.installation.prof, box.folder)
    if box.run(lone, "run", "true", preload=None, status=None).returncode == 0:
        pytest.skip("libprof is installed on this machine")
    check = checks_of(box, status=1, program=lone)["profiling"]
    assert "cannot find libprof.so" in check["found"] and "beside prof" in check["remedy"]


def test_usage(prof, refusal):
    assert prof("doctor", "--help").stdout.startswith("Usage: prof doctor")
    assert "did you mean --json?" in refusal("doctor", "--jsno", status=2)
    assert "unexpected 'now'" in refusal("doctor", "now", status=2)
