"""prof as the client of `prof serve --grpc`, of a stand-in for Go's agent, and of a profile URL."""

import gzip
import json
import signal
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from harness import foreign, grpc_wire as wire
from harness.grpc_peers import GoAgent, secured, serve_grpc
from harness.grpc_wire import pb
from harness.profiles import Profile
from harness.reports import flats, on_terminal
from harness.sandbox import free_port, wait_for
from harness.serving import HttpServer, make_certificate
from harness.windows import MS

LOOKUPS = ["heap", "mutex", "block", "threadcreate", "goroutine"]


def packed(builder):
    return gzip.compress(builder.message.SerializeToString())


FILES = {
    "cpu": packed(foreign.cpu({"main.work<main.main": 3})),
    "trace": b"go 1.11 trace\0\0\0" + bytes(range(256)),
    "binary": b"\x7fELF" + bytes(range(256)),
    **{number: packed(foreign.build([(name, "count")], {f"main.{name}": [2]}))
       for number, name in enumerate(LOOKUPS)},
}


@pytest.fixture
def agent():
    with GoAgent(FILES) as running:
        yield running


def top(box, *arguments, **options):
    return flats(json.loads(box.prof("top", "--json", *arguments, **options).output))


def test_fetch_takes_every_file_from_a_go_agent(box, agent):
    for kind, key, *more in [("cpu", "cpu", "--seconds", 0.05), ("binary", "binary"),
                             ("trace", "trace", "--seconds", 0.05), ("allocs", wire.HEAP),
                             *zip(LOOKUPS, range(5))]:
        box.prof("fetch", agent.url, kind, *more, "-o", kind)
        assert (box.folder / kind).read_bytes() == FILES[key]
    assert agent.calls[1] == ("NonLookupProfile",
                              pb.NonLookupProfileInputType(Duration={"nanos": 50 * MS}))


def test_ctl_makes_every_other_call(box, agent):
    assert box.ctl(agent.url, "status")["ok"] and box.ctl(agent.url, "gc")["ok"]
    assert box.ctl(agent.url, "set", "heap_rate", "64K")["previous"] == "512K"
    assert box.ctl(agent.url, "set", "mutex_fraction", 5)["previous"] == "0"
    assert "previous" not in box.ctl(agent.url, "set", "block_rate", "2us")
    assert "does not tell" in box.prof("ctl", agent.url, "set", "cpu_hz", "auto").output
    assert box.ctl(agent.url, "get", "mutex_fraction")["mutex_fraction"] == "5"
    assert box.ctl(agent.url, "get", "heap_rate")["heap_rate"] == "512K"
    box.ctl(agent.url, "stop", "trace")
    box.ctl(agent.url, "stop")
    assert [call for call in agent.calls if call[0] != "Ping"] == [
        ("GC", pb.Empty()),
        *(("Set", pb.SetProfileInputType(Variable=variable, Rate=rate))
          for variable, rate in [(0, 65536), (2, 5), (3, 2000), (1, 100), (2, -1)]),
        ("GetInfo", pb.Empty()),
        *(("StopNonLookupProfile", pb.NonLookupProfileType(Profile=kind)) for kind in [1, 0, 1])]


def test_info_shows_a_servers_text_as_text(box, agent):
    agent.info.MergeFrom(pb.InfoType(
        ProcessStats={"WD": "/a\x1b[2J", "Environ": ["KEY=a=b"], "UID": {"ID": 7},
                      "Groups": [{"ID": 4, "Name": "adm"}]},
        MemStats={"Alloc": 1 << 40, "PauseTotalNs": {"seconds": 1, "nanos": 5}}))
    info = box.ctl(agent.url, "info", "env")
    assert (info["Version"], info["ProcessStats.UID.ID"]) == ("go1.14", 7)
    assert (info["MemStats.Alloc"], info["MemStats.PauseTotalNs"]) == (1 << 40, 10**9 + 5)
    assert info["groups"] == [{"gid": 4, "group": "adm"}]
    assert info["environment"] == [{"name": "KEY", "value": "a=b"}]
    shown = box.prof("ctl", agent.url, "info").output
    assert "/a\\x1b[2J" in shown and "KEY" not in shown
    agent.failure = "100% \x1b[2J wrong é"
    assert "GC: 100% \\x1b[2J wrong é" in box.prof("ctl", agent.url, "gc", status=1).log()


