"""Mutex profiles against the waiters' own clocks."""

import re
import time

import pytest

from harness.machine import MS


def test_each_holder_is_charged_with_all_its_waiters(box):
    truth = box.truth("contend", "holders")
    profile = box.profile("mutex")
    assert len(truth) == 9
    for holder, waited in truth.items():
        assert profile.flat("delay", holder) == pytest.approx(waited["delay"], rel=0.1), holder
    total = {key: sum(waited[key] for waited in truth.values()) for key in ["delay", "waits"]}
    assert profile.total("delay") == pytest.approx(total["delay"], rel=0.02)
    assert profile.total("contentions") == total["waits"]
    assert "unlock_inner_level" not in profile.names()

    locks = {name: {s.labels["lock"] for s in profile.samples if name in s.names}
             for name in ["hold_long", "hold_recursively"]}
    assert locks["hold_long"] == {"table+0x8"}
    assert re.fullmatch("0x[0-9a-f]+", *locks["hold_recursively"])


@pytest.mark.parametrize("symbols", ["full", "names"])
def test_a_holder_that_ends_by_jumping_to_the_unlock_is_named(box, symbols):
    waited = box.truth("contend", "jump", symbols=symbols)["hold_and_jump"]
    profile = box.profile("mutex")
    assert profile.flat("delay", "hold_and_jump") == pytest.approx(waited["delay"], rel=0.1)
    assert profile.cum("delay", "main") == profile.flat("delay", "hold_and_jump")
    assert not any("@plt" in name for name in profile.names())


def test_in_a_fight_the_long_holder_is_to_blame(box):
    waited = box.truth("contend", "fight", 1000)["all"]
    profile = box.profile("mutex")
    assert profile.total("delay") == pytest.approx(waited["delay"], rel=0.1)
    assert profile.total("contentions") == pytest.approx(waited["waits"], rel=0.1)
    assert profile.cum("delay", "hold_mostly") > 2 * profile.cum("delay", "hold_hardly")
    assert profile.share("delay", "fight") > 0.95


def test_short_waits_add_up(box):
    waited = box.truth("contend", "scramble", 8000)["all"]
    profile = box.profile("mutex")
    assert profile.total("delay") == pytest.approx(waited["delay"], rel=0.1)
    assert profile.share("delay", "scramble") > 0.9


def test_a_fraction_of_the_waits_stands_for_all(box):
    waited = box.truth("contend", "fight", 3000, mutex_fraction=2)["all"]
    profile = box.profile("mutex")
    assert all(sample.values["contentions"] % 2 == 0 for sample in profile.samples)
    assert profile.total("contentions") == pytest.approx(waited["waits"], rel=0.1)
    assert profile.total("delay") == pytest.approx(waited["delay"], rel=0.3)


def test_fraction_0_is_off(box):
    box.run("obey", input="contend a 20\n", mutex_fraction=0)
    assert not box.profile("mutex").samples


def test_a_wait_is_cut_at_the_edges_of_windows(box):
    process = box.serve()
    process.ask("take")
    time.sleep(0.4)
    box.ctl(process.pid, "start", "mutex", "name=held")
    time.sleep(0.3)
    box.ctl(process.pid, "stop", "name=held")
    box.ctl(process.pid, "start", "mutex", "name=released")
    waited_ns = int(process.ask("give a 300"))
    box.ctl(process.pid, "stop", "name=released")
    box.ctl(process.pid, "dump", "mutex")

    held, released = box.profile("mutex", "held"), box.profile("mutex", "released")
    assert held.names() == {"[still held]"} and held.label_values("lock") == {"gate"}
    assert held.total("delay") == pytest.approx(held.message.duration_nanos, rel=0.05)
    assert 300 * MS <= released.flat("delay", "hold_a") <= released.message.duration_nanos
    totals = box.profile("mutex", "dump1")
    assert totals.flat("delay", "hold_a") == pytest.approx(waited_ns, rel=0.05)
