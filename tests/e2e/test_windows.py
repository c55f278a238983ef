"""Windows, dumps, and the files that they become."""

import os
import re
import time
from pathlib import Path

import pytest

from harness.machine import MS
from harness.profiles import Profile
from harness.sandbox import wait_for

KINDS = ["cpu", "heap", "mutex"]


def names(paths):
    return sorted(path.name for path in paths)


def test_a_whole_run_is_written_by_exit_and_says_where(box):
    process = box.run("obey", input="spin a 100\n", dir=None)
    latest = box.folder / "libprof.out" / "latest"
    assert names(latest.iterdir()) == [f"obey.{process.pid}.1.{kind}.pprof" for kind in KINDS]
    stem = latest.resolve() / f"obey.{process.pid}.1"
    assert process.log() == f"libprof: wrote {stem}.{{cpu,heap,mutex}}.pprof\n"
    assert "libprof" not in process.output

    second = box.run("true", dir=None)
    assert all(path.name.startswith(f"true.{second.pid}.") for path in latest.iterdir())
    assert len(list(stem.parent.iterdir())) == 3


def test_a_window_holds_only_what_happened_in_it(box):
    process = box.serve(heap_rate=1)
    for order in ["spin a 200", "keep a 5 100", "release", "contend a 30"]:
        process.ask(order)
    box.send("start\n")
    process.wait_for_log("window 1 is recording")
    spun_ns = int(process.ask("spin b 500"))
    process.ask("keep b 5 100")
    waited_ns = int(process.ask("contend b 100"))
    box.send("stop\n")
    process.wait_for_log("wrote ")
    for order in ["spin c 200", "keep a 5 100", "contend a 30"]:
        process.ask(order)
    process.finish()

    cpu, heap, mutex = map(box.profile, KINDS)
    assert len(box.files()) == 3
    assert not {"spin_a", "spin_c", "keep_a", "hold_a"} & (cpu.names() | heap.names()
                                                           | mutex.names())
    assert cpu.total("cpu") == pytest.approx(spun_ns, rel=0.05)
    assert heap.flat("alloc_space", "keep_b") == 500
    assert mutex.total("delay") == pytest.approx(waited_ns, rel=0.1)


def test_stop_needs_nothing_of_the_host_and_does_not_wake_it(box):
    def switches():
        return re.findall(r"ctxt_switches:.*", Path(f"/proc/{process.pid}/status").read_text())

    process = box.serve(start="now")
    used_ns = int(process.ask("spin a 200"))
    # This is known only once the thread is off its core.
    wait_for(lambda: Path(f"/proc/{process.pid}/syscall").read_text().startswith("0 0x0 "),
             "a read of stdin")
    before = switches()
    box.ctl(process.pid, "stop")
    assert box.profile("cpu").cum("cpu", "spin_a") == pytest.approx(used_ns, rel=0.2)
    assert switches() == before != []


def test_named_windows_overlap(box):
    process = box.serve()
    box.ctl(process.pid, "start", "cpu", "name=outer")
    a_ns = int(process.ask("spin a 300"))
    box.ctl(process.pid, "start", "cpu,heap", "name=inner")
    b_ns = int(process.ask("spin b 300"))
    assert [w["name"] for w in box.ctl(process.pid, "status")["windows"]] == ["outer", "inner"]
    reply = box.ctl(process.pid, "stop", "name=outer")
    assert [file["path"] for file in reply["files"]] == [str(*box.files())]
    c_ns = int(process.ask("spin c 300"))
    process.finish()

    outer, inner = box.profile("cpu", "outer"), box.profile("cpu", "inner")
    assert "spin_c" not in outer.names() and "spin_a" not in inner.names()
    assert outer.total("cpu") == pytest.approx(a_ns + b_ns, rel=0.05)
    assert inner.total("cpu") == pytest.approx(b_ns + c_ns, rel=0.05)
    assert len(box.files()) == 3


def test_start_writes_the_open_window_of_its_name_and_no_file_is_replaced(box):
    process = box.serve(profiles="heap", heap_rate=1)
    for size in [10, 20, 30]:
        box.ctl(process.pid, "start", "name=a/../b é")
        box.ctl(process.pid, "start")
        process.ask(f"keep a 1 {size}")
    process.finish()
    for windows in [["1", "2", "3"], ["a____b__", "a____b__-2", "a____b__-3"]]:
        assert [box.profile("heap", window).flat("alloc_space", "keep_a")
                for window in windows] == [10, 20, 30]


