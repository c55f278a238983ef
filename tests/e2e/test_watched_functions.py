"""The `frame` and `scope` settings, on programs that know nothing of libprof."""

import json
import re
import shutil
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from harness.machine import MS, require_breakpoints
from harness.profiles import Profile
from harness.servers import Redis

DENIED = ("deny_perf", "kill")
SERVE = "shop::Till::serve"
SPIKES = {30: "find_paths", 50: "load_texture"}


def messages(process, setting):
    return [line for line in process.log().splitlines()
            if re.match(rf"libprof: {setting} \S+: ", line)]


def spans_of(box, window="1"):
    """Of all processes, in the order in which they began."""
    samples = [sample for path in box.files(f"*.{window}.spans.pprof")
               for sample in Profile(path).samples]
    return sorted(samples, key=lambda sample: sample.labels["start"])


def scopes_in(profile, function):
    return {sample.labels.get("scope") for sample in profile.samples if function in sample.names}


def check_frame_times(frames, calls):
    """Each call began its frame between the two times that the program took around it."""
    assert len(frames) == len(calls) - 1
    for frame, (before, inside), (next_before, next_inside) in zip(frames, calls, calls[1:]):
        assert next_before - inside <= frame.values["wall"] <= next_inside - before


def check_spikes_are_explained(box, calls):
    report = json.loads(box.prof("spans", "--json", "-n", len(calls), box.out).output)
    slowest = report["slowest"]
    stretched = [number for number, (call, after) in enumerate(zip(calls, calls[1:]), 1)
                 if after[1] - call[0] >= 150 * MS]
    assert set(SPIKES) <= {span["frame"] for span in slowest[:len(stretched)]}
    causes = {span["frame"]: span["causes"] for span in slowest}
    assert {number: causes[number][0]["function"] for number in SPIKES} == SPIKES


def strip(box, name, function):
    """Returns a stripped copy of the program, and what the function is called in that."""
    symbols = subprocess.run(["nm", box.program(name)], capture_output=True, text=True, timeout=60)
    [start] = [line.split()[0] for line in symbols.stdout.splitlines() if line.endswith(function)]
    subprocess.run(["strip", "-o", box.folder / "bare", box.program(name)], check=True, timeout=60)
    shutil.copy(box.program("libscreen.so"), box.folder)
    return box.folder / "bare", f"bare+{int(start, 16):#x}"


@pytest.mark.parametrize("function", ["screen_present", "update_world"])
def test_the_slow_frames_of_an_unmodified_loop_are_found_and_explained(unprivileged_box, function):
    box = unprivileged_box
    require_breakpoints(box)
    calls = box.truth("game_loop", 70, frame=function)[function]
    check_frame_times(spans_of(box), calls)
    check_spikes_are_explained(box, calls)
    cpu = box.profile("cpu")
    sampled = {s.labels.get("frame") for s in cpu.samples if "move_things" in s.names}
    assert len(sampled & set(range(30, 70))) >= 36


def test_without_perf_events_frames_are_as_exact_and_spikes_explained(box):
    process = box.run("game_loop", 60, frame="screen_present", wrapper=DENIED)
    calls = json.loads(process.output)["screen_present"]
    check_frame_times(spans_of(box), calls)
    check_spikes_are_explained(box, calls)
    assert not messages(process, "frame")


def test_a_function_of_a_stripped_program_goes_by_its_address(box):
    require_breakpoints(box)
    program, name = strip(box, "game_loop", " update_world")
    calls = box.truth(program, 60, frame=name)["update_world"]
    check_frame_times(spans_of(box), calls)
    assert name in box.profile("cpu").names()
    inside = f"bare+{int(name.partition('+')[2], 16) + 1:#x}"
    [message] = messages(box.run(program, 1, frame=inside), "frame")
    assert message.endswith(f"nearest: {name}")


@pytest.mark.parametrize("program", [
    "game_loop_with_relro", "game_loop_without_plt", "game_loop_comparing_without_pie"])
def test_every_kind_of_slot_needs_no_perf_events(box, program):
    calls = box.truth(program, 8, frame="screen_present", wrapper=DENIED)["screen_present"]
    check_frame_times(spans_of(box), calls)


def test_libprofs_own_calls_through_the_programs_slot_begin_no_frame(box):
    box.run("game_loop_comparing_without_pie", 2, frame="clock_gettime", wrapper=DENIED)
    assert spans_of(box)


def test_vector_arguments_survive(box):
    box.run("game_loop", 8, frame="screen_blend", wrapper=DENIED)
    assert len(spans_of(box)) == (7 if " avx " in Path("/proc/cpuinfo").read_text() else 0)


def test_a_function_that_libprof_hooks_keeps_its_callers(box):
    box.run("game_loop", 25, frame="clock_nanosleep", wrapper=DENIED)
    assert len(spans_of(box)) == 24
    waits = [s.names for s in box.profile("wall").samples if "clock_nanosleep" in s.names]
    assert waits and all("await_vsync" in names and "main" in names for names in waits)


