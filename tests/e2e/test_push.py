"""prof push, against a strict stand-in for Pyroscope."""

import base64
import os
import re
import signal

import pytest

from conftest import BUILD
from harness.acting import KEPT_BYTES, collector_pid, paused, resume, unshared
from harness.fleet import Pyroscope
from harness.sandbox import TIMEOUT_S, wait_for
from harness.serving import make_certificate

WHOLE_RUN = "30m"


@pytest.fixture
def store():
    with Pyroscope() as server:
        yield server


def push(box, store, *options, kinds="heap", interval="50ms", target=None, **start):
    """Starts it, and waits until it records every kind."""
    process = box.start("prof", "push", target or box.fifo, "--url", store.url, "--name", "shop",
                        "--kinds", kinds, "--interval", interval, *options, preload=None, **start)
    count = len(kinds.replace("all", "1,2,3,4,5,6").split(","))
    wait_for(lambda: len(fetches(box)) == count or process.poll() is not None, "its fetches")
    return process


def fetches(box):
    return [w for w in box.ctl(box.fifo, "status").get("windows", []) if w["name"] == "(fetch)"]


def interrupt(process, number=signal.SIGINT):
    process.send_signal(number)
    return process.wait(TIMEOUT_S)


def test_the_intervals_add_up_to_the_programs_own_counts(box, store):
    host = box.serve(heap_rate=1)
    pusher = push(box, store, kinds="cpu,heap,mutex", interval="300ms")
    blocks = cpu_ns = waited_ns = waits = 0
    while len(store.of("memory")) < 3 or waits < 5:
        host.ask("keep a 1000 24")
        host.ask("release")
        cpu_ns += int(host.ask("spin a 200"))
        waited_ns += int(host.ask("contend a 30"))
        blocks, waits = blocks + 1000, waits + 1
    host.finish()
    pusher.finish()
    assert store.cum("memory", "alloc_objects", "keep_a") == blocks
    assert store.cum("memory", "alloc_space", "keep_a") == 24 * blocks
    mutex = [upload.profile for upload in store.of("mutex")]
    assert sum(profile.total("contentions") for profile in mutex) == waits
    assert waits * 15e6 < sum(profile.total("delay") for profile in mutex) < 1.05 * waited_ns
    cpu = [upload.profile for upload in store.of("process_cpu")]
    assert sum(profile.total("cpu") for profile in cpu) == pytest.approx(cpu_ns, rel=0.2)
    assert store.cum("process_cpu", "cpu", "spin_a") == pytest.approx(cpu_ns, rel=0.35)
    for family in "process_cpu", "memory", "mutex":
        uploads = store.of(family)
        assert [u.until_ns for u in uploads[:-1]] == [u.from_ns for u in uploads[1:]]
    assert f"uploaded: {len(store.uploads)}; dropped: 0" in pusher.log()


def test_nothing_falls_between_intervals_under_steady_load(box, store):
    host = box.start("generates_code", fifo=box.fifo, start="manual", heap_rate=1)
    host.stdout.readline()
    before = int(host.ask("0"))
    pusher = push(box, store, interval="10ms")
    allocated = int(host.ask("300"))
    while len(store.uploads) < 10:
        allocated = int(host.ask("100"))
    assert interrupt(pusher) == 0
    assert store.cum("memory", "alloc_space", "work") == allocated - before


def test_every_kind_is_filed_under_its_own_family(box, store):
    host = box.serve(heap_rate=1)
    pusher = push(box, store, kinds="all")
    host.ask("contend a 20")
    threads = store.await_interval("goroutines").profile
    assert interrupt(pusher) == 0
    assert {upload.family for upload in store.uploads} == {
        "process_cpu", "wall", "memory", "mutex", "block", "threadcreate", "goroutines"}
    assert threads.total("goroutine") == 1
    assert store.cum("block", "contentions", "wait_at_gate") == 1
    assert sum(u.profile.total("threadcreate") for u in store.of("threadcreate")) == 1


