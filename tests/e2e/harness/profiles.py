"""Reads pprof files with Google's protobuf library, not with the code under test."""

import gzip
import subprocess
from dataclasses import dataclass
from pathlib import Path

import profile_pb2

ROOT_STAND_INS = {"[truncated]", "[lost]", "[unsampled]"}


@dataclass
class Frame:
    name: str
    file: str
    line: int
    address: int
    mapping: object


@dataclass
class Sample:
    frames: list  # Leaf first, inlined calls included.
    values: dict
    labels: dict

    @property
    def names(self):
        return [frame.name for frame in self.frames]


class Profile:
    def __init__(self, path):
        self.path = Path(path)
        self.message = profile_pb2.Profile.FromString(gzip.decompress(self.path.read_bytes()))
        self.strings = strings = list(self.message.string_table)
        self.types = [(strings[t.type], strings[t.unit]) for t in self.message.sample_type]
        self.comments = [strings[index] for index in self.message.comment]
        frames = {location.id: self._frames(location) for location in self.message.location}
        self.samples = [
            Sample(
                [frame for location in sample.location_id for frame in frames[location]],
                {name: value for (name, _), value in zip(self.types, sample.value)},
                {strings[x.key]: strings[x.str] if x.str else x.num for x in sample.label},
            )
            for sample in self.message.sample
        ]

    def _frames(self, location):
        mapping = self.message.mapping[location.mapping_id - 1] if location.mapping_id else None
        frames = []
        for line in location.line:
            function = self.message.function[line.function_id - 1]
            frames.append(Frame(self.strings[function.name], self.strings[function.filename],
                                line.line, location.address, mapping))
        return frames or [Frame("", "", 0, location.address, mapping)]

    def total(self, column, where=lambda sample: True):
        return sum(sample.values[column] for sample in self.samples if where(sample))

    def cum(self, column, name):
        return self.total(column, lambda sample: name in sample.names)

    def flat(self, column, name):
        return self.total(column, lambda sample: sample.names[0] == name)

    def share(self, column, name):
        return self.cum(column, name) / self.total(column)

    def names(self):
        return {name for sample in self.samples for name in sample.names}

    def label_values(self, key):
        return {sample.labels.get(key) for sample in self.samples}

    def notes(self):
        return "\n".join(comment for comment in self.comments if comment.startswith("note: "))

    def whole_share(self, column="samples"):
        """How much has a stack that reaches its root."""
        whole = self.total(column, lambda sample: sample.names[-1] not in ROOT_STAND_INS)
        return whole / self.total(column)


def go_pprof(*arguments):
    result = subprocess.run(["go", "tool", "pprof", *map(str, arguments)],
                            capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout
