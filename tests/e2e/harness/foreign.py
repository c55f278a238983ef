"""Builds pprof files as other writers might, with Google's protobuf library."""

import gzip
import os

import profile_pb2

from harness.windows import MS, TYPES

CPU, HEAP, MUTEX = TYPES["cpu"], TYPES["heap"], TYPES["mutex"]


class Builder:
    """Builds a profile whose ids are scattered, as a foreign writer's may be."""

    def __init__(self, types, comments=(), duration_ns=0):
        self.message = profile_pb2.Profile(string_table=[""], duration_nanos=duration_ns)
        self.functions = {}
        for name, unit in types:
            self.message.sample_type.add(type=self.string(name), unit=self.string(unit))
        period = {"cpu": types[-1], "inuse_space": ("space", "bytes")}.get(types[-1][0], types[0])
        self.message.period_type.type, self.message.period_type.unit = map(self.string, period)
        self.message.comment.extend(map(self.string, comments))

    def string(self, text):
        self.message.string_table.append(text)
        return len(self.message.string_table) - 1

    def function(self, name):
        if name not in self.functions:
            self.functions[name] = 10**12 - 7 * len(self.functions)
            self.message.function.add(id=self.functions[name], name=self.string(name))
        return self.functions[name]

    def location(self, *names, **fields):
        """Several names are inlined calls, innermost first."""
        location = self.message.location.add(id=5 + 3 * len(self.message.location), **fields)
        for name in names:
            location.line.add(function_id=self.function(name), line=location.id)
        return location.id

    def sample(self, locations, values):
        self.message.sample.add(location_id=locations, value=values)

    def write(self, path, mtime=None):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(self.message.SerializeToString()))
        if mtime:
            os.utime(path, (mtime, mtime))
        return path


def build(types, stacks, **header):
    """`stacks` maps "leaf<caller<root" to its values."""
    builder = Builder(types, **header)
    for stack, values in stacks.items():
        builder.sample([builder.location(name) for name in stack.split("<")], values)
    return builder


def cpu(counts, **header):
    return build(CPU, {stack: [n, n * 10 * MS] for stack, n in counts.items()}, **header)