@pytest.mark.parametrize("ending", ["exit", "kill", signal.SIGINT, signal.SIGTERM], ids=str)
def test_the_last_part_is_uploaded(box, store, ending):
    host = box.serve(heap_rate=1)
    pusher = push(box, store, interval=WHOLE_RUN, target=host.pid)
    host.ask("keep a 7 100")
    {"exit": host.finish, "kill": host.kill}.get(ending, lambda: pusher.send_signal(ending))()
    pusher.finish()
    [upload] = store.uploads
    assert upload.profile.cum("alloc_objects", "keep_a") == 7


def test_a_sidecar_gets_the_last_part_of_another_containers_pid_1(box, store):
    container = unshared(box, "--pid", "--fork", "--mount-proc")
    host = box.start("obey", wrapper=container, fifo=box.fifo, start="manual", heap_rate=1)
    assert host.ask("ping") == "1"
    pusher = push(box, store, kinds="cpu,heap,mutex", interval=WHOLE_RUN, wrapper=container)
    host.ask("keep a 7 100")
    host.finish()
    pusher.finish()
    assert len(store.uploads) == 3 and store.cum("memory", "alloc_objects", "keep_a") == 7


def test_an_ended_worker_counts_as_allocated_but_not_as_in_use(box, store):
    host = box.start("act", *"pause fork keep_a end fork keep_a end keep_b pause".split(),
                     fifo=box.fifo, start="manual", heap_rate=1)
    paused(host)
    pusher = push(box, store, interval=WHOLE_RUN)
    resume(host)
    paused(host)
    wait_for(lambda: len(box.ctl(box.fifo, "status")["hosts"]) == 1, "the workers' end")
    assert interrupt(pusher) == 0
    [profile] = [upload.profile for upload in store.uploads]
    assert [profile.cum("alloc_space", f) for f in ("keep_a", "keep_b")] == [2 * KEPT_BYTES,
                                                                             KEPT_BYTES]
    assert [profile.cum("inuse_space", f) for f in ("keep_a", "keep_b")] == [0, KEPT_BYTES]


def test_the_users_windows_and_a_second_push_are_undisturbed(box, store):
    host = box.serve(heap_rate=1, start="now")
    with Pyroscope() as second:
        first = push(box, store)
        other = box.start("prof", "push", box.fifo, "--url", second.url, "--name", "b", "--kinds",
                          "heap", "--interval", "20ms", preload=None)
        second.await_interval("memory")
        host.ask("keep a 5 100")
        store.await_interval("memory")
        box.ctl(box.fifo, "stop")
        host.ask("keep a 4 100")
        assert interrupt(first) == interrupt(other) == 0
    assert [s.cum("memory", "alloc_objects", "keep_a") for s in (store, second)] == [9, 9]
    assert box.profile("heap").cum("alloc_objects", "keep_a") == 5
    assert len(box.files()) == 3 and not fetches(box)


def test_a_killed_push_frees_its_windows(box, store):
    box.serve()
    push(box, store, interval=WHOLE_RUN).kill()
    wait_for(lambda: not fetches(box), "the end of its fetches")


def test_a_killed_collector_is_a_failure(box, store):
    host = box.serve()
    pusher = push(box, store, interval=WHOLE_RUN)
    os.kill(collector_pid(box, host), signal.SIGKILL)
    assert pusher.wait(TIMEOUT_S) == 1 and "ended without answering" in pusher.log()


def test_a_pid_is_followed_through_exec(box, store):
    host = box.start("act", "pause", "keep_a", "exec", box.program("act"), "keep_b", "pause",
                     fifo=box.fifo, start="manual", heap_rate=1)
    pusher = push(box, store, target=paused(host), interval=WHOLE_RUN)
    host.finish()
    pusher.finish()
    assert [store.cum("memory", "alloc_space", f) for f in ("keep_a", "keep_b")] == [KEPT_BYTES] * 2


