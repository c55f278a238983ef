"""prof spans, on windows whose every sample is known."""

import pytest

from harness.windows import MS, timed, write_kind

USUAL = {"main;update;physics;spin": 1.5, "main;draw;spin": 0.5, "main;pace;sleep_ms;std::sleep": 6}


def write_loop(folder, spikes, kind="wall", count=100, tid=5, pid=100):
    """`spikes` maps a frame's number to the milliseconds that some stacks add to the usual."""
    samples, spans = [timed("main;load_level", 900, tid=tid)], []
    for frame in range(1, count + 1):
        labels = {"frame": frame, "tid": tid, "thread": "game"}
        work = [*USUAL.items(), *spikes.get(frame, {}).items()]
        spans.append(timed("frame", sum(ms for _, ms in work), start=frame * 8 * MS, **labels))
        for stack, ms in work:
            state = "blocked" if "sleep" in stack else "running"
            if kind == "wall" or state == "running":
                samples.append(timed(stack, ms, state=state, **labels))
    write_kind(folder, "spans", spans, pid=pid)
    write_kind(folder, kind, samples, pid=pid)
    return folder


def causes(span):
    return [(c["function"], c["inside"], c["waiting"], round(c["extra_ns"] / MS))
            for c in span["causes"]]


@pytest.mark.parametrize("spike, expected", [
    ({"main;update;physics;spin": 30}, [("physics", "spin", False, 30)]),
    ({"main;update;rebuild;spin": 30}, [("rebuild", "spin", False, 30)]),
    ({"main;update;rebuild;sort": 30}, [("sort", None, False, 30)]),
    ({"main;load;sleep_ms;std::sleep;[vdso]": 30}, [("load", "std::sleep", True, 30)]),
    ({"main;update;gc": 20, "main;save;std::sleep": 10},
     [("gc", None, False, 20), ("save", "std::sleep", True, 10)]),
    ({f"main;script;f{i}": 1 for i in range(30)}, [("script", None, False, 30)]),
    ({"[not visible]": 30}, [("[not visible]", None, False, 30)]),
])
def test_the_function_to_blame(report, tmp_path, spike, expected):
    slowest = report("spans", write_loop(tmp_path, {40: spike}))["slowest"]
    assert (slowest[0]["frame"], slowest[0]["duration_ns"]) == (40, 38 * MS)
    assert causes(slowest[0]) == expected and causes(slowest[1]) == []


@pytest.mark.parametrize("cpu_ms, is_noted", [(190, False), (40, True), (0, False)])
def test_waiting_for_a_processor_is_noted(prof, tmp_path, cpu_ms, is_noted):
    write_kind(write_loop(tmp_path, {}), "cpu", [timed("main", cpu_ms)])
    note = "threads were ready to run for 200 ms and got"
    assert (note in prof("spans", tmp_path).stdout) == is_noted
    assert "ready to run" not in prof("spans", tmp_path, "--kind", "cpu").stdout
    assert "ready to run" not in prof("spans", tmp_path, "--scope", "absent").stdout


def test_text_report(prof, tmp_path):
    write_loop(tmp_path, {40: {"main;update;rebuild": 32}, 70: {"main;load;std::sleep": 16}})
    assert prof("spans", tmp_path, "-n", "3").stdout.splitlines()[3:] == [
        "    count    median       p99       max     total  name",
        "      100   8.00 ms   24.0 ms   40.0 ms    848 ms  frame",
        "",
        "frame 40: 40.0 ms, 5.0 times the median, at 320 ms",
        "   +32.0 ms  rebuild (called by update)",
        "frame 70: 24.0 ms, 3.0 times the median, at 560 ms",
        "   +16.0 ms  load, waiting in std::sleep (called by main)",
        "frame 1: 8.00 ms, 1.0 times the median, at 8.00 ms",
        "             no function stands out",
        "(97 more; -n 0 shows all)",
        "",
        "+ is the wall time that a function took beyond its mean in the other spans of that name.",
        "For all of one span: prof top --kind wall --frame 40",
    ]


def test_without_wall_the_cpu_profile_explains(prof, report, tmp_path):
    write_loop(tmp_path, {40: {"main;rebuild": 30}, 70: {"main;std::sleep": 20}}, "cpu")
    found = report("spans", tmp_path)
    assert found["explained_by"] == "cpu"
    assert [causes(span) for span in found["slowest"][:2]] == [[("rebuild", None, False, 30)], []]
    assert "cover only 2.00 ms of it; a wall profile" in prof("spans", tmp_path).stdout
    next(tmp_path.glob("*.cpu.pprof")).unlink()
    assert "record the wall or the cpu profile" in prof("spans", tmp_path).stdout


