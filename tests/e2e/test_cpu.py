"""CPU profiles against the programs' own clocks."""

import os
from pathlib import Path

import pytest

from harness.acting import collector_pid
from harness.machine import MS, TICK_HZ, require_perf
from harness.sandbox import wait_for

# 2,000 samples at the tick rate, even on a busy machine, where a quarter of a thread's ticks can go
# to others. The error is at most a binomial's, whose standard deviation is 1.1 points.
TICK_RUN_MS = 3400 * 1000 // TICK_HZ


def await_perf_event(box, process):
    """The first host asks for one as it loads, and does not wait for the collector to open it."""
    descriptors = Path(f"/proc/{collector_pid(box, process)}/fd")
    wait_for(lambda: any("[perf_event]" in os.path.realpath(path)
                         for path in descriptors.iterdir()), "the perf event")


def shares(amounts):
    return {name: amount / sum(amounts.values()) for name, amount in amounts.items()}


def assert_mix_matches(box, threads, total_ms, least_samples, **options):
    truth = box.truth("cpu_mix", threads, total_ms // threads, **options)
    profile = box.profile("cpu")
    total_ns = truth["user"] + truth["system"]
    assert truth["system"] > total_ns / 5
    assert profile.total("samples") >= least_samples
    assert len(profile.label_values("tid") - {None}) == threads
    assert profile.total("cpu") == pytest.approx(total_ns, rel=0.05)
    for name, used_ns in truth["functions"].items():
        assert profile.share("cpu", name) == pytest.approx(used_ns / total_ns, abs=0.05), name
    return profile


@pytest.mark.parametrize("threads", [1, 4])
def test_posix_timer_shares_out_user_and_system_time(unprivileged_box, threads):
    profile = assert_mix_matches(unprivileged_box, threads, TICK_RUN_MS, 2000,
                                 cpu_timer="posix", cpu_hz=TICK_HZ)
    assert any(comment.startswith("cpu timer: posix;") for comment in profile.comments)


@pytest.mark.parametrize("threads", [1, 4])
def test_perf_events_share_out_user_and_system_time(unprivileged_box, threads):
    require_perf(unprivileged_box)
    profile = assert_mix_matches(unprivileged_box, threads, 4000, 3000,
                                 cpu_timer="perf", cpu_hz=2000)
    assert any(comment.startswith("cpu timer: perf") for comment in profile.comments)


@pytest.mark.alone
def test_a_stall_is_not_charged_to_the_next_system_call(box):
    """Each turn lasts eight ticks, of which the last can go to the next turn."""
    require_perf(box)
    process = box.serve(start="now", cpu_timer="perf", cpu_hz=2000)
    await_perf_event(box, process)
    process.ask("spin a 10")
    used_ns = [[int(process.ask(f"{order} a {8000 // TICK_HZ}")) for order in ["stall", "call"]]
               for _ in range(10)]
    process.finish()
    profile = box.profile("cpu")
    assert [profile.cum("cpu", "stall"), profile.cum("cpu", "call_kernel")] == pytest.approx(
        [sum(column) for column in zip(*used_ns)], rel=0.2)


def test_auto_settles_at_about_100_hz(box):
    profile = assert_mix_matches(box, 2, 8000, 800)
    assert profile.total("samples") < 800 + 600
    assert profile.message.period == 10 * MS


@pytest.mark.alone
def test_perf_events_below_the_tick_rate(box):
    require_perf(box)
    process = box.start("obey", cpu_timer="perf", cpu_hz=100)
    used_ns = int(process.ask("spin a 1500"))
    process.finish()
    profile = box.profile("cpu")
    assert profile.cum("cpu", "spin_a") == pytest.approx(used_ns, rel=0.05)
    assert profile.total("samples") == pytest.approx(150, rel=0.2)


@pytest.mark.parametrize("settings", [{"cpu_timer": "posix", "cpu_hz": TICK_HZ}, {"cpu_hz": 1000}])
@pytest.mark.parametrize("microseconds, ticks", [(1000, 3200), (20000, 900)])
def test_short_threads_count(box, settings, microseconds, ticks):
    """Ticks hit the shortest threads by chance, and step evenly through the longer ones."""
    threads = ticks * 1_000_000 // TICK_HZ // microseconds
    truth = box.truth("short_threads", threads, microseconds, **settings)
    profile = box.profile("cpu")
    assert profile.total("cpu") == pytest.approx(truth["total"], rel=0.05)
    # Starting and ending a thread is charged to its work: an error apart from that of the shares.
    charged_ns = {name: profile.cum("cpu", name) for name in truth["functions"]}
    assert sum(charged_ns.values()) == pytest.approx(sum(truth["functions"].values()), rel=0.1)
    assert shares(charged_ns) == pytest.approx(shares(truth["functions"]), abs=0.05)


@pytest.mark.alone
def test_a_short_program_has_enough_samples(each_users_box):
    box = each_users_box
    require_perf(box)
    process = box.serve(start="now")
    await_perf_event(box, process)
    process.ask("spin a 50")
    process.finish()
    profile = box.profile("cpu")
    assert profile.cum("samples", "spin_a") >= 80
    assert profile.cum("cpu", "spin_a") == pytest.approx(50 * MS, rel=0.15)


@pytest.mark.parametrize("denial", ["refuse", "kill"])
@pytest.mark.alone
def test_without_perf_events_the_tick_rate_applies(unprivileged_box, denial):
    process = unprivileged_box.run("obey", input="spin a 1000\n", wrapper=["deny_perf", denial],
                                   cpu_hz=5000)
    profile = unprivileged_box.profile("cpu")
    assert profile.cum("cpu", "spin_a") == pytest.approx(int(process.output), rel=0.05)
    assert profile.total("samples") == pytest.approx(TICK_HZ, rel=0.25)
    assert process.log().count("perf events are not allowed") == 1
    assert f"{TICK_HZ} Hz" in process.log()
    assert "perf events are not allowed" in profile.notes()


def test_without_perf_events_auto_is_accurate_and_quiet(unprivileged_box):
    assert_mix_matches(unprivileged_box, 2, 8000, 800, wrapper=["deny_perf", "refuse"])
    assert "perf" not in unprivileged_box.processes[0].log()


def test_the_posix_timer_says_that_it_cannot_go_faster(box):
    process = box.run("obey", input="spin a 200\n", cpu_timer="posix", cpu_hz=5000)
    assert f"stops at the kernel's tick rate, {TICK_HZ} Hz" in process.log()


def test_samples_keep_their_weight_when_the_rate_changes(box):
    require_perf(box)
    process = box.serve(start="now", cpu_hz=100)
    slow_ns = int(process.ask("spin a 600"))
    assert box.ctl(process.pid, "set", "cpu_hz", 4000)["previous"] == "100"
    fast_ns = int(process.ask("spin b 600"))
    process.finish()
    profile = box.profile("cpu")
    assert profile.cum("samples", "spin_b") > 10 * profile.cum("samples", "spin_a")
    assert profile.cum("cpu", "spin_a") == pytest.approx(slow_ns, rel=0.05)
    assert profile.cum("cpu", "spin_b") == pytest.approx(fast_ns, rel=0.05)


def test_samples_carry_their_thread(box):
    process = box.start("obey", labels="service=shop, zone = eu 1")
    for order in ["spin a 100", "name worker", "spin b 100"]:
        process.ask(order)
    process.finish()
    for sample in box.profile("cpu").samples:
        assert sample.labels["service"] == "shop" and sample.labels["zone"] == "eu 1"
        assert sample.labels["pid"] == process.pid
        for function, thread in [("spin_a", "obey"), ("spin_b", "worker")]:
            if function in sample.names:
                assert (sample.labels["thread"], sample.labels["tid"]) == (thread, process.pid)
    assert {"spin_a", "spin_b"} <= box.profile("cpu").names()


@pytest.mark.parametrize("settings, kind, advice", [
    ({}, "cpu", "raise cpu_hz"),
    ({"cpu_hz": 0}, "cpu", "cpu_hz is 0"),
    ({"profiles": "heap"}, "heap", "lower heap_rate"),
    ({"profiles": "mutex"}, "mutex", "no thread had to wait"),
])
def test_a_thin_profile_says_what_to_change(box, settings, kind, advice):
    process = box.run("true", **settings)
    assert advice in process.log()
    assert advice in box.profile(kind).notes()
    assert advice in box.prof("top", box.out, "--kind", kind).output
