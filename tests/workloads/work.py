"""A little of all that an interpreter does: parsing, hashing, sorting, and loading C modules."""

import hashlib
import json
import re
import zlib


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


rows = [{"id": i, "name": f"row {i * 7919 % 100003}"} for i in range(200000)]
text = json.dumps(sorted(json.loads(json.dumps(rows)), key=lambda row: row["name"]))
digest = hashlib.sha256(zlib.compress(text.encode())).hexdigest()
print(len(re.findall(r"\d+7\b", text)), fibonacci(31), digest)
