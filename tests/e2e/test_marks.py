"""Scopes, frames and commands through libprof.h."""

import json
import os
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from pytest import approx

from harness.machine import MS, require_perf
from harness.profiles import go_pprof
from harness.sandbox import Sandbox
from harness.traces import Trace

ROOT = Path(__file__).resolve().parents[2]


def total(profile, column, name=None, **labels):
    return profile.total(column, lambda sample: labels.items() <= sample.labels.items()
                         and (name is None or name in sample.names))


def test_two_kinds_of_request_in_one_function_get_their_own_cpu(box):
    require_perf(box)
    truth = box.truth("marked", "two_kinds", cpu_hz=5000)
    profile = box.profile("cpu")
    for name, cpu_ns in truth.items():
        assert total(profile, "samples", scope=name) >= 2000
        assert total(profile, "cpu", "shared_work", scope=name) == approx(cpu_ns, rel=0.1)
    assert box.profile("spans").total("spans") == 1000


@pytest.fixture(scope="module", params=["marked", "marked_without_pie"])
def every_kind(installation, request):
    with Sandbox(installation) as box:
        yield box, box.truth(request.param, "every_kind", profiles="all", heap_rate=1,
                             labels="tenant=none,site=here")


@pytest.mark.parametrize("kind, function", [
    ("cpu", "shared_work"), ("wall", "hold_gate"), ("wall", "shared_work"), ("mutex", "hold_gate")])
def test_samples_carry_the_labels_of_their_spans(every_kind, kind, function):
    box, ids = every_kind
    samples = [s for s in box.profile(kind).samples if function in s.names]
    expected = {"scope": "inner", "span": ids["inner"], "root_scope": "outer", "frame": 1,
                "root_span": ids["outer"], "tenant": "blue", "site": "here"}
    assert samples and all(expected.items() <= sample.labels.items() for sample in samples)
    assert "gone" not in samples[0].labels


def test_a_thread_goes_back_to_the_scope_around_and_another_can_join_it(every_kind):
    box, truth = every_kind
    blocks = {s.values["inuse_space"]: s.labels for s in box.profile("heap").samples
              if "keep" in s.names}
    assert {size: (labels.get("scope"), labels.get("root_scope"), labels["frame"], labels["tenant"])
            for size, labels in blocks.items()} == {
        1111: ("inner", "outer", 1, "blue"), 2222: ("outer", None, 1, "blue"),
        3333: (None, None, 2, "none")}
    waited = total(box.profile("block"), "delay", "wait_at_gate", span=truth["outer"])
    assert waited == approx(truth["waited_ns"], rel=0.1)


def test_the_spans_file_has_each_finished_span(every_kind):
    box, truth = every_kind
    profile = box.profile("spans")
    assert profile.types == [("spans", "count"), ("wall", "nanoseconds")]
    spans = {sample.names[0]: sample for sample in profile.samples}
    assert list(sorted(spans, key=lambda name: spans[name].labels["start"])) == [
        "frame", "outer", "middle", "inner"]
    inner = spans["inner"]
    assert inner.names == ["inner", "middle", "outer"]
    assert inner.values == {"spans": 1, "wall": approx(truth["inner_ns"], rel=0.1)}
    assert (inner.labels["span"], inner.labels["parent_span"]) == (truth["inner"], truth["middle"])


def test_pprof_focuses_on_a_scope_and_roots_at_it(every_kind):
    path = every_kind[0].profile("heap").path
    assert "1111B" in go_pprof("-top", "-unit=B", "-tagfocus=scope=inner", "-focus=keep", path)
    traces = go_pprof("-traces", "-tagroot=root_scope,scope", "-focus=keep", path)
    assert "_start inner outer -" in " ".join(traces.split())


def test_requests_interleave_on_one_event_loop(box):
    truth = box.truth("marked", "event_loop", heap_rate=1)
    heap, turns = box.profile("heap"), truth["turns"]
    allocated = Counter()
    for sample in (s for s in heap.samples if "keep" in s.names):
        labels = sample.labels
        allocated[labels.get("scope"), labels.get("span")] += sample.values["alloc_space"]
    assert allocated.pop((None, None)) == 7 and len(allocated) == truth["requests"]
    assert {(name, size) for (name, _), size in allocated.items()} == {
        ("odd", turns), ("even", 2 * turns)}
    assert heap.label_values("root_scope") == {None}
    assert box.profile("spans").total("spans") == truth["requests"]


