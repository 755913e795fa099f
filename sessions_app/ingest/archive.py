"""The redacted transcripts themselves, from which everything else can be rebuilt."""

from collections.abc import Iterator, Sequence
from hashlib import sha256

import zstandard

from sessions_app.models import Chunk, Session, Source


def pack(lines: Sequence[bytes]) -> bytes:
    return zstandard.ZstdCompressor(level=1).compress(b"\n".join([*lines, b""]))


def source_pieces(source: Source) -> Iterator[tuple[int, bytes]]:
    """Each stored run of lines, with the generation of the file that it came from."""
    for pk in source.chunks.order_by("id").values_list("id", flat=True):
        chunk = Chunk.objects.get(id=pk)
        yield chunk.generation, zstandard.decompress(bytes(chunk.data))


def is_subagent(source: Source) -> bool:
    return bool(source.state.get("agent")) or source.path.rpartition("/")[2].startswith("agent-")


def transcript(session: Session, subagents: bool = True) -> Iterator[bytes]:
    """The session's lines, main conversation first. A line that a rewritten or moved file repeats comes once."""
    first_seen_in: dict[bytes, tuple[int, int]] = {}
    for source in sorted(session.sources.order_by("id"), key=is_subagent):
        if subagents or not is_subagent(source):
            for generation, data in source_pieces(source):
                copy = (source.pk, generation)
                for line in data.split(b"\n")[:-1]:
                    if first_seen_in.setdefault(sha256(line).digest(), copy) == copy:
                        yield line + b"\n"
