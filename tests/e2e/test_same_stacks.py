"""A stack that repeats is neither walked nor sent again. That must never show in a profile."""

import os
import signal
from pathlib import Path

import pytest

from harness.sandbox import wait_for

LEFT_SIZE, RIGHT_SIZE = 16, 24
CALLS = 1275  # Of each side, in one round of turns.
EXACT = {"heap_rate": 1, "profiles": "heap"}


def allocated(profile, name):
    return profile.cum("alloc_objects", name), profile.cum("alloc_space", name)


def assert_sides(profile, calls, left="left", right="right"):
    assert allocated(profile, left) == (calls, calls * LEFT_SIZE)
    assert allocated(profile, right) == (calls, calls * RIGHT_SIZE)
    assert "[lost]" not in profile.names()


def cue(process):
    process.stdin.write("\n")
    process.stdin.flush()


@pytest.fixture
def stalled(box):
    """Starts a scene that waits for a cue, and stops its collector until `resume` is called."""
    stopped = []

    def start(*arguments):
        process = box.start("same_stacks", *arguments, **EXACT)
        assert process.stdout.readline()
        stopped.append(box.ctl(process.pid, "status")["collector_pid"])
        os.kill(stopped[0], signal.SIGSTOP)
        return process, resume

    def resume():
        while stopped:
            os.kill(stopped.pop(), signal.SIGCONT)

    yield start
    resume()


@pytest.mark.parametrize("depth", [1, 100, 400])
def test_stacks_that_differ_in_one_outer_frame(box, depth):
    box.run("same_stacks", "in_turns", depth, max_depth=500, **EXACT)
    profile = box.profile("heap")
    assert_sides(profile, CALLS)
    assert {s.names.count("descend") for s in profile.samples if "leaf" in s.names} == {depth}


def test_stacks_that_differ_only_in_a_saved_frame_pointer(box):
    box.run("same_stacks", "under_alloca", **EXACT)
    profile = box.profile("heap")
    assert allocated(profile, "from_below") == (100, 100 * RIGHT_SIZE)
    assert allocated(profile, "stretch") == (200, 100 * (LEFT_SIZE + RIGHT_SIZE))


def test_threads_and_cpu_samples_share_the_lanes(box):
    box.run("same_stacks", "in_threads", heap_rate=1, cpu_hz=4000)
    profile = box.profile("heap")
    assert_sides(profile, 80 * CALLS)
    assert {s.names[0] for s in profile.samples if "alternate" in s.names} == {"leaf"}


def test_a_thread_follows_one_whose_stack_is_gone(box):
    box.run("same_stacks", "on_passing_stacks", **EXACT)
    assert_sides(box.profile("heap"), 100)


def test_stacks_of_a_coroutine(box):
    box.run("same_stacks", "in_a_coroutine", **EXACT)
    assert_sides(box.profile("heap"), CALLS)


@pytest.mark.parametrize("stack", ["own", "altstack"])
def test_stacks_that_differ_beyond_a_signal(box, stack):
    box.run("same_stacks", "in_handlers", stack, **EXACT)
    assert_sides(box.profile("heap"), 100, "raise_left", "raise_right")


def test_a_child_sends_the_stack_that_its_parent_has_sent(box):
    parent = box.run("same_stacks", "across_a_fork", **EXACT)
    for pid, calls in {parent.pid: 200, int(parent.output): 100}.items():
        assert allocated(box.await_profile("heap", pid=pid), "left") == (calls, calls * LEFT_SIZE)


def test_a_fork_in_the_middle_of_a_sample_costs_only_that_one(box, stalled):
    process, resume = stalled("across_a_fork_in_a_handler")
    cue(process)
    state, futex = Path(f"/proc/{process.pid}/syscall"), "202 "
    wait_for(lambda: state.read_text().startswith(futex), "the host to wait for room")
    process.send_signal(signal.SIGUSR1)
    child = int(process.stdout.readline())
    resume()
    process.finish()
    profile = box.await_profile("heap", pid=child)
    assert profile.cum("alloc_objects", "left") >= 999
    assert profile.cum("alloc_objects", "[lost]") <= 1


def test_libraries_that_follow_each_other_at_one_address(box):
    """At this rate each of its huge blocks is sampled, and hardly any of the loader's between."""
    twins = ["first_twin", "second_twin"]
    process = box.run("same_stacks", "through_libraries",
                      *[box.program(f"lib{name}.so") for name in twins * 2],
                      heap_rate="1M", profiles="heap")
    assert len(set(process.output.split())) < 2 * len(twins), "no address was used twice"
    profile = box.profile("heap")
    for name in twins:
        assert profile.total("alloc_objects", lambda sample: sample.names[4:7] == [
            "left", name, "through_libraries"]) == 20, name


def test_a_stack_that_found_no_room_is_sent_again(box, stalled):
    process, resume = stalled("on_cue", 20001, 10, 100)
    process.ask("fill the ring")
    process.ask("lose another stack")
    resume()
    box.ctl(process.pid, "dump", "heap")  # Empties the ring.
    process.ask("repeat that stack")
    process.finish()
    profile = box.profile("heap")
    kept, kept_bytes = allocated(profile, "left")
    assert kept_bytes == kept * LEFT_SIZE
    assert allocated(profile, "right") == (100, 100 * RIGHT_SIZE)
    assert profile.cum("alloc_objects", "[lost]") == 20001 - kept + 10
    assert kept > 4000, "with all their frames, the ring holds fewer than 1,000"