def test_totals_since_load_have_names_but_no_ids(box):
    process = box.start("marked", "many", 1, start="manual")
    process.stdout.readline()
    box.ctl(process.pid, "dump", "heap")
    heap = box.profile("heap", "dump1")
    assert "request" in heap.label_values("scope") and heap.label_values("span") == {None}


@pytest.mark.parametrize("start", ["manual", "now"])
def test_a_saved_scope_has_files_of_its_own_and_no_other_threads_work(each_users_box, start):
    box = each_users_box
    require_perf(box)
    truth = box.truth("marked", "saved", start=start, heap_rate=1)
    for window, cpu_ns in [("part", truth["inner_ns"]), ("slow_one", truth["outer_ns"])]:
        cpu = box.profile("cpu", window)
        assert cpu.cum("cpu", "shared_work") == approx(cpu_ns, rel=0.1, abs=2 * MS)
        assert cpu.total("samples") >= 5
        for kind in ["cpu", "wall", "heap", "mutex"]:
            assert not {"other_work", "disturb", "stranger"} & box.profile(kind, window).names()
    assert box.profile("wall", "slow_one").cum("wall", "nap") == approx(truth["nap_ns"], rel=0.2)
    assert box.profile("heap", "slow_one").flat("inuse_space", "saved") == 5555
    assert box.profile("spans", "slow_one").label_values("scope") == {"slow/one", "part"}
    [trace] = box.files("*.slow_one.trace.json.gz")
    trace = Trace(trace)
    assert trace.time_in("nap") == approx(truth["nap_ns"], rel=0.2) and trace.time_in("shared_work")
    assert trace.named("slow/one", "b") and not trace.time_in("other_work")


def test_misuse_is_harmless(box):
    process = box.run("marked", "misuse", heap_rate=1)
    assert json.loads(process.output) == {"kept_errno": 1}
    assert box.profile("spans").label_values("scope") == {
        "[unnamed]", "x" * 127, "a\"\n\x1b\ufffd<b>", "handed over"}
    heap = box.profile("heap", pid=process.pid)
    assert {s.labels.get("scope"): s.values["inuse_space"] for s in heap.samples
            if "keep" in s.names and s.labels.get("scope")} == {"outer": 40, "deep": 300}
    assert total(heap, "inuse_space", "keep") == 343
    assert total(heap, "inuse_space", "keep", root_scope="outer", scope="deep") == 300
    assert box.files("*.left_and_saved.cpu.pprof") and "reserved, as 'pid' is" in process.log()


def test_marks_make_no_system_call(box):
    """The timer's handler makes a few of its own, which are left out."""
    box.run("marked", "signposts", cpu_hz=0,
            wrapper=["strace", "-o", "calls", "-e", "signal=none", "-e",
                     "trace=!clock_gettime,rt_sigreturn,timer_settime"])
    assert (box.folder / "calls").read_text().split("getpgrp")[1].count("\n") == 1
    assert box.profile("spans").total("spans") == 2001


def own_bytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0]) * 1024


def test_a_million_requests_are_all_counted_in_flat_memory(box):
    process = box.start("marked", "many", 4, heap_rate="1K")
    process.stdout.readline()
    collector = box.ctl(process.pid, "status")["collector_pid"]
    process.ask("")
    before = own_bytes(collector)
    process.ask("")
    process.ask("")
    assert own_bytes(collector) - before < 8 << 20
    process.finish()

    spans = box.profile("spans")
    kept = {s.labels["span"]: s.values["wall"] for s in spans.samples if "span" in s.labels}
    assert spans.total("spans") == 1_000_000 and len(kept) == 20_000
    assert sum(wall_ns >= 200 * MS for wall_ns in kept.values()) >= 4
    for bucket in (s for s in spans.samples if "span" not in s.labels):
        mean = bucket.values["wall"] / bucket.values["spans"]
        assert bucket.labels["bucket"] / 1.03 - 1 <= mean <= min(kept.values())
    heap = box.profile("heap")
    assert total(heap, "alloc_space", scope="request") == approx(100e6, rel=0.1)
    assert heap.label_values("span") <= {None, *kept}


