"""prof report: its graphs, tables and locks, clicked through in headless Chromium."""

import re

from selenium.webdriver.common.keys import Keys

from harness import page_reading
from harness.foreign import Builder
from harness.page_reading import flats, tint
from harness.sandbox import WORKLOADS, wait_for
from harness.windows import TYPES, timed, write_kind

RIGHT_BUTTON = 2

browser, out, report = page_reading.browser, page_reading.out, page_reading.report


def write_cpu(folder):
    """The flame graph's third row is parse (60%), render (30%), and main's own 10%."""
    return write_kind(folder, "cpu", [
        timed("main;parse;read_token", 400, thread="reader", scope="load"),
        timed("main;parse;parse;copy", 200, thread="reader", scope="nested", root_scope="load"),
        timed("main;render;copy", 300, thread="painter", scope="draw"),
        timed("main", 100, thread="painter"),
    ])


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