def test_odd_program_and_window_names_are_made_safe(box):
    program = box.folder / ("my app.v2\x1b[31m" + "x" * 80)
    program.symlink_to(box.program("obey"))
    process = box.start(program, start="manual", profiles="mutex")
    process.ask("ping")
    box.ctl(process.pid, "dump", "name=" + "n" * 100)
    assert names(box.files()) == [
        f"{('my_app_v2__31m' + 'x' * 80)[:64]}.{process.pid}.{'n' * 64}.{kind}.pprof"
        for kind in ["mutex", "threads"]]
    assert "\x1b" not in box.prof("ctl", process.pid, "status").output + box.prof("ps").output


def test_a_timed_window_closes_itself(box):
    process = box.serve()
    box.send("start cpu 300ms\n")
    profile = box.await_profile("cpu")
    assert 299 * MS <= profile.message.duration_nanos < 2000 * MS
    assert "windows" not in box.ctl(process.pid, "status")


def test_start_and_duration_time_the_first_window(box):
    began_ns = time.time_ns()
    process = box.serve(start="500ms", duration=0.4)
    message = box.await_profile("cpu").message
    assert message.time_nanos - began_ns >= 500 * MS
    assert 399 * MS <= message.duration_nanos < 2000 * MS
    process.finish()
    assert len(box.files()) == 3


def test_without_a_window_nothing_is_written_and_that_is_said(box):
    process = box.serve()
    assert f"write start and then stop to {box.fifo}" in process.log()
    process.finish()
    assert "nothing was written" in process.log()
    assert not box.out.exists()


def test_intervals_follow_one_another_without_a_gap(box):
    process = box.start("obey", interval="100ms", heap_rate=1)
    spun_ns = 0
    for _ in range(50):
        spun_ns += int(process.ask("spin a 20"))
        process.ask("keep a 100 10")
    process.finish()
    count = len(box.files("*.cpu.pprof"))
    assert count >= 5
    cpu, heap = ([box.profile(kind, n) for n in range(1, count + 1)] for kind in ["cpu", "heap"])
    assert sum(profile.flat("alloc_objects", "keep_a") for profile in heap) == 5000
    assert sum(profile.total("cpu") for profile in cpu) == pytest.approx(spun_ns, rel=0.05)
    assert process.log().count("wrote") == 2, "only the first and the last are announced"


def test_keep_deletes_only_older_interval_windows(box):
    box.out.mkdir()
    (box.out / "other.1.1.cpu.pprof").write_text("another run's")
    process = box.serve(start="now", interval="50ms", keep=2, profiles="cpu")
    box.ctl(process.pid, "dump")
    wait_for(lambda: any(re.search(r"\.\d\d+\.cpu", path.name) for path in box.files()), "ten")
    process.finish()
    windows = [path.name.split(".")[2] for path in box.files("obey.*")]
    last = max(int(window) for window in windows if window.isdigit())
    assert sorted(windows) == sorted(["dump1", "dump1", str(last - 1), str(last)])
    assert (box.out / "other.1.1.cpu.pprof").exists()


def test_duration_ends_the_intervals(box):
    process = box.serve(start="now", interval="200ms", duration="600ms", profiles="cpu")
    wait_for(lambda: "windows" not in box.ctl(process.pid, "status"), "the last interval")
    process.finish()
    durations = [Profile(path).message.duration_nanos for path in box.files()]
    assert 2 <= len(durations) <= 3 and sum(durations) >= 590 * MS


def test_dump_closes_nothing(box):
    process = box.serve(start="now", heap_rate=1)
    process.ask("keep a 1 100")
    first_ns = int(process.ask("spin a 300"))
    box.ctl(process.pid, "dump")
    second_ns = int(process.ask("spin b 300"))
    process.ask("keep a 1 100")
    box.ctl(process.pid, "dump", "heap")
    process.finish()
    assert box.profile("cpu", "dump1").cum("cpu", "spin_a") == pytest.approx(first_ns, rel=0.1)
    assert "spin_b" not in box.profile("cpu", "dump1").names()
    assert box.profile("cpu").total("cpu") == pytest.approx(first_ns + second_ns, rel=0.05)
    assert [box.profile("heap", window).flat("alloc_space", "keep_a")
            for window in ["dump1", "dump2", "1"]] == [100, 200, 200]
    assert len(box.files()) == 8


def test_dump_of_cpu_needs_a_window(box):
    process = box.serve()
    assert "use `start cpu`" in box.ctl(process.pid, "dump", "cpu", status=1)["messages"][0]
    assert [file["kind"] for file in box.ctl(process.pid, "dump")["files"]] == [
        "heap", "mutex", "threads"]


def test_a_relative_dir_is_resolved_once(box):
    box.run("sh", "-c", "mkdir elsewhere; cd elsewhere; exec true", dir="a/b")
    assert len(list(box.folder.glob("a/b/true.*.pprof"))) == 3
    assert not os.listdir(box.folder / "elsewhere")
