"""What makes two events the same one."""

from hashlib import sha256


def event_key(*parts: object) -> int:
    """The first 64 bits of a SHA-256: enough within a session, and a quarter of the index size."""
    return int.from_bytes(sha256("\0".join(map(str, parts)).encode()).digest()[:8], signed=True)
