"""A profiled program with `prof serve --http` beside it, and checks of its replies."""

import os
from pathlib import Path

import pytest

from harness.profiles import go_pprof
from harness.sandbox import Sandbox, wait_for
from harness.serving import HttpServer

FOR_EVER = "seconds=3600"
TOKEN = "s3cret-t0ken"
TEXT = "text/plain; charset=utf-8"


class Served:
    """tests/programs/obey.c, with a server beside it."""

    def __init__(self, box, *options, address=0, **settings):
        self.box, self.host = box, box.serve(**{"heap_rate": 1, "profiles": "all", **settings})
        self.server = HttpServer.start(box, self.host.pid, *options, address=address)
        self.ask = self.server.ask

    def windows(self):
        return self.box.ctl(self.box.fifo, "status").get("windows", [])

    def await_windows(self, count):
        wait_for(lambda: len(self.windows()) == count, f"{count} windows")

    def end_recordings(self):
        self.server.process.terminate()


@pytest.fixture
def served(box):
    return Served(box)


@pytest.fixture(scope="module")
def settled(installation):
    """One host, for the tests that change nothing in it."""
    with Sandbox(installation) as box:
        served = Served(box)
        served.host.ask("keep a 7 1000")
        served.waited_ns = int(served.host.ask("contend a 50"))
        served.host.ask("take")
        yield served


@pytest.fixture(autouse=True)
def pprof_saves_nothing_at_home(monkeypatch, tmp_path):
    monkeypatch.setenv("PPROF_TMPDIR", str(tmp_path))


def resident_bytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def assert_refused(response, status, words):
    assert (response.status, response.getheader("X-Go-Pprof")) == (status, "1")
    assert response.getheader("Content-Type") == TEXT
    assert not response.getheader("Content-Disposition")
    assert words in response.body.decode() and response.body.endswith(b"\n")


def flat_by_pprof(source, *options):
    rows = go_pprof("-top", "-nodefraction=0", *options, source).split("cum%\n")[1]
    return {row.split()[5]: row.split()[0] for row in rows.splitlines()}
