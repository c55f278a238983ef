"""Runs the commands that the manual shows, as an unprivileged user: each section's as one script,
after harness/manual_prelude.sh, with tests/programs/stand_in.c as the user's programs."""

import os
import re
import shutil
import signal
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from harness.fleet import Pyroscope
from harness.manual import ROOT, SECTIONS
from harness.sandbox import PATH, free_port, is_running, wait_for
from harness.serving import make_certificate

PRELUDE = Path(__file__).parent / "harness/manual_prelude.sh"


@dataclass
class NotRun:
    reason: str


@dataclass
class Run:
    """`expect` has patterns that the output must match, in order. `changes` goes by the start of a
    command, and gives what to run instead, with {} for the command; or else NotRun."""

    expect: list
    before: str = ""
    after: str = ""
    changes: dict = field(default_factory=dict)


# The reader's own values, and waits that are too long. Nothing may leave loopback or the folder.
REPLACEMENTS = {
    r"\b(1234|PID)\b": "$pid",
    r"\bFUNCTION\b": "parse_header",
    r"/tmp/app\.ctl": "app.ctl",
    r"/var/tmp/|/run/": "",
    r"(?<= ):(?=6060)": "127.0.0.1:",
    r"\b(pyroscope|app\.example|app)(?=:\d)": "localhost",
    r"\b(4040|6060|7070)\b": "{port}",
    r"--seconds \d+": "--seconds 0.2",
    r"seconds=\d+": "seconds=1",
}
LEADS_OUTSIDE = r"://(?!(.*@)?localhost:)| :\d|[ =]/\w+/"

RECORD_APP = "record -- ./app"
RECORD_WORDS = "record --profiles all -- ./words"
SERVING = "{} & await listens $port"
SOURCE_HERE = {"prof list": "{} --source ."}  # The checkout may be closed to this user.
HTML = r"(?i)<!doctype html>"

PAGES_NOT_RUN = {
    "install.md": "they install, which the tests of the package do",
    "performance.md": "benchmarks take minutes, and need an idle machine",
}

