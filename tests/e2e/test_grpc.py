"""`prof serve --grpc`, called by grpcio."""

import os
import pwd
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import grpc
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from grpc import StatusCode

from harness import grpc_wire as wire
from harness.grpc_peers import Client, await_serving, content, secured, serve_grpc
from harness.grpc_wire import pb
from harness.profiles import Profile
from harness.sandbox import TIMEOUT_S, wait_for
from harness.serving import make_certificate
from harness.traces import Trace


@contextmanager
def served(box, *options, trusted=None, token=None, **settings):
    """The server must end cleanly when told to, which under a sanitizer means without a leak."""
    host = box.serve(**settings)
    server = serve_grpc(box, host.pid, *options)
    with Client(server.address, trusted, token) as client:
        yield host, server, client
    server.terminate()
    server.finish()


def save(box, chunks):
    (box.folder / "received").write_bytes(content(chunks))
    return box.folder / "received"


def await_windows(box, host, count):
    wait_for(lambda: len(box.ctl(host.pid, "status").get("windows", [])) == count,
             f"{count} windows")


def failure(call):
    with pytest.raises(grpc.RpcError) as caught:
        content(call())
    return caught.value.code(), caught.value.details()


def descriptors(process):
    return len(os.listdir(f"/proc/{process.pid}/fd"))


@pytest.mark.parametrize("transport", ["plain", "tls"])
def test_every_call(box, transport):
    options, trusted = secured(box) if transport == "tls" else ([], None)
    with served(box, *options, trusted=trusted, token=trusted and "sesame", heap_rate=1,
                profiles="all") as (host, _, client):
        assert client.Ping().Message == "pong"
        assert client.GetInfo().ProcessStats.PID == host.pid
        assert content(client.BinaryDump()) == Path(box.program("obey")).read_bytes()
        assert client.Set(Variable=wire.CPU_HZ, Rate=200).Value == 100
        assert client.GC() == pb.Empty()

        host.ask("keep a 3 1000")
        waited_ns = int(host.ask("contend a 50"))
        heap, mutex, block, created, threads = (
            Profile(save(box, client.LookupProfile(ProfileType=kind))) for kind in range(5))
        assert heap.flat("inuse_space", "keep_a") == 3000
        assert 0 < mutex.cum("delay", "hold_a") <= waited_ns
        assert block.total("delay", lambda sample: sample.labels["wait"] == "mutex") > 0
        assert created.total("threadcreate") == 1
        assert threads.total("goroutine") == 1 and host.pid in threads.label_values("tid")

        cpu, trace = client.record(wire.CPU), client.record(wire.TRACE)
        await_windows(box, host, 2)
        spun_ns = int(host.ask("spin b 300"))
        client.StopNonLookupProfile(Profile=wire.CPU)
        assert Profile(save(box, cpu)).total("cpu") == pytest.approx(spun_ns, rel=0.05)
        await_windows(box, host, 1)
        client.StopNonLookupProfile(Profile=wire.TRACE)
        assert Trace(save(box, trace)).time_in("spin_b") > 0


def test_info_is_true_and_has_what_the_original_client_needs(box):
    with served(box, env={"SECRET": "hush"}, heap_rate="64K") as (host, _, client):
        host.ask("keep a 100 10000")
        with ThreadPoolExecutor(1) as pool:
            for _ in range(10):  # The host gives its figures only if it allocates in time.
                asked = pool.submit(client.GetInfo)
                wait_for(lambda: host.ask("keep b 1 8") and asked.done(), "the answer")
                if (info := asked.result()).MemStats.Alloc:
                    break
    process, file = info.ProcessStats, os.stat(box.program("obey"))
    assert (info.GOOS, info.GOARCH, info.NumGoroutine) == ("linux", "amd64", 1)
    assert (info.NumCPU, info.MemProfileRate) == (len(os.sched_getaffinity(0)), 65536)
    assert (process.PPID, process.WD) == (os.getpid(), str(box.folder))
    assert (process.Executable, process.Hostname) == (box.program("obey"), os.uname().nodename)
    assert process.ExecutableStat == process.ExecutableLStat == pb.FileInfo(
        Name="obey", Size=file.st_size, Mode=file.st_mode & 0o7777,
        ModeTime=dict(zip(["seconds", "nanos"], divmod(file.st_mtime_ns, 10**9))))
    assert process.UID == process.EUID == pb.IDName(ID=os.getuid(),
                                                    Name=pwd.getpwuid(os.getuid()).pw_name)
    assert process.HasField("GID") and process.HasField("EGID")
    assert 1_000_000 <= info.MemStats.Alloc <= info.MemStats.Sys
    assert b"hush" not in info.SerializeToString()


def test_the_environment_is_served_when_exposed(box):
    with served(box, "--expose-env", env={"ODD": "a=\udcff\n"}) as (_, _, client):
        assert "ODD=a=\ufffd\n" in client.GetInfo().ProcessStats.Environ


