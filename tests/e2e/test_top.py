"""prof top, on profiles that are built here."""

import gzip
import random
import subprocess
from pathlib import Path

import pytest

from harness.foreign import CPU, HEAP, MUTEX, Builder, build, cpu
from harness.profiles import go_pprof
from harness.reports import flats
from harness.sandbox import TIMEOUT_S
from harness.windows import MS, TYPES, timed, write_kind

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def top(report):
    return lambda *arguments, **options: report("top", *arguments, **options)


@pytest.fixture
def failure(refusal):
    return lambda *arguments, **options: refusal("top", *arguments, **options)


def random_profile(rng, lowest_value, drops_frames):
    builder = Builder(CPU)
    names = [f"function_{i}" for i in range(rng.randint(3, 40))]
    locations = [
        builder.location(*rng.choices(names, k=rng.randint(1, 4)), address=0x1000 + i)
        for i in range(60)
    ]
    for i in range(200):
        stack = rng.choices(locations, k=rng.randint(0, 12))
        builder.sample(stack, [rng.randint(0, 5), rng.randint(lowest_value, 10**9)])
        builder.message.sample[-1].label.add(key=builder.string("id"), num=rng.getrandbits(40) + i)
    if drops_frames:
        builder.message.drop_frames = builder.string(r"function_(?:1\d*|2)")
        builder.message.keep_frames = builder.string("function_1[0-4]")
    return builder


def go_top(*arguments, unit="ns"):
    """Gives the total, and flat and cum by function."""
    text = go_pprof("-top", f"-unit={unit}", "-nodefraction=0", "-nodecount=0", "-symbolize=none",
                    *arguments)
    heading, table = text.split("cum%\n")
    total = int(heading.split(" total")[0].split()[-1].rstrip(unit))
    rows = [line.removesuffix("inline)").removesuffix("partial-").removesuffix(" (").split(None, 5)
            for line in table.splitlines()]
    return total, {row[5]: (int(row[0].rstrip(unit)), int(row[3].rstrip(unit))) for row in rows}


def numbers(report):
    rows = {row["name"]: (row["flat"], row["cum"]) for row in report["functions"]}
    return report.get("base_total", report["total"]), rows


@pytest.mark.parametrize("seed", range(20))
def test_numbers_agree_with_go_pprof(top, tmp_path, seed):
    rng = random.Random(seed)
    lowest_value = -(10**9) if seed % 4 == 3 else 0

    def write(name):
        return random_profile(rng, lowest_value, seed % 5 == 4).write(tmp_path / name)

    paths = [write(f"{i}.pprof") for i in range(1 + seed % 3)]
    ours, theirs = {
        1: (["--focus", "_[12]$", "--ignore", "_0"],
            ["-focus=_[12]$", "-ignore=_0", "-relative_percentages"]),
        2: (["--base", write("base")], [f"-diff_base={tmp_path / 'base'}"]),
    }.get(seed % 5, ([], []))
    assert numbers(top(*paths, *ours, "-n", "0")) == go_top(*theirs, *paths)


def test_the_profiles_of_gos_runtime(top, prof, report, tmp_path):
    source = ROOT / "tests/workloads/own_profiles.go"
    subprocess.run(["go", "build", "-o", "app", source], cwd=tmp_path, check=True, timeout=300)
    subprocess.run(["./app"], cwd=tmp_path, check=True, timeout=TIMEOUT_S)
    for kind, unit, function in [("cpu", "ns", "main.(*hasher).churn"), ("heap", "B", "main.hoard"),
                                 ("allocs", "B", "main.hoard"), ("block", "ns", "main.wait")]:
        path = tmp_path / f"{kind}.pprof"
        ours = numbers(top(path, "-n", "0"))
        assert ours == go_top(path, unit=unit) and function in ours[1]
    assert top(tmp_path / "goroutine.pprof")["total"] >= 1
    assert "empty" in prof("top", tmp_path / "mutex.pprof").stdout

    path = tmp_path / "cpu.pprof"
    assert top(path, "--by", "job")["values"][0]["value"] == "hashing"
    for command, rows, text in [("list", "lines", "HOT LINE"), ("disasm", "instructions", "imul")]:
        function = report(command, "main.(*hasher).churn", path)["functions"][0]
        assert any(text in row["text"] for row in function[rows])
        assert sum(row["flat"] for row in function[rows]) == function["flat"] > 0