@pytest.mark.parametrize("kind", ["cpu", "trace"])
def test_ctrl_c_keeps_the_data_though_a_go_agent_leaves_the_stream_open(box, agent, kind):
    fetch = box.start("prof", "fetch", agent.url, kind, "--seconds", 3000, "-o", "kept",
                      preload=None)
    wait_for(lambda: agent.stops, "the recording")
    second = box.prof("fetch", agent.url, kind, "-o", "second", status=1)
    assert "profiling already in use" in second.log() and not (box.folder / "second").exists()
    fetch.send_signal(signal.SIGINT)
    fetch.finish()
    assert (box.folder / "kept").read_bytes() == FILES[kind]


def test_reports_take_a_grpc_target(box, agent):
    assert top(box, agent.url, "--seconds", 0.05)["main.work"] == 30 * MS
    assert top(box, agent.url, agent.url, "--kind", "threads") == {"main.goroutine": 4}
    box.prof("report", agent.url, "--kind", "threads", "-o", "page.html")
    assert (box.folder / "page.html").exists()


@pytest.mark.parametrize("words, status, expected", [
    ("ctl URL start cpu", 2, "has no `start`"),
    ("ctl URL dump", 2, "use `prof fetch`"),
    ("ctl URL stop name=a", 2, "only `stop [cpu|trace]`"),
    ("ctl URL set max_depth 9", 2, "can set only heap_rate, cpu_hz"),
    ("ctl URL get cpu_hz", 2, "can get only heap_rate or mutex_fraction"),
    ("ctl URL set heap_rate 4G", 2, "32 bits"),
    ("ctl URL gc pid=1", 2, "no pid="),
    ("fetch URL wall -o x", 1, "has no wall profile"),
    ("fetch URL heap --seconds 1 -o x", 1, "leave out --seconds"),
    ("fetch URL threads", 1, "prof top --kind threads"),
    ("ctl grpc://127.0.0.1 status", 1, "expected grpc://HOST:PORT"),
])
def test_what_the_service_lacks_is_explained(refusal, agent, box, words, status, expected):
    assert expected in refusal(*words.replace("URL", agent.url).split(), status=status,
                               cwd=box.folder)


def test_a_server_that_is_absent_or_another_is_explained(refusal, agent):
    assert "Connection refused" in refusal("ctl", f"grpc://127.0.0.1:{free_port()}", "gc")
    assert "TLS failed" in refusal("ctl", agent.url.replace("grpc", "grpcs"), "gc")
    agent.pong = "what?"
    assert "answers Ping with 'what?'" in refusal("ctl", agent.url, "gc")


def test_http_to_a_grpc_server_is_explained(box):
    url = serve_grpc(box, box.serve().pid).url.replace("grpc", "http")
    assert "write grpc://" in box.prof("top", url, status=1).log()


def test_tls_checks_the_certificate_and_its_name(box):
    right = make_certificate(box, "right")
    misnamed = make_certificate(box, "misnamed", "DNS:other.example")
    with GoAgent(FILES, right) as agent, GoAgent(FILES, misnamed) as impostor:
        for url, *trust in [(agent.url,), (agent.url, "--cacert", misnamed[0]),
                            (impostor.url, "--cacert", misnamed[0])]:
            assert "certificate is refused" in box.prof("ctl", url, "gc", *trust, status=1).log()
        assert not agent.calls and not impostor.calls
        box.prof("ctl", f"--cacert={right[0]}", agent.url, "gc", env={"PROF_TOKEN": "sesame"})
        assert agent.metadata["authorization"] == "Bearer sesame"


