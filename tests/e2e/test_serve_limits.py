"""`prof serve --http` with many, slow or vanishing clients, and at the end of what it serves."""

import contextlib
import os
import select
import signal
import socket
import struct
from pathlib import Path

import pytest

from harness import served_host
from harness.sandbox import TIMEOUT_S, Sandbox, is_running, wait_for
from harness.served_host import FOR_EVER, TOKEN, Served, assert_refused, resident_bytes
from harness.servers import is_listening
from harness.serving import PREFIX, HttpServer

MOST_RECORDINGS, MOST_CONNECTIONS, COLLECTOR_WINDOWS = 56, 256, 64

served, settled = served_host.served, served_host.settled


@pytest.fixture(scope="module", autouse=True)
def idlers(installation):
    """Clients that stall. Their time runs out while the other tests run."""
    with Sandbox(installation) as box:
        served = Served(box, address=f"unix:{box.folder}/http")
        recording = served.ask(f"profile?{FOR_EVER}")
        served.await_windows(1)
        silent, halfway = served.server.connect(), served.server.connect()
        halfway.sendall(f"GET {PREFIX}heap HTTP/1.1\r\nHost: loc".encode())
        deaf = ask_for_many_names(served).connection
        with silent, halfway, deaf, recording.connection:
            yield served, [silent, halfway, deaf], recording


def ask_for_many_names(served):
    """The reply takes a while to make, and is larger than a socket's buffer."""
    address = served.ask("goroutine").profile().samples[0].frames[0].address
    return served.ask("symbol", "POST", b"+".join([b"%#x" % address] * 60000))


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def state_of(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    return "gone"


def test_stalled_work_holds_up_no_other_request(served):
    def stall_a_job():
        """None if the job was too quick."""
        pending = ask_for_many_names(served)
        while not select.select([pending.connection], [], [], 0.001)[0]:
            for job in children_of(served.server.process.pid):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(job, signal.SIGSTOP)
                if wait_for(lambda: state_of(job).strip("RSD"), "the job to stop") == "T":
                    return job, pending
        pending.reply()

    job, pending = wait_for(stall_a_job, "a stalled job")
    assert served.ask("heap").profile().samples and served.ask("heap?debug=1").text()
    os.kill(job, signal.SIGKILL)
    assert_refused(pending.reply(), 500, "was killed")


def test_overlapping_requests_leave_the_users_window_alone(served):
    box, host = served.box, served.host
    box.ctl(host.pid, "start", "cpu,heap")
    truth = {"spin_a": int(host.ask("spin a 300"))}
    first = served.ask(f"profile?{FOR_EVER}")
    served.await_windows(2)
    truth["spin_b"] = int(host.ask("spin b 300"))
    second, abandoned = (served.ask(f"profile?{FOR_EVER}") for _ in range(2))
    served.await_windows(4)
    abandoned.connection.close()
    served.ask("heap").profile()
    truth["spin_c"] = int(host.ask("spin c 300"))
    served.end_recordings()
    first, second = first.profile(), second.profile()
    served.server.process.finish()
    assert [window["name"] for window in served.windows()] == ["1"] and not box.files()
    box.ctl(host.pid, "stop")
    for profile, seen in [(box.profile("cpu"), "abc"), (first, "bc"), (second, "c")]:
        for name, spent_ns in truth.items():
            assert profile.cum("cpu", name) == pytest.approx(spent_ns * (name[-1] in seen), rel=0.2)


@pytest.mark.parametrize("how", ["exit", "kill"])
def test_requests_under_way_get_what_was_recorded_when_the_target_ends(served, how):
    cpu, heap = (served.ask(f"{kind}?{FOR_EVER}") for kind in ["profile", "allocs"])
    served.await_windows(2)
    spent_ns = int(served.host.ask("spin a 300"))
    served.host.ask("keep a 4 100")
    served.host.finish() if how == "exit" else served.host.kill()
    assert cpu.profile().cum("cpu", "spin_a") == pytest.approx(spent_ns, rel=0.2)
    assert heap.profile().cum("alloc_space", "keep_a") == 400
    served.server.process.finish()


def test_a_request_fails_clearly_if_the_collector_dies(served):
    pending = served.ask(f"profile?{FOR_EVER}")
    served.await_windows(1)
    os.kill(served.box.ctl(served.host.pid, "status")["collector_pid"], signal.SIGKILL)
    assert_refused(pending.reply(), 503, "hung up without answering")
    served.server.process.finish()
    served.host.ask("ping")


def test_oversized_and_malformed_requests_are_refused(settled):
    assert settled.ask("symbol", "POST", b"0" * 2**20).reply().status == 200
    assert settled.ask("symbol", "POST", b"0" * (2**20 + 1)).reply().status == 413
    assert settled.ask("cmdline", Padding="x" * 16000).reply().status == 200
    assert settled.ask("cmdline", Padding="x" * 16400).reply().status == 400
    assert settled.ask("", "\x16\x03\r\n").reply().status == 400


def test_50_clients_at_once_leave_room_for_the_user(served):
    pending = [served.ask(f"profile?{FOR_EVER}") for _ in range(MOST_RECORDINGS)]
    served.await_windows(MOST_RECORDINGS)
    assert_refused(served.ask("wall?seconds=1").reply(), 503, "56 recordings are under way")
    served.host.ask("keep a 2 100")
    snapshots = [served.ask("heap") for _ in range(150)]
    for number in range(COLLECTOR_WINDOWS - MOST_RECORDINGS):
        served.box.ctl(served.host.pid, "start", "cpu", f"name=own{number}")
    assert {request.profile().cum("inuse_space", "keep_a") for request in snapshots} == {200}
    spent_ns = int(served.host.ask("spin a 300"))
    served.end_recordings()
    for request in pending:
        assert request.profile().cum("cpu", "spin_a") == pytest.approx(spent_ns, rel=0.2)


def test_connections_over_the_limit_are_told_so(served):
    before = served.server.descriptors()
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(served.server.connect()) for _ in range(MOST_CONNECTIONS)]
        assert_refused(served.ask("heap").reply(), 503, "256 connections are open")
        assert served.ask("heap", connection=held[-1]).reply().status == 200
    wait_for(lambda: served.server.descriptors() <= before, "the descriptors")
    assert served.ask("heap").reply().status == 200


