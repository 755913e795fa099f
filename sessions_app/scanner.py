"""Importing transcript files from this machine's disk."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from django.conf import settings

from sessions_app.client import pieces
from sessions_app.client.state import State
from sessions_app.ingest import CursorMismatch, Origin, Unwanted, find_source, ingest_piece
from sessions_app.models import Forgotten, Source, User
from sessions_app.projects import local_place


@dataclass
class Scan:
    found: int = 0
    total: int = 0  # files that changed
    done: int = 0
    sessions: int = 0  # new ones
    events: int = 0
    problems: list[str] = field(default_factory=list)  # each names its file
    unreadable: list[str] = field(default_factory=list)


def default_folder() -> Path:
    return Path(settings.CLAUDE_DIR) / "projects"


def scan(owner: User, paths: Iterable[Path], on_progress: Callable[[Scan], None] = lambda _: None) -> Scan:
    """Read what is new, newest file first. A file that has vanished is no reason to remove anything."""
    files = {file for path in paths for file in pieces.find_transcripts(str(path.absolute()))}
    finished = set(Source.objects.filter(session__owner=owner).values_list("path", "stamp"))
    changed = []
    for file in files:
        with suppress(FileNotFoundError):
            if (_name(file), stamp := pieces.stamp(file)) not in finished:
                changed.append((os.path.getmtime(file), file, stamp))
    report, state, place_of = Scan(len(files), len(changed)), State(settings.DATA_DIR), cache(local_place)
    forgotten = set(Forgotten.objects.filter(owner=owner).values_list("sid", flat=True))
    for _, file, stamp in sorted(changed, reverse=True):
        try:
            if (about := pieces.describe(file)) and about["session"] not in forgotten:
                place = place_of(about["cwd"])
                if not state.ignores(place.cwd, vars(place)):
                    _import_file(Origin(owner, about["session"], place), file, stamp, report)
        except (FileNotFoundError, Unwanted):
            pass
        except OSError as error:
            report.unreadable.append(f"{_name(file)}: {error.strerror}")
        report.done += 1
        on_progress(report)
    return report


def _import_file(origin: Origin, file: str, stamp: str, report: Scan) -> None:
    name, size = _name(file), os.path.getsize(file)
    while True:
        source = find_source(origin, name)
        with suppress(CursorMismatch):  # a shipper or another import got there first: read the cursor again
            for piece in pieces.read_pieces(file, source.offset, source.fingerprint):
                rewritten = piece.offset < source.offset
                receipt = ingest_piece(origin, source, piece, rewritten, stamp if piece.end >= size else "")
                report.sessions += receipt.session_created
                report.events += receipt.events_inserted
                report.problems += [f"{name}, line {line}: {cause}" for line, cause in receipt.lines_skipped]
            break
    if source.stamp != stamp:
        Source.objects.filter(id=source.pk).update(stamp=stamp)
        if source.offset < size:
            report.problems.append(f"{name}, line {source.lines + 1}: unfinished; it is read once it is whole")


def _name(file: str) -> str:
    return file.encode(errors="replace").decode()


def nothing_found(paths: Iterable[Path]) -> str:
    return (
        f"No transcripts in {', '.join(map(str, paths))}. If Claude Code keeps them elsewhere, set CLAUDE_CONFIG_DIR. "
        "To look around with made-up sessions, run `toldonce demo`."
    )
