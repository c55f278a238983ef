"""The options that every report shares, and prof merge and prof export, which pass them on."""

import pytest

from harness.foreign import CPU, Builder, cpu
from harness.profiles import Profile, go_pprof
from harness.reports import flats
from harness.windows import MS, timed, write_kind


@pytest.fixture
def window(tmp_path):
    """Scope 1 holds scope 2, which holds scope 3."""
    inside = {"root_scope": "request", "root_span": 1, "thread": "worker"}
    write_kind(tmp_path, "cpu", [
        timed("main;idle", 1, thread="main"),
        timed("main;operator[]", 2, thread="main", frame=7),
        timed("main;draw", 4, thread="main", frame=9),
        timed("serve;route", 8, thread="worker", scope="request", span=1, user="ann"),
        timed("serve;query", 16, scope="query", span=2, **inside),
        timed("serve;query;parse", 32, scope="parse", span=3, **inside),
        timed("serve;other", 64, thread="worker", scope="query", span=4, user="bob"),
    ])
    write_kind(tmp_path, "spans", [
        timed("request;query", 48, scope="query", span=2, parent_span=1, start=1, **inside),
        timed("request;query;parse", 32, scope="parse", span=3, parent_span=2, start=2, **inside),
    ])
    return tmp_path


@pytest.mark.parametrize("options, expected", [
    ("--focus query", "query parse"),
    ("--focus ^q --focus draw", "query parse draw"),
    ("--focus operator[]", "operator[]"),
    (r"--focus (?i)^S\w+ --ignore parse|other", "route query"),
    ("--label thread=main", "idle operator[] draw"),
    ("--label user=ann --label user=bob", "route other"),
    ("--label user=ann --label scope=query", ""),
    ("--label scope= --label pid=100", "idle operator[] draw"),
    ("--label absent=1", ""),
    ("--scope request", "route query parse"),
    ("--scope query", "query other"),
    ("--span 1", "route query parse"),
    ("--span 2", "query parse"),
    ("--span 3", "parse"),
    ("--frame 7", "operator[]"),
    ("--frame 7-9", "operator[] draw"),
])
def test_filters(report, window, options, expected):
    top = report("top", window, *options.split())
    assert {name for name, flat in flats(top).items() if flat} == set(expected.split())
    assert (top["total"], top["unfiltered_total"]) == (sum(flats(top).values()), 127 * MS)


def test_what_the_filters_keep_is_said(prof, window):
    assert "keep 25.2% of the whole profile's 127 ms" in prof("top", window, "--span", "3").stdout
    assert "No sample passes the filters" in prof("top", window, "--scope", "absent").stdout


def test_a_mistyped_scope_gets_the_nearest_name(prof, window):
    for command in ["top", "spans"]:
        assert "the nearest name is 'query'" in prof(command, window, "--scope", "querry").stdout
    for name in ["query", "request", "absent"]:
        assert "nearest" not in prof("top", window, "--scope", name).stdout


@pytest.mark.parametrize("options", [
    "--label thread", "--span x", "--span 0", "--frame 9-7", "--frame 1-", "--binary /absent",
])
def test_bad_values_are_wrong_usage(refusal, options):
    assert all(word in refusal("top", *options.split(), status=2) for word in options.split())


def test_a_kind_is_found_beside_a_file_and_in_a_base(report, refusal, tmp_path):
    for run, bytes in [("old", 100), ("new", 300)]:
        path = write_kind(tmp_path / run, "cpu", [timed("f", 1)])
        heap = write_kind(tmp_path / run, "heap", [("g", [1, bytes, 1, bytes], {})])
    assert flats(report("top", path, heap, "--kind", "heap")) == {"g": 300}
    assert flats(report("top", heap, "--base", tmp_path / "old")) == {"g": 200}
    assert "no mutex profile lies beside" in refusal("top", path, "--kind", "mutex")
    foreign = cpu({"f": 1}).write(tmp_path / "foreign")
    assert "different kinds" in refusal("top", heap, "--base", foreign)


