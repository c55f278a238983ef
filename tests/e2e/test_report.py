"""prof report: its page, clicked through in headless Chromium."""

import re

import pytest
from selenium.webdriver.common.keys import Keys

from harness.browser import Browser
from harness.foreign import Builder
from harness.sandbox import WORKLOADS, wait_for
from harness.windows import MS, TYPES, timed, write_kind

RIGHT_BUTTON = 2


@pytest.fixture(scope="module")
def browser():
    with Browser() as one_for_all:
        yield one_for_all


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def report(browser, prof, out, tmp_path):
    """Opens the report of `out`. No page may throw an error, or ask for anything but itself."""
    path = tmp_path / "report.html"

    def open_report(*options, profile=out, fragment=""):
        prof("report", profile, *options, "-o", path)
        return browser.open(path, fragment)

    browser.errors(), browser.requests()
    yield open_report
    assert browser.errors() == []
    assert {url.partition("#")[0] for url in browser.requests()
            if not url.startswith(("data:", "about:"))} == {path.as_uri()}


def write_cpu(folder):
    """The flame graph's third row is parse (60%), render (30%), and main's own 10%."""
    return write_kind(folder, "cpu", [
        timed("main;parse;read_token", 400, thread="reader", scope="load"),
        timed("main;parse;parse;copy", 200, thread="reader", scope="nested", root_scope="load"),
        timed("main;render;copy", 300, thread="painter", scope="draw"),
        timed("main", 100, thread="painter"),
    ])


def flats(page):
    return {row[-2]: row[0] for row in page.rows("#functions") if row[0] != "0"}


def tint(color):
    red, _, blue = color
    return "red" if red > blue + 20 else "blue" if blue > red + 20 else "grey"


def test_flame_graph_zooms_and_inverts(report, out):
    write_cpu(out)
    page = report()
    assert page.box(0.5, 0) == ["all", "1.00 s (100.0%)"]
    assert page.box(0.59, 2) == ["parse", "600 ms (60.0%)"]
    assert page.box(0.61, 2) == ["render", "300 ms (30.0%)"]
    assert page.box(0.91, 2) == []

    page.click_box(0.3, 2)
    assert page.box(0.65, 3) == ["read_token", "400 ms (40.0%)"]
    assert page.box(0.99, 4) == ["copy", "200 ms (20.0%)"]
    page.press(Keys.ESCAPE)
    assert page.box(0.65, 3)[0] == "copy"

    page.click("#invert")
    assert page.box(0.49, 1) == ["copy", "500 ms (50.0%)"]
    assert page.box(0.29, 2) == ["render", "300 ms (30.0%)"]
    assert page.box(0.31, 2) == ["parse", "200 ms (20.0%)"]


def test_search_counts_each_stack_once(report, out):
    write_cpu(out)
    page = report()
    page.press("/")
    page.press("PARSE")
    assert page.text("#matched") == "Matched 600 ms (60.0%)"
    assert tint(page.box_color(0.7, 2)) == "grey"
    assert page.box_color(0.3, 2) == page.box_color(0.5, 3) != page.box_color(0.7, 2)
    page.press("|^co")
    assert page.text("#matched") == "Matched 900 ms (90.0%)"
    page.click("#view-table")
    assert [row[-2] for row in page.rows("#functions")] == ["copy", "parse"]
    page.find("#search").send_keys("(")
    assert page.text("#matched") == "No match"


def test_callers_and_callees(report, out):
    write_cpu(out)
    page = report()
    page.click_box(0.7, 3, RIGHT_BUTTON)
    assert page.text("#center") == "copy 500 ms (50.0%)"
    assert page.rows("#callers") == [["render", "60.0%", "300 ms"], ["parse", "40.0%", "200 ms"]]
    assert page.box(0.8, 2) == ["parse", "200 ms (20.0%)"]
    page.click_box(0.8, 2)
    assert page.rows("#callers") == [["main", "100.0%", "600 ms"]]
    assert [row[0] for row in page.rows("#callees")] == ["read_token", "parse"]


