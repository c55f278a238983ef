"""prof top, on profiles that are built here."""

import fcntl
import gzip
import json
import os
import pty
import random
import struct
import subprocess
import termios
import tty
import unicodedata

import pytest

import profile_pb2

TIMEOUT_S = 60
MS = 1_000_000
CPU = [("samples", "count"), ("cpu", "nanoseconds")]
HEAP = [
    ("alloc_objects", "count"),
    ("alloc_space", "bytes"),
    ("inuse_objects", "count"),
    ("inuse_space", "bytes"),
]
MUTEX = [("contentions", "count"), ("delay", "nanoseconds")]


class Builder:
    """Builds a profile whose ids are scattered, as a foreign writer's may be."""

    def __init__(self, types, comments=(), duration_ns=0):
        self.message = profile_pb2.Profile(string_table=[""], duration_nanos=duration_ns)
        self.functions = {}
        for name, unit in types:
            self.message.sample_type.add(type=self.string(name), unit=self.string(unit))
        period = {"cpu": types[-1], "inuse_space": ("space", "bytes")}.get(types[-1][0], types[0])
        self.message.period_type.type, self.message.period_type.unit = map(self.string, period)
        self.message.comment.extend(map(self.string, comments))

    def string(self, text):
        self.message.string_table.append(text)
        return len(self.message.string_table) - 1

    def function(self, name):
        if name not in self.functions:
            self.functions[name] = 10**12 - 7 * len(self.functions)
            self.message.function.add(id=self.functions[name], name=self.string(name))
        return self.functions[name]

    def location(self, *names, **fields):
        """Several names are inlined calls, innermost first."""
        location = self.message.location.add(id=5 + 3 * len(self.message.location), **fields)
        for name in names:
            location.line.add(function_id=self.function(name), line=location.id)
        return location.id

    def sample(self, locations, values):
        self.message.sample.add(location_id=locations, value=values)

    def write(self, path, mtime=None):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(self.message.SerializeToString()))
        if mtime:
            os.utime(path, (mtime, mtime))
        return path


def build(types, stacks, **header):
    """`stacks` maps "leaf<caller<root" to its values."""
    builder = Builder(types, **header)
    for stack, values in stacks.items():
        builder.sample([builder.location(name) for name in stack.split("<")], values)
    return builder


def cpu(counts, **header):
    return build(CPU, {stack: [n, n * 10 * MS] for stack, n in counts.items()}, **header)


def flats(report):
    return {row["name"]: row["flat"] for row in report["functions"]}


@pytest.fixture
def top(prof):
    return lambda *arguments, **options: json.loads(
        prof("top", *arguments, "--json", **options).stdout
    )


@pytest.fixture
def failure(prof):
    """Runs a command that must fail, and gives its one line of complaint."""

    def run(*arguments, status=1, **options):
        result = prof("top", *arguments, check=False, **options)
        assert (result.returncode, result.stdout) == (status, "")
        assert result.stderr.startswith("prof: ") and result.stderr.count("\n") == 1
        return result.stderr

    return run


@pytest.fixture
def top_into(prof):
    """Runs prof top with its standard output on a descriptor."""
    binary = prof("top", "--help").args[0]
    return lambda descriptor, *arguments: subprocess.run(
        [binary, "top", *arguments],
        stdout=descriptor,
        stderr=subprocess.PIPE,
        text=True,
        timeout=TIMEOUT_S,
    )


def random_profile(rng, lowest_value):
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
    return builder


def go_top(paths):
    """Gives the total, and flat and cum by function."""
    options = ["-top", "-unit=ns", "-nodefraction=0", "-nodecount=0", "-symbolize=none"]
    text = subprocess.run(
        ["go", "tool", "pprof", *options, *paths],
        capture_output=True,
        text=True,
        check=True,
        timeout=TIMEOUT_S,
    ).stdout
    heading, table = text.split("cum%\n")
    total = int(heading.split(" total")[0].split()[-1].rstrip("ns"))
    rows = [line.split() for line in table.splitlines()]
    return total, {row[5]: (int(row[0].rstrip("ns")), int(row[3].rstrip("ns"))) for row in rows}


@pytest.mark.parametrize("seed", range(12))
def test_numbers_agree_with_go_pprof(top, tmp_path, seed):
    rng = random.Random(seed)
    lowest_value = -(10**9) if seed % 4 == 3 else 0
    paths = [
        random_profile(rng, lowest_value).write(tmp_path / f"{i}.pprof")
        for i in range(1 + seed % 3)
    ]
    report = top(*paths, "-n", "0")
    rows = {row["name"]: (row["flat"], row["cum"]) for row in report["functions"]}
    assert (report["total"], rows) == go_top(paths)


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


def test_help(prof):
    assert "Examples:" in prof("top", "--help").stdout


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


def test_long_names_are_cut_only_on_a_terminal(prof, top_into, tmp_path):
    names = ["x" * 200, "語" * 200, "\x1b" * 200, "y" * 34]
    path = cpu(dict.fromkeys(names, 1)).write(tmp_path / "a.pprof")
    assert names[0] in prof("top", path).stdout

    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as reader:
        tty.setraw(terminal)
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 70, 0, 0))
        top_into(terminal, path).check_returncode()
        os.close(terminal)
        shown = b""
        while b"\ncum:" not in shown:  # Past the end, the read fails instead of waiting.
            shown += reader.read(4096)
    rows = shown.decode().splitlines()[4:8]
    widths = [sum(1 + (unicodedata.east_asian_width(c) == "W") for c in row) for row in rows]
    assert widths == [70, 70, 70, 69]
    assert [row.endswith("...") for row in rows] == [True, True, False, True]


def test_a_closed_pipe_is_quiet_but_a_full_disk_is_not(top_into, tmp_path):
    path = cpu({"a": 1}).write(tmp_path / "a.pprof")
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe, open("/dev/full", "wb") as full:
        closed, failed = top_into(pipe, path), top_into(full, path)
    assert (closed.returncode, closed.stderr) == (0, "")
    assert failed.returncode == 1 and "No space left" in failed.stderr