def test_text_report(prof, tmp_path):
    comments = ["command: ./app --fast", "note: raise cpu_hz", "timer: posix", "note: raise cpu_hz"]
    stacks = {"parse<parse<main": 150, "emit<main": 49, "main": 1}
    path = cpu(stacks, comments=comments, duration_ns=2500 * MS).write(tmp_path / "a.pprof")
    assert prof("top", path).stdout.splitlines() == [
        "cpu profile of ./app --fast",
        "Total cpu: 2.00 s, 200 samples, duration 2.50 s",
        "",
        "    flat   flat%       cum    cum%  function",
        "  1.50 s   75.0%    1.50 s   75.0%  parse",
        "  490 ms   24.5%    490 ms   24.5%  emit",
        " 10.0 ms    0.5%    2.00 s  100.0%  main",
        "",
        "flat: CPU time spent in the function's own code",
        "cum:  the same, for the function and everything it called",
        "",
        "note: raise cpu_hz",
    ]


@pytest.mark.parametrize(
    "value, unit, text",
    [
        (999, "nanoseconds", "999 ns"),
        (999_999, "nanoseconds", "1.00 ms"),
        (7200, "seconds", "7200 s"),
        (1023, "bytes", "1023 B"),
        (1536, "kilobytes", "1.50 MiB"),
        (1234567, "count", "1234567"),
        (12, "joules", "12 joules"),
        (-(2**63), "count", str(2**63 - 1)),
    ],
)
def test_units(prof, tmp_path, value, unit, text):
    path = build([("cost", unit)], {"f": [value]}).write(tmp_path / "a.pprof")
    assert f"Total cost: {text}\n" in prof("top", path).stdout


def test_rows_order_and_column(prof, top, tmp_path):
    path = cpu({f"f{i}<main": i for i in range(1, 31)}).write(tmp_path / "a.pprof")
    assert list(flats(top(path))) == [f"f{i}" for i in range(30, 10, -1)]
    assert "(11 more;" in prof("top", path).stdout
    assert flats(top("--cum", path, "-n2", "--sample", "samples")) == {"main": 0, "f30": 30}


def test_locations_without_a_function(top, tmp_path):
    builder = Builder(CPU)
    builder.message.mapping.add(
        id=9, memory_start=0x7000, file_offset=0x2000, filename=builder.string("/lib/libz.so.1")
    )
    builder.sample([builder.location(mapping_id=9, address=0x7123)], [1, 2])
    builder.sample([builder.location(address=0xABC)], [1, 1])
    assert flats(top(builder.write(tmp_path / "a.pprof"))) == {"libz.so.1+0x2123": 2, "0xabc": 1}


def test_an_empty_profile_says_so(prof, top, tmp_path):
    path = cpu({}, comments=["note: too short"]).write(tmp_path / "a.pprof")
    text = prof("top", path).stdout
    assert "empty" in text and "note: too short" in text and "flat" not in text
    assert top(path)["functions"] == []


def test_heap_columns(prof, top, tmp_path):
    path = build(HEAP, {"f": [4, 400, 1, 100]}).write(tmp_path / "app.1.1.heap.pprof")
    assert top(path)["total"] == top(tmp_path, "--kind", "heap")["total"] == 100
    assert top(tmp_path, "--kind", "ALLOCS")["total"] == 400
    assert "not yet freed" in prof("top", path).stdout


def test_allocations_show_when_all_was_freed(prof, top, tmp_path):
    path = build(HEAP, {"f": [4, 400, 0, 0]}).write(tmp_path / "a.pprof")
    assert "so this shows alloc_space" in prof("top", path).stdout
    assert (top(path)["kind"], top(path)["sample_type"]) == ("heap", "alloc_space")
    assert top(path, "--sample", "inuse_space")["total"] == 0