def test_a_function_whose_address_is_taken_keeps_it(box):
    [message] = messages(box.run("game_loop_comparing", 8, frame="screen_present", wrapper=DENIED),
                         "frame")
    assert "can have no breakpoints" in message and not spans_of(box)
    require_breakpoints(box)
    calls = box.truth("game_loop_comparing", 8, frame="screen_present")["screen_present"]
    check_frame_times(spans_of(box), calls)


def set_and_await(box, process, setting, value):
    found = process.log().count("found, and watched")
    box.ctl(process.pid, "set", setting, value)
    process.wait_for_log("found, and watched", found + 1)


def play_in_window(box, process, name):
    """The first round gives the program hooks at which to hear of a change."""
    process.ask("")
    box.ctl(process.pid, "start", f"name={name}")
    calls = json.loads(process.ask(""))
    box.ctl(process.pid, "stop", f"name={name}")
    return calls, spans_of(box, name)


@pytest.mark.parametrize("program, function", [
    ("game_loop", "screen_present"), ("game_loop_with_relro", "screen_present"),
    ("game_loop", "update_world")])
def test_frames_are_set_and_cleared_while_the_program_runs(box, program, function):
    if function == "update_world":
        require_breakpoints(box)
    process = box.start(program, 6, "stepped", start="manual")
    process.ask("")
    permissions = Path(f"/proc/{process.pid}/maps").read_text().splitlines()[:5]
    set_and_await(box, process, "frame", function)
    calls, frames = play_in_window(box, process, "on")
    check_frame_times(frames[1:], calls[function])
    assert box.files("*.on.wall.pprof")
    box.ctl(process.pid, "set", "frame", "none")
    assert not play_in_window(box, process, "off")[1]
    assert Path(f"/proc/{process.pid}/maps").read_text().splitlines()[:5] == permissions
    process.finish()


def test_scopes_are_set_and_cleared_while_the_program_runs(box):
    require_breakpoints(box)
    process = box.start("game_loop", 6, "stepped", start="manual")
    process.ask("")
    set_and_await(box, process, "scope", "update_world")
    assert [span.names for span in play_in_window(box, process, "on")[1]] == [["update_world"]] * 6
    box.ctl(process.pid, "set", "scope", "none")
    assert not play_in_window(box, process, "off")[1]
    assert box.profile("cpu", "off").label_values("scope") <= {None}
    process.finish()


def test_where_mprotect_would_kill_a_breakpoint_takes_over(box):
    require_breakpoints(box)
    process = box.start("game_loop_with_relro", 6, "confined", start="manual")
    process.ask("")
    set_and_await(box, process, "frame", "screen_present")
    attempts = (play_in_window(box, process, f"try{number}") for number in range(20))
    calls, frames = next(attempt for attempt in attempts if len(attempt[1]) == 6)
    check_frame_times(frames[1:], calls["screen_present"])
    process.finish()


def check_calls(box, process):
    """Each thread's spans are its calls, and last as long."""
    calls, spans = defaultdict(list), defaultdict(list)
    for line in process.output.splitlines():
        tid, *bounds = map(int, line.split())
        calls[tid].append(bounds)
    for span in spans_of(box):
        spans[span.labels["tid"]].append(span.values["wall"])
    assert {tid: len(spans[tid]) for tid in spans} == {tid: len(calls[tid]) for tid in calls}
    for tid in calls:
        assert all(least <= wall <= most for wall, (least, most) in zip(spans[tid], calls[tid]))
    return calls


@pytest.mark.parametrize("name", [SERVE, "_ZN4shop4Till5serveEi"])
def test_each_call_is_a_span_in_threads_forks_and_executed_programs(unprivileged_box, name):
    box = unprivileged_box
    require_breakpoints(box)
    process = box.run("sh", "-c", f"{box.program('calls')} everywhere; true", scope=name)
    assert sorted(map(len, check_calls(box, process).values())) == [20, 20, 45]
    assert {span.labels["scope"] for span in spans_of(box)} == {name}
    assert "not timed" not in process.log()


def test_hits_reach_no_handler_of_the_programs_and_are_no_samples(box):
    require_breakpoints(box)
    check_calls(box, box.run("calls", "with_own_handler", scope=SERVE, cpu_hz=1))
    assert box.profile("cpu").total("samples", lambda sample: SERVE in sample.names) < 10


def test_recursion_longjmp_exceptions_and_thread_exit(box):
    require_breakpoints(box)
    box.run("calls", "escapes", scope="descend", heap_rate=1)
    assert Counter(len(span.names) for span in spans_of(box)) == {1: 8, 2: 8, 3: 8}
    heap = box.profile("heap")
    assert scopes_in(heap, "carry_on") == {None}
    [inmost] = [sample for sample in heap.samples if sample.values["alloc_space"] == 1111]
    assert inmost.labels["span"] == spans_of(box)[2].labels["span"]