def test_no_room_for_a_window_is_a_failure(box, store):
    box.serve()
    box.send("".join(f"start mutex name=w{i}\n" for i in range(64)))
    wait_for(lambda: len(box.ctl(box.fifo, "status").get("windows", [])) == 64, "64 windows")
    pusher = push(box, store)
    assert pusher.wait(TIMEOUT_S) == 1 and "64 windows are open" in pusher.log()


def test_labels_stay_text_and_ids_stay_out(box, store):
    host = box.serve(heap_rate=1, labels="my-zone=é 1,env=theirs,__name__=x")
    value = 'a&b=c %41+"é"#?'
    pusher = push(box, store, "--label", f"env={value}", "--label", "k8s.pod=p", kinds="heap,mutex",
                  interval=WHOLE_RUN)
    host.ask("contend a 1")
    assert interrupt(pusher) == 0
    for upload in store.uploads:
        assert (upload.service, upload.labels) == ("shop", {"env": value, "k8s.pod": "p"})
        assert not upload.profile.comments and "Authorization" not in upload.headers
        assert {(*s.labels.items(),) for s in upload.profile.samples} == {(("my_zone", "é 1"),)}
    assert len(store.uploads) == 2


def test_a_labels_values_are_bounded(box, store):
    host = box.serve(heap_rate=1)
    pusher = push(box, store, "--keep-label", "thread", interval=WHOLE_RUN)
    for i in range(150):
        host.ask(f"name t{i}")
        host.ask("keep a 1 100")
    assert interrupt(pusher) == 0
    [profile] = [upload.profile for upload in store.uploads]
    assert len(profile.label_values("thread") - {None, "[other]"}) == 100
    assert profile.cum("alloc_objects", "keep_a") == 150
    assert pusher.log().count("the label thread has had 100 values") == 1


def test_a_profile_too_large_for_the_server_keeps_its_totals_and_heaviest_stacks(box, store):
    stacks = 17000
    host = box.start(BUILD / "tests/stress/distinct_stacks", stacks, fifo=box.fifo, start="manual",
                     heap_rate=1)
    host.stdout.readline()
    pusher = push(box, store, interval=WHOLE_RUN)
    host.ask("")
    assert interrupt(pusher) == 0
    [profile] = [upload.profile for upload in store.uploads]
    sizes = sorted(number % 251 + 1 for number in range(stacks))
    kept = [s.values["alloc_space"] for s in profile.samples if s.names[0].startswith("digit")
            or s.names[0] == "allocate_and_free"]
    rest = profile.cum("alloc_space", "[small stacks]")
    assert sum(kept) + rest == sum(sizes) and max(sizes) in kept and 1 not in kept
    assert "show as [small stacks]" in pusher.log()


def test_a_bearer_token_is_read_again_after_rotation(box, store):
    box.serve()
    (box.folder / "token").write_text("first\n")
    pusher = push(box, store, "--token-file", "token", "--tenant", "team-a")
    headers = store.await_interval("memory").headers
    assert (headers["Authorization"], headers["X-Scope-OrgID"]) == ("Bearer first", "team-a")
    (box.folder / "new").write_text("second\n")
    (box.folder / "new").rename(box.folder / "token")
    assert store.await_interval("memory").headers["Authorization"] == "Bearer second"
    assert interrupt(pusher) == 0 and "first" not in pusher.log()


def test_basic_auth_goes_only_to_a_server_that_is_trusted(box):
    box.serve()
    certificate, key = make_certificate(box, "store")
    with Pyroscope((certificate, key)) as store:
        options = {"interval": WHOLE_RUN, "env": {"PROF_TOKEN": "se:cret"}}
        wary = push(box, store, "--user", "42", **options)
        assert interrupt(wary) == 1 and "certificate" in wary.log() and not store.tries
        assert interrupt(push(box, store, "--user", "42", "--cacert", certificate, **options)) == 0
    [upload] = store.uploads
    assert upload.headers["Authorization"] == "Basic " + base64.b64encode(b"42:se:cret").decode()