def test_set_returns_the_previous_value_of_all_four(box):
    with served(box) as (host, _, client):
        for variable, setting, before, rate, shown in [
                (wire.HEAP_RATE, "heap_rate", 524288, 4096, "4K"),
                (wire.CPU_HZ, "cpu_hz", 100, 250, "250"),
                (wire.MUTEX_FRACTION, "mutex_fraction", 1, 5, "5"),
                (wire.BLOCK_RATE, "block_rate", 10_000, 2000, "2us")]:
            assert client.Set(Variable=variable, Rate=rate).Value == before
            assert box.ctl(host.pid, "get", setting)[setting] == shown
            assert client.Set(Variable=variable, Rate=7).Value == rate
        for variable, rate, then in [(wire.MUTEX_FRACTION, -1, 7), (wire.BLOCK_RATE, -1, 0),
                                     (wire.CPU_HZ, 10**6, 20000)]:
            assert client.Set(Variable=variable, Rate=rate).Value == 7
            assert client.Set(Variable=variable).Value == then
        assert client.Set(Variable=9, Rate=1).Value == -1


def test_setting_a_rate_turns_its_kind_on_but_not_in_the_users_window(box):
    with served(box, profiles="cpu", start="now") as (host, _, client):
        host.ask("keep a 3 1000")
        host.ask("contend a 20")
        for variable in [wire.HEAP_RATE, wire.MUTEX_FRACTION, wire.BLOCK_RATE]:
            client.Set(Variable=variable, Rate=1)
        host.ask("keep b 2 500")
        host.ask("contend b 20")
        heap, mutex, block = (Profile(save(box, client.LookupProfile(ProfileType=kind)))
                              for kind in range(3))
    assert [heap.flat("alloc_space", name) for name in ["keep_a", "keep_b"]] == [0, 1000]
    assert mutex.names() & {"hold_a", "hold_b"} == {"hold_b"}
    assert block.total("contentions", lambda sample: sample.labels["wait"] == "mutex") == 1
    host.finish()
    assert [path.name for path in box.files()] == [f"obey.{host.pid}.1.cpu.pprof"]


def test_durations_and_odd_requests(box):
    with served(box, start="now") as (host, _, client):
        host.ask("spin a 100")
        timed = Profile(save(box, client.NonLookupProfile(Duration={"nanos": 200_000_000})))
        assert timed.message.duration_nanos >= 199_000_000
        assert "spin_a" not in Profile(save(box, client.record(seconds=0))).names()
        assert content(client.LookupProfile(ProfileType=9)) == b""
        assert client.StopNonLookupProfile() == pb.Empty()
        for call in [client.NonLookupProfile, lambda: client.record(kind=9),
                     lambda: client.StopNonLookupProfile(Profile=-1)]:
            assert failure(call)[0] == StatusCode.UNKNOWN
        assert failure(lambda: client.record(seconds=2**62)) == (
            StatusCode.INVALID_ARGUMENT, "a recording may last at most 3600 seconds")


def test_bad_messages_are_refused_and_the_connection_goes_on(box):
    with served(box) as (_, _, client):
        def send(method, *messages, **options):
            call = client.channel.stream_unary(f"/{wire.SERVICE}/{method}")
            return failure(lambda: call(iter(messages), TIMEOUT_S, **options))[0]

        assert send("Absent", b"") == StatusCode.UNIMPLEMENTED
        assert send("Set", b"\xff") == send("Set") == send("Set", b"", b"") == StatusCode.INTERNAL
        assert send("Set", bytes(2 << 20)) == StatusCode.RESOURCE_EXHAUSTED
        assert send("Set", b"\x10\1" * 999,
                    compression=grpc.Compression.Gzip) == StatusCode.UNIMPLEMENTED
        assert client.Ping().Message == "pong"


def test_a_stop_ends_the_connections_own_recordings_or_else_all(box):
    with served(box) as (host, server, client), Client(server.address) as other:
        own, others = client.record(), other.record()
        await_windows(box, host, 2)
        client.StopNonLookupProfile()
        assert content(own)
        await_windows(box, host, 1)
        client.StopNonLookupProfile()
        assert content(others)


def test_cancelling_and_leaving_free_the_window(box):
    with served(box) as (host, server, client):
        with Client(server.address) as leaving:
            recordings = [client.record(), leaving.record()]
            await_windows(box, host, 2)
            recordings[0].cancel()
            await_windows(box, host, 1)
        await_windows(box, host, 0)


def test_a_recording_is_delivered_when_the_host_ends(box):
    with served(box) as (host, server, client):
        recording = client.record()
        await_windows(box, host, 1)
        host.ask("spin c 200")
        host.kill()
        assert Profile(save(box, recording)).share("cpu", "spin_c") > 0.9
        server.wait(TIMEOUT_S)