def test_only_a_mutex_profile_blames_the_holder(prof, tmp_path):
    profile = build(MUTEX, {"f": [1, MS]})
    assert "held" in prof("top", profile.write(tmp_path / "app.1.1.mutex.pprof")).stdout
    assert "held" not in prof("top", profile.write(tmp_path / "app.1.1.block.pprof")).stdout


@pytest.mark.parametrize("window", ["1", "load-5"])
def test_a_folder_gives_its_newest_window(prof, top, tmp_path, window):
    def write(name, mtime, run, function, count):
        comments = [f"window: {run}", f"command: {function}", f"note: about {function}"]
        profile = cpu({function: count}, comments=comments, duration_ns=count * 1000 * MS)
        profile.write(tmp_path / "libprof.out/latest" / name, mtime)

    write(f"app.10.{window}.cpu.pprof", 100, "old run", "old", 1)
    write("app.10.9.cpu.pprof", 150, "other window", "other", 1)
    write(f"app.10.{window}-2.cpu.pprof", 200, "new run", "parent", 3)
    write(f"sh.11.{window}.cpu.pprof", 201, "new run", "child", 2)
    write(f"app.10.{window}.wall.pprof", 300, "new run", "other kind", 1)

    report = top(cwd=tmp_path)
    assert flats(report) == {"parent": 30 * MS, "child": 20 * MS}
    assert (report["command"], report["notes"]) == ("parent", ["about parent"])
    assert "5 samples, duration 3.00 s, 2 processes" in prof("top", cwd=tmp_path).stdout


def test_files_without_a_window_comment_stay_apart(top, tmp_path):
    cpu({"old": 1}).write(tmp_path / "app.2.1.cpu.pprof", 100)
    cpu({"new": 1}).write(tmp_path / "app.1.1.cpu.pprof", 200)
    assert list(flats(top(tmp_path))) == ["new"]


def test_a_damaged_neighbour_is_reported_and_left_out(prof, tmp_path):
    (tmp_path / "app.1.1.cpu.pprof").write_text("damaged")
    cpu({"work": 1}, comments=["window: 1"]).write(tmp_path / "app.2.1.cpu.pprof", 2**32)
    result = prof("top", tmp_path)
    assert "work" in result.stdout
    assert "app.1.1.cpu.pprof" in result.stderr and "left out" in result.stderr


def test_a_folder_without_the_profile_says_what_to_do(failure, tmp_path):
    assert "libprof.out/latest does not exist; record" in failure(cwd=tmp_path)
    assert "prof run" in failure(tmp_path)
    cpu({}).write(tmp_path / "foreign.pprof")
    assert "give the files" in failure(tmp_path)
    build(MUTEX, {}).write(tmp_path / "libprof.out/latest/app.1.1.mutex.pprof")
    assert "no cpu profile, only mutex" in failure(cwd=tmp_path)
    assert "libprof.out/latest" in failure("libprof.out", cwd=tmp_path)


def test_a_pid_or_an_address_is_told_from_a_missing_file(failure, tmp_path):
    assert "prof fetch 1234 cpu -o FILE" in failure("1234", cwd=tmp_path)
    assert "grpc://localhost:7070 or http://localhost:7070/debug/pprof/profile" in failure(
        "localhost:7070", cwd=tmp_path)
    for path in ["1234.pprof", "runs/12:30", "run:b"]:
        assert "does not exist; record" in failure(path, cwd=tmp_path)


def test_a_running_program_may_not_have_written_yet(refusal, tmp_path):
    assert "prof ctl PID dump" in refusal("top", cwd=tmp_path)
    write_kind(tmp_path / "libprof.out/latest", "cpu", [timed("earlier_run", 1)])
    assert "prof ctl PID dump" in refusal("spans", cwd=tmp_path)


def test_a_file_that_compresses_very_well(top, tmp_path):
    name = "f" * 2_000_000
    assert flats(top(cpu({name: 1}).write(tmp_path / "a"))) == {name: 10 * MS}


