"""Importing transcript files from this machine's disk."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from django.conf import settings

from sessions_app.client import ignoring
from sessions_app.client_state import local_state
from sessions_app.common import json_lines, pieces, transcript_files
from sessions_app.common.agents import CLAUDE_CODE, CODEX, GEMINI, agent
from sessions_app.database.locks import take_lock
from sessions_app.ingest.uploads import CursorMismatch, Origin, Unwanted, find_source, ingest_piece
from sessions_app.models import Forgotten, Heartbeat, Source, User
from sessions_app.parallel import parallel_map
from sessions_app.projects.finding import local_place

ENOUGH_FILES = 100  # to be worth starting other processes


@dataclass
class Scan:
    found: int = 0
    total: int = 0  # files that changed
    done: int = 0
    sessions: int = 0  # new ones
    events: int = 0
    problems: list[str] = field(default_factory=list)  # each names its file
    unreadable: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _File:
    path: str
    stamp: str
    origin: Origin
    begun: bool  # some of it has been read before


def default_folder() -> Path:
    """Where Claude Code keeps its transcripts."""
    return Path(settings.CLAUDE_DIR) / "projects"


def agent_homes() -> dict[str, str]:
    """Each agent's folder on this machine, by provider."""
    return {CLAUDE_CODE: str(settings.CLAUDE_DIR), CODEX: str(settings.CODEX_DIR), GEMINI: str(settings.GEMINI_DIR)}


def local_transcripts() -> list[Path]:
    """Every agent's transcript files on this machine."""
    return [Path(path) for provider, home in agent_homes().items() for path in agent(provider).find_transcripts(home)]


def scan(owner: User, paths: Iterable[Path], on_progress: Callable[[Scan], None] = lambda _: None) -> Scan:
    """Read what is new, newest file first. A file that has vanished is no reason to remove anything."""
    # Two scans at once would each parse every file. The one that waits passes on the worker's progress.
    while not (lock := take_lock(settings.DATA_DIR / "scan.lock")):
        for shown in Heartbeat.objects.filter(name="import").values_list("detail", flat=True):
            on_progress(Scan(shown["found"], shown["total"], shown["done"]))
        time.sleep(0.2)
    with lock:
        return _scan(owner, paths, on_progress)


def _scan(owner: User, paths: Iterable[Path], on_progress: Callable[[Scan], None]) -> Scan:
    found = {file for path in paths for file in json_lines.find_transcripts(str(path.absolute()))}
    finished = set(Source.objects.filter(session__owner=owner).values_list("path", "stamp"))
    changed = []
    for file in found:
        with suppress(FileNotFoundError):
            if (_name(file), stamp := pieces.stamp(file)) not in finished:
                changed.append((os.path.getmtime(file), file, stamp))
    report, state, place_of = Scan(len(found)), local_state(), cache(local_place)
    forgotten = set(Forgotten.objects.filter(owner=owner).values_list("provider", "sid"))
    begun, wanted = {path for path, _ in finished}, []
    for _, file, stamp in sorted(changed, reverse=True):
        with _noting_faults(file, report):
            if (about := transcript_files.describe(file)) and (about["provider"], about["session"]) not in forgotten:
                place = place_of(about["cwd"])
                place = replace(place, remote=place.remote or about["remote"])
                if not ignoring.keeps_out(state, about["session"], file, place.cwd, vars(place)):
                    origin = Origin(owner, about["session"], place, about["provider"])
                    wanted.append(_File(file, stamp, origin, _name(file) in begun))
    if state.ignored():  # an older session may have shown that a folder which is gone was an ignored one
        wanted = [one for one in wanted if not state.ignores(one.origin.place.cwd, vars(one.origin.place))]
    report.total = len(wanted)
    # One process more than there are cores, since one is mostly waiting for its turn to write.
    for one in parallel_map(_import_file, wanted, ENOUGH_FILES, extra_processes=1):
        report.done += 1
        report.sessions += one.sessions
        report.events += one.events
        report.problems += one.problems
        report.unreadable += one.unreadable
        on_progress(report)
    return report


def _import_file(file: _File) -> Scan:
    name, report = _name(file.path), Scan()
    with _noting_faults(file.path, report):
        size, source = pieces.length(file.path), find_source(file.origin, name) if file.begun else Source(path=name)
        while True:
            try:
                for piece in pieces.read_pieces(file.path, source.offset, source.fingerprint):
                    stamp = file.stamp if piece.end >= size else ""
                    receipt = ingest_piece(file.origin, source, piece, piece.offset < source.offset, stamp)
                    report.sessions += receipt.session_created
                    report.events += receipt.events_inserted
                    report.problems += [f"{name}, line {line}: {cause}" for line, cause in receipt.lines_skipped]
                break
            except CursorMismatch:  # a shipper or another import got there first
                source = find_source(file.origin, name)
            except Unwanted:
                ignoring.keep_out(local_state(), file.origin.sid)
                return report
        if source.stamp != file.stamp:
            Source.objects.filter(id=source.pk).update(stamp=file.stamp)
            if source.offset < size:
                report.problems.append(f"{name}, line {source.lines + 1}: unfinished; it is read once it is whole")
    return report


@contextmanager
def _noting_faults(path: str, report: Scan) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        pass
    except transcript_files.NotATranscript as error:
        report.problems.append(f"{_name(path)}: {error}")
    except OSError as error:
        report.unreadable.append(f"{_name(path)}: {error.strerror}")


def _name(file: str) -> str:
    return file.encode(errors="replace").decode()


def nothing_found(paths: Iterable[Path] = ()) -> str:
    """What to say when `paths`, or with none the agents' folders, hold no transcripts."""
    usual = [
        folder for provider, home in agent_homes().items() for folder in agent(provider).transcript_folders(home)[:1]
    ]
    return (
        f"No transcripts in {', '.join([str(path) for path in paths] or usual)}. If your agent keeps them elsewhere, "
        "set CLAUDE_CONFIG_DIR, CODEX_HOME or GEMINI_CLI_HOME. "
        "To look around with made-up sessions, run `toldonce demo`."
    )
