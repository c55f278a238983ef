"""Each scenario loads libprof in one way, and checks the profiles against what really happened."""

import subprocess
import time
from collections import Counter

from harness.profiles import Profile
from harness.sandbox import wait_for
from trial import MIB

KINDS = ["cpu", "heap", "mutex"]
MILLISECOND = 10**6


def check_cpu_total(trial, profiled_ns, least_ns, most_ns, windows=1):
    """The kernel's clock was read just inside and just outside the windows. libprof leaves 1%
    alone, and what is used between two windows is in neither."""
    slack_ns = most_ns / 100 + windows * MILLISECOND / 5
    trial.notes.append(f"CPU {profiled_ns / most_ns:.1%} of kernel's")
    assert least_ns - slack_ns <= profiled_ns <= most_ns + slack_ns, (profiled_ns, most_ns)


def record(trial, work):
    """Runs work() in window 1, checks the CPU total, and returns what work() did."""
    outer_ns = trial.host.cpu_ns()
    trial.ctl("start")
    inner_ns = trial.host.cpu_ns()
    result = work()
    inner_ns = trial.host.cpu_ns() - inner_ns
    trial.ctl("stop")
    outer_ns = trial.host.cpu_ns() - outer_ns
    check_cpu_total(trial, trial.box.profile("cpu").total("cpu"), inner_ns, outer_ns)
    return result


def check_allocated_once_each(heap, function, count):
    assert heap.cum("alloc_objects", function) == count
    assert heap.cum("alloc_space", function) == count * 1000


def live_threads(trial, count):
    trial.begin("live_threads", count, start="manual", heap_rate=1)
    worked_ns = record(trial, trial.cue)
    trial.end()
    heap, cpu = trial.box.profile("heap"), trial.box.profile("cpu")
    check_allocated_once_each(heap, "keep_block", count)
    keepers = {sample.labels["tid"] for sample in heap.samples
               if sample.names[0] == "keep_block" and sample.values["inuse_objects"] == 1}
    assert len(keepers) == count
    share = cpu.cum("cpu", "work") / worked_ns
    trial.notes.append(f"{share:.0%} of the work sampled")
    assert 0.9 < share < 1.1


def short_threads(trial, count):
    rounds, memory = 10, []

    def churn():
        for _ in range(rounds):
            worked_ns = trial.cue()
            memory.append(trial.memory())
        return worked_ns

    trial.begin("thread_churn", count // rounds, start="manual", heap_rate=1)
    worked_ns = record(trial, churn)
    # The collector's share is not flat: an open window keeps each thread's id.
    trial.check_flat(memory[0], memory[-1], host=MIB)
    trial.end()
    check_allocated_once_each(trial.box.profile("heap"), "allocate", count)
    share = trial.box.profile("cpu").cum("cpu", "work") / worked_ns
    trial.notes.append(f"{share:.0%} of the work sampled")
    assert 0.5 < share < 1.6


def short_processes(trial, count):
    rounds, memory, descriptors = 10, [], []
    trial.begin("process_churn", count // rounds, heap_rate=1)
    for _ in range(rounds):
        trial.cue()
        wait_for(lambda: len(trial.ctl("status")["hosts"]) == 1, "the children's end", 120)
        trial.ctl("dump", "mutex")  # Its reply comes after the children's files.
        memory.append(trial.memory())
        descriptors.append(trial.collector.descriptors())
    # The allocator keeps some of what a backlog of unwritten files took.
    trial.check_flat(memory[1], memory[-1], host=MIB, collector=32 * MIB)
    # The perf events of ended threads are closed once a second.
    wait_for(lambda: trial.collector.descriptors() <= descriptors[0] + 8,
             f"the collector to close descriptors; after each round it had {descriptors}")
    trial.end()
    found = Counter()
    for profile in map(Profile, trial.box.files()):
        if ".heap." in profile.path.name:
            found[profile.cum("alloc_objects", "allocate_when_forked"),
                  profile.cum("alloc_objects", "allocate_when_executed")] += 1
    del found[0, 0]
    assert found == {(1, 0): count // 2, (0, 1): count // 2}, found


def distinct_stacks(trial, count):
    trial.begin("distinct_stacks", count, start="manual", heap_rate=1)
    record(trial, trial.cue)
    trial.end()
    sizes = {}
    for sample in trial.box.profile("heap").samples:
        digits = [name[-1] for name in sample.names if name.startswith("digit_")]
        if digits:
            assert len(digits) == 6 and sample.values["alloc_objects"] == 1, sample
            sizes[int("".join(digits))] = sample.values["alloc_space"]
    wrong = [number for number in range(count) if sizes.get(number) != number % 251 + 1]
    assert not wrong and len(sizes) == count, f"{len(wrong)} stacks are missing or wrong"


def start_stop(trial, count, symbols):
    def command(line, outcome):
        trial.box.send(line + "\n")
        while outcome not in (said := trial.process.stderr.readline()):
            assert said, "the log ended"

    trial.begin("steady_load", 0, start="manual", symbols=symbols, stderr=subprocess.PIPE)
    for number in range(1, count + 1):
        trial.cue()  # Between windows, so in none.
        command("start", f"window {number} is recording")
        for _ in range(number % 3):
            trial.cue()
        command("stop", "wrote")
        if number == count // 4:
            early = trial.memory()
    trial.check_flat(early, trial.memory(), host=MIB, collector=4 * MIB)
    trial.end()
    assert len(trial.box.files()) == count * len(KINDS)
    for number in range(1, count + 1):
        heap = read_window(trial, number)["heap"]
        assert heap.cum("alloc_objects", "mark") == number % 3, heap.path


def window_path(trial, number, kind):
    return trial.box.out / f"steady_load.{trial.process.pid}.{number}.{kind}.pprof"


def read_window(trial, number):
    return {kind: Profile(window_path(trial, number, kind)) for kind in KINDS}


def intervals(trial, count, interval_ms, symbols):
    trial.begin("steady_load", 30, interval=f"{interval_ms}ms", symbols=symbols)
    for number in range(1, count + 1):
        trial.cue()
        while not window_path(trial, number, "mutex").exists():
            time.sleep(interval_ms / 4000)
        if number == count // 4:
            early = trial.memory()
    trial.check_flat(early, trial.memory(), host=MIB, collector=4 * MIB)
    least_ns = trial.host.cpu_ns()
    trial.ctl("stop")
    most_ns = trial.host.cpu_ns()
    trial.end()
    windows = [read_window(trial, number + 1) for number in range(len(trial.box.files()) // 3)]
    assert sum(window["heap"].cum("alloc_objects", "mark") for window in windows) == count
    assert sum(window["mutex"].cum("contentions", "work") for window in windows) > 0
    profiled_ns = sum(window["cpu"].total("cpu") for window in windows)
    # Loading comes before the first window.
    check_cpu_total(trial, profiled_ns, least_ns - 30 * MILLISECOND, most_ns, len(windows))


# The arguments in full, and with --short. Debug information is read as samples first reach it, in
# steps of megabytes that a short run could not tell from a leak.
SCENARIOS = {
    live_threads: ([2000], [200]),
    short_threads: ([100_000], [8000]),
    short_processes: ([10_000], [400]),
    distinct_stacks: ([1_000_000], [30_000]),
    start_stop: ([10_000, "full"], [300, "names"]),
    intervals: ([1200, 1000, "full"], [200, 25, "names"]),
}