@pytest.mark.parametrize("count, options, reason", [
    (3_000_000, {}, "called too often"),
    (-3_000_000, {}, "with signals blocked"),
    (1, {"wrapper": DENIED}, "Operation not permitted"),
    (1, {"scope": f"descend,carry_on,{SERVE},step"}, "too few debug registers"),
])
def test_calls_that_are_not_timed_get_their_label_from_stacks(box, count, options, reason):
    if "wrapper" not in options:
        require_breakpoints(box)
    process = box.run("calls", "steps", count,
                      **{"scope": "step", "profiles": "all", "heap_rate": 1, **options})
    [message] = messages(process, "scope")
    assert reason in message and "from their stacks" in message
    for kind in ["cpu", "wall", "heap", "mutex", "block", "threadcreate"]:
        assert scopes_in(box.profile(kind), "do_every_kind") == {"step"}, kind
    assert ("step", "blocked") in {(sample.labels.get("scope"), sample.labels.get("state"))
                                   for sample in box.profile("wall").samples}
    assert scopes_in(box.profile("cpu"), "outside") == {None}


@pytest.mark.parametrize("setting", ["frame", "scope"])
def test_the_way_back_from_signal_handlers_gets_no_breakpoint(box, setting):
    process = box.run("obey", input="spin a 200\n", **{setting: "__restore_rt"})
    [message] = messages(process, setting)
    assert "signal handlers return through it" in message
    assert box.profile("cpu").share("cpu", "spin_a") > 0.8


def test_timed_and_untimed_scopes_nest(box):
    require_breakpoints(box)
    box.run("calls", "steps", 1, scope="step,descend,carry_on,run_steps,do_every_kind")
    samples = [s for s in box.profile("cpu").samples if "do_every_kind" in s.names]
    assert {(s.labels["root_scope"], s.labels["scope"]) for s in samples} == {
        ("run_steps", "do_every_kind")}


def test_a_function_that_the_handler_itself_calls_is_harmless(box):
    require_breakpoints(box)
    box.run("calls", "everywhere", scope="clock_gettime,__errno_location")
    assert not messages(box.run("calls", "steps", 1, scope="__errno_location"), "scope")


@pytest.mark.parametrize("setting, name, count", [
    ("scope", "level_draw", 30), ("frame", "screen_present", 29)])
@pytest.mark.parametrize("heap_rate", [None, 1], ids=["met_at_init", "met_in_a_stack"])
def test_a_name_is_looked_for_again_in_libraries_that_come_and_go(box, setting, name, count,
                                                                  heap_rate):
    if setting == "scope":
        require_breakpoints(box)
    process = box.start("calls", "plugin", box.program("liblevel.so"), fifo=box.fifo,
                        heap_rate=heap_rate)
    assert process.stdout.readline() == "ready\n"
    box.send(f"set {setting} {name}\n")
    process.wait_for_log("no process has such a function")
    process.finish()
    assert len(spans_of(box)) == count
    assert [line.endswith("watched from now on") for line in messages(process, setting)] == [
        False, True]


@pytest.mark.parametrize("typed, meant", [("cary_on", "carry_on"), ("Till::Serve", SERVE)])
def test_a_name_that_is_not_found_gets_one_message_with_the_nearest(box, typed, meant):
    command = f"{box.program('calls')} escapes"
    [message] = messages(box.run("sh", "-c", f"{command}; {command}", scope=typed), "scope")
    assert f"nearest: {meant}" in message


def test_a_frame_function_that_is_never_called_is_mentioned(box):
    [message] = messages(box.run("game_loop", 2, frame="poll"), "frame")
    assert "no call of it was seen" in message


def test_redis_commands_are_labelled_under_load(box):
    redis = Redis(box, scope="processCommand", cpu_hz=1000)
    redis.load(20000)
    redis.stop()
    cpu = box.profile("cpu", pid=redis.process.pid)
    assert scopes_in(cpu, "call") == {"processCommand"}
    assert scopes_in(cpu, "writeToClient") == {None}
    [message] = messages(redis.process, "scope")
    assert "from their stacks" in message


@pytest.mark.parametrize("host, frame, scope", [
    ("cancels_busy_threads", "pthread_create", "compute,churn"),
    ("catches_every_signal", "clock", "churn"),
    ("fills_small_stacks", "clock", "work"),
    ("forks_while_threads_allocate", "fork", "allocate"),
    ("handles_faults_on_altstack", "clock", "on_fault"),
    ("confines_running_threads", "pthread_create", "compute"),
    ("jumps_out_of_handlers", "free", "churn"),
    ("loads_and_unloads_libraries", "dlopen", "cycle"),
    ("reads_sigurg_from_signalfd", "churn", "churn"),
    ("relies_on_errno", "clock", "work"),
    ("sleeps_without_retry", "nanosleep", "work,nanosleep"),
    ("switches_contexts", "swapcontext", "churn"),
])
def test_hosts_are_unharmed(box, host, frame, scope):
    process = box.run(host, frame=frame, scope=scope)
    assert process.output == "ok\n"
    assert "no process has" not in process.log()
