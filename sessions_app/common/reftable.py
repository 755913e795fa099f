"""Reading which branch is checked out in a repository that keeps its refs in tables.

The format is described at https://git-scm.com/docs/reftable.
"""

import io
import os

_SYMBOLIC = 3  # the type of a ref that names another. Types 0 to 2 hold that many hashes.


def head(git_folder: str) -> str:
    """Return the ref that HEAD names, such as `refs/heads/main`, or "" if it is detached or cannot be read."""
    folder = os.path.join(git_folder, "reftable")
    try:
        with open(os.path.join(folder, "tables.list"), encoding="utf-8") as file:
            oldest_first = file.read().split()
        for name in reversed(oldest_first):
            target = _head_in(os.path.join(folder, name))
            if target is not None:
                return target
    except (OSError, ValueError, IndexError):
        pass
    return ""


def _head_in(path: str) -> str | None:
    """Return the ref that HEAD names in one table, or None if the table has no HEAD."""
    with open(path, "rb") as file:
        version = file.read(24)[4]
        hash_length = 32 if version == 2 and file.read(4) == b"s256" else 20
        if file.read(1) != b"r":
            return None
        block_end = int.from_bytes(file.read(3))
        block = file.read(block_end - file.tell())  # refs are sorted, so HEAD is in the first block
    index_length = 3 * int.from_bytes(block[-2:]) + 2
    records = io.BytesIO(block[:-index_length])
    name = b""
    while records.tell() < len(block) - index_length and name < b"HEAD":
        shared_length = _read_number(records)
        rest_length, kind = divmod(_read_number(records), 8)
        name = name[:shared_length] + records.read(rest_length)
        _read_number(records)  # when the ref was updated
        value = records.read(_read_number(records) if kind == _SYMBOLIC else kind * hash_length)
        if name == b"HEAD":
            return value.decode(errors="replace") if kind == _SYMBOLIC else ""
    return None


def _read_number(records: io.BytesIO) -> int:
    number = -1
    while True:
        byte = records.read(1)[0]
        number = (number + 1) * 128 + byte % 128
        if byte < 128:
            return number
