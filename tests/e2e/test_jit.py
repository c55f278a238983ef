"""Names for generated code, from /tmp/perf-PID.map."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.sandbox import NOBODY, WORKLOADS, wait_for
from harness.traces import Trace

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.fixture
def map_of():
    """The path of a pid's map, which is removed afterwards."""
    paths = []

    def path_of(pid):
        paths.append(Path(f"/tmp/perf-{pid}.map"))
        return paths[-1]

    yield path_of
    for path in paths:
        path.unlink(missing_ok=True)


class Jit:
    def __init__(self, box, program="generates_code", **options):
        self.box = box
        self.process = box.start(program, **{"heap_rate": 1, "fifo": box.fifo, **options})
        self.pid, self.start, self.size, self.work = self.process.stdout.readline().split()
        self.process.ask("0")

    def line(self, name):
        return f"{self.start} {self.size} {name}\n".encode(errors="surrogateescape")

    def dump(self):
        [file] = self.box.ctl(self.box.fifo, "dump", "heap")["files"]
        return self.box.profile("heap", file["path"].split(".")[-3])


def callers_of_work(profile):
    return {sample.names[1] for sample in profile.samples if sample.names[0] == "work"}


def test_names_follow_the_file_and_outlive_process_and_file(each_users_box, map_of):
    box = each_users_box
    jit = Jit(box)
    path = map_of(jit.pid)
    path.unlink(missing_ok=True)
    assert callers_of_work(jit.dump()) == {"[unknown]"}
    with open(path, "wb", buffering=0) as file:
        os.chown(path, box.user or os.geteuid(), -1)
        file.write(jit.line("first") + jit.line("second one")[:-4])
        assert callers_of_work(jit.dump()) == {"first"}
        file.write(b"one\n")
    path.unlink()
    allocated = int(jit.process.ask("150"))
    jit.process.kill()
    assert box.await_profile("heap").cum("alloc_space", "second one") == allocated
    cpu = box.await_profile("cpu")
    assert cpu.flat("cpu", "second one") > 0.7 * cpu.cum("cpu", "main") > 0


def test_a_map_that_is_written_just_before_the_end(box, map_of):
    jit = Jit(box)
    map_of(jit.pid).write_bytes(jit.line("late"))
    jit.process.kill()
    assert callers_of_work(box.await_profile("heap")) == {"late"}


def test_in_a_module_the_map_names_only_what_has_no_symbol(box, map_of):
    stripped = box.folder / "stripped"
    subprocess.run(["strip", "-o", stripped, box.program("generates_code")], check=True, timeout=60)
    for program, expected in [("generates_code", "work"), (stripped, "builtin")]:
        jit = Jit(box, program, fifo="off")
        map_of(jit.pid).write_bytes(jit.line("generated") + f"{jit.work} 20 builtin\n".encode())
        jit.process.finish()
        samples = box.profile("heap", pid=jit.pid).samples
        assert {s.names[0] for s in samples if "generated" in s.names} == {expected}


def test_hostile_names_stay_text(box, map_of):
    jit = Jit(box)
    name = '\x1b[2J%s%n"\\<script>\r;\udcff' + "x" * 100000
    map_of(jit.pid).write_bytes(b"\0\xff junk\n" + jit.line(name))
    profile = jit.dump()
    assert callers_of_work(profile) == {name[:1024].replace("\udcff", "\ufffd")}
    text = box.prof("top", profile.path, "--sample", "alloc_space", "--cum").output
    assert "\\x1b[2J%s%n" in text and "\x1b" not in text


def make_old(path, source):
    shutil.copy(source, path)
    os.utime(path, (0, 0))


def make_foreign(path, source):
    shutil.copy(source, path)
    os.chown(path, NOBODY, NOBODY)


