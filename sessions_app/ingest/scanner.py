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
from sessions_app.common import json_lines, pieces, transcript_files, withholding
from sessions_app.common.agents import AGENTS, claude
from sessions_app.common.locks import take_lock
from sessions_app.common.side_files import SideFile
from sessions_app.ingest.uploads import CursorMismatch, Origin, Unwanted, find_source, ingest_piece
from sessions_app.models import Forgotten, Heartbeat, Source, User
from sessions_app.parallel import parallel_map
from sessions_app.projects.finding import Place, local_place
from sessions_app.projects.ignored import copy_to_this_machine

ENOUGH_FILES = 100  # to be worth starting other processes


@dataclass
class Scan:
    """How far a scan has got."""

    found: int = 0  # files
    total: int = 0  # files that have changed
    done: int = 0  # of those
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
    """Return the folder in which Claude Code keeps its transcripts."""
    return Path(claude.transcript_folders(claude.home())[0]).absolute()


def local_transcripts() -> list[Path]:
    """Return every agent's transcript files on this machine."""
    return [Path(path).absolute() for agent in AGENTS.values() for path in agent.find_transcripts(agent.home())]


def scan(owner: User, paths: Iterable[Path], on_progress: Callable[[Scan], None] = lambda _: None) -> Scan:
    """Import what is new at or below `paths`, newest file first. Nothing is removed for a file that has vanished."""
    # Two scans at once would each parse every file. The one that waits passes on the worker's progress.
    while not (lock := take_lock(settings.DATA_DIR / "scan.lock")):
        for shown in Heartbeat.objects.filter(name="import").values_list("detail", flat=True):
            on_progress(Scan(shown["found"], shown["total"], shown["done"]))
        time.sleep(0.2)
    with lock:
        return _scan(owner, paths, on_progress)


def nothing_found(paths: Iterable[Path] = ()) -> str:
    """Return what to say when `paths` hold no transcripts. With no `paths`, it names the agents' usual folders."""
    usual = [agent.transcript_folders(agent.home())[0] for agent in AGENTS.values()]
    searched = [str(path) for path in paths] or usual
    *variables, last_variable = (agent.HOME_VARIABLE for agent in AGENTS.values())
    return (
        f"No transcripts in {', '.join(searched)}. If your agent keeps them elsewhere, "
        f"set {', '.join(variables)} or {last_variable}. "
        "To look around with made-up sessions, run `toldonce demo`."
    )


def _scan(owner: User, paths: Iterable[Path], on_progress: Callable[[Scan], None]) -> Scan:
    found = {file for path in paths for file in json_lines.find_transcripts(str(path.absolute()))}
    report = Scan(found=len(found))
    files = _files_to_import(owner, found, report)
    report.total = len(files)
    # One more process than there are cores, since one is mostly waiting for its turn to write.
    for file_report in parallel_map(_import_file, files, ENOUGH_FILES, extra_processes=1):
        report.done += 1
        report.sessions += file_report.sessions
        report.events += file_report.events
        report.problems += file_report.problems
        report.unreadable += file_report.unreadable
        on_progress(report)
    return report


def _files_to_import(owner: User, found: Iterable[str], report: Scan) -> list[_File]:
    """Return the files that have changed, newest first, without those of forgotten or ignored sessions."""
    imported = set(Source.objects.filter(session__owner=owner).values_list("path", "stamp"))
    begun = {name for name, _ in imported}
    forgotten = set(Forgotten.objects.filter(owner=owner).values_list("provider", "sid"))
    copy_to_this_machine(owner)
    state = local_state()
    place_of = cache(local_place)
    files = []
    for path, stamp in _changed(found, imported):
        with _noting_faults(path, report):
            about = transcript_files.describe(path)
            if not about or (about["provider"], about["session"]) in forgotten:
                continue
            place = place_of(about["cwd"])
            place = replace(place, remote=place.remote or about["remote"])
            if not ignoring.keeps_out(state, about["session"], path, place.cwd, place.repository):
                origin = Origin(owner, about["session"], place, about["provider"])
                files.append(_File(path, stamp, origin, begun=_source_name(path) in begun))
    if ignoring.IgnoreList(state).entries:  # an older session may have shown that a deleted folder was ignored
        files = [file for file in files if not _is_ignored(file.origin.place)]
    return files