EXAMPLES = {
    "README.md#libprof": Run(
        [r"ok +preload", r"wrote \S+/app\.\d+\.1\.", "cpu profile of ./app",
         r"wrote \S+/server\.\d+\.1\.", "cpu profile of ./server"],
        changes={"scripts/run": NotRun("it builds, over what is being tested"),
                 "scripts/test": NotRun("it is what runs this"),
                 "sudo meson install": NotRun("it changes the machine"),
                 "echo start": "{}; await compgen -G 'libprof.out/latest/server.*.mutex.pprof'"},
        before="sleep() { await visit /search; }"),
    "doctor.md#checking-a-machine": Run([r"ok +tick rate +\d+ Hz, up to which"]),

    "recipes.md#a-slow-program": Run(
        ["cpu profile of ./app", r"checksum\(BYTES\)", "thread=app", HTML], changes=SOURCE_HERE,
        after="head -1 report.html"),
    "recipes.md#a-program-that-hangs": Run([r"thread \d+ \(server\)"], "start_server"),
    "recipes.md#a-leak": Run(
        [r"\+[\d.]+ MiB .* is_stop_word"],
        changes={"LIBPROF_START": "{} await visit /", "prof ctl $! dump heap name=after":
                 "visit /search; {}"}),
    "recipes.md#killed-for-want-of-memory": Run([r"peak profile", r"MiB .* is_stop_word"]),
    "recipes.md#a-contended-lock": Run(["lock=counts_lock", "block profile", "count_line"]),
    "recipes.md#a-slow-request": Run(
        [r"GET /search", "wall profile", "checksum"], "send_a_customer"),
    "recipes.md#a-frame-spike": Run([r"frame \d+: .* the median", HTML],
                                    after="head -1 report.html"),
    "recipes.md#nginxs-workers": Run(
        [r"wrote .*/nginx-profiles", r"pid=\d+"],
        before="""echo 'pid nginx.pid; events {} http { access_log off;' \\
                       {client_body,proxy,fastcgi,uwsgi,scgi}'_temp_path temp;' \\
                       'server { listen unix:server.sock; return 204; } }' > nginx.conf
                  sleep() { visit '/[1-10000]'; }""",
        changes={"LIBPROF_START": """{} -e stderr -p $PWD -c nginx.conf
                                     await test -s nginx.pid; await visit /"""}),
    "recipes.md#a-container": NotRun("it needs Docker"),
    "recipes.md#a-systemd-unit": NotRun("it needs systemd, and root"),

    "reading.md#reading-profiles": Run([r"wrote .*\{cpu,wall,heap,peak,mutex,block,threadcreate"]),
    "reading.md#flat-and-cum": Run(
        ["Total cpu", "checksum", r"parse_header\(\);", "Change: "],
        RECORD_WORDS + "; cp -rL libprof.out/latest before; record --dir after -- ./words",
        changes=SOURCE_HERE),
    "reading.md#cpu-and-wall": Run(["Total wall", "state=running"],
                                   RECORD_WORDS),
    "reading.md#memory-inuse-and-alloc": Run(
        ["inuse_space", "is_stop_word", "alloc_space", "is_stop_word"], RECORD_WORDS),
    "reading.md#locks-holder-and-waiter": Run(["count_line", "lock=counts_lock"], RECORD_WORDS),
    "reading.md#slow-frames-and-requests": Run(
        [r"frame \d+: .* the median"], "record --frame SDL_RenderPresent -- ./game"),

    "profiles.md#frame-names": Run(
        [r"cpu profile of node", r"spinInScript"],
        before="""echo 'require("fs").writeFileSync("pid", `${process.pid}`);
                        (function spinInScript() {
                          for (const at = process.cpuUsage(); process.cpuUsage(at).user < 3e5;)
                            for (let i = 0; i < 1e5; i++);
                        })()' > app.js""",
        after="prof top -n 0; rm /tmp/perf-$(cat pid).map"),
    "spans.md#spans-one-request-one-call-one-frame": Run(
        ["of ./game", "of redis-server", "of ./server", "GET /search", "checksum", HTML],
        changes={"prof run --scope": "(await listens $port; redis-cli -p $port shutdown nosave) & "
                                     "{} --bind 127.0.0.1 --port $port --logfile redis.log",
                 "prof run --requests": "send_a_customer; {}"},
        after="head -1 report.html"),
    "trace.md#traces": Run(
        [r"app\.\d+\.1\.trace\.json\.gz", "traceEvents"],
        changes={"prof fetch": "start_server; {}"}, after="zcat app.trace.json.gz"),

    "prof.md#prof-run": Run(["cpu profile of ./app --flag"]),
    "prof.md#prof-ctl": Run(["window rush is recording cpu", '"name": "rush"'], "start_server"),
    "prof.md#prof-fetch": Run(
        [r"thread \d+ \(server\)", "Total cpu", "is_stop_word"], "rm app; start_server",
        after="cmp app server; prof top cpu.pprof; prof top heap.pprof"),

    "reports.md#prof-top": Run(
        ["Total cpu", "parse_header", "lock=counts_lock", "checksum", "memcpy"],
        RECORD_APP + "; for x in a b; do cp libprof.out/latest/*.cpu.pprof $x.pprof; done"),
    "reports.md#prof-list-and-prof-disasm": Run(
        [r"checksum\(MOVED\)", r"call .*memcpy"],
        RECORD_APP + """; mkdir -p old src/app; cp app old
                        sed s/BYTES/MOVED/ stand_in.c > src/app/stand_in.c"""),
    "reports.md#prof-spans": Run(
        ["frame", "GET /search", "frame 412: "],
        "send_a_customer; record --requests http --frame SDL_RenderPresent -- ./server"),
    "reports.md#prof-graph": Run(["%PDF", "parse_header"], RECORD_APP,
                                 after="head -1 cpu.pdf; cat parse.svg"),
    "reports.md#prof-report-and-prof-merge": Run(
        [HTML, "checksum"], RECORD_APP + "; ln -s libprof.out/latest out",
        after="head -1 run.html; prof top day.pprof"),
    "reports.md#prof-export": Run(
        [r"main;work;is_stop_word;parse_header;checksum\S* \d+\n"],
        RECORD_APP + "; flamegraph.pl() { cat; }",  # Debian has no package of it.
        after="cat cpu.svg"),
    "reports.md#names-afterwards": Run(
        ["checksum"], after="rm app.debug; prof top named.pprof",
        before="""objcopy --only-keep-debug server app.debug; rm app; strip -o app server
                  record --symbols none -- ./app; cp libprof.out/latest/*.cpu.pprof raw.pprof"""),
    "html-report.md#the-html-report": Run(
        [HTML, HTML], RECORD_APP + "; cp -rL libprof.out/latest old; record --dir new -- ./app",
        after="head -1 run.html change.html"),

    "remote.md#serving-profiles": Run(
        ["serving http:", "serving http:", "Type: cpu"], "start_server",
        changes={"prof serve": SERVING + "; kill $!; wait $!", "prof run": SERVING}),
    "remote.md#safety": Run(
        ["serving https:", "Type: inuse_space", "is_stop_word"],
        "export SSL_CERT_FILE=cert.pem CURL_CA_BUNDLE=cert.pem; start_server",
        changes={"prof serve": SERVING}, after="prof top heap"),
    "grpc.md#grpc": Run(
        ["Total cpu", "block_rate is now 1us", "Total cpu"], "start_server",
        changes={"prof serve": "{} await listens $port",
                 "grpcurl": NotRun("Debian has no package of it")},
        after="prof top cpu.pprof"),
    "grpc.md#the-client": Run(
        ["is_stop_word"],
        """start_server; cp cert.pem ca.pem
           prof serve $pid --http $port --tls-cert cert.pem --tls-key key.pem --token-file token &
           await listens $port"""),
    "fleets.md#scraping": Run(
        ["is_stop_word"], "start_server; cp cert.pem tls.crt; cp key.pem tls.key",
        changes={"prof serve": SERVING},
        after="prof top https://localhost:$port/debug/pprof/heap --cacert tls.crt "
              "--token-file token"),
}

