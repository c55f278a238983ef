"""The wall profile: every thread's time, running or blocked, against programs' own clocks."""

import json
import shutil
import time

import pytest
from pytest import approx

from harness.machine import MS
from harness.profiles import Profile
from harness.sandbox import Sandbox
from harness.servers import Memcached, Redis


def wall(profile, **labels):
    return profile.total("wall", lambda sample: labels.items() <= sample.labels.items())


def assert_each_thread_fills_the_window(profile):
    for tid in profile.label_values("tid"):
        assert wall(profile, tid=tid) == approx(profile.message.duration_nanos, rel=0.01)


@pytest.fixture(scope="module", ids="-".join, params=[
    ("wall_mix", "off"), ("wall_mix_with_frame_pointers", "off"),
    ("wall_mix_with_frame_pointers", "http")])
def mix(installation, request):
    program, requests = request.param
    with Sandbox(installation) as box:
        truth = box.truth(program, profiles="wall", wall_hz=1000, requests=requests)
        return program, truth, box.profile("wall")


def test_blocked_time_goes_to_the_call_that_blocked(mix):
    _, truth, profile = mix
    for name, way in truth["ways"].items():
        blocked = profile.total(
            "wall", lambda sample: name in sample.names and sample.labels["state"] == "blocked")
        # On a busy machine the two differ by the wait for a CPU at the end of the call.
        assert 0.9 * way["blocked_ns"] <= blocked <= 1.1 * way["call_ns"], name


def test_each_threads_total_is_its_life(mix):
    _, truth, profile = mix
    for name, way in truth["ways"].items():
        assert wall(profile, thread=name) == approx(way["life_ns"], rel=0.1), name
    assert profile.label_values("state") == {"running", "blocked"}
    assert profile.cum("wall", "compute") > 0.8 * wall(profile, state="running")


def test_no_call_is_interrupted_or_ends_early(mix):
    assert mix[1]["early_returns"] == 0


def test_stacks_in_libcs_calls_are_whole_and_others_say_that_they_are_not(mix):
    program, truth, profile = mix
    for name in truth["ways"]:
        blocked = [s for s in profile.samples if name in s.names and s.labels["state"] == "blocked"]
        longest = max(blocked, key=lambda sample: sample.values["wall"])
        if name == "in_raw_call" and program.endswith("with_frame_pointers"):
            assert longest.names[-1] == "[truncated]"
        else:
            assert longest.names[-4:] == [name, "go_own_way", "start_thread", "clone3"]


def test_time_spent_waiting_for_a_cpu_is_not_taken_from_a_later_sleep(box):
    box.run("starved", profiles="wall")
    assert box.profile("wall").cum("wall", "rest") >= 0.9 * 700 * MS


def test_a_window_on_a_thousand_idle_threads(each_users_box):
    box = each_users_box
    process = box.start("stand_still", 1000, "spin", start="manual")
    assert process.stdout.readline()
    box.ctl(process.pid, "start", "wall", "1s")
    profile = box.await_profile("wall")
    assert len(profile.label_values("tid")) == 1002
    assert_each_thread_fills_the_window(profile)
    assert profile.cum("wall", "idle") == approx(1000 * profile.message.duration_nanos, rel=0.01)
    assert wall(profile, thread="spinner", state="running") > 0.9 * wall(profile, thread="spinner")


def test_overlapping_windows_share_out_one_long_wait(box):
    process = box.serve()
    box.ctl(process.pid, "start", "wall", "name=outer")
    time.sleep(0.3)
    box.ctl(process.pid, "start", "wall", "name=inner")
    time.sleep(0.3)
    process.ask("ping")
    box.ctl(process.pid, "stop", "name=inner")
    box.ctl(process.pid, "stop", "name=outer")
    for name in ["inner", "outer"]:
        profile = box.profile("wall", name)
        assert_each_thread_fills_the_window(profile)
        assert profile.share("wall", "fgets") > 0.8


def test_a_forked_child_has_stacks_of_its_own(each_users_box):
    process = each_users_box.serve(start="now", profiles="wall")
    child = int(process.ask("fork"))
    process.ask("contend a 500")
    process.ask("exit")
    process.finish()
    held = each_users_box.profile("wall", pid=child).cum("wall", "hold_a")
    assert held == approx(500 * MS, rel=0.1)
    parent = each_users_box.profile("wall", pid=process.pid)
    assert parent.cum("wall", "run_child") > 450 * MS and "hold_a" not in parent.names()


def test_stacks_stay_whole_after_the_program_is_deleted(unprivileged_box):
    box = unprivileged_box
    path = shutil.copy(box.program("stand_still"), box.folder / "gone")
    process = box.start(path, 1, start="manual")
    assert process.stdout.readline()
    box.ctl(process.pid, "status")
    path.unlink()
    box.prof("fetch", process.pid, "wall", "--seconds", "0.5", "-o", "wall.pprof")
    profile = Profile(box.folder / "wall.pprof")
    assert profile.whole_share("wall") > 0.99 and profile.cum("wall", "idle")


def test_a_process_that_cannot_be_read_keeps_its_totals_and_says_why(unprivileged_box):
    box = unprivileged_box
    process = box.start("stand_still", 2, "undumpable", start="manual")
    assert process.stdout.readline()
    box.ctl(process.pid, "start", "wall", "500ms")
    profile = box.await_profile("wall")
    assert_each_thread_fills_the_window(profile)
    assert profile.share("wall", "[not visible]") > 0.95 and "non-dumpable" in profile.notes()


def test_under_yama_the_collector_is_let_in(box):
    script = f"(exec {box.program('prof')} ctl --json $$ status); true"
    process = box.run("sh", "-c", script,
                      wrapper=["strace", "-f", "-e", "trace=prctl", "-o", "calls"])
    collector = json.loads(process.output)["collector_pid"]
    calls = (box.folder / "calls").read_text()
    assert calls.count(f"PR_SET_PTRACER, {collector}") == calls.count("PR_SET_PTRACER") == 3


def test_redis_is_seen_to_sleep(unprivileged_box):
    box = unprivileged_box
    redis = Redis(box, "--enable-debug-command", "yes", start="manual")
    redis.ask("ping")  # It listens before it has started its threads.
    box.ctl(redis.process.pid, "start", "wall,block")
    redis.ask("debug", "sleep", 1)
    box.ctl(redis.process.pid, "stop")
    profile = box.profile("wall")
    assert_each_thread_fills_the_window(profile)
    assert profile.cum("wall", "debugCommand") == approx(1000 * MS, rel=0.1)
    assert profile.whole_share("wall") > 0.95
    block = box.profile("block")
    idle = [s for s in block.samples if "bioProcessBackgroundJobs" in s.names]
    assert [s.labels["wait"] for s in idle] == ["condition"] * 3
    assert [s.values["delay"] for s in idle] == approx([block.message.duration_nanos] * 3, rel=0.1)


def test_memcacheds_workers_wait_for_events(unprivileged_box):
    box = unprivileged_box
    memcached = Memcached(box, start="manual")
    memcached.load(1)
    box.ctl(memcached.process.pid, "start", "wall")
    memcached.load(20)
    time.sleep(0.5)
    box.ctl(memcached.process.pid, "stop")
    profile = box.profile("wall")
    assert len({s.labels["tid"] for s in profile.samples
                if {"epoll_wait", "event_base_loop"} <= set(s.names)}) == 1 + Memcached.WORKERS
    assert_each_thread_fills_the_window(profile)
    assert profile.whole_share("wall") > 0.95
