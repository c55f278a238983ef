"""Heap profiles against what the programs are known to allocate."""

import os
import signal

import pytest

from harness.sandbox import wait_for

GIB = 1 << 30
COLUMNS = ["alloc_objects", "alloc_space", "inuse_objects", "inuse_space"]
ALLOCATORS = {"glibc": [], "jemalloc": ["libjemalloc.so.2"],
              "tcmalloc": ["libtcmalloc_minimal.so.4"], "mimalloc": ["libmimalloc.so.2"]}


@pytest.fixture(params=ALLOCATORS)
def allocator(request):
    return ALLOCATORS[request.param]


def columns(profile, *names):
    """The four totals of the samples whose stacks begin with these names."""
    return [profile.total(column, lambda sample: tuple(sample.names[:len(names)]) == names)
            for column in COLUMNS]


def test_every_call_is_exact_at_rate_1(box, allocator):
    process = box.run("every_allocation", 100, 1024, preload=allocator, heap_rate=1)
    assert "cannot be preloaded" not in process.log()
    profile = box.profile("heap")
    sites = process.output.split()
    assert len(sites) >= 22
    for site in sites:
        # puts allocates too, but is a frame of its own; an inlined helper is part of its site.
        found = [profile.total(column, lambda sample: site in sample.names[:2]
                               and sample.names[0] in (site, "aligned_by_posix")
                               or sample.names[:2] == ["reallocarray", site])
                 for column in COLUMNS]
        expected = [100, 102400, 25, 25600]
        if site == "by_realloc" and found[0] != 100:  # Here realloc to 0 gives an empty block.
            expected[0] += 75
        assert found == expected, site


def test_every_call_is_counted_once_when_sampled(box, allocator):
    """2 GiB is 4,096 samples: 10% is six standard deviations."""
    rounds, size = 1 << 17, 1 << 14
    process = box.run("every_allocation", rounds, size, rounds, preload=allocator)
    profile = box.profile("heap")
    for site in process.output.split():
        assert profile.cum("alloc_space", site) == pytest.approx(2 * GIB, rel=0.1), site
        assert profile.cum("inuse_space", site) < 1 << 20, site


def test_sites_are_within_a_tenth_at_the_default_rate(box):
    box.run("heap_sites")
    profile = box.profile("heap")
    sizes = {"tiny_blocks": 64, "blocks_near_the_rate": 512 << 10, "huge_blocks": 16 << 20,
             "first_of_a_pair": 255 << 10, "second_of_a_pair": 1 << 10, "kept_blocks": 256 << 10}
    for site, size in sizes.items():
        allocated = [2 * GIB / size, 2 * GIB]
        expected = allocated + (allocated if site == "kept_blocks" else [0, 0])
        found = [profile.cum(column, site) for column in COLUMNS]
        assert found == pytest.approx(expected, rel=0.1), site
    assert profile.message.period == 512 << 10


def test_realloc_and_frees_from_other_threads_are_exact(box, allocator):
    rounds, threads, shelves = 100000, 3, 64
    box.run("heap_moves", rounds, preload=allocator, heap_rate=1)
    profile = box.profile("heap")
    assert columns(profile, "make", "grow_and_keep") == [1, 100, 0, 0]
    assert columns(profile, "grow", "grow_and_keep") == [2, 305000, 1, 300000]
    assert columns(profile, "make", "fail_to_grow", "main") == [1, 777, 1, 777]
    assert columns(profile, "make", "fail_to_grow", "fail_to_grow_then_free") == [1, 777, 0, 0]
    assert columns(profile, "grow", "fail_to_grow") == [0, 0, 0, 0]
    assert columns(profile, "move_with_flags") == [2, 9064, 1, 9000]
    assert columns(profile, "make_empty") == [1, 0, 1, 0]
    made = rounds * threads
    assert columns(profile, "make", "trade") == [made, made * 48, shelves, shelves * 48]
    assert columns(profile, "grow", "trade") == [made // 2, made // 2 * 2000, 0, 0]
    assert "[lost]" not in profile.names()


def test_xallocx_resizes_the_live_block(box):
    box.run("heap_moves", 0, preload=ALLOCATORS["jemalloc"], heap_rate=1, env={"WITH_XALLOCX": "1"})
    assert columns(box.profile("heap"), "resize_in_place") == [2, 2008, 1, 1008]


def test_alloc_is_the_windows_and_inuse_is_all_that_is_live(box):
    process = box.serve(heap_rate=1)
    process.ask("keep a 10 1000")
    box.ctl(process.pid, "start")
    process.ask("keep b 5 300")
    box.ctl(process.pid, "stop")
    process.ask("release")
    box.ctl(process.pid, "dump", "heap")
    window, totals = box.profile("heap"), box.profile("heap", "dump1")
    assert columns(window, "keep_a") == [0, 0, 10, 10000]
    assert columns(window, "keep_b") == [5, 1500, 5, 1500]
    assert columns(totals, "keep_a") == [10, 10000, 0, 0]
    assert window.label_values("tid") == window.label_values("pid") == {process.pid}
    assert totals.label_values("tid") == totals.label_values("pid") == {None}


def test_a_new_rate_applies_at_once(box):
    process = box.serve(heap_rate="1G", start="now")
    process.ask("keep a 1 10")
    box.ctl(process.pid, "set", "heap_rate", 1)
    process.ask("keep b 7 10")
    box.ctl(process.pid, "set", "heap_rate", 0)
    process.ask("keep b 100 10000000")
    process.finish()
    assert columns(box.profile("heap"), "keep_b") == [7, 70, 7, 70]


def test_an_unlisted_kind_counts_from_when_it_is_asked_for(box):
    process = box.serve(profiles="cpu", heap_rate=1)
    process.ask("keep a 3 100")
    box.ctl(process.pid, "start", "heap")
    process.ask("keep b 4 100")
    box.ctl(process.pid, "stop")
    profile = box.profile("heap")
    assert columns(profile, "keep_a") == [0, 0, 0, 0]
    assert columns(profile, "keep_b") == [4, 400, 4, 400]
    assert "counted from when it was first asked for" in profile.notes()


@pytest.fixture
def stopped_collector(box):
    """A host at rate 1 that has more to record than its channel holds, and its collector's pid."""
    process = box.serve(start="now", heap_rate=1)
    collector = box.ctl(process.pid, "status")["collector_pid"]
    os.kill(collector, signal.SIGSTOP)
    process.stdin.write("keep a 50000 10\n")
    process.stdin.flush()
    yield process, collector
    if process.poll() is None:
        os.kill(collector, signal.SIGCONT)


def test_at_rate_1_a_thread_waits_for_room(box, stopped_collector):
    process, collector = stopped_collector
    with open(f"/proc/{process.pid}/syscall") as state:
        futex = "202 "
        wait_for(lambda: os.pread(state.fileno(), 4, 0).decode() == futex, "the host to wait")
    os.kill(collector, signal.SIGCONT)
    process.finish()
    assert columns(box.profile("heap"), "keep_a") == [50000, 500000, 50000, 500000]


def test_after_a_second_without_progress_records_are_lost_and_counted(box, stopped_collector):
    process, collector = stopped_collector
    process.ask("ping")
    os.kill(collector, signal.SIGCONT)
    assert box.ctl(process.pid, "status")["samples_lost"] > 0
    process.finish()
    profile = box.profile("heap")
    kept, lost = columns(profile, "keep_a"), columns(profile, "[lost]")
    assert kept[0] and lost[0]
    assert [kept[0] + lost[0], kept[1] + lost[1]] == [50000, 500000]
    assert "samples were lost" in profile.notes() and "not exact" in profile.notes()
