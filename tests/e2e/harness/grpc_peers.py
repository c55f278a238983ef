"""The other end of prof's gRPC, on grpcio: a client, and a stand-in for grpc-profile's Go agent."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc

from harness.grpc_wire import CLASSES, CPU, HEAP_RATE, METHODS, MUTEX_FRACTION, SERVICE, TRACE, pb
from harness.sandbox import TIMEOUT_S, wait_for
from harness.serving import make_certificate


def await_serving(server):
    """Gives the process its `url`, and the `address` within that."""
    found = wait_for(lambda: re.search(r"serving (grpcs?://(\S+))\n", server.log()), "the server")
    server.url, server.address = found.groups()
    return server


def serve_grpc(box, target, *options):
    return await_serving(
        box.start("prof", "serve", target, "--grpc", 0, *options, preload=None, dir=None))


def secured(box):
    """The options of a server with TLS and the token "sesame", and its certificate."""
    certificate, key = make_certificate(box, "server")
    (box.folder / "token").write_text("sesame\n")
    return ["--tls-cert", certificate, "--tls-key", key, "--token-file", "token"], certificate


class Client:
    """Has a connection of its own, and a method for each of the service's."""

    def __init__(self, address, trusted=None, token=None, options=()):
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0), *options]
        self.metadata = [("authorization", f"Bearer {token}")] if token else []
        self.channel = grpc.insecure_channel(address, options) if not trusted else (
            grpc.secure_channel(address, grpc.ssl_channel_credentials(trusted.read_bytes()),
                                options))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.channel.close()

    def __getattr__(self, method):
        request, response = (CLASSES[name] for name in METHODS[method])
        kind = self.channel.unary_stream if response is pb.FileChunk else self.channel.unary_unary
        call = kind(f"/{SERVICE}/{method}", request.SerializeToString, response.FromString)
        return lambda timeout=TIMEOUT_S, **fields: call(request(**fields), timeout, self.metadata)

    def record(self, kind=CPU, seconds=600, **options):
        return self.NonLookupProfile(ProfileType=kind, Duration={"seconds": seconds}, **options)

    def reflect(self, version, questions):
        call = self.channel.stream_stream(
            f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo",
            pb.Question.SerializeToString, pb.Answer.FromString)
        return call(iter(questions), TIMEOUT_S, self.metadata)


def content(chunks):
    return b"".join(chunk.Content for chunk in chunks)


class GoAgent:
    """Sends a byte per chunk, tells only two previous values, records one of a kind at a time, and
    keeps a stopped recording's stream open until its duration ends.

    `files` has what it sends: by the enum's value for lookups, and as "cpu", "trace" and "binary".
    """

    def __init__(self, files, certificate=None):
        self.files, self.calls, self.stops = files, [], {}
        self.rates = {HEAP_RATE: 524288, MUTEX_FRACTION: 0}
        self.info = pb.InfoType(GOOS="linux", Version="go1.14", MemProfileRate=524288)
        self.pong, self.failure = "pong", None
        self.server = grpc.server(ThreadPoolExecutor(8), [grpc.method_handlers_generic_handler(
            SERVICE, {method: self._handler(method) for method in METHODS})])
        if certificate:
            pair = certificate[1].read_bytes(), certificate[0].read_bytes()
            port = self.server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([pair]))
        else:
            port = self.server.add_insecure_port("127.0.0.1:0")
        self.url = f"grpc{'s' if certificate else ''}://127.0.0.1:{port}"

    def __enter__(self):
        self.server.start()
        return self

    def __exit__(self, *_):
        assert self.server.stop(0).wait(TIMEOUT_S)

    def _handler(self, method):
        def answer(request, context):
            self.calls.append((method, request))
            self.metadata = dict(context.invocation_metadata())
            if self.failure and method != "Ping":
                context.abort(grpc.StatusCode.UNKNOWN, self.failure)
            return getattr(self, method)(request, context)

        request, response = (CLASSES[name] for name in METHODS[method])
        kind = (grpc.unary_stream_rpc_method_handler if response is pb.FileChunk
                else grpc.unary_unary_rpc_method_handler)
        return kind(answer, request.FromString, response.SerializeToString)

    def _chunks(self, name):
        return (pb.FileChunk(Content=bytes([byte])) for byte in self.files.get(name, b""))

    def Ping(self, request, context):
        return pb.StringType(Message=self.pong)

    def GetInfo(self, request, context):
        return self.info

    def BinaryDump(self, request, context):
        return self._chunks("binary")

    def Set(self, request, context):
        previous = self.rates.get(request.Variable, -1)
        if request.Variable in self.rates and request.Rate >= 0:
            self.rates[request.Variable] = request.Rate
        return pb.IntType(Value=previous)

    def GC(self, request, context):
        return pb.Empty()

    def LookupProfile(self, request, context):
        return self._chunks(request.ProfileType)

    def NonLookupProfile(self, request, context):
        kind, stop, end = request.ProfileType, threading.Event(), threading.Event()
        if self.stops.setdefault(kind, stop) is not stop:
            context.abort(grpc.StatusCode.UNKNOWN, "profiling already in use")
        context.add_callback(lambda: (stop.set(), end.set()))
        seconds = request.Duration.seconds + request.Duration.nanos / 1e9
        is_stopped = stop.wait(seconds)
        del self.stops[kind]
        yield from self._chunks({CPU: "cpu", TRACE: "trace"}[kind])
        if is_stopped:
            end.wait(seconds)

    def StopNonLookupProfile(self, request, context):
        self.stops.get(request.Profile, threading.Event()).set()
        return pb.Empty()
