"""Strict stand-ins for Pyroscope, Alloy and Parca: they refuse whatever one of those would refuse,
drop or misread with its default settings."""

import email.parser
import gzip
import json
import re
import ssl
import sys
import tempfile
import threading
import time
import urllib.parse
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.profiles import Profile
from harness.sandbox import TIMEOUT_S, wait_for

CUMULATIVE = {("alloc_objects", "count"), ("alloc_space", "bytes"),
              ("contentions", "count"), ("delay", "nanoseconds")}
BUILT_IN_NAMES = {"samples": "cpu", "goroutine": "goroutines",
                  "contentions": "mutex_count", "delay": "mutex_duration"}
FAMILIES = [("cpu", "process_cpu"), ("alloc_", "memory"), ("inuse_", "memory"),
            ("mutex_", "mutex"), ("block_", "block"), ("goroutines", "goroutines")]


def read_strictly(data):
    """Gives the profile, if Parca and Pyroscope would both take it. Parsing checks the UTF-8."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        profile = Profile(file.name)
    message = profile.message
    assert profile.strings[0] == "" and message.period_type.type and message.period_type.unit
    for table in message.mapping, message.location, message.function:
        assert [entry.id for entry in table] == list(range(1, len(table) + 1))
    for location in message.location:
        assert all(line.function_id for line in location.line)
        if location.mapping_id:
            mapping = message.mapping[location.mapping_id - 1]
            assert mapping.memory_start <= location.address < mapping.memory_limit
    for sample in message.sample:
        assert len(sample.value) == len(profile.types) and min(sample.value) >= 0
        assert all(label.key for label in sample.label) and len(sample.label) <= 100
        assert len({label.key for label in sample.label}) == len(sample.label)
    assert -3600 < message.time_nanos / 1e9 - time.time() < 600
    return profile


def field_tags(data):
    """The (number, wire type) of each of a message's own fields."""
    position = 0

    def varint():
        nonlocal position
        value = shift = 0
        while True:
            value |= (data[position] & 127) << shift
            position, shift = position + 1, shift + 7
            if data[position - 1] < 128:
                return value

    while position < len(data):
        tag, value = varint(), varint()
        position += value if tag & 7 == 2 else 0
        yield tag >> 3, tag & 7


class Differ:
    """Alloy's differencing of one endpoint. `increase` is the sum of what it would forward."""

    def __init__(self):
        self.last, self.increase = None, []

    def add(self, data):
        profile = read_strictly(data)
        assert (13, 2) not in set(field_tags(gzip.decompress(data))), "packed comments"
        assert len(profile.types) <= 4
        assert not profile.message.duration_nanos, "Parca would take it for a difference"
        addresses = [location.address for location in profile.message.location]
        assert len(set(addresses)) == len(addresses) and all(addresses)
        columns = [name for name, unit in profile.types if (name, unit) in CUMULATIVE]
        now = {}
        for raw, sample in zip(profile.message.sample, profile.samples):
            key = tuple(addresses[i - 1] for i in raw.location_id), frozenset(sample.labels.items())
            assert key not in now
            now[key] = sample
        for key, before in (self.last or {}).items():
            assert key in now or not any(before.values[c] for c in columns), f"gone: {before}"
        for key, sample in now.items() if self.last is not None else ():
            before = self.last.get(key)
            assert not before or before.names == sample.names
            grown = {c: sample.values[c] - (before.values[c] if before else 0) for c in columns}
            assert min(grown.values(), default=0) >= 0, f"fell: {before}"
            self.increase.append((sample, grown))
        self.last = now
        return profile

    def cum(self, column, name):
        return sum(grown[column] for sample, grown in self.increase if name in sample.names)


def scraped(pending):
    """The body of the reply to a request of harness.serving, if a scraper would take it."""
    reply = pending.reply()
    assert (reply.status, reply.headers["Content-Type"]) == (200, "application/octet-stream")
    assert "Content-Encoding" not in reply.headers
    return reply.body


@dataclass
class Upload:
    service: str
    labels: dict
    family: str
    from_ns: int
    until_ns: int
    headers: dict
    profile: Profile


def family_of(profile, config):
    types = [name for name, _ in profile.types]
    names = BUILT_IN_NAMES if config is None else {k: v["display-name"] for k, v in config.items()}
    fitting = [family for name in types for part, family in FAMILIES
               if part in names.get(name, name)]
    return "wall" if "wall" in types else (fitting + types[-1:])[0]


def parse_upload(path, headers, body):
    url = urllib.parse.urlsplit(path)
    assert url.path in ("/ingest", "/pyroscope/ingest")
    query = dict(urllib.parse.parse_qsl(url.query, strict_parsing=True))
    service, pairs = re.fullmatch(r"([\w.\-/]+)(?:\{([^}]*)\})?", query["name"], re.ASCII).groups()
    labels = dict(pair.split("=", 1) for pair in pairs.split(",")) if pairs else {}
    assert query.get("spyName") not in ("pyspy", "rbspy", "scripting", "dotnetspy")
    assert "format" not in query and headers["Content-Type"].startswith("multipart/form-data")
    form = email.parser.BytesParser().parsebytes(
        f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + body)
    files = {part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
             for part in form.get_payload() if part.get_filename()}
    assert set(files) <= {"profile", "sample_type_config"}

    profile = read_strictly(files["profile"])
    assert len(gzip.decompress(files["profile"])) <= 2 << 20 and len(profile.samples) <= 16000
    keys = {*labels, *(key for sample in profile.samples for key in sample.labels)}
    assert len(keys) <= 20 and all(re.fullmatch(r"[A-Za-z_][\w.]*", k, re.ASCII) for k in keys)
    assert len(query["from"]) == len(query["until"]) == 19
    assert profile.message.time_nanos == int(query["from"])
    config = json.loads(files.get("sample_type_config", "null"))
    return Upload(service, labels, family_of(profile, config), int(query["from"]),
                  int(query["until"]), headers, profile)


class Ingest(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    timeout = TIMEOUT_S

    def do_POST(self):
        store, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        try:
            upload = parse_upload(self.path, self.headers, body)
        except Exception as error:
            store.faults.append(error)
            return self.send_error(422)
        store.tries.append((time.monotonic(), upload))
        store.is_open.wait(TIMEOUT_S)
        status, headers = store.script.pop(0) if store.script else (200, {})
        if status == 200:
            store.uploads.append(upload)
        if status is None:
            self.close_connection = True
            return
        text = b"" if status == 200 else b"no \x1b[2J room\nsecond line"
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass


class Pyroscope(ThreadingHTTPServer):
    """`script` has the next answers, as (status, headers); a status of None hangs up. Requests wait
    while `is_open` is clear."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Ingest)
        self.uploads, self.tries, self.faults, self.script = [], [], [], []
        self.is_open = threading.Event()
        self.is_open.set()
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.is_open.set()
        self.shutdown()
        self.server_close()
        if self.faults:
            raise self.faults[0]

    def handle_error(self, *arguments):
        if not isinstance(sys.exc_info()[1], OSError):  # Some tests kill the client.
            super().handle_error(*arguments)

    def of(self, family):
        return [upload for upload in self.uploads if upload.family == family]

    def cum(self, family, column, name):
        return sum(upload.profile.cum(column, name) for upload in self.of(family))

    def await_interval(self, family):
        """Gives an upload whose interval began after this call."""
        now_ns = time.time_ns()
        return wait_for(lambda: [u for u in self.of(family) if u.from_ns > now_ns], family)[0]
