"""Checks the names in a profile against binutils, which shares no code with libprof."""

import bisect
import functools
import re
import subprocess
from pathlib import Path


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120).stdout


def plain(symbol):
    """Without a version, or a compiler's suffix such as .cold."""
    return re.split(r"[@.]", symbol)[0]


class Binary:
    def __init__(self, path, build_id):
        self.name = Path(path).name
        debug_file = f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
        self.symbols = {}
        for arguments in [["-D", path], [path], [debug_file]]:
            for start, size, name in re.findall(r"^(\w{16}) (\w{16} )?[TtWwi] (\S+)$",
                                                run("nm", "-S", *arguments), re.MULTILINE):
                self.symbols.setdefault(plain(name), []).append(
                    (int(start, 16), int(size or "0", 16)))
        frames = run("readelf", "--debug-dump=no-follow-links", "--debug-dump=frames", path)
        self.functions = sorted((int(start, 16), int(end, 16))
                                for start, end in re.findall(r"FDE .*pc=(\w+)\.\.(\w+)", frames))
        segments = run("readelf", "-lW", path)
        offset, address = re.search(r"LOAD +(\w+) (\w+) .* R E", segments).groups()
        self.address_less_offset = int(address, 16) - int(offset, 16)
        self.stubs = {
            int(start, 16): name for start, name in re.findall(
                r"^(\w+) <(.*@plt)>:", run("objdump", "-d", "-j.plt", "-j.plt.got", "-j.plt.sec",
                                           path), re.MULTILINE)}

    def function_start(self, address):
        start, end = self.functions[bisect.bisect(self.functions, (address, 1 << 64)) - 1]
        return start if start <= address < end else address

    def may_call(self, address, name):
        if name.startswith(self.name + "+0x"):
            return int(name.rpartition("+")[2], 16) == self.function_start(address)
        if name.endswith("@plt"):
            stub = self.stubs.get(address // 8 * 8) or self.stubs.get(address // 16 * 16)
            return stub == name or stub is not None and stub.startswith("*ABS*")  # An IFUNC.
        return any(start <= address < start + size
                   or size == 0 and start == self.function_start(address)
                   for start, size in self.symbols.get(plain(name), []))


binary_at = functools.cache(Binary)


def wrong_names(profile):
    """Returns how many locations were checked, and those whose function is not the true one."""
    message, strings = profile.message, profile.strings
    checked, wrong = 0, []
    for location in message.location:
        mapping = message.mapping[location.mapping_id - 1]
        if not location.mapping_id or strings[mapping.filename] == "[vdso]":
            continue
        binary = binary_at(strings[mapping.filename], strings[mapping.build_id])
        address = (location.address - mapping.memory_start + mapping.file_offset
                   + binary.address_less_offset)
        function = message.function[location.line[-1].function_id - 1]
        mangled = strings[function.system_name].startswith("_Z")
        name = strings[function.system_name if mangled else function.name]
        checked += 1
        if not binary.may_call(address, name):
            wrong.append(f"{binary.name}+{address:#x} is not in {name}")
    return checked, wrong
