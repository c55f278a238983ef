"""Commands as people and scripts really send them, and the FIFO's place on disk."""

import os
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness.sandbox import NOBODY, wait_for


def messages(process):
    """Without the line that says how to start."""
    return [line for line in process.log().splitlines() if "waiting;" not in line]


def settle(box, process):
    """Returns the messages of all that was sent, once it has been carried out."""
    box.send("\nget max_depth\n")
    process.wait_for_log("libprof: max_depth ")
    return messages(process)[:-1]


@pytest.mark.parametrize("data", [
    b"start cpu,heap name=w\n",
    b"START CPU,Heap NAME=w\n",
    b"  start \t cpu , heap   name = w  \n",
    b"\n\n  \nstart heap cpu name=w\n\n",
    b"start cpu,heap name=w\r\n",
    b"start cpu,heap name=w\r",
    b"\xef\xbb\xbfstart cpu,heap name=w\r\n",
    b"start cpu,heap name=w",
    b"# a comment\nstart name='w' cpu,heap\n",
    b"start\xc2\xa0cpu,heap name=w\n",
])
def test_commands_as_people_type_them(box, data):
    process = box.serve()
    box.send(data)
    process.wait_for_log("is recording")
    assert messages(process) == ["libprof: window w is recording cpu,heap"]


def test_several_lines_in_one_write(box):
    process = box.serve(profiles="cpu")
    box.send("set cpu_hz 200\nstart name=a\nstop name=a\nset cpu_hz = 300")
    box.await_profile("cpu", "a")
    process.wait_for_log("cpu_hz is now 300 (was 200)")


def test_a_line_may_come_in_pieces(box):
    process = box.serve()
    with open(box.fifo, "wb", buffering=0) as fifo:
        for piece in [b"sta", b"rt na", b"me=slow\r", b"\n"]:
            fifo.write(piece)
            time.sleep(0.05)
        process.wait_for_log("is recording")
    assert settle(box, process) == ["libprof: window slow is recording cpu,heap,mutex"]


def test_writers_without_newlines_in_quick_succession(box):
    process = box.serve(profiles="mutex")
    script = 'for i in 1 2 3 4 5; do printf start > "$0"; printf stop > "$0"; done'
    subprocess.run(["sh", "-c", script, box.fifo], check=True, timeout=30)
    box.await_profile("mutex", 5)
    assert "unknown" not in process.log()


def test_several_writers_at_once(box):
    process = box.serve(profiles="mutex")
    script = ("import sys\nfor i in range(20):\n"
              "    with open(sys.argv[1], 'w') as f: f.write(f'dump name=w{sys.argv[2]}x{i}\\n')")
    writers = [subprocess.Popen([sys.executable, "-c", script, box.fifo, str(n)]) for n in range(8)]
    assert [writer.wait(timeout=60) for writer in writers] == [0] * 8
    process.wait_for_log("wrote ", times=160)
    assert {path.name.split(".")[2] for path in box.files()} == {
        f"w{writer}x{i}" for writer in range(8) for i in range(20)}


def test_a_flood_of_commands_is_carried_out_in_full(box):
    process = box.serve(profiles="mutex")
    box.send("start\nstop\n" * 3000)
    process.wait_for_log("wrote ", times=3000)
    assert len(box.files()) == 3000


@pytest.mark.parametrize("data, expected", [
    ("strat\n", "unknown command 'strat'; did you mean start?"),
    ("frobnicate now\n", "`help` lists the commands"),
    ("start cpu,haep\n", "unknown kind 'haep'; did you mean heap?"),
    ("start 10parsecs\n", "'10parsecs' is not a time"),
    ("start -5s\n", "'-5s' is not a time"),
    ("start 0\n", "must be above 0"),
    ("start name=\n", "name= needs exactly one name"),
    ("start nmae=x\n", "usage: start [KIND,...] [TIME] [name=NAME]"),
    ("stop\n", "no window is open"),
    ("stop name=x\n", "no window named x"),
    ("stop now\n", "usage: stop [name=NAME]"),
    ("set\n", "usage: set SETTING VALUE"),
    ("set cpu_hz\n", "needs a value"),
    ("set cpu_hz 20001\n", "from 0 to 20000"),
    ("set cpu_zh 5\n", "did you mean cpu_hz?"),
    ("set dir /tmp\n", "dir is fixed at load"),
    ("set labels pid=1\n", "'pid' is reserved"),
    ("fetch heap\n", "fetch is for `prof fetch`"),
    ("start name=" + "x" * 5000 + "\n", "at most 4 KiB"),
    ("start " * 30000, "at most 4 KiB"),
    ("start".encode("utf-16"), "not UTF-16"),
    (b"\x1b[2J\xff\n", r"unknown command '\x1b[2J\xff'"),
], ids=lambda value: ascii(value[:24]))
def test_a_bad_command_gets_one_message_and_changes_nothing(box, data, expected):
    process = box.serve()
    before = box.ctl(process.pid, "get")
    box.send(data)
    [message] = settle(box, process)
    assert message.startswith("libprof: ") and expected in message
    assert box.ctl(process.pid, "get") == before
    assert "windows" not in box.ctl(process.pid, "status") and not box.files()


