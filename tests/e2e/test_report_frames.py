"""prof report: the bars of frames and requests, clicked through in headless Chromium."""

import re

from selenium.webdriver.common.keys import Keys

from harness import page_reading
from harness.page_reading import flats, tint
from harness.sandbox import wait_for
from harness.windows import MS, timed, write_kind

browser, out, report = page_reading.browser, page_reading.out, page_reading.report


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


def test_the_slowest_of_all_requests_is_named(report, out):
    write_kind(out, "spans", [timed(name, ms, scope=name, span=ms, start=ms * MS)
                              for name, ms in [("GET /", 1), ("GET /<b>", 9), ("GET /a", 2)]])
    write_kind(out, "wall", [timed("serve", 9, scope="GET /<b>", span=9)])
    page = report(fragment="view=frames")
    assert "slowest 9.00 ms (GET /<b>) · " in page.text("#series-summary")
    page.choose("#series", "scope:GET /a")
    assert "slowest 2.00 ms · " in page.text("#series-summary")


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