def test_files_are_merged_gzipped_or_not(prof, top, tmp_path):
    first = cpu({"a": 1, "b": 2}, duration_ns=MS).write(tmp_path / "first")
    second = tmp_path / "second"
    second.write_bytes(cpu({"b": 3}, duration_ns=MS).message.SerializeToString())
    assert flats(top(first, second)) == {"a": 10 * MS, "b": 50 * MS}
    assert "duration 2.00 ms, 2 files" in prof("top", first, second).stdout


def test_mismatched_kinds_and_columns_are_refused(failure, tmp_path):
    first = cpu({"a": 1}).write(tmp_path / "first")
    second = build(HEAP, {}).write(tmp_path / "second")
    assert "different kinds" in failure(first, second)
    assert "only samples, cpu" in failure(first, "--sample", "delay")
    assert "only samples, cpu" in failure(first, "--kind", "heap")


@pytest.mark.parametrize(
    "damage, expected",
    [
        (lambda good: b"", "empty"),
        (lambda good: gzip.compress(b""), "empty"),
        (lambda good: good[:-9], "truncated"),
        (lambda good: good[:-8] + bytes(8), "corrupt"),
        (lambda good: good + good, "corrupt"),
        (lambda good: b"\x7fELF" + bytes(60), "not a pprof profile"),
        (lambda good: gzip.compress(b'{"traceEvents": []}'), "not a pprof profile"),
        (lambda good: gzip.compress(bytes(1 << 20)) * 1025, "more than 1024 MiB"),
    ],
)
def test_bad_files(failure, tmp_path, damage, expected):
    path = cpu({"a": 1}).write(tmp_path / "a.pprof")
    path.write_bytes(damage(path.read_bytes()))
    assert expected in failure(path).split(f"{path}: ")[1]


@pytest.mark.parametrize(
    "arguments", ["--bogus", "-x", "--cum=1", "-n", "-n -1", "-n 5x", "--kind", "--kind all"]
)
def test_wrong_usage(failure, arguments):
    assert arguments.split()[-1] in failure(*arguments.split(), status=2)


def test_hostile_names_stay_text(prof, top, failure, tmp_path):
    name = '\x1b[2J\r\n"\\%s%n\x9b\u202e é'
    comments = [f"command: {name}", f"note: {name}"]
    builder = build([(name, name)], {name: [2], "bad?byte": [1]}, comments=comments)
    path = tmp_path / "\x1b[2J\n.pprof"
    path.write_bytes(builder.message.SerializeToString().replace(b"bad?", b"bad\xff"))

    report = top(path)
    assert flats(report) == {name: 2, "bad\ufffdbyte": 1}
    assert (report["command"], report["notes"], report["files"]) == (name, [name], [str(path)])
    text = prof("top", path).stdout
    assert len(text.splitlines()) == 11
    text += failure(path, "--sample", "other") + failure(f"{path}x")
    assert text.replace("\n", "").isprintable()


def test_mangled_names_are_demangled(top, tmp_path):
    builder = cpu({"_ZN6shapes6Circle4areaEv": 2, "_Znonsense": 1})
    for function in builder.message.function:
        function.system_name = function.name
    assert list(flats(top(builder.write(tmp_path / "a")))) == ["shapes::Circle::area", "_Znonsense"]


def test_every_kind_has_its_own_legend(prof, tmp_path):
    legends = []
    for kind, types in TYPES.items():
        path = write_kind(tmp_path, kind, [("f", [1] * len(types), {})])
        for name, _ in types:
            legends += [prof("top", path, "--sample", name).stdout.split("flat: ")[1]]
    assert len(set(legends)) == len(legends)
    assert not any("amount recorded" in legend for legend in legends)


def test_odd_names_are_explained_once(prof, tmp_path):
    path = cpu({"libz.so+0x10<libz.so+0x20<[truncated]": 1}).write(tmp_path / "a")
    text = prof("top", path).stdout
    assert text.count("is code without a symbol") == text.count("[truncated] is the rest") == 1


