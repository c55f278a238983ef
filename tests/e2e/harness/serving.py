"""Starts `prof serve` on loopback or a Unix socket, and asks it for things over HTTP."""

import http.client
import re
import socket
import tempfile
from pathlib import Path

from harness.profiles import Profile
from harness.sandbox import TIMEOUT_S, wait_for

PREFIX = "/debug/pprof/"


def make_certificate(box, name):
    """Returns the paths of a self-signed certificate for loopback, and of its key."""
    certificate, key = box.folder / f"{name}.pem", box.folder / f"{name}.key"
    box.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-days", 2, "-subj", f"/CN={name}", "-out", certificate, "-keyout", key,
            "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1", preload=None)
    return certificate, key


class Pending:
    """A request that has been sent."""

    def __init__(self, connection, method, folder):
        self.connection, self.method, self.folder = connection, method, folder

    def reply(self):
        """The response, with its `body`."""
        with self.connection:
            response = http.client.HTTPResponse(self.connection, method=self.method)
            response.begin()
            response.body = response.read()
        return response

    def text(self):
        response = self.reply()
        assert response.status == 200, response.body
        return response.body.decode()

    def profile(self):
        response = self.reply()
        assert response.status == 200, response.body
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as file:
            file.write(response.body)
        return Profile(file.name)


class HttpServer:
    """`process` is a `prof serve` or a `prof run` that was given --http."""

    def __init__(self, box, process):
        self.box, self.process, self.tls = box, process, None
        pattern = r"serving https?(?:://127\.0\.0\.1:(\d+)/\S+| on unix:(.*))\n"
        wait_for(lambda: re.search(pattern, process.log()) or process.poll() is not None, pattern)
        assert process.poll() is None, process.log()
        port, self.path = re.search(pattern, process.log()).groups()
        self.port = port and int(port)
        self.url = f"http://127.0.0.1:{port}{PREFIX}"

    @classmethod
    def start(cls, box, target, *options, address=0, **more):
        return cls(box, box.start("prof", "serve", target, "--http", address, *options,
                                  preload=None, dir=None, **more))

    def connect(self):
        connection = socket.socket(socket.AF_UNIX if self.path else socket.AF_INET)
        connection.settimeout(TIMEOUT_S)
        connection.connect(self.path or ("127.0.0.1", self.port))
        if self.tls:
            return self.tls.wrap_socket(connection, server_hostname="localhost")
        return connection

    def ask(self, path, method="GET", body=b"", connection=None, **headers):
        """A path without a leading slash is under /debug/pprof/."""
        headers = {"Host": "localhost", **({"Content-Length": len(body)} if body else {}),
                   **headers}
        lines = [f"{method} {path if path.startswith('/') else PREFIX + path} HTTP/1.1",
                 *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        connection = connection or self.connect()
        connection.sendall("\r\n".join(lines).encode() + body)
        return Pending(connection, method, self.box.folder)

    def descriptors(self):
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))