def test_a_tree_is_served_merged_and_described_by_the_named_host(box):
    host = box.serve(heap_rate=1)
    host.ask("keep a 3 1000")
    child = int(host.ask("fork"))
    host.ask("keep b 2 500")
    with Client(serve_grpc(box, child).address) as client:
        heap = Profile(save(box, client.LookupProfile()))
        assert [heap.flat("alloc_space", name) for name in ["keep_a", "keep_b"]] == [3000, 1000]
        assert client.GetInfo().ProcessStats.PID == child


def test_prof_run_serves_in_one_step(box):
    run = await_serving(box.start("prof", "run", "--grpc", 0, "--", box.program("obey"),
                                  preload=None))
    pid = int(run.ask("ping"))
    with Client(run.address) as client:
        assert pid in Profile(save(box, client.LookupProfile(
            ProfileType=wire.GOROUTINE))).label_values("tid")
    run.finish()


class BareCall:
    """One call in raw HTTP/2, for what grpcio would see to by itself."""

    DATA, HEADERS, SETTINGS, PING, WINDOW_UPDATE = 0, 1, 4, 6, 8

    def __init__(self, address, method, message=b"", window=65535, **more):
        host, port = address.split(":")
        self.socket = socket.create_connection((host, port), TIMEOUT_S)
        self.input = self.socket.makefile("rb")
        self.socket.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        self.send(self.SETTINGS, 0, struct.pack(">HI", 4, window), stream=0)
        headers = {":method": "POST", ":scheme": "http", ":path": f"/{wire.SERVICE}/{method}",
                   ":authority": address, "content-type": "application/grpc", **more}
        self.send(self.HEADERS, 4, b"".join(
            bytes([0, len(name), *name.encode(), len(value), *value.encode()])
            for name, value in headers.items()))
        self.send(self.DATA, 1, struct.pack(">BI", 0, len(message)) + message)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.input.close()
        self.socket.close()

    def send(self, kind, flags, payload, stream=1):
        self.socket.sendall(struct.pack(">IBI", len(payload) << 8 | kind, flags, stream) + payload)

    def next(self, *kinds):
        """The kind and payload of the next frame of one of those kinds."""
        while True:
            size_and_kind, _, _ = struct.unpack(">IBI", self.input.read(9))
            kind, payload = size_and_kind & 255, self.input.read(size_and_kind >> 8)
            if kind in kinds:
                return kind, payload


def test_the_server_itself_keeps_a_deadline(box):
    request = pb.NonLookupProfileInputType(Duration={"seconds": 600}).SerializeToString()
    with served(box) as (host, server, _), BareCall(server.address, "NonLookupProfile", request,
                                                    **{"grpc-timeout": "200m"}) as call:
        assert b"\x014" in call.next(call.HEADERS)[1]  # The status, after its length.
        await_windows(box, host, 0)


def test_no_more_is_sent_than_the_client_allows(box):
    with served(box) as (_, server, client), BareCall(server.address, "BinaryDump",
                                                      window=100) as call:
        assert len(call.next(call.DATA)[1]) == 100 and client.Ping().Message == "pong"
        call.send(call.PING, 0, bytes(8), stream=0)
        assert call.next(call.DATA, call.PING)[0] == call.PING
        call.send(call.WINDOW_UPDATE, 0, struct.pack(">I", 50))
        assert len(call.next(call.DATA)[1]) == 50


def test_a_request_that_is_not_grpc_gets_415(box):
    with served(box) as (_, server, _), BareCall(server.address, "Ping",
                                                 **{"content-type": "text/plain"}) as call:
        assert call.next(call.HEADERS)[1].endswith(b"415")


def test_a_large_binary_comes_in_chunks_that_clients_take(box):
    program = box.folder / "large"
    program.write_bytes(Path(box.program("obey")).read_bytes() + os.urandom(6 << 20))
    program.chmod(0o755)
    host = box.start(program)
    host.ask("ping")
    with Client(serve_grpc(box, host.pid).address) as client:
        assert content(client.BinaryDump()) == program.read_bytes()


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_describes_the_original_service(box, version):
    symbols = [wire.SERVICE, f"{wire.SERVICE}.Ping", "proto.IDName.ID", "proto.profileTypeCPU"]
    with served(box) as (_, _, client):
        listed, by_name, extensions, absent, own, *by_symbol = client.reflect(version, [
            pb.Question(services="*"), pb.Question(file="google/protobuf/empty.proto"),
            pb.Question(extensions_of="proto.IDName"), pb.Question(symbol="proto.Profile"),
            pb.Question(symbol=f"grpc.reflection.{version}.ServerReflection"),
            *(pb.Question(symbol=symbol) for symbol in symbols)])
    assert {wire.SERVICE, own.question.symbol} < {each.name for each in listed.services.each}
    assert FileDescriptorProto.FromString(own.files.each[0]).package.endswith(version)
    assert FileDescriptorProto.FromString(by_name.files.each[0]).message_type[0].name == "Empty"
    assert (extensions.extensions.name, absent.error.code) == ("proto.IDName", 5)
    assert [answer.files for answer in by_symbol] == [by_symbol[0].files] * len(symbols)
    file, *imports = map(FileDescriptorProto.FromString, by_symbol[0].files.each)
    assert [each.name for each in imports] == file.dependency
    file.name = wire.SERVICE_FILE.name
    for field in (field for message in file.message_type for field in message.field):
        field.ClearField("json_name")
    assert file == wire.SERVICE_FILE