def test_merge(prof, window):
    write_kind(window, "cpu", [timed("main;idle", 100, thread="main")], pid=101)
    merged = window / "merged"
    prof("merge", window, "--label", "thread=main", "-o", merged)
    profile = Profile(merged)
    assert (profile.total("cpu"), profile.flat("cpu", "idle")) == (107 * MS, 101 * MS)
    assert profile.label_values("pid") == {100, 101}
    assert profile.message.duration_nanos == 1000 * MS, "the two processes shared that second"
    assert "107ms total" in go_pprof("-top", merged)


def test_a_merged_difference_stays_one(prof, report, tmp_path):
    before, after = (cpu({"f": n}).write(tmp_path / f"{n}") for n in [4, 5])
    prof("merge", after, "--base", before, "-o", tmp_path / "change")
    assert report("top", tmp_path / "change")["functions"][0]["flat_percent"] == 25
    assert "10ms 25.00%" in go_pprof("-top", tmp_path / "change")


def test_a_failed_merge_keeps_the_old_file(refusal, window):
    (window / "merged").write_text("old")
    assert "different kinds" in refusal("merge", *window.glob("*.pprof"), "-o", window / "merged")
    assert (window / "merged").read_text() == "old"
    assert "needs -o FILE" in refusal("merge", window, status=2)


def test_export(prof, refusal, tmp_path):
    path = write_kind(tmp_path / "new", "cpu", [
        timed("main;b", 1, tid=1), timed("main;b", 2, tid=2), timed("main;a;a", 4), timed([], 8),
        timed(["#x;y\n", "step 2"], 16)])
    assert prof("export", path, "--format", "folded").stdout.splitlines() == [
        f"[no stack] {8 * MS}", rf"_x:y\x0a;step_2 {16 * MS}", f"main;a;a {4 * MS}",
        f"main;b {3 * MS}"]

    base = write_kind(tmp_path / "old", "cpu", [timed("main;b", 1, 5), timed("main;c", 1, 7)])
    prof("export", path, "--base", base, "--focus", "main", "--sample", "samples", "-o",
         tmp_path / "folded")
    assert (tmp_path / "folded").read_text() == "main;a;a 0 1\nmain;b 5 2\nmain;c 7 0\n"
    assert "takes folded" in refusal("export", path, "--format", "csv", status=2)


def test_the_runtime_can_be_hidden(prof, tmp_path):
    builder = Builder(CPU)
    builder.message.mapping.add(id=1, filename=builder.string("/lib/libc.so.6"))
    memcpy, qsort, start = (builder.location(name, mapping_id=1)
                            for name in ["memcpy", "qsort", "start_thread"])
    builder.sample([memcpy, builder.location("std::copy", "fill"), start], [1, 8])
    builder.sample([builder.location("compare"), qsort, builder.location("sort"),
                    builder.location("[truncated]")], [1, 4])
    builder.sample([memcpy, start], [1, 4])
    path = builder.write(tmp_path / "a")
    assert "75% of flat is in libc or the C++ library; --hide-runtime" in prof("top", path).stdout
    assert prof("export", path, "--hide-runtime").stdout.splitlines() == [
        "[truncated];sort;qsort;compare 4", "fill 8", "start_thread;memcpy 4"]


def test_hiding_the_runtime_is_suggested_for_labels_and_differences(prof, tmp_path):
    old, new = (write_kind(tmp_path / run, "cpu", [timed("warm", 100, thread="a"),
                                                   timed("login;std::copy", ms, thread="a")])
                for run, ms in [("old", 10), ("new", 300)])
    assert "75% of flat is in libc" in prof("top", new, "--by", "thread").stdout
    for first, second in [(old, new), (new, old)]:
        assert "100% of flat is in libc" in prof("top", first, "--base", second).stdout
    assert "of flat is in libc" not in prof("top", old, "--by", "thread").stdout
    assert "of flat is in libc" not in prof("top", new, "--base", old, "--hide-runtime").stdout
