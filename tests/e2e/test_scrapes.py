"""A tree's totals, as Alloy and Parca read them."""

import os
import shutil
from pathlib import Path

import pytest

from harness.acting import KEPT_BYTES, paused, resume
from harness.fleet import Differ, read_strictly, scraped
from harness.sandbox import wait_for
from harness.serving import HttpServer


def totals(box, kind):
    box.prof("fetch", box.fifo, kind, "-o", "totals")
    return (box.folder / "totals").read_bytes()


def start(box, *command):
    return box.start(*command, fifo=box.fifo, start="manual", heap_rate=1)


def press_enter(process):
    os.write(process.stdin.fileno(), b"\n")


def await_hosts(box, count):
    wait_for(lambda: len(box.ctl(box.fifo, "status")["hosts"]) == count, f"{count} hosts")


@pytest.mark.parametrize("ending", ["exit", "kill", "exec true", "exec env -i true"])
def test_a_workers_counts_outlive_it_and_its_inuse_does_not(box, ending):
    script = f"echo $$; read line; {box.program('act')} keep_a pause keep_a {ending}; " \
        "echo $$; read line"
    host, differ = start(box, "sh", "-c", script), Differ()
    paused(host)
    differ.add(totals(box, "allocs"))
    press_enter(host)
    paused(host)
    assert differ.add(totals(box, "heap")).cum("inuse_space", "keep_a") == KEPT_BYTES
    resume(host)
    paused(host)
    await_hosts(box, 1)
    assert differ.add(totals(box, "allocs")).cum("inuse_space", "keep_a") == 0
    assert differ.cum("alloc_space", "keep_a") == 2 * KEPT_BYTES


def test_waits_and_threads_of_ended_workers_stay(box):
    host = box.serve(profiles="all", block_rate="1ns")
    differs = {kind: Differ() for kind in ["mutex", "block", "threadcreate"]}
    waited_ns = 0
    for order in ["ping", "fork", "contend a 30", "exit", "fork", "contend a 30", "exit"]:
        answer = int(host.ask(order))
        waited_ns += answer if order.startswith("contend") else 0
        if order == "exit":
            await_hosts(box, 1)
        latest = {kind: differ.add(totals(box, kind)) for kind, differ in differs.items()}
    assert differs["block"].cum("contentions", "wait_at_gate") == 2
    assert latest["mutex"].total("contentions") == latest["threadcreate"].total("threadcreate") == 2
    assert 2 * 29e6 < latest["mutex"].total("delay") < 1.05 * waited_ns


def test_programs_linked_at_one_address_stay_apart(box):
    """The copy differs from the original only in its build id and one function's name."""
    original = Path(box.program("act")).read_bytes()
    note = original.index(b"\x03\0\0\0GNU\0") + 8
    copy = box.folder / "copy"
    copy.write_bytes((original[:note] + bytes(8) + original[note + 8:])
                     .replace(b"keep_a\0", b"keep_z\0"))
    shutil.copymode(box.program("act"), copy)
    host = start(box, "act", "pause", "keep_a", "pause", "exec", copy, "keep_z", "keep_z", "pause")
    differ = Differ()
    for _ in range(3):
        paused(host)
        profile = differ.add(totals(box, "allocs"))
        resume(host)
    assert [differ.cum("alloc_space", f) for f in ("keep_a", "keep_z")] == [KEPT_BYTES,
                                                                            2 * KEPT_BYTES]
    assert profile.strings[profile.message.mapping[0].filename] == str(copy)


def test_many_processes_add_up_to_the_samples_of_one(box):
    script = f"for n in 3 100; do for i in $(seq $n); do {box.program('act')} keep_a; done; " \
        "echo $$; read line; done"
    host = start(box, "sh", "-c", script)
    differ, seen = Differ(), []
    for _ in range(2):
        paused(host)
        profile = differ.add(totals(box, "allocs"))
        seen.append(len([sample for sample in profile.samples if "keep_a" in sample.names]))
        mappings = [profile.strings[mapping.filename] for mapping in profile.message.mapping]
        assert len(set(mappings)) == len(mappings)
        press_enter(host)
    assert seen == [1, 1] and differ.cum("alloc_space", "keep_a") == 100 * KEPT_BYTES


def test_no_new_name_or_setting_takes_from_a_sample(box):
    host, heap, mutex = box.serve(heap_rate=1), Differ(), Differ()
    changes = [lambda: None, lambda: host.ask("name other"),
               lambda: box.ctl(box.fifo, "set", "labels", "zone=b"),
               lambda: box.ctl(box.fifo, "set", "symbols", "none"),
               lambda: box.ctl(box.fifo, "set", "symbols", "full")]
    for change in changes:
        change()
        host.ask("keep a 10 100")
        host.ask("contend a 1")
        heap.add(totals(box, "allocs"))
        waits = mutex.add(totals(box, "mutex"))
    assert heap.cum("alloc_objects", "keep_a") == 10 * (len(changes) - 1)
    assert waits.total("contentions") == len(changes)


def test_frequent_scrapes_add_no_rounding_error(box):
    host = box.serve(heap_rate=1000)
    for _ in range(30):
        host.ask("keep a 2 1000")  # A sampled one stands for 1.58.
        tree = read_strictly(totals(box, "heap"))
    box.ctl(box.fifo, "dump", "heap")
    for column in "alloc_objects", "alloc_space":
        assert tree.cum(column, "keep_a") == box.profile("heap", "dump1").cum(column, "keep_a") > 0


def test_the_default_scrapes_of_alloy_and_parca_side_by_side(box):
    """Only the length of the CPU profiles differs from their defaults."""
    host = box.serve(heap_rate=1, block_rate=0)
    server = HttpServer.start(box, box.fifo)
    differs = [{kind: Differ() for kind in ["allocs", "block", "mutex"]} for _ in range(2)]
    recordings = [server.ask("profile?seconds=1") for _ in differs]
    for order in ["ping", "fork", "keep a 50 100", "contend a 1", "exit", "keep a 5 100"]:
        host.ask(order)
        requests = [{path: server.ask(path) for path in [*paths, "goroutine"]} for paths in differs]
        for scraper, pending in zip(differs, requests):
            latest = {kind: differ.add(scraped(pending[kind])) for kind, differ in scraper.items()}
            assert read_strictly(scraped(pending["goroutine"])).total("goroutine") >= 1
            assert not latest["block"].samples
    assert all(read_strictly(scraped(cpu)).message.duration_nanos for cpu in recordings)
    for scraper in differs:
        assert scraper["allocs"].cum("alloc_objects", "keep_a") == 55
        assert sum(grown["contentions"] for _, grown in scraper["mutex"].increase) == 1