def test_passing_failures_are_retried_with_growing_pauses_and_lose_nothing(box, store):
    host = box.serve(heap_rate=1)
    store.script += [(None, {}), (503, {}), (429, {"Retry-After": 2})]
    pusher = push(box, store, "--queue", 10000, interval="200ms")
    host.ask("keep a 9 100")
    wait_for(lambda: store.uploads, "an upload")
    assert interrupt(pusher) == 0
    times = [time for time, upload in store.tries if upload.from_ns == store.uploads[0].from_ns]
    assert len(times) == 4
    assert all(b - a >= least for a, b, least in zip(times, times[1:], [0.25, 0.5, 2]))
    assert store.cum("memory", "alloc_objects", "keep_a") == 9
    assert pusher.log().count("will try again") == pusher.log().count("work again") == 1


@pytest.mark.parametrize("status, tries", [(500, 2), (408, 2), (422, 1), (401, 1), (302, 1)])
def test_retries_are_bounded_and_only_for_what_may_pass(box, store, status, tries):
    box.serve()
    store.script += [(status, {"Location": store.url + "/ingest"})] * 3
    pusher = push(box, store, "--retries", 1, interval=WHOLE_RUN)
    assert (interrupt(pusher), len(store.tries)) == (1, tries)
    assert re.search(rf"dropped .* of heap from .*answered {status}: no \\x1b\[2J room\n",
                     pusher.log())


def test_a_full_queue_drops_the_oldest_and_says_so(box, store):
    box.serve()
    store.is_open.clear()
    pusher = push(box, store, "--queue", 2, interval="20ms")
    wait_for(lambda: store.tries, "the first request")
    pusher.wait_for_log("the queue is full", times=pusher.log().count("the queue is full") + 3)
    pusher.send_signal(signal.SIGINT)
    wait_for(lambda: not fetches(box), "the end of the recording")
    store.is_open.set()
    assert pusher.wait(TIMEOUT_S) == 1
    assert store.uploads[0].until_ns < store.uploads[1].from_ns
    assert store.uploads[-2].until_ns == store.uploads[-1].from_ns
    dropped = pusher.log().count("the queue is full")
    assert f"uploaded: {len(store.uploads)}; dropped: {dropped}\n" in pusher.log()


def test_the_wait_for_a_server_is_bounded_at_the_end(box, store):
    box.serve()
    store.script += [(429, {"Retry-After": 300})]
    pusher = push(box, store, interval=WHOLE_RUN)
    assert (interrupt(pusher), len(store.tries)) == (1, 1) and "dropped: 1" in pusher.log()


def test_a_second_ctrl_c_ends_the_wait(box, store):
    box.serve()
    store.is_open.clear()
    pusher = push(box, store, interval=WHOLE_RUN)
    pusher.send_signal(signal.SIGINT)
    wait_for(lambda: store.tries, "the last part")
    assert interrupt(pusher) == -signal.SIGINT


@pytest.mark.parametrize("options, complaint", [
    (["--name", "a{b"], "--name takes"),
    (["--label", "a=b,c=d"], "no comma"),
    (["--label", "a=b\r\n"], "control"),
    (["--label", "a-b=c"], "KEY=VALUE"),
    (["--label", "a=b", "--label", "a=c"], "twice"),
    (["--label", "service_name=b"], "server's own"),
    (["--tenant", "a\r\nX: y"], "--tenant takes"),
    (["--user", "me:hunter2"], "a name alone"),
    (["--user", "me"], "needs a password"),
    (["--url", "http://me:hunter2@127.0.0.1"], "no credentials"),
    (["--url", "file:///x"], "server's address"),
    (["--url", "http://store.invalid", "--token-file", "token"], "unencrypted"),
    (["--kinds", "cpu,peak"], "some of cpu"),
    (["--interval", "2h"], "to 30m"),
])
def test_wrong_or_unsafe_options_are_refused_before_any_request(
        refusal, store, tmp_path, options, complaint):
    (tmp_path / "token").write_text("hunter2")
    line = refusal("push", "no-target", "--url", store.url, "--name", "a", *options, status=2,
                   cwd=tmp_path, env={})
    assert complaint in line and "hunter2" not in line
