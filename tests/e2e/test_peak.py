"""The heap at its high-water mark, and dumps as it grows."""

import json
import re

from pytest import approx

from harness.profiles import Profile
from harness.servers import Redis

MIB = 1 << 20


def live(profile):
    return profile.cum("inuse_space", "keep_a"), profile.cum("inuse_space", "keep_b")


def test_the_peak_is_kept_when_all_is_freed_and_the_process_killed(box):
    process = box.serve(start="now", profiles="heap,peak", heap_rate=1)
    for order in ["keep b 50 1000", "release", "keep a 100 1000", "keep b 30 1000", "release",
                  "keep b 120 1000", "release"]:
        process.ask(order)
    process.kill()
    peak = box.await_profile("peak")
    assert peak.types == [("inuse_objects", "count"), ("inuse_space", "bytes")]
    assert live(peak) == (100_000, 30_000) and peak.cum("inuse_objects", "keep_a") == 100
    assert live(box.await_profile("heap")) == (0, 0)


def test_a_peak_that_is_asked_for_late_is_not_dated_before_that(box):
    process = box.serve(heap_rate=1)
    process.ask("keep a 100 1000")
    process.ask("spin a 200")
    box.ctl(process.pid, "dump", "peak")
    comments = "\n".join(box.profile("peak", "dump1").comments)
    assert float(re.search(r"peak: .* ([\d.]+) s after load", comments)[1]) >= 0.2


def test_a_sampled_peak_is_unbiased(box):
    process = box.serve(start="now", profiles="peak", heap_rate="64K")
    for order in ["keep a 20000 10000", "release", "keep b 1000 10000"]:
        process.ask(order)
    process.finish()
    assert live(box.profile("peak")) == (approx(200e6, rel=0.1), 0)


def test_a_peak_of_few_samples_says_how_far_off_it_may_be(box):
    process = box.serve(profiles="peak")
    process.ask(f"keep a 4 {64 * MIB}")
    box.ctl(process.pid, "dump", "peak", "name=large")
    assert not box.profile("peak", "large").notes()
    process.ask("release")
    box.ctl(process.pid, "start")
    process.ask("keep b 20000 1000")
    process.finish()
    assert "may be off by" in box.profile("peak").notes()


def test_a_window_has_its_own_peak_and_a_dump_the_one_since_load(box):
    process = box.serve(profiles="peak", heap_rate=1)
    for order in ["keep a 100 1000", "release", "keep a 10 1000"]:
        process.ask(order)
    box.ctl(process.pid, "start", "name=falling")
    process.ask("release")
    box.ctl(process.pid, "start", "name=rising")
    process.ask("keep b 5 1000")
    process.ask("release")
    box.ctl(process.pid, "dump", "peak")
    process.finish()
    assert live(box.profile("peak", "falling")) == (10_000, 0)
    assert live(box.profile("peak", "rising")) == (0, 5_000)
    assert live(box.profile("peak", "dump1")) == (100_000, 0)


def test_heap_growth_writes_a_dump_at_each_step(box):
    process = box.serve(profiles="cpu", heap_rate=1, heap_growth="10M")
    for order in [f"keep a 25 {MIB}", "release", f"keep b 35 {MIB}"]:
        process.ask(order)
    process.finish()
    assert [live(Profile(path)) for path in box.files()] == [
        (10 * MIB, 0), (20 * MIB, 0), (0, 30 * MIB)]
    assert [path.name.split(".", 2)[2] for path in box.files()] == [
        f"dump{number}.heap.pprof" for number in [1, 2, 3]]
    assert "has grown to 30.0 MiB" in process.log()


def test_two_dumps_tell_a_leak_from_a_large_cache(box):
    process = box.serve(heap_rate="16K")
    process.ask("keep a 20000 10000")
    box.ctl(process.pid, "dump", "heap", "name=before")
    process.ask("keep b 30000 1000")
    box.ctl(process.pid, "dump", "heap", "name=after")
    before, after = (box.profile("heap", name).path for name in ["before", "after"])
    assert json.loads(box.prof("top", "--json", after).output)["functions"][0]["name"] == "keep_a"
    rows = json.loads(box.prof("top", "--json", "--base", before, after).output)["functions"]
    assert {row["name"]: row["flat"] for row in rows if row["flat"]} == {
        "keep_b": approx(30e6, rel=0.1)}


def test_redis_peak_is_its_own_count(unprivileged_box):
    box = unprivileged_box
    redis = Redis(box, "--enable-debug-command", "yes", profiles="peak", heap_rate="16K")
    redis.ask("debug", "populate", 20000, "key", 4000)
    used = int(redis.ask("info", "memory").partition("used_memory:")[2].split()[0])
    redis.ask("flushall")
    redis.process.kill()
    peak = box.await_profile("peak")
    assert peak.total("inuse_space") == approx(used, rel=0.1)
    assert peak.share("inuse_space", "debugCommand") > 0.9