def test_table_sorts(report, out):
    write_cpu(out)
    page = report(fragment="view=table")
    assert [row[:5] for row in page.rows("#functions")[:2]] == [
        ["500 ms", "50.0%", "500 ms", "50.0%", "copy"],
        ["400 ms", "40.0%", "400 ms", "40.0%", "read_token"]]
    for column, order in [("cum", "main parse copy read_token render"),
                          ("cum", "render read_token copy parse main"),
                          ("name", "copy main parse read_token render")]:
        page.click(f"#functions-by-{column}")
        assert [row[4] for row in page.rows("#functions")] == order.split()
    page.click("#functions-row-2")
    assert page.text("#center") == "parse 600 ms (60.0%)"

    write_kind(out, "cpu", [timed(f"f{n}", n) for n in range(1, 151)])
    page = report(fragment="view=table")
    page.click("#functions-more")
    assert list(flats(page)) == [f"f{n}" for n in range(150, 0, -1)]


def test_filters_by_thread_process_and_scope(report, out):
    write_cpu(out)
    write_kind(out, "cpu", [timed("main;serve", 50, thread="reader")], program="helper", pid=200)
    page = report(fragment="view=table")
    page.choose("#filter-thread", "reader")
    assert flats(page) == {"read_token": "400 ms", "copy": "200 ms", "serve": "50.0 ms"}
    assert "helper 200 – 50.0 ms" in page.texts("#filter-pid option")
    page.choose("#filter-pid", "200")
    assert flats(page) == {"serve": "50.0 ms"}
    page.choose("#filter-scope", "load")
    assert "No sample passes the filters" in page.text(".empty")
    page.click("#unfilter")
    page.choose("#filter-scope", "load")
    assert flats(page) == {"read_token": "400 ms", "copy": "200 ms"}


def test_threads_of_one_name_are_told_apart(report, out):
    write_kind(out, "cpu", [timed(f"job_{tid}", tid, thread="app", tid=tid) for tid in (11, 12)])
    page = report(fragment="view=table")
    page.choose("#filter-tid", "11")
    assert flats(page) == {"job_11": "11.0 ms"}


def test_difference_is_red_and_blue(report, out, tmp_path):
    write_kind(out, "cpu", [timed("main;grew", 400), timed("main;same", 300),
                            timed("main;shrank", 50)])
    write_kind(out, "cpu", [], program="helper", pid=101)
    write_kind(tmp_path / "old", "cpu", [timed("main;grew", 100), timed("main;same", 300),
                                         timed("main;shrank", 200), timed("main;gone", 100)], pid=7)
    page = report("--base", tmp_path / "old")
    assert [tint(page.box_color(x, 2)) for x in (0.2, 0.55, 0.8, 0.95)] == [
        "red", "grey", "blue", "blue"]
    assert page.box(0.95, 2) == ["gone", "0 (0.0%), -100 ms from 100 ms in the base"]
    # The base's process has another pid, and is found by its program.
    page = report("--base", tmp_path / "old", fragment="view=table&label.pid=100")
    assert list(flats(page).items()) == [
        ("grew", "+300 ms"), ("shrank", "-150 ms"), ("gone", "-100 ms")]


def test_every_kind_is_shown_and_explained(report, out):
    kinds = [kind for kind in TYPES if kind != "spans"]
    for kind in kinds:
        values = [1024 * (column + 1) for column in range(len(TYPES[kind]))]
        write_kind(out, kind, [(f"main;in_{kind}", values, {})])
    page = report("--kind", "peak", fragment="view=table")
    assert flats(page) == {"in_peak": "2.00 KiB"}
    explanations = set()
    for kind in kinds:
        page.click(f"#kind-{kind}")
        assert list(flats(page)) == [f"in_{kind}"]
        explanations.add((page.text("#meaning").partition(". ")[2], page.text("main .help")))
    assert [len(set(texts)) for texts in zip(*explanations)] == [len(kinds)] * 2
    page.click("#kind-heap")
    assert flats(page) == {"in_heap": "4.00 KiB"}
    page.choose("#measure", "alloc_objects")
    assert flats(page) == {"in_heap": "1,024"}


