"""The key by which an event is known again when its record is read twice, or is copied into a fork."""

from hashlib import sha256


def event_key(*parts: object) -> int:
    """Return the first 64 bits of a SHA-256 of `parts`: enough within a session, and a quarter of the index size."""
    return int.from_bytes(sha256("\0".join(map(str, parts)).encode()).digest()[:8], signed=True)


def key_as_uuid(key: int) -> str:
    """Return a key in hex, which stands in for the uuid of a record that has none."""
    return f"{key % 2**64:016x}"
