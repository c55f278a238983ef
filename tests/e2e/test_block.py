"""The block profile, and rwlocks in the mutex profile, against a program's own clocks."""

import time

import pytest
from pytest import approx

from harness.machine import MS
from harness.sandbox import Sandbox

LOCKS = {"mutex_c11": "c11_mutex", "mutex_c11_timed": "c11_mutex",
         "condition_c11": "c11_condition", "condition_c11_timed": "c11_condition"}


@pytest.fixture(scope="module")
def waits(installation):
    with Sandbox(installation) as box:
        truth = box.truth("waits", profiles="block,mutex")
        return truth, box.profile("block"), box.profile("mutex")


def test_every_kind_of_wait_goes_to_the_waiter(waits):
    truth, block, _ = waits
    assert len(truth) == 19
    for name, waited in truth.items():
        assert block.cum("contentions", name) == waited["count"], name
        assert block.cum("delay", name) == approx(waited["ns"], rel=0.1), name


def test_waits_have_their_kind_and_their_lock(waits):
    truth, block, _ = waits
    for name in set(truth) - {"never_wait"}:
        kind = name.partition("_")[0]
        for sample in (s for s in block.samples if name in s.names):
            assert sample.names[0] == name and sample.names[-1] == "_start"
            assert sample.labels["wait"] == kind
            assert kind == "join" or sample.labels["lock"] == LOCKS.get(name, kind)


@pytest.mark.parametrize("holder, waiters", [
    ("hold_as_writer", ["rwlock_read", "rwlock_timed_read"]),
    ("hold_as_reader", ["rwlock_write", "rwlock_clock_write"]),
    ("hold_c11_mutex", ["mutex_c11", "mutex_c11_timed"]),
])
def test_holders_are_charged_with_the_waiting(waits, holder, waiters):
    truth, _, mutex = waits
    assert mutex.cum("delay", holder) == approx(sum(truth[w]["ns"] for w in waiters), rel=0.1)
    assert mutex.cum("contentions", holder) == sum(truth[w]["count"] for w in waiters)


def test_waits_below_the_rate_are_kept_in_proportion(box):
    """Over 2,000 waits are kept, each for the rate's worth of time."""
    truth = box.truth("waits", "brief", profiles="block", block_rate="200us")["wait_briefly"]
    profile = box.profile("block")
    assert profile.cum("delay", "wait_briefly") == approx(truth["ns"], rel=0.1)
    assert profile.cum("contentions", "wait_briefly") == approx(truth["count"], rel=0.2)


def test_a_wait_is_cut_at_the_edges_of_windows(box):
    process = box.serve()
    process.ask("take")
    box.ctl(process.pid, "start", "block", "400ms")
    during = box.await_profile("block")
    assert during.cum("delay", "wait_at_gate") == approx(during.message.duration_nanos, rel=0.1)
    assert during.cum("contentions", "wait_at_gate") == 0
    began = time.monotonic_ns()
    box.ctl(process.pid, "start", "block")
    process.ask("give a 200")
    ended = time.monotonic_ns()
    box.ctl(process.pid, "stop")
    after = box.profile("block", "2")
    assert 200 * MS <= after.cum("delay", "wait_at_gate") <= ended - began
    assert after.cum("contentions", "wait_at_gate") == 1


def test_a_wait_is_not_lost_when_the_process_is_killed(box):
    process = box.serve(start="now", profiles="block")
    process.ask("take")
    time.sleep(0.2)
    process.kill()
    [sample] = box.await_profile("block").samples
    assert sample.names == ["[still waiting]"] and sample.labels["lock"] == "gate"
    assert sample.values["delay"] >= 200 * MS


def test_a_rate_of_zero_is_off(box):
    process = box.serve(start="now", profiles="block", block_rate=0)
    process.ask("contend a 20")
    process.finish()
    assert not box.profile("block").samples and "block_rate is 0" in process.log()


def test_the_rate_needs_a_unit(box):
    process = box.serve()
    assert "with its unit" in box.ctl(process.pid, "set", "block_rate", 10, status=1)["messages"][0]
    assert box.ctl(process.pid, "set", "block_rate", "1ns")["previous"] == "10us"
