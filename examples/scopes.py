"""Scopes from Python, through ctypes. Without libprof they do nothing.

    prof run -- python3 examples/scopes.py && prof top --by scope
"""

import contextlib
import ctypes
import hashlib
import zlib
from collections.abc import Iterator

process = ctypes.CDLL(None)
is_profiled = hasattr(process, "libprof_scope_begin")
if is_profiled:
    process.libprof_scope_begin.argtypes = [ctypes.c_char_p, ctypes.c_uint]
    process.libprof_scope_begin.restype = ctypes.c_uint64
    process.libprof_scope_end.argtypes = [ctypes.c_uint64]


@contextlib.contextmanager
def scope(name: str) -> Iterator[None]:
    scope_id = process.libprof_scope_begin(name.encode(), 0) if is_profiled else 0
    try:
        yield
    finally:
        if scope_id:
            process.libprof_scope_end(scope_id)


with scope("derive key"):
    key = hashlib.pbkdf2_hmac("sha256", b"password", b"salt", 400_000)
with scope("compress"):
    zlib.compress(hashlib.shake_128(key).hexdigest(2_000_000).encode(), 9)