def test_empty_views_say_why(report, out):
    write_kind(out, "cpu", [timed("[lost]", 10)], notes=["only 1 CPU sample"])
    write_kind(out, "mutex", [], notes=["set mutex_fraction to 1"])
    page = report()
    assert page.text("#notes") == "only 1 CPU sample"
    page.box(0.5, 1)
    assert "weight" in page.text("#tooltip")
    for control, reason in [("#kind-mutex", "set mutex_fraction to 1"),
                            ("#view-locks", "set mutex_fraction to 1"),
                            ("#view-frames", "LIBPROF_FRAME")]:
        page.click(control)
        assert reason in page.text(".empty")


def test_locks_pair_holders_with_waiters(report, out, tmp_path):
    write_kind(out, "mutex", [timed("main;flush", 300, 3, lock="table", thread="writer"),
                              timed("main;trim", 100, lock="table"), timed("log", 20, lock="file")])
    write_kind(out, "block", [timed("main;look_up", 400, 4, lock="table", wait="mutex"),
                              timed("print", 20, lock="file", wait="mutex"),
                              timed("idle", 900, lock="work", wait="condition")])
    write_kind(out, "mutex", [timed("elsewhere", 5, lock="table")], pid=200)
    page = report(fragment="view=locks")
    assert page.rows("#locks") == [["table", "mutex", "app 100", "400 ms", "400 ms", "4"],
                                   ["file", "mutex", "app 100", "20.0 ms", "20.0 ms", "1"],
                                   ["table", "", "app 200", "5.00 ms", "–", "1"],
                                   ["work", "condition", "app 100", "–", "900 ms", "1"]]
    assert page.texts("#holders li") == ["300 msflush ← main3 waits · thread writer",
                                         "100 mstrim ← main1 wait"]
    assert page.texts("#waiters li b") == ["look_up"]
    page.click("#locks-row-3")
    assert "Only a mutex or rwlock has a holder" in page.text("#holders")
    page.click("#locks-row-1")
    assert page.texts(".sides li b") == ["log", "print"]
    page.click("#waiters-graph")
    assert page.box(0.99, 1) == ["print", "20.0 ms (100.0%)"]

    write_kind(tmp_path / "old", "mutex", [timed("flush", 105, lock="table")], pid=7)
    page = report("--base", tmp_path / "old", fragment="view=locks")
    assert page.rows("#locks")[0][3:5] == ["405 ms", "+300 ms"]


def write_frames(folder):
    """Twenty frames of 8 ms. The 6th computes for 24 ms more, and the 15th waits for 12 ms more."""
    spans, wall, start_ms = [], [timed("main;start_up", 500, tid=1)], 0
    for frame in range(1, 21):
        where = {"thread": "game", "tid": 1, "frame": frame}
        parts = [("update;think", 3, "running"), ("present;sleep", 5, "blocked"),
                 *{6: [("update;collide", 24, "running")],
                   15: [("load;read", 12, "blocked")]}.get(frame, [])]
        wall += [timed(f"main;{stack}", ms, state=state, **where) for stack, ms, state in parts]
        wall.append(timed("other_thread", 8, tid=2, frame=frame))
        length_ms = sum(ms for _, ms, _ in parts)
        spans.append(timed("frame", length_ms, start=start_ms * MS, **where))
        start_ms += length_ms
    write_kind(folder, "wall", wall)
    write_kind(folder, "spans", spans[::-1])


def middle_of(frame):
    return (frame - 0.5) / 20


