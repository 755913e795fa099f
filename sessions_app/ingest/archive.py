"""The redacted transcripts themselves, from which everything else can be rebuilt."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

import zstandard

from sessions_app.models import Chunk, Session, Source


class Unpacked(NamedTuple):
    generation: int  # how often the file had been rewritten by then
    lines: bytes


def pack(lines: Sequence[bytes]) -> bytes:
    """Return lines as the data of a chunk."""
    return zstandard.ZstdCompressor(level=1).compress(b"\n".join([*lines, b""]))


def chunks_of(source: Source) -> Iterator[Unpacked]:
    """Yield a source's stored runs of lines in order, holding only one in memory."""
    for pk in source.chunks.order_by("id").values_list("id", flat=True):
        chunk = Chunk.objects.get(id=pk)
        yield Unpacked(chunk.generation, zstandard.decompress(bytes(chunk.data)))


def is_subagent(source: Source) -> bool:
    return bool(source.state.get("agent")) or source.path.rpartition("/")[2].startswith("agent-")


def transcript(session: Session, subagents: bool = True) -> Iterator[bytes]:
    """Yield a session's lines, main conversation first. A line that a rewritten or moved file repeats comes once."""
    first_seen_in: dict[bytes, tuple[int, int]] = {}
    for source in sorted(session.sources.order_by("id"), key=is_subagent):
        if subagents or not is_subagent(source):
            for generation, data in chunks_of(source):
                copy = (source.pk, generation)
                for line in data.split(b"\n")[:-1]:
                    if first_seen_in.setdefault(sha256(line).digest(), copy) == copy:
                        yield line + b"\n"