def _changed(paths: Iterable[str], imported: set[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return the path and the stamp of each transcript that has changed or has a changed side file, newest first."""
    changed = []
    for path in paths:
        with suppress(FileNotFoundError):
            stamp = pieces.stamp(path)
            stamps = [(path, stamp)]
            stamps += [(side.source, side.stamp) for agent in AGENTS.values() for side in agent.side_files(path)]
            if not imported.issuperset((_source_name(name), stamp) for name, stamp in stamps):
                changed.append((os.path.getmtime(path), path, stamp))
    return [(path, stamp) for _, path, stamp in sorted(changed, reverse=True)]


def _import_file(file: _File) -> Scan:
    report = Scan()
    name = _source_name(file.path)
    with _noting_faults(file.path, report):
        source = find_source(file.origin, name) if file.begun else Source(path=name)
        while True:
            try:
                _import_rest(file, source, report)
                is_ignored = ignoring.path_test(local_state())
                side_files = withholding.side_files(file.origin.provider, file.path, file.origin.place.cwd, is_ignored)
                for side_file in side_files:
                    with _noting_faults(f"{file.path} ({side_file.name})", report):
                        _import_side_file(file.origin, side_file)
                break
            except CursorMismatch:  # a shipper or another import got there first
                source = find_source(file.origin, name)
            except Unwanted:
                ignoring.keep_out(local_state(), file.origin.sid, file.origin.place.cwd)
                break
    return report


def _import_rest(file: _File, source: Source, report: Scan) -> None:
    """Import what follows the cursor of `source`, and stamp it so that the next scan passes over the file."""
    size = pieces.length(file.path)
    cwd = file.origin.place.cwd
    is_ignored = ignoring.path_test(local_state())
    for piece in withholding.read_pieces(file.path, cwd, is_ignored, source.offset, source.fingerprint):
        stamp = file.stamp if piece.end >= size else ""
        result = ingest_piece(file.origin, source, piece, restart=piece.offset < source.offset, stamp=stamp)
        report.sessions += result.session_created
        report.events += result.events_inserted
        report.problems += [f"{source.path}, line {line}: {cause}" for line, cause in result.lines_skipped]
    if source.stamp != file.stamp:
        Source.objects.filter(id=source.pk).update(stamp=file.stamp)
        if source.offset < size:
            report.problems.append(f"{source.path}, line {source.lines + 1}: unfinished; it is read once it is whole")


def _import_side_file(origin: Origin, side_file: SideFile) -> None:
    source = find_source(origin, _source_name(side_file.source))
    if source.stamp != side_file.stamp:
        for piece in side_file.read_pieces(source.offset, source.fingerprint):
            ingest_piece(origin, source, piece, restart=True)
        Source.objects.filter(id=source.pk).update(stamp=side_file.stamp)


@contextmanager
def _noting_faults(path: str, report: Scan) -> Iterator[None]:
    """Add a file that cannot be read to `report`, and carry on. One that has just been deleted is no fault."""
    try:
        yield
    except FileNotFoundError:
        pass
    except transcript_files.NotATranscript as error:
        report.problems.append(f"{_source_name(path)}: {error}")
    except OSError as error:
        report.unreadable.append(f"{_source_name(path)}: {error.strerror}")


def _source_name(path: str) -> str:
    """Return a path as it is stored, which must be valid Unicode."""
    return path.encode(errors="replace").decode()


def _is_ignored(place: Place) -> bool:
    return ignoring.is_ignored(local_state(), place.cwd, place.repository)