def test_lines(top, tmp_path):
    builder = Builder(CPU)
    first, second = builder.location("f"), builder.location("f")
    builder.sample([first, second, second], [1, 5])
    builder.sample([second], [1, 2])
    rows = top(builder.write(tmp_path / "a"), "--lines")["functions"]
    assert [(row["line"], row["flat"], row["cum"]) for row in rows] == [
        (first, 5, 5), (second, 2, 7)]


def test_callers_and_callees(top, prof, failure, tmp_path):
    stacks = {"leaf<mid<mid<a": 4, "mid<leaf<mid<leaf<mid<b": 2, "other<mid<a": 1, "leaf<a": 8}
    path = cpu(stacks).write(tmp_path / "a")
    [mid] = top(path, "--calls", "^mid", "--sample", "samples")["functions"]
    assert (mid["flat"], mid["cum"]) == (2, 7)
    assert {c["name"]: c["value"] for c in mid["callers"]} == {"a": 5, "b": 2, "leaf": 2}
    assert {c["name"]: c["value"] for c in mid["callees"]} == {"leaf": 6, "other": 1}
    assert "50.0 ms   33.3%      called by a\n" in prof("top", path, "--calls", "mid").stdout
    assert "did you mean other?" in failure(path, "--calls", "otter")


def test_only_a_near_name_is_suggested(failure, tmp_path):
    path = cpu({"a_long_name_" * 8: 1, "SDL_GL_Swap": 1}).write(tmp_path / "a")
    assert "did you mean" not in failure(path, "--calls", "otter")
    assert "did you mean SDL_GL_Swap?" in failure(path, "--calls", "SDL_GL_Swop")


def test_by_label(top, prof, failure, tmp_path):
    write_kind(tmp_path, "mutex", [timed("f", 5, lock="a", thread="x"), timed("g", 1, thread="x"),
                                   timed("g", 2, lock="a", thread="y")])
    write_kind(tmp_path, "mutex", [timed("f", 4, lock="a", thread="x")], pid=101)

    def by(label):
        return top(tmp_path, "--kind", "mutex", "--by", label)["values"]

    assert [(v["value"], flats(v)) for v in by("thread")] == [
        ("x", {"f": 9 * MS, "g": MS}), ("y", {"g": 2 * MS})]
    assert [(v["value"], v["total"]) for v in by("pid")] == [(100, 8 * MS), (101, 4 * MS)]
    assert [(v["value"], v.get("pid"), v["total"]) for v in by("lock")] == [
        ("a", 100, 7 * MS), ("a", 101, 4 * MS), (None, None, MS)]
    assert "lock=a (pid 101)" in prof("top", tmp_path, "--kind", "mutex", "--by", "lock").stdout
    assert "lock" in failure(tmp_path, "--kind", "mutex", "--by", "scope").split("only")[1]


def test_a_difference(top, prof, tmp_path):
    before = cpu({"same": 5, "shrinks": 4, "goes": 1}).write(tmp_path / "before")
    after = cpu({"same": 5, "shrinks": 1, "comes": 8}).write(tmp_path / "after")
    assert flats(top(after, "--base", before)) == {
        "comes": 80 * MS, "shrinks": -30 * MS, "goes": -10 * MS}
    text = prof("top", after, "--base", before).stdout
    assert "Change: +40.0 ms since the base, whose 100 ms" in text and "+80.0%  comes" in text
    assert "No function differs" in prof("top", after, "--base", after).stdout


def test_long_template_arguments_are_folded_in_text_only(prof, top, tmp_path):
    name = f"std::map<{'std::pair<int, int>, ' * 5}int>::operator<< <char>"
    path = write_kind(tmp_path, "cpu", [timed([name, "Box<int>::get"], 1)])
    text = prof("top", path).stdout
    assert "  std::map<...>::operator<< <...>\n" in text and "  Box<int>::get\n" in text
    assert name in flats(top(path, "--focus", "std::map<...>::operator<<"))