PUSHING = Run([], "start_server; is_pushing() { prof ctl $pid status | grep fetch; }",
              changes={"prof push": "{} & await is_pushing; visit /search; kill $!; wait $!"})


def script_of(commands, run, port):
    lines, unused = [], set(run.changes)
    for command in commands:
        start = next((start for start in run.changes if command.startswith(start)), None)
        unused.discard(start)
        change = run.changes.get(start, "{}")
        if isinstance(change, NotRun):
            continue
        for pattern, replacement in REPLACEMENTS.items():
            command = re.sub(pattern, replacement.format(port=port), command)
        assert not re.search(LEADS_OUTSIDE, command), command
        lines.append(change.replace("{}", command))
    assert lines and not unused
    return "\n".join([PRELUDE.read_text(), f"port={port}", run.before, *lines, run.after])


def furnish(box):
    for name in ["app", "game", "words", "server"]:
        (box.folder / name).symlink_to(box.program("stand_in"))
    shutil.copy(ROOT / "tests/programs/stand_in.c", box.folder)
    box.run("sh", "-c", "echo 0123456789abcdef0123456789abcdef > token", preload=None)
    make_certificate(box, "cert")[1].rename(box.folder / "key.pem")


def end_daemons(box):
    """They have left the process group that the sandbox ends."""
    for path in box.folder.glob("*.pid"):
        pid = int(path.read_text())
        os.kill(pid, signal.SIGTERM)
        wait_for(lambda: not is_running(pid), f"the end of {path.stem}")


def run_section(box, name, run, port):
    furnish(box)
    folder = box.installation.folder
    try:
        output = box.run("bash", "-c", script_of(SECTIONS[name].commands, run, port),
                         preload=None, dir=None,
                         env={"PATH": f"{folder}:{PATH}", "LD_LIBRARY_PATH": str(folder)}).log()
    finally:
        end_daemons(box)
    position = 0
    for pattern in run.expect:
        match = re.compile(pattern).search(output, position)
        assert match, f"no {pattern!r} after character {position} of:\n{output}"
        position = match.end()


def test_every_section_with_commands_is_run_or_has_a_reason_not_to():
    assert {*EXAMPLES, "fleets.md#pushing"} == {
        name for name, section in SECTIONS.items()
        if section.commands and section.page not in PAGES_NOT_RUN}


@pytest.mark.parametrize("name", [name for name, run in EXAMPLES.items() if isinstance(run, Run)])
def test_commands(unprivileged_box, name):
    run_section(unprivileged_box, name, EXAMPLES[name], free_port())


def test_pushing(unprivileged_box):
    with Pyroscope() as store:
        run_section(unprivileged_box, "fleets.md#pushing", PUSHING, store.server_port)
    assert {(each.service, each.labels["env"]) for each in store.uploads} == {("shop", "prod")}
    assert store.cum("memory", "inuse_space", "is_stop_word")
