"""Debian's stripped programs, built without frame pointers: whole stacks and no wrong names."""

import lzma
import random
import resource

import pytest

from harness.name_check import wrong_names
from harness.profiles import go_pprof
from harness.sandbox import WORKLOADS
from harness.servers import Redis

FAST = {"cpu_hz": 4000, "heap_rate": "16K"}
ROOTS = {"__libc_start_main", "clone3", "clone"}


def assert_sound(box, *functions):
    cpu, heap = box.profile("cpu"), box.profile("heap")
    assert cpu.total("samples") >= 200
    # Judged by the frames themselves, not by what libprof says about them.
    rooted = cpu.total("samples", lambda sample: not ROOTS.isdisjoint(sample.names[-2:])
                       or sample.names[-1].startswith(("_dl_start", "ld-linux")))
    assert rooted >= 0.995 * cpu.total("samples")
    assert cpu.whole_share("cpu") >= 0.98
    assert set(functions) <= cpu.names()
    for profile in [cpu, heap]:
        checked, wrong = wrong_names(profile)
        assert checked >= 5 and not wrong
        assert "Showing nodes" in go_pprof("-top", profile.path)
    return cpu


def run_and_compare(box, *command, **options):
    plain = box.run(*command, preload=None, **options).output
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert box.run(*command, **options, **FAST).output == plain
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    used_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    assert box.profile("cpu").total("cpu") / 1e9 == pytest.approx(used_s, rel=0.05)
    return plain


def test_sqlite3(unprivileged_box):
    run_and_compare(unprivileged_box, "sqlite3", ":memory:",
                    input=(WORKLOADS / "work.sql").read_text())
    cpu = assert_sound(unprivileged_box, "sqlite3_step")
    assert cpu.share("cpu", "sqlite3VdbeExec") > 0.9
    assert any(name.startswith("libsqlite3.so.0+0x") for name in cpu.names())


def test_python3(unprivileged_box):
    run_and_compare(unprivileged_box, "python3", "-", input=(WORKLOADS / "work.py").read_text())
    assert_sound(unprivileged_box, "_PyEval_EvalFrameDefault", "deflate")


def test_xz_on_two_threads(unprivileged_box):
    box = unprivileged_box
    words = random.Random(1)
    text = " ".join(str(words.getrandbits(12)) for _ in range(800000)).encode()
    (box.folder / "text").write_bytes(text)
    run_and_compare(box, "xz", "-k", "-f", "--no-warn", "-T2", "--block-size=1MiB", "text")
    assert lzma.decompress((box.folder / "text.xz").read_bytes()) == text
    assert len(assert_sound(box).label_values("tid") - {None}) >= 2
    assert "libprof: wrote " in box.processes[-1].log(), "although xz closes stderr before it exits"


def test_one_window_of_redis(unprivileged_box):
    box = unprivileged_box
    redis = Redis(box, start="manual", fifo=box.fifo, **FAST)
    assert redis.ask("ping") == "PONG"  # It listens before initServer has returned.
    box.send("start\n")
    redis.process.wait_for_log("is recording")
    redis.load(150000)
    box.send("stop\n")
    redis.process.wait_for_log("wrote ")
    assert redis.ask("ping") == "PONG"
    cpu = assert_sound(box, "processCommand", "zaddGenericCommand")
    assert cpu.share("cpu", "aeMain") > 0.95 and "initServer" not in cpu.names()

    used_bytes = int(redis.ask("info", "memory").split("used_memory:")[1].split()[0])
    live_bytes = box.profile("heap").total("inuse_space")
    assert 0.6 * used_bytes < live_bytes < 1.1 * used_bytes, "redis counts sizes rounded up"
    redis.stop()
