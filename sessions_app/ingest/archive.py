"""The redacted transcripts themselves, from which everything else can be rebuilt."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

import zstandard

from sessions_app.common import side_files
from sessions_app.models import Chunk, Session, Source
from sessions_app.transcripts.decoding import as_object
from sessions_app.transcripts.fields import as_name

_EXTENSION = re.compile(r"\.jsonl?(\.zst)?$")  # .json, .jsonl.zst


class Unpacked(NamedTuple):
    id: int
    generation: int  # how often the file had been rewritten by then
    lines: bytes


class SessionFiles(NamedTuple):
    """A session's sources by the file that they are copies of. A file that moved has several."""

    main: list[Source]
    subagents: dict[str, list[Source]]  # by path, relative to the main transcript's folder
    side_files: list[Source]


def pack(lines: Sequence[bytes]) -> bytes:
    """Return lines as the data of a chunk."""
    return zstandard.ZstdCompressor(level=1).compress(b"\n".join([*lines, b""]))


def chunks_of(source: Source) -> Iterator[Unpacked]:
    """Yield a source's stored runs of lines in order, holding only one in memory."""
    for pk in source.chunks.order_by("id").values_list("id", flat=True):
        chunk = Chunk.objects.get(id=pk)
        yield Unpacked(pk, chunk.generation, zstandard.decompress(bytes(chunk.data)))


def files_of(session: Session) -> SessionFiles:
    files = SessionFiles([], defaultdict(list), [])
    for source in session.sources.order_by("id"):
        name = source.path.rpartition("/")[2]
        if source.path.startswith(side_files.SOURCE_PREFIX):
            files.side_files.append(source)
        elif source.state.get("agent") or name.startswith("agent-"):
            _, is_in_own_folder, below = source.path.rpartition(f"/{session.sid}/")
            path = f"{session.sid}/{below}" if is_in_own_folder else name
            files.subagents[_EXTENSION.sub("", path) + ".jsonl"].append(source)
        else:
            files.main.append(source)
    return files


def transcript(session: Session, subagents: bool = True) -> Iterator[bytes]:
    """Yield the lines of a session's main conversation. With `subagents`, theirs and the side files' records follow."""
    files = files_of(session)
    yield from merged_lines(files.main)
    if subagents:
        for copies in (*files.subagents.values(), files.side_files):
            yield from merged_lines(copies)


def merged_lines(sources: Sequence[Source]) -> Iterator[bytes]:
    """Yield the lines of all stored copies of one file, oldest first.

    A record that a moved or rewritten copy repeats comes again only if it has grown. So a copy whose records were
    emptied blanks nothing for an agent that reads the result and trusts the later record.
    """
    has_one_copy = len(sources) == 1 and sources[0].generation == 0
    longest: dict[Hashable, int] = {}
    for source in sources:
        occurrences: Counter[Hashable] = Counter()
        for _, generation, lines in chunks_of(source):
            for line in lines.split(b"\n")[:-1]:
                if not has_one_copy:
                    identity = _identity(line)
                    occurrences[generation, identity] += 1
                    record = identity, occurrences[generation, identity]
                    if len(line) <= longest.get(record, -1):
                        continue
                    longest[record] = len(line)
                yield line + b"\n"


def _identity(line: bytes) -> Hashable:
    """Return what stays the same when a record is written again: its id and its time, or with neither, all of it."""
    record = as_object(line.decode(errors="replace"))
    marks = tuple(as_name(record.get(name)) for name in ("uuid", "id", "timestamp"))
    return (as_name(record.get("type")), *marks) if any(marks) else sha256(line).digest()