def test_bars_are_stacked_under_a_budget(report, out):
    write_frames(out)
    page = report()
    assert page.text("#series-summary") == (
        "20 frames · median 8.00 ms · 99% within 32.0 ms · slowest 32.0 ms · 2 over budget")
    assert page.text("#total") == "wall time: 196 ms"
    assert page.find("#budget").get_attribute("value") == "8.33"
    assert page.tooltip("#bars", middle_of(15), 100) == [
        "Frame 15: 20.0 ms", "began at 136 ms on thread game", "12.0 ms (60.0%) waiting in read",
        "5.00 ms (25.0%) waiting in sleep", "3.00 ms (15.0%) think"]

    def colors(frame):
        """At 2, 6, 18 and 30 ms of a scale whose 162 pixels are 32 ms."""
        return [tuple(page.color("#bars", middle_of(frame), 172 - ms * 162 // 32))
                for ms in (2, 6, 18, 30)]

    think, sleep, nothing, _ = colors(10)
    collide = colors(6)[1]
    assert colors(6) == [think, collide, collide, sleep]
    assert len({think, sleep, nothing, collide, colors(15)[2]}) == 5

    page.find("#budget").send_keys(Keys.CONTROL, "a", Keys.NULL, "25")
    assert page.text("#series-summary").endswith("1 over budget")
    budget_line = {page.color("#bars", 0.8 + x / 1000, 45)[3] for x in range(8)}
    assert budget_line == {0, 255}
    page.choose("#stack", "step")
    assert page.texts("#legend span") == [
        "update", "waiting in present", "waiting in load", "no samples"]


def test_frames_are_chosen_by_click_drag_and_keys(report, out):
    write_frames(out)
    page = report()
    page.click_bar(middle_of(6))
    assert page.text("#selection") == "Frame 6: 32.0 ms"
    assert page.box(0.1, 3) == ["collide", "24.0 ms (75.0%)"]
    page.click("#versus")
    assert page.box(0.1, 3)[1] == "24.0 ms (75.0%), +24.0 ms from 0 in typical"
    assert [tint(page.box_color(x, 3)) for x in (0.1, 0.8, 0.9)] == ["red", "grey", "grey"]

    for keys, selection in [([Keys.RIGHT], "Frame 7: 8.00 ms"),
                            ([Keys.LEFT, Keys.LEFT], "Frame 5: 8.00 ms"),
                            ([Keys.SHIFT, Keys.RIGHT, Keys.RIGHT],
                             "Frame 5 and 2 more: 48.0 ms in all")]:
        page.press(*keys)
        assert page.text("#selection") == selection
    page.click("#next-over")
    assert page.text("#selection") == "Frame 15: 20.0 ms"

    page.click_bar(middle_of(16), drag_to=middle_of(13))
    assert page.text("#meaning").startswith("wall time: 44.0 ms against 32.0 ms")
    page.click("#view-table")
    assert flats(page) == {"read": "+12.0 ms"}

    page = report("--focus", "collide")
    assert page.tooltip("#bars", middle_of(6), 100)[2:] == [
        "24.0 ms (75.0%) collide", "8.00 ms (25.0%) no samples"]


def test_requests_include_nested_scopes(report, out):
    """Request 1 has a query in a query, with a fetch in it. 98 quick requests have no detail."""
    get = {"scope": "GET /", "thread": "worker"}
    inner = {"root_scope": "GET /", "root_span": 1, "start": MS}
    write_kind(out, "spans", [
        timed("GET /", 50, span=1, start=0, **get),
        timed("GET /;query", 40, scope="query", span=2, parent_span=1, **inner),
        timed("GET /;query;query", 35, scope="query", span=3, parent_span=2, **inner),
        timed("GET /;query;query;fetch", 30, scope="fetch", span=4, parent_span=3, **inner),
        timed("GET /", 98 * 2, 98, scope="GET /", bucket=2 * MS)], start_ms=100)
    write_kind(out, "wall", [
        timed("serve;reply", 10, span=1, **get), timed("serve;reply", 196, **get),
        timed("serve;plan", 10, scope="query", span=2, root_scope="GET /", root_span=1),
        timed("serve;read", 30, scope="fetch", span=4, root_scope="GET /", root_span=1)])
    write_kind(out, "spans", [timed("GET /", 4, span=1, start=5 * MS, **get)], pid=200)
    write_kind(out, "wall", [timed("serve;reply", 4, span=1, **get)], pid=200)
    page = report(fragment="view=frames")
    assert page.text("#series-summary").startswith(
        "100 requests · median 2.00 ms · 99% within 4.00 ms")
    page.click_bar(0.75)
    page.click("#versus")
    assert page.text("#meaning").startswith("wall time: 50.0 ms against 2.50 ms")
    page.choose("#series", "scope:query")
    assert page.tooltip("#bars", 0.5, 100)[2:] == ["30.0 ms (75.0%) read", "10.0 ms (25.0%) plan"]


def test_a_spike_shows_among_more_frames_than_pixels(report, out):
    write_kind(out, "spans", [timed("frame", 40 if frame == 3001 else 8, tid=1, frame=frame,
                                    start=frame * 40 * MS) for frame in range(1, 6001)])
    page = report()
    page.click_bar(0.5005)
    assert page.text("#selection") == "Frame 3001: 40.0 ms"
    page.point("#strip", 0.75, 10, 0, drag_to=0.999)
    page.click_bar(0.001)
    assert 4490 < int(re.search(r"\d+", page.text("#selection"))[0]) < 4510
    page.click("#slowest")
    assert page.tooltip("#bars", 0.5005, 100)[0] == "Frame 3001: 40.0 ms"
    page.choose("#order", "slowest")
    page.turn_wheel("#bars", 0, -4000)
    wait_for(lambda: page.address().get("range") == ["1-10"], "the zoom")
    assert page.tooltip("#bars", 0.09, 100)[0] == "Frame 3001: 40.0 ms"


def test_without_wall_time_bars_show_cpu_time(report, out):
    write_kind(out, "spans", [timed("frame", 10, tid=1, frame=1, start=0),
                              timed("quick", 5, 5, scope="quick", bucket=MS)])
    write_kind(out, "cpu", [timed("main;sum<a<b>, c>::operator>>", 4, tid=1, frame=1)])
    page = report()
    assert page.tooltip("#bars", 0.5, 100)[2:] == [
        "6.00 ms (60.0%) waiting, or no samples", "4.00 ms (40.0%) sum<…>::operator>>"]
    page.choose("#series", "scope:quick")
    assert "There are no bars" in page.text("#spans")


def test_the_address_keeps_the_view(report, out):
    write_cpu(out)
    page = report()
    page.choose("#filter-thread", "reader")
    page.click_box(0.9, 3)
    page.find("#search").send_keys("copy")
    wait_for(lambda: page.address().get("search") == ["copy"], "the address")
    page = report(fragment=page.driver.current_url.partition("#")[2])
    assert page.text("#matched") == "Matched 200 ms (33.3%)"
    assert page.box(0.1, 4) == ["copy", "200 ms (33.3%)"]
    page.click("#view-table")
    page.driver.back()
    wait_for(lambda: page.texts("#invert"), "the flame graph")

    page = report(fragment="view=x&kind=x&sample=x&zoom=main&zoom=x&bars=9-1&sort=x")
    assert page.box(0.1, 2)[0] == "parse"


def test_light_and_dark(report, out):
    def is_dark():
        paper = page.find("body").value_of_css_property("background-color")
        darkness = {int(re.search(r"\d+", paper)[0]) < 128, page.box_color(0.5, 0)[0] < 128}
        assert len(darkness) == 1
        return darkness.pop()

    def prefer(scheme):
        page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    write_cpu(out)
    page = report()
    assert not is_dark()
    try:
        prefer("dark")
        wait_for(lambda: page.text("#theme") == "Light", "the system's theme")
        assert is_dark()
        page.click("#theme")
        assert not is_dark() and page.address() == {"theme": ["light"]}
    finally:
        prefer("")


def test_hostile_names_stay_text(report, out):
    names = ["</script><script>document.body.remove()</script>", "__proto__", "<!-- \"'\\ &amp;",
             "<img src=missing.png onerror=document.body.remove()>", "a&view=table#%zz+ \u2028😀"]
    everything = "".join(names)
    labels = {"thread": everything, "scope": everything, "span": 1, "lock": everything,
              **{name: name for name in names}}
    for kind in ["cpu", "mutex", "block"]:
        write_kind(out, kind, [timed(names, 10, **labels), timed("x", 1, thread="x")],
                   notes=[everything])
    write_kind(out, "spans", [timed([everything], 10, start=0, **labels)])
    page = report()
    assert page.texts("#series option") == [everything]
    assert page.tooltip("#bars", 0.5, 100)[0] == f"{everything} (span 1): 10.0 ms"
    page.click("#view-flame")
    assert page.text("#notes") == everything
    assert [page.box(0.5, row + 1)[0] for row in range(len(names))] == names
    page.choose("#filter-__proto__", "__proto__")
    page.click_box(0.5, len(names))
    page = report(fragment=page.driver.current_url.partition("#")[2])
    assert page.text("#total") == "CPU time: 10.0 ms"
    page.click("#show-callers")
    assert page.text("#center").startswith(names[-1])
    page.click("#view-table")
    assert {row[-2] for row in page.rows("#functions")} == set(names)
    page.click("#view-locks")
    assert page.rows("#locks")[0][0] == everything
    assert page.texts("img, body script:not(#data)") == []


def test_the_deepest_stack_can_be_scrolled_to(report, out):
    write_kind(out, "cpu", [timed(["main", *["recurse"] * 4094, "leaf"], 10), timed("other", 5)])
    page = report()
    height = page.run("const flame = document.querySelector('.flame');"
                      "flame.scrollTop = flame.scrollHeight; return flame.clientHeight")
    assert page.tooltip(".flame", 0.5, height - 10)[:2] == ["leaf", "10.0 ms (66.7%)"]


def test_a_real_programs_table_agrees_with_prof_top(report, box):
    with open(WORKLOADS / "work.sql") as script:
        box.run("sqlite3", ":memory:", stdin=script)
    rows = report(profile=box.out, fragment="view=table").rows("#functions")
    top = box.prof("top", "-n", "0", box.out).output
    lines = {" ".join(line.split()) for line in top.splitlines()}
    assert len(rows) > 20 and "sqlite3VdbeExec" in [row[4] for row in rows]
    for flat, _, cum, _, name, _ in rows:
        pattern = rf"{flat} \S+ {cum} \S+ {re.escape(name)}( .*)?"
        assert any(re.fullmatch(pattern, line) for line in lines), (flat, cum, name)


def test_a_real_loops_slow_frame_shows_its_cause(report, box):
    box.run("example_frames")
    page = report(profile=box.out, fragment="kind=cpu")
    assert page.text("#series-summary").startswith("240 frames")
    page.click_bar(79.5 / 240)
    assert page.text("#selection").startswith("Frame 80: ")
    page.click("#view-table")
    recorded = {name for sample in box.profile("cpu").samples for name in sample.names
                if sample.labels.get("frame") == 80 and sample.values["cpu"]}
    assert "find_paths" in recorded
    assert {row[4] for row in page.rows("#functions")} == recorded


def test_a_foreign_file_with_odd_samples(report, tmp_path):
    builder = Builder([("widgets", "count")])
    builder.sample([builder.location("inlined", "caller"), builder.location(address=0x40)], [7])
    builder.sample([builder.location("gone")], [-2])
    builder.sample([], [1])
    page = report(profile=builder.write(tmp_path / "foreign.pb.gz"))
    assert [page.box(0.5, row)[0] for row in range(4)] == ["all", "0x40", "caller", "inlined"]
    assert page.text("#meaning").startswith("widgets: 8 against 2")
    assert tint(page.box_color(0.8, 1)) == "blue"


def test_failure_leaves_an_older_page_alone(prof, out, tmp_path):
    page = tmp_path / "report.html"
    page.write_text("older")
    write_cpu(out).write_bytes(b"\x1f\x8b damaged")
    assert prof("report", out, check=False).returncode == 2
    result = prof("report", out, "-o", page, check=False)
    assert result.returncode == 1 and "app.100.1.cpu.pprof" in result.stderr
    assert page.read_text() == "older"
