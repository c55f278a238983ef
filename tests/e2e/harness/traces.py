"""Reads trace-event JSON, and refuses whatever a viewer would have to repair."""

import json
import re
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Slice:
    pid: int
    tid: int
    name: str
    category: str
    args: dict
    callers: tuple
    began: int
    ended: int = None

    @property
    def ns(self):
        return self.ended - self.began


def nanoseconds(microseconds):
    assert microseconds >= 0
    return round(microseconds * 1000)


class Trace:
    """Times are nanoseconds from the trace's time 0."""

    def __init__(self, path):
        inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)
        text = inflater.decompress(Path(path).read_bytes()).decode()
        assert inflater.eof and not inflater.unused_data and text.startswith('{"')
        self.events = json.loads(text)["traceEvents"]
        tracks = defaultdict(list)
        for event in self.events:
            assert type(event["pid"]) is int and type(event["tid"]) is int
            if event["ph"] != "M":
                event["ns"] = nanoseconds(event["ts"])
            if event["ph"] in "BEX":
                tracks[event["pid"], event["tid"]].append(event)
        self.slices = [each for events in tracks.values() for each in self._nest(events)]
        self.arrows = self._join_arrows()
        self.thread_names = {e["tid"]: e["args"]["name"] for e in self.named("thread_name", "M")}
        self.programs = {e["pid"]: e["args"]["name"] for e in self.named("process_name", "M")}
        self.notes = [e["name"] for e in self.events if e.get("cat") == "libprof"]
        self.heap = [e["args"]["bytes"]
                     for e in sorted(self.named("live heap", "C"), key=lambda e: e["ns"])]

    @staticmethod
    def _nest(events):
        edges = [event["ns"] for event in events if event["ph"] != "X"]
        assert edges == sorted(edges), "a viewer would pair these differently"
        stack, whole_until = [], 0
        for event in sorted(events, key=lambda event: event["ns"]):
            if event["ph"] == "E":
                stack.pop().ended = event["ns"]
                continue
            opened = Slice(event["pid"], event["tid"], event["name"], event["cat"],
                           event.get("args", {}), tuple(each.name for each in stack), event["ns"])
            if event["ph"] == "B":
                stack.append(opened)
            else:
                opened.ended = opened.began + nanoseconds(event["dur"])
                assert opened.began >= whole_until and not (edges and opened.ns)
                whole_until = opened.ended
            yield opened
        assert not stack

    def _join_arrows(self):
        """Pairs of slices: where each arrow starts and where it ends."""
        anchors = {(s.tid, s.began, s.name): s for s in self.slices if s.category == "lock"}
        starts, ends = self.named("handover", "s"), self.named("handover", "f")
        ids = [event["id"] for event in starts]
        assert ids == [event["id"] for event in ends] and len(set(ids)) == len(ids)
        assert all(start["ns"] <= end["ns"] for start, end in zip(starts, ends))
        return [(anchors[start["tid"], start["ns"], "unlock"],
                 anchors[end["tid"], end["ns"], "lock"]) for start, end in zip(starts, ends)]

    def named(self, name, phase):
        return [e for e in self.events if e["ph"] == phase and e.get("name") == name]

    def under(self, function, category):
        return [s for s in self.slices if s.category == category and function in s.callers]

    def time_in(self, function):
        return sum(s.ns for s in self.slices if s.name == function and function not in s.callers)

    def note(self, pattern):
        return any(re.search(pattern, note) for note in self.notes)
