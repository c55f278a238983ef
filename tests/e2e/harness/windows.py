"""Writes output folders with given contents, as the collector would."""

import gzip

import profile_pb2

MS = 1_000_000
WAITS = [("contentions", "count"), ("delay", "nanoseconds")]
TYPES = {
    "cpu": [("samples", "count"), ("cpu", "nanoseconds")],
    "wall": [("samples", "count"), ("wall", "nanoseconds")],
    "heap": [("alloc_objects", "count"), ("alloc_space", "bytes"),
             ("inuse_objects", "count"), ("inuse_space", "bytes")],
    "peak": [("inuse_objects", "count"), ("inuse_space", "bytes")],
    "mutex": WAITS,
    "block": WAITS,
    "threadcreate": [("threadcreate", "count")],
    "threads": [("goroutine", "count")],
    "spans": [("spans", "count"), ("wall", "nanoseconds")],
}


def timed(stack, ms, count=1, **labels):
    """A sample of any kind that has a count and a time."""
    return stack, [count, round(ms * MS)], labels


def write_kind(folder, kind, samples, program="app", pid=100, notes=(), start_ms=0):
    """A sample is (stack, values, labels). A stack is "root;caller;leaf", or a list like that."""
    message = profile_pb2.Profile(duration_nanos=1000 * MS, time_nanos=10**18 + start_ms * MS)
    strings, locations = {"": 0}, {}

    def string(text):
        return strings.setdefault(text, len(strings))

    def location(name):
        if name not in locations:
            locations[name] = number = len(locations) + 1
            message.function.add(id=number, name=string(name))
            message.location.add(id=number).line.add(function_id=number)
        return locations[name]

    for name, unit in TYPES[kind]:
        message.sample_type.add(type=string(name), unit=string(unit))
    message.period_type.CopyFrom(message.sample_type[-1])
    message.comment.extend(map(string, [f"command: {program}", "window: 1 of run 1, number 1",
                                        *(f"note: {note}" for note in notes)]))
    for stack, values, labels in samples:
        names = stack.split(";") if isinstance(stack, str) else stack
        sample = message.sample.add(location_id=map(location, reversed(names)), value=values)
        for key, value in {"pid": pid, **labels}.items():
            if isinstance(value, str):
                sample.label.add(key=string(key), str=string(value))
            else:
                sample.label.add(key=string(key), num=value, num_unit=string(key))
    message.string_table.extend(strings)

    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{program}.{pid}.1.{kind}.pprof"
    path.write_bytes(gzip.compress(message.SerializeToString(), 1))
    return path