def test_replies_go_to_the_log(box):
    process = box.serve(start="now")
    box.send("help\nstatus\nget heap_rate\n")
    log = "\n".join(settle(box, process))
    for text in ["dump [KIND,...] [name=NAME]", f"host {process.pid}: ", "window 1: cpu,heap,mutex",
                 "cpu timer: ", "achieved: ", "samples lost: 0", "libprof: heap_rate 512K"]:
        assert text in log


@pytest.mark.parametrize("delay", ["", "sleep 0.001;", "sleep 0.003;", "sleep 0.3;"])
def test_the_shell_may_get_there_first(box, delay):
    for attempt in range(5):
        script = (f'exec 3<&0; LD_PRELOAD="$0" "$1" <&3 & {delay} echo start name=w{attempt} > ctl;'
                  'wait')
        shell = box.start("sh", "-c", script, box.installation.library, box.program("obey"),
                          preload=None, start="manual", fifo="ctl", profiles="cpu")
        shell.wait_for_log("is recording")
        assert box.fifo.is_fifo()
        shell.finish()
        assert box.profile("cpu", f"w{attempt}") and not box.fifo.exists()


def test_a_command_for_a_file_that_was_just_replaced_is_not_lost(box):
    with open(box.fifo, "w") as early:
        process = box.serve()
        assert box.fifo.is_fifo()
        early.write("start\n")
    process.wait_for_log("window 1 is recording")


def test_the_default_fifo_is_private_and_goes_with_the_tree(unprivileged_box):
    box = unprivileged_box
    process = box.serve(fifo=None, env={"XDG_RUNTIME_DIR": str(box.folder)})
    fifo = Path(box.ctl(process.pid, "status")["fifo"])
    assert fifo == box.folder / "libprof" / f"{process.pid}.fifo" and fifo.is_fifo()
    assert stat.S_IMODE(fifo.stat().st_mode) == 0o600
    assert stat.S_IMODE(fifo.parent.stat().st_mode) == 0o700
    process.finish()
    assert not fifo.exists()


def test_the_fifo_exists_before_main(box):
    box.run("test", "-p", box.fifo, fifo=box.fifo)


def test_fifo_off_leaves_prof_working(box):
    process = box.serve(fifo="OFF")
    assert box.ctl(process.pid, "status")["fifo"] == ""
    assert not list(box.folder.glob("**/*.fifo")) and not (box.folder / "OFF").exists()


def test_a_fifo_that_the_user_made_is_used_and_stays(box):
    os.mkfifo(box.fifo)
    writer = box.start("sh", "-c", "echo start > ctl", preload=None)
    process = box.serve()
    process.wait_for_log("window 1 is recording")
    writer.finish()
    process.finish()
    assert box.fifo.is_fifo()


def make_foreign_fifo(path):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    os.mkfifo(path, 0o644)
    os.chown(path, NOBODY, NOBODY)


@pytest.mark.parametrize("make, reason", [
    (lambda path: path.write_text("start\nmy notes\n"), "some other file"),
    (lambda path: path.write_text("# my notes\n"), "some other file"),
    (lambda path: path.write_text("start\n" * 5000), "some other file"),
    (lambda path: path.mkdir(), "some other file"),
    (lambda path: path.symlink_to("elsewhere"), "some other file"),
    (make_foreign_fifo, "another user"),
])
def test_something_else_at_the_path_is_reported_and_left_alone(box, make, reason):
    make(box.fifo)
    before = box.fifo.lstat()
    process = box.serve()
    [message] = messages(process)
    assert str(box.fifo) in message and reason in message and "left alone" in message
    assert "windows" not in box.ctl(process.pid, "status")
    process.finish()
    after = box.fifo.lstat()
    assert (after.st_ino, after.st_mode, after.st_ctime_ns) == (
        before.st_ino, before.st_mode, before.st_ctime_ns)


def test_a_fifo_in_use_by_another_tree_is_left_to_it(box):
    first, second = box.serve(), box.serve()
    assert "another profiled program is using it" in second.log()
    second.finish()
    box.send("start\n")
    first.wait_for_log("window 1 is recording")


def test_the_path_is_free_again_after_a_kill(box):
    first = box.serve()
    first.kill()
    first.wait()
    second = box.serve()
    box.send("start\n")
    second.wait_for_log("window 1 is recording")
    second.finish()
    wait_for(lambda: not box.fifo.exists(), "the FIFO to go")