def test_a_wrong_certificate_or_token_is_refused(box):
    options, trusted = secured(box)
    stranger = make_certificate(box, "stranger")[0]
    with served(box, *options, trusted=trusted, token="sesame") as (host, server, admitted):
        for certificate, token, code in [(stranger, "sesame", StatusCode.UNAVAILABLE),
                                         (None, "sesame", StatusCode.UNAVAILABLE),
                                         (trusted, None, StatusCode.UNAUTHENTICATED),
                                         (trusted, "sesam", StatusCode.UNAUTHENTICATED)]:
            with Client(server.address, certificate, token) as client:
                assert failure(lambda: client.Set(Rate=1))[0] == code
                assert failure(lambda: client.reflect("v1", [pb.Question(services="*")]))[0] == code
        assert admitted.Set(Rate=1).Value == 524288


def test_a_foreign_authority_is_refused_on_loopback_without_a_token(box):
    with served(box) as (_, server, _):
        assert "other users of this machine" in server.log()
        with Client(server.address, options=[("grpc.default_authority", "page.example")]) as client:
            assert failure(client.Ping)[0] == StatusCode.PERMISSION_DENIED


def test_a_unix_socket(box):
    host, address = box.serve(), f"unix:{box.folder}/socket"
    box.start("prof", "serve", host.pid, "--grpc", address, preload=None).wait_for_log("serving")
    with Client(address) as client:
        assert client.Ping().Message == "pong"


def test_limits_give_clear_refusals(box):
    with served(box) as (host, server, client), ExitStack() as stack:
        recordings = [client.record() for _ in range(56)]
        await_windows(box, host, 56)
        assert failure(client.record) == (
            StatusCode.RESOURCE_EXHAUSTED,
            "56 recordings are under way, which is the most there can be")
        assert box.ctl(host.pid, "start")["ok"]
        for _ in range(255):
            stack.enter_context(socket.create_connection(server.address.split(":"), TIMEOUT_S))
        assert failure(stack.enter_context(Client(server.address)).Ping) == (
            StatusCode.RESOURCE_EXHAUSTED, "too many connections are open")
        client.StopNonLookupProfile()
        assert all(map(content, recordings))


def test_fifty_clients_at_once(box):
    with served(box, cpu_hz=200) as (host, server, client), ExitStack() as stack:
        recordings = [stack.enter_context(Client(server.address)).record() for _ in range(50)]
        await_windows(box, host, 50)
        spun_ns = int(host.ask("spin a 300"))
        client.StopNonLookupProfile()
        totals = [Profile(save(box, recording)).total("cpu") for recording in recordings]
    assert totals == pytest.approx([spun_ns] * 50, rel=0.05)


def resident_kib(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4


def test_a_thousand_abandoned_calls_leave_nothing_behind(box):
    def abandon(rounds):
        for number in range(rounds):
            with Client(server.address) as client:
                calls = [call() for call in [client.record] * 10 + [client.LookupProfile] * 5 +
                         [client.BinaryDump] * 10]
                client.Ping()
                for call in calls[:number % 2 * len(calls)]:  # Otherwise it just hangs up.
                    call.cancel()
        wait_for(lambda: descriptors(server) == idle_descriptors, "descriptors to close")
        await_windows(box, host, 1)
        return resident_kib(server)

    with served(box, start="now", heap_rate=1) as (host, server, client):
        client.Ping()
        idle_descriptors, host_descriptors = descriptors(server), descriptors(host)
        warm_kib = abandon(8)
        grown_kib = abandon(40) - warm_kib
        maps = Path(f"/proc/{server.pid}/maps").read_text()
        assert box.program("obey") not in maps
        # ASan holds freed memory back, and finds leaks by itself.
        assert grown_kib < 2048 or "jemalloc" not in maps
        assert descriptors(host) == host_descriptors
        host.ask("keep a 3 1000")
        assert Profile(save(box, client.LookupProfile())).flat("inuse_space", "keep_a") == 3000
    host.finish()
    assert box.profile("heap").flat("inuse_space", "keep_a") == 3000