@pytest.mark.parametrize("make, reason", [
    (lambda path, source: path.symlink_to(source), "not a regular file"),
    (lambda path, source: os.mkfifo(path), "not a regular file"),
    (lambda path, source: os.link(source, path), "second name"),
    (make_old, "older than the process"),
    pytest.param(make_foreign, "another user", marks=needs_root),
], ids=["symlink", "fifo", "hard link", "stale", "foreign"])
def test_a_file_that_may_not_be_the_processs_own_is_refused(box, map_of, make, reason):
    jit = Jit(box)
    source, path = map_of(f"{jit.pid}-source"), map_of(jit.pid)
    source.write_bytes(jit.line("planted"))
    make(prepared := map_of(f"{jit.pid}-prepared"), source)
    prepared.rename(path)  # So that it is never seen half made.
    profile = jit.dump()
    assert callers_of_work(profile) == {"[unknown]"} and reason in profile.notes()


def test_a_huge_map_is_read_in_part_and_says_so(box, map_of):
    jit = Jit(box)
    map_of(jit.pid).write_bytes(jit.line("early") + b"\n" * 2_000_000 + jit.line("beyond"))
    profile = jit.dump()
    assert callers_of_work(profile) == {"early"} and "too large" in profile.notes()


@needs_root
def test_pid_and_tmp_are_the_processs_own(box):
    isolate = ["unshare", "--pid", "--fork", "--mount"]
    if box.run(*isolate, "true", preload=None, status=None).returncode:
        pytest.skip("namespaces are not allowed here")
    # The program and the library lie under /tmp, so they are loaded before it is covered.
    shell = box.start(*isolate, box.program("generates_code"), heap_rate=1)
    pid, start, size, _ = shell.stdout.readline().split()
    shell.ask("0")
    [outer_pid] = Path(f"/proc/{shell.pid}/task/{shell.pid}/children").read_text().split()
    box.run("nsenter", "-t", outer_pid, "--mount", "mount", "-t", "tmpfs", "none", "/tmp",
            preload=None)
    box.ctl(shell.pid, "dump", "heap")  # As a tick would, had this /tmp been there from the start.
    Path(f"/proc/{outer_pid}/root/tmp/perf-{pid}.map").write_text(f"{start} {size} inside\n")
    shell.finish()
    assert pid == "1"
    assert callers_of_work(box.await_profile("heap", program="generates_code")) == {"inside"}


def maps_its_code_twice(pid):
    program = os.readlink(f"/proc/{pid}/exe")
    mappings = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
                if line.endswith(program)]
    return len({int(addresses.split("-")[0], 16) - int(offset, 16)
                for addresses, access, offset, *_ in mappings if "x" in access}) > 1


def test_node_shows_javascript_functions_in_every_kind(box, map_of):
    node = box.start("node", "--perf-basic-prof", "--interpreted-frames-native-stack",
                     "--single-threaded", WORKLOADS / "named.js", profiles="all,trace", cpu_hz=1000)
    perf_map = map_of(node.pid)
    truth = json.loads(node.stdout.readline())
    has_a_copy = maps_its_code_twice(node.pid)

    def total_in(profile, column, function):
        names = {line.split(" ", 2)[2] for line in perf_map.read_text().splitlines()
                 if f"{function} " in line}
        return profile.total(column, lambda sample: not names.isdisjoint(sample.names))

    def is_seen_waiting():
        [file] = box.ctl(node.pid, "dump", "threads")["files"]
        return total_in(box.profile("threads", file["path"].split(".")[-3]), "goroutine",
                        "awaitInput")

    wait_for(is_seen_waiting, "the main thread to wait")
    node.finish()
    cpu, wall = box.profile("cpu"), box.profile("wall")
    for function, ms in truth.items():
        assert total_in(cpu, "cpu", function) == pytest.approx(ms * 1e6, rel=0.1)
        assert total_in(wall, "wall", function) > 0
    assert total_in(box.profile("heap"), "alloc_space", "makeBuffer") >= 64 << 20
    assert total_in(box.profile("peak"), "inuse_space", "makeBuffer") >= 64 << 20
    [trace] = box.files("*.trace.json.gz")
    assert any("longTask " in event.get("name", "") for event in Trace(trace).events)
    assert cpu.share("cpu", "[unknown]") < 0.01
    # Compiled code reaches C++ through the builtins. Node's own builds map a copy of them, which
    # the map does not list; Debian's does not.
    names_a_copy = any(frame.name.startswith("Builtins_") and not frame.mapping
                       for sample in cpu.samples for frame in sample.frames)
    assert names_a_copy == has_a_copy
