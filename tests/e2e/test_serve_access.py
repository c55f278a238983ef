"""Who may use `prof serve --http`: addresses, TLS and tokens."""

import base64
import http.client
import os
import ssl
from pathlib import Path

import pytest

from harness import served_host
from harness.served_host import FOR_EVER, TOKEN, Served, assert_refused, flat_by_pprof
from harness.serving import HttpServer, make_certificate

settled = served_host.settled
pprof_saves_nothing_at_home = served_host.pprof_saves_nothing_at_home


def test_loopback_says_who_can_connect_and_refuses_foreign_hosts(settled):
    log = settled.server.process.log()
    assert "other users of this machine can connect" in log and "--http unix:PATH" in log
    listeners = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines()
                 if line.split()[3] == "0A"]
    assert f"0100007F:{settled.server.port:04X}" in listeners
    for host in ["localhost:1", "LOCALHOST", "127.0.0.1:6060", "[::1]:6060", "[::1]"]:
        assert settled.ask("cmdline", Host=host).reply().status == 200
    for host in ["a.example", "localhost.example", "127.0.0.1.example:80", "192.0.2.1", ""]:
        assert_refused(settled.ask("cmdline", Host=host).reply(), 403, "Host header")


@pytest.mark.parametrize("options, status, words", [
    ("--http 0.0.0.0:0", 2, "needs TLS"),
    ("--http :0 --token-file token", 2, "needs TLS"),
    ("--http [::]:0 --tls-cert a.pem --tls-key a.key", 2, "and a token"),
    ("--http 0 --grpc 192.0.2.1:0", 2, "that --grpc address"),
    # These two pass that rule, and fail at the next step, before anything is bound.
    ("--http :0 --tls-cert a.pem --tls-key a.key --token-file token", 1, "cannot use a.pem"),
    ("--http :0 --tls-cert a.pem --tls-key a.key --insecure", 1, "cannot use a.pem"),
    ("--http 0 --tls-cert a.pem", 2, "go together"),
    ("--http 65536", 2, "PORT, HOST:PORT or unix:PATH"),
    ("--http unix:", 2, "1 to 107 bytes"),
    ("--insecure", 2, "--http ADDR"),
    ("--http 0 --token-file empty", 1, "must hold a token"),
    ("--http 0 --token-file missing", 1, "No such file"),
    ("--http 0 --tls-cert token --tls-key token", 1, "as the TLS certificate"),
    ("--http unix:token", 1, "Address already in use"),
])
@pytest.mark.parametrize("command", ["serve nonesuch {}", "run {} -- touch ran"])
def test_refusals_to_start(refusal, tmp_path, command, options, status, words):
    (tmp_path / "token").write_text(TOKEN)
    (tmp_path / "empty").touch()
    assert words in refusal(*command.format(options).split(), status=status, cwd=tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["empty", "token"]


def test_tls_and_a_token(box, monkeypatch):
    certificate, key = make_certificate(box, "server")
    stranger, _ = make_certificate(box, "stranger")
    (box.folder / "token").write_text(TOKEN + "\n")
    served = Served(box, "--tls-cert", certificate, "--tls-key", key, "--token-file", "token")
    served.host.ask("keep a 2 100")
    with pytest.raises((ConnectionError, http.client.BadStatusLine)):
        served.ask("heap", Authorization=f"Bearer {TOKEN}").reply()
    served.server.tls = ssl.create_default_context(cafile=stranger)
    with pytest.raises(ssl.SSLCertVerificationError):
        served.ask("heap")
    served.server.tls = ssl.create_default_context(cafile=certificate)
    assert_refused(served.ask("").reply(), 401, "token")
    for wrong in [TOKEN, "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", f"Basic {TOKEN}",
                  "Basic " + base64.b64encode(f"{TOKEN}:".encode()).decode()]:
        assert_refused(served.ask("heap", Authorization=wrong).reply(), 401, "token")
    right = {"Authorization": f"Bearer {TOKEN}", "Host": "app.example"}
    assert "keep_a" in served.ask("heap", **right).profile().names()
    url = served.server.url.replace("http://", f"https://me:{TOKEN}@")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert flat_by_pprof(f"{url}heap", "-unit=B")["keep_a"] == "200B"
    with served.ask(f"profile?{FOR_EVER}", **right).connection:
        served.await_windows(1)
    served.await_windows(0)
    assert "other users" not in served.server.process.log()


def test_a_unix_socket_is_private_and_replaces_only_a_dead_one(box):
    path = box.folder / "http"
    served = Served(box, address=f"unix:{path}")
    assert path.stat().st_mode & 0o777 == 0o600 and "other users" not in served.server.process.log()
    assert "in use" in box.prof("serve", box.fifo, "--http", f"unix:{path}", status=1).log()
    assert served.ask("heap", Host="any.example").profile().types
    served.server.process.kill()
    served.server.process.wait()
    successor = HttpServer.start(box, box.fifo, address=f"unix:{path}")
    assert successor.ask("heap").profile().types
    successor.process.terminate()
    successor.process.finish()
    assert not path.exists()