def test_1000_abandoned_requests_leak_nothing(served):
    paths = ["profile?" + FOR_EVER, "heap?" + FOR_EVER, "heap", "heap?debug=1", "",
             "mutex?" + FOR_EVER, "wall?" + FOR_EVER, "nonesuch", "symbol", "report?" + FOR_EVER]
    server = served.server.process.pid
    collector = served.box.ctl(served.host.pid, "status")["collector_pid"]

    def descriptors():
        return [len(os.listdir(f"/proc/{pid}/fd")) for pid in [server, collector]]

    def abandon(count):
        for first in range(0, count, 50):
            batch = [served.ask(paths[i % len(paths)]).connection for i in range(first, first + 50)]
            served.ask("nonesuch").reply()  # By now the server has taken them all.
            for i, connection in enumerate(batch):
                if i % 3 == 0:  # By a reset.
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER,
                                          struct.pack("ii", 1, 0))
                connection.close()
            wait_for(lambda: descriptors()[0] <= idle[0], "the server's descriptors")
        served.await_windows(0)

    served.ask("heap").profile()
    idle = descriptors()
    abandon(200)
    warm, warm_bytes = descriptors(), resident_bytes(server)
    abandon(1000)
    wait_for(lambda: descriptors()[1] <= warm[1], "the collector's descriptors")
    assert resident_bytes(server) - warm_bytes < 1000 * 1000 and not children_of(server)
    served.host.ask("keep a 2 100")
    assert served.ask("heap").profile().cum("inuse_space", "keep_a") == 200
    served.host.finish()
    served.server.process.finish()
    assert served.host.log().count("\n") == 1 and not served.box.files()


def run_and_serve(box, *options, **more):
    process = box.start("prof", "run", "--heap-rate", 1, "--http=0", *options, "--",
                        box.program("obey"), preload=None, **more)
    return process, int(process.ask("ping")), HttpServer(box, process)


def test_run_serves_and_the_host_gets_no_socket_and_no_token(box):
    process, host, server = run_and_serve(box, env={"PROF_TOKEN": TOKEN})
    assert sorted(os.listdir(f"/proc/{host}/fd")) == ["0", "1", "2"]
    assert TOKEN.encode() not in Path(f"/proc/{host}/environ").read_bytes()
    assert_refused(server.ask("heap").reply(), 401, "token")
    pending = server.ask(f"allocs?{FOR_EVER}", Authorization=f"Bearer {TOKEN}")
    wait_for(lambda: len(box.ctl(host, "status")["windows"]) == 2, "the request's window")
    process.ask("keep a 3 100")
    process.send_signal(signal.SIGTERM)
    assert pending.profile().cum("alloc_space", "keep_a") == 300
    assert process.wait(60) == 128 + signal.SIGTERM
    assert not is_listening(server.port) and box.profile("heap").samples


def test_a_signal_as_soon_as_it_listens_ends_it_cleanly(box):
    """A stopped collector keeps it between listening and serving."""
    host, path = box.serve(), box.folder / "early.sock"
    collector = box.ctl(host.pid, "status")["collector_pid"]
    os.kill(collector, signal.SIGSTOP)
    try:
        server = box.start("prof", "serve", host.pid, "--http", f"unix:{path}", preload=None)
        wait_for(path.exists, "the socket")
        server.send_signal(signal.SIGTERM)
    finally:
        os.kill(collector, signal.SIGCONT)
    assert server.wait(TIMEOUT_S) == 0, server.log()
    assert not path.exists()


def test_the_server_of_run_ends_with_prof(box):
    process, host, server = run_and_serve(box)
    companion, = set(children_of(process.pid)) - {host}
    process.kill()
    wait_for(lambda: not is_running(companion), "the server to end")
    assert is_running(host) and not is_listening(server.port)


def test_idle_clients_are_dropped_but_not_one_that_waits_for_a_recording(idlers):
    served, stalled, recording = idlers
    for connection in stalled:
        hang_up = select.poll()
        hang_up.register(connection, select.POLLRDHUP)
        assert hang_up.poll(TIMEOUT_S * 1000)
    assert len(served.windows()) == 1
    served.end_recordings()
    assert recording.profile().message.duration_nanos > 19e9