def test_a_chosen_frame_is_still_compared_with_all(report, tmp_path):
    write_loop(tmp_path, {40: {"main;a": 30}, 70: {"main;b": 20}})
    found = report("spans", next(tmp_path.glob("*.wall.pprof")), "--frame", "70")
    assert found["names"][0]["count"] == 100
    assert [causes(span) for span in found["slowest"]] == [[("b", None, False, 20)]]


def test_each_thread_has_its_own_frames(report, tmp_path):
    write_loop(tmp_path, {40: {"main;a": 30}})
    write_loop(tmp_path, {40: {"main;b": 20}}, count=50, tid=6, pid=101)
    found = report("spans", tmp_path, "-n", "2")
    assert [(name["tid"], name["count"]) for name in found["names"]] == [(5, 100), (6, 50)]
    assert [causes(span)[0][::3] for span in found["slowest"]] == [("a", 30), ("b", 20)]


def test_summed_spans_count_towards_percentiles_and_the_typical(report, tmp_path):
    get = {"scope": "GET /"}
    write_kind(tmp_path, "spans", [
        timed("GET /", 600, 600, bucket=MS, **get), timed("GET /", 1995, 399, bucket=5 * MS, **get),
        timed("GET /", 52, span=9, start=1, **get),
        timed("rare", 3, scope="rare", span=8, start=2)])
    write_kind(tmp_path, "wall", [
        timed("serve;parse", 1998, **get), timed("serve;parse", 52, span=9, **get)])
    found = report("spans", tmp_path)
    assert found["names"][0] == {
        "name": "GET /", "type": "scope", "count": 1000, "median_ns": MS, "p99_ns": 5 * MS,
        "max_ns": 52 * MS, "total_ns": 2647 * MS}
    [cause] = found["slowest"][0]["causes"]
    assert (cause["function"], cause["extra_ns"], cause["typical_ns"]) == ("parse", 50 * MS, 2 * MS)
    assert report("spans", tmp_path, "--scope", "rare")["names"] == found["names"][1:]


def test_a_scope_is_explained_by_those_inside_it(report, tmp_path):
    spans, samples = [], []
    for root, ms in [(10, 1), (20, 1), (30, 41)]:
        labels = {"root_scope": "request", "root_span": root}
        spans += [timed("request", ms + 2, scope="request", span=root, start=root),
                  timed("request;query", ms + 1, scope="query", span=root + 1, parent_span=root,
                        start=root, **labels),
                  timed("request;query;scan", ms, scope="scan", span=root + 2, parent_span=root + 1,
                        start=root, **labels)]
        samples.append(timed("serve;read_rows", ms, scope="scan", span=root + 2, **labels))
    write_kind(tmp_path, "spans", spans)
    write_kind(tmp_path, "wall", samples)
    slowest = report("spans", tmp_path, "-n", "3")["slowest"]
    assert {span["span"]: causes(span) for span in slowest} == dict.fromkeys(
        [30, 31, 32], [("read_rows", None, False, 40)])
    chosen = report("spans", tmp_path, "--span", "11")["slowest"]
    assert [span["span"] for span in chosen] == [11, 12]


def test_a_base_gives_its_percentiles_beside(report, tmp_path):
    before = write_loop(tmp_path / "before", {1: {"main;a": 90}}, count=10, tid=9, pid=9)
    found = report("spans", write_loop(tmp_path / "after", {2: {"main;b": 12}}), "--base", before)
    [name] = found["names"]
    assert (name["max_ns"], name["base"]["max_ns"], name["base"]["count"]) == (20 * MS, 98 * MS, 10)
    assert causes(found["slowest"][0]) == [("b", None, False, 12)]


def test_a_window_without_spans_says_how_to_get_them(refusal, tmp_path):
    write_kind(tmp_path, "cpu", [])
    assert "--frame FUNCTION" in refusal("spans", tmp_path)


def test_a_real_loop_is_blamed_on_its_own_functions(box, report):
    """Each frame is asked for by number, because on a busy machine others may be slower."""
    box.run("example_frames")
    assert report("spans", box.out)["names"][0]["count"] == 240
    computing, blocked = (report("spans", box.out, "--frame", frame)["slowest"][0]["causes"]
                          for frame in [80, 160])
    assert ("find_paths", False) in [(cause["function"], cause["waiting"]) for cause in computing]
    [cause] = [cause for cause in blocked if cause["function"] == "load_texture"]
    assert cause["waiting"] and "nanosleep" in cause["inside"] and cause["caller"] == "main"
