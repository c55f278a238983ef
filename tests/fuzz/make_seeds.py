"""Usage: make_seeds.py FOLDER. Writes each fuzzer's first inputs to FOLDER/NAME/."""

import gzip
import sys
from pathlib import Path

# As in enum record_type, and enum step in records.c.
(CPU, ALLOCATION, FREE, UNFREE, WAIT_BEGIN, WAIT_END, LET_GO, HOLDER, MODULE, UNLOAD, FORK,
 PERF_WANTED, BLOCK, THREAD_CREATED, THREAD_START, THREAD_END, STACK_NOW, SCOPE_SAVE, SCOPE_BEGIN,
 SCOPE_END, SCOPE_LABEL, FRAME) = range(1, 23)
DRAIN, NEXT_HOST, STRAY_WORD, STRAY_HEAD, STRAY_TAIL, LOSS, OPEN_WINDOW = range(64, 71)
ONE_AND_ONE, MOVING = 0xa1, 0xa4  # Words of two halves.


def step(kind, *words):
    return bytes([kind, len(words), *words])


def sample(kind, address, *frames):
    return step(kind, 0, address, 1, ord("t"), 0, 50, 2, 1, 1, *frames)


def span(kind, number, parent=0):
    return step(kind, number, number, 1, ord("t"), 0, parent, 0, ord("s"))


def module(start, end):
    return step(MODULE, 0, start, 1, 0, start, end, ONE_AND_ONE, start, end, *[0] * 27, ord("m"))


def message(*fields):
    """Protobuf, from pairs of a field's number and its bytes or value; all below 128."""
    return b"".join(bytes([number << 3, value]) if isinstance(value, int)
                    else bytes([number << 3 | 2, len(value)]) + value for number, value in fields)


PPROF = message(
    (1, message((1, 1), (2, 2))), (11, message((1, 1), (2, 2))), (9, 5), (13, 3), (14, 1),
    (2, message((1, b"\1\2"), (2, b"\7"), (3, message((1, 3), (2, 1))))),
    (2, message((1, 2), (2, 9), (3, message((1, 3), (3, 4), (4, 2))))),
    (3, message((1, 1), (2, 16), (3, 99), (5, 3), (6, 3))),
    (4, message((1, 1), (2, 1), (3, 20), (4, message((1, 1), (2, 8))), (4, message((1, 1))))),
    (4, message((1, 2), (3, 30))), (5, message((1, 1), (2, 3), (4, 3))),
    (6, b""), (6, b"cpu"), (6, b"ms"), (6, "é".encode()))

SEEDS = {
    "pprof": [PPROF, gzip.compress(PPROF, mtime=0)],
    "commands": [
        b"start cpu,heap 1.5 ms name='a b'\r\nstop name=x\n# comment\n",
        b"dump all\nstatus\nhelp\nfetch mutex 2m pid=7\nget LIBPROF_KEEP\n",
        b"set heap-rate=1.5MiB\nset labels \"a=b, c=d\"\n\xef\xbb\xbfstartdumpstop",
        b"set labels a=" + b"b" * 4083 + b"\n",
    ],
    "http": [
        b"\x03GET /a/12/123e4567-e89b-12d3-a456-426614174000?q HTTP/1.1\r\nHost: a\r\n\r\n",
        b"\x01POST http://a/b HTTP/1.0\nContent-Length: 2\n\nab\r\nOPTIONS * HTTP/1.1\r\n",
        b"\x07PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;x\r\na\r\n0\r\nA: b\r\n\r\n",
        b"\x20GET /" + b"a/1/" * 50 + b" HTTP/1.1\r\n\r\nCONNECT a:1 HTTP/1.1\r\n",
    ],
    "settings": [
        b"LIBPROF_PROFILES=cpu, all\nLIBPROF_START=1.5h\nLIBPROF_INTERVAL=10ms\nLIBPROF_KEEP=3",
        b"LIBPROF_HEAP_RATE=16GiB\nLIBPROF_CPU_HZ=auto\nLIBPROF_CHILDREN=no\nLIBPROF_MAXDEPTH=1",
        b"LIBPROF_ONLY=a*, [b-c]?\nLIBPROF_LOG=off\nLIBPROF_DIR=/x\nLIBPROF_LABELS=a=b,tid=1",
        b"LIBPROF_LABELS=a=" + b"b" * 1021,
    ],
    "records": [b"\x20" + b"".join(steps) for steps in [
        [module(16, 32), sample(CPU, 0, 20, 40), step(UNLOAD, 0, 16, 1), module(8, 24),
         sample(CPU, 0, 20, 40), step(PERF_WANTED, 0, 0, 1, 23)],
        [sample(ALLOCATION, 8, 20), step(FREE, 0, 8, MOVING), step(UNFREE, 0, 8, 1),
         step(FORK, 0, 0, 1, 1), step(DRAIN), step(NEXT_HOST), step(FREE, 0, 8, 1)],
        [step(WAIT_BEGIN, 1, 8, 2, 1, 1), step(LET_GO, 5, 8, 1), step(DRAIN), step(OPEN_WINDOW, 6),
         sample(HOLDER, 8, 20), step(WAIT_END, 9, 8, 2, 1, 1)],
        [step(THREAD_START, 0, 1, 1, ord("t"), 0, 0), sample(BLOCK, 8, 20),
         sample(STACK_NOW, 0, 20), sample(THREAD_CREATED, 0, 20), sample(CPU, 0, 20),
         step(THREAD_END, 9, 1, 1, 0, 0, 5)],
        [span(FRAME, 1), span(SCOPE_SAVE, 2), span(SCOPE_BEGIN, 2), span(SCOPE_BEGIN, 1, 2),
         span(SCOPE_LABEL, 1), sample(CPU, 0, 20), sample(ALLOCATION, 8, 20), span(FRAME, 2),
         step(SCOPE_END, 9, 1, 1), step(SCOPE_END, 9, 2, 1)],
        [sample(CPU, 0, 20), step(STRAY_WORD, 0, 3), step(STRAY_HEAD, 4), step(STRAY_TAIL, 9),
         step(LOSS, 1, 99), step(DRAIN), sample(CPU, 0)],
    ]],
}

for name, seeds in SEEDS.items():
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True)
    for number, seed in enumerate(seeds):
        (folder / str(number)).write_bytes(seed)