def test_prof_against_its_own_server(box):
    options, certificate = secured(box)
    host = box.serve(heap_rate=1)
    url = serve_grpc(box, host.pid, *options).url
    access = ["--cacert", certificate, "--token-file", "token"]
    assert "see --token-file" in box.prof("ctl", url, "gc", *access[:2], status=1).log()
    host.ask("keep a 3 1000")
    assert top(box, url, "--kind", "heap", *access)["keep_a"] == 3000
    assert box.ctl(url, "set", "block_rate", "1ms", *access)["previous"] == "10us"
    assert f"thread {host.pid} (obey)" in box.prof("fetch", url, "threads", *access).output
    box.prof("fetch", url, "binary", "-o", "copy", *access)
    assert (box.folder / "copy").read_bytes() == Path(box.program("obey")).read_bytes()

    fetch = box.start("prof", "fetch", url, "cpu", "--seconds", 600, "-o", "cpu", *access,
                      preload=None)
    wait_for(lambda: "windows" in box.ctl(host.pid, "status"), "the recording")
    spun_ns = int(host.ask("spin b 300"))
    fetch.send_signal(signal.SIGINT)
    fetch.finish()
    assert Profile(box.folder / "cpu").total("cpu") == pytest.approx(spun_ns, rel=0.05)


@pytest.mark.parametrize("where", ["local", "remote"])
def test_a_timed_fetch_shows_progress_on_a_terminal(box, agent, where):
    host = box.serve()
    with on_terminal(box.installation.prof, "fetch", agent.url if where == "remote" else
                     str(host.pid), "cpu", "--seconds", "3000", "-o", box.folder / "x") as screen:
        assert "recording cpu [...." in screen.read(until="] ")
        wait_for(lambda: agent.stops or "windows" in box.ctl(host.pid, "status"), "the recording")
        host.kill()
        box.ctl(agent.url, "stop")
        assert "\r\x1b[K" in screen.read().rpartition("..] ")[2]


class Profiles(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        status, kind, body = {
            "/profile": (200, "application/octet-stream", FILES["cpu"]),
            "/moved": (302, "text/html", b""),
            "/page": (200, "text/html", b"<html>"),
        }.get(self.path.partition("?")[0], (404, "text/plain", b"Unknown \x1b[2J profile\nmore"))
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Location", "/profile")
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def web_server(certificate=None):
    with HTTPServer(("127.0.0.1", 0), Profiles) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", server.requests
        finally:
            server.shutdown()


def test_reports_take_an_http_url(box):
    with web_server() as (address, requests):
        assert top(box, f"http://{address}/moved")["main.work"] == 30 * MS
        shown = box.prof("top", "--json", f"http://me:hush@{address}/profile?a=b", "--seconds", 1.5)
        assert "hush" not in shown.output and address in shown.output
        assert requests[-1] == ("/profile?a=b&seconds=2", "Basic bWU6aHVzaA==")
        assert box.prof("top", f"http://{address}/x", status=1).log().endswith(
            "HTTP status 404: Unknown \\x1b[2J profile\n")
        assert "/page: " in box.prof("top", f"http://{address}/page", status=1).log()


def test_the_environments_token_goes_unencrypted_only_to_loopback(box):
    (box.folder / "token").write_text("named\n")
    with web_server() as (address, requests):
        # libcurl itself takes this name to loopback, but prof does not know that.
        elsewhere = address.replace("127.0.0.1", "far.localhost")
        for host, *options in [(address,), (elsewhere,), (elsewhere, "--token-file", "token")]:
            top(box, f"http://{host}/profile", *options, env={"PROF_TOKEN": "abc"})
        assert [request[1] for request in requests] == ["Bearer abc", None, "Bearer named"]


def test_a_proxy_sees_no_request_for_loopback(box):
    with web_server() as (address, requests), web_server() as (proxy, proxied):
        for host in [address, f"me:hush@{address}"]:
            top(box, f"http://{host}/profile", env={"http_proxy": f"http://{proxy}"})
        assert len(requests) == 2 and not proxied


def test_reports_take_a_url_of_prof_serve(box):
    host = box.serve(heap_rate=1)
    host.ask("keep a 3 1000")
    assert top(box, HttpServer.start(box, host.pid).url + "heap")["keep_a"] == 3000


def test_reports_take_an_https_url(box):
    certificate = make_certificate(box, "server")
    with web_server(certificate) as (address, requests):
        url = f"https://{address}/profile"
        assert "certificate" in box.prof("top", url, status=1).log()
        assert "main.work" in top(box, url, "--cacert", certificate[0], env={"PROF_TOKEN": "abc"})
        assert requests == [("/profile", "Bearer abc")]