def test_slow_keeps_detail_only_for_slow_spans(box):
    box.run("marked", "many", 1, input="", slow="150ms", heap_rate="1K")
    spans = box.profile("spans")
    kept = [s for s in spans.samples if "span" in s.labels]
    assert kept and all(sample.values["wall"] >= 150 * MS for sample in kept)
    assert spans.total("spans") == 250_000
    assert box.profile("heap").label_values("span") <= {None, *(s.labels["span"] for s in kept)}


def test_marks_add_wall_only_to_the_default_profiles(box):
    box.run("marked", "misuse", dir=box.folder / "chosen", profiles="cpu")
    assert not list(box.folder.glob("chosen/*.wall.pprof"))
    process = box.run("marked", "every_kind")
    assert total(box.profile("wall", pid=process.pid), "wall", "hold_gate", scope="inner")


def test_commands_from_inside(box):
    process = box.run("marked", "commands", "start cpu name=in", "set labels a=b\\c",
                      "stop name=in", "stop", "get\nstop", "", start="manual")
    lines = process.output.splitlines()
    assert lines[:2] == ["0 window in is recording cpu", "0 labels is now a=b\\c (was none)"]
    assert f"wrote {box.profile('cpu', 'in').path}" in process.output
    assert lines[-4:] == ["-1 no window is open; `start` opens one",
                          *["-1 give one command, on one line of at most 4096 bytes"] * 2,
                          "-1 -1 unk"]


def test_a_stopped_collector_does_not_hang_a_command(box):
    process = box.start("marked", "commands", "# pause", "status", "# pause")
    process.stdout.readline()
    collector = box.ctl(process.pid, "status")["collector_pid"]
    os.kill(collector, signal.SIGSTOP)
    try:
        assert process.ask("").startswith("-1 the collector has not replied yet")
    finally:
        os.kill(collector, signal.SIGCONT)


@pytest.mark.parametrize("program", ["marked", "marked_without_pie"])
def test_without_the_preload_marks_do_nothing(box, program):
    assert box.truth(program, "every_kind", preload=None)["outer"] == 0
    assert box.run(program, "commands", "status", preload=None).output == (
        "-1 libprof.so is not preloaded\n-1 -1 lib\n")


@pytest.mark.parametrize("compiler", [["gcc", "-std=c99", "-xc"], ["clang", "-std=c11", "-xc"],
                                      ["g++", "-std=c++11", "-xc++"]])
def test_the_header_is_clean_under_strict_warnings(compiler):
    subprocess.run([*compiler, "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only", "-",
                    "-I", ROOT / "preload/include"], input=b"#include <libprof.h>\n", check=True,
                   timeout=60)


def test_the_c_example_shows_its_two_spikes(box):
    require_perf(box)
    box.run("example_frames")
    frames = {s.labels["frame"]: s.values["wall"] for s in box.profile("spans").samples}
    assert len(frames) == 240 and frames[80] > 60 * MS and frames[160] > 80 * MS
    wall, cpu = box.profile("wall"), box.profile("cpu")
    assert total(cpu, "cpu", "find_paths", frame=80) == approx(60 * MS, rel=0.1)
    assert total(wall, "wall", "load_texture", frame=160) == approx(80 * MS, rel=0.25)
    assert len(cpu.label_values("frame")) > 0.9 * len(frames)


def test_frames_and_scopes_are_in_the_trace(box):
    truth = box.truth("marked", "every_kind", profiles="trace")
    [trace] = map(Trace, box.files("*.trace.json.gz"))
    [begin], [end] = trace.named("inner", "b"), trace.named("inner", "e")
    assert end["ns"] - begin["ns"] == approx(truth["inner_ns"], rel=0.1)
    [frame] = [each for each in trace.slices if each.category == "frame"]
    assert frame.began < begin["ns"] < end["ns"] < frame.ended


def test_the_cpp_example_follows_its_request_to_another_thread(box):
    box.run("example_requests")
    cpu = box.profile("cpu")
    assert total(cpu, "cpu", scope="rank", root_scope="search", customer="small")
    assert box.profile("cpu", "search").label_values("customer") - {None} == {"large"}


def test_the_python_example_runs_with_and_without_libprof(box):
    box.run("python3", ROOT / "examples/scopes.py", preload=None)
    box.run("python3", ROOT / "examples/scopes.py")
    cpu = box.profile("cpu")
    assert total(cpu, "cpu", "deflate", scope="compress") == cpu.cum("cpu", "deflate") > 0
    assert box.profile("spans").label_values("scope") == {"derive key", "compress"}
