"""The copies of the database that Toldonce makes by itself, and their removal.

A safety copy is what the database held before an upgrade or a restore. A draft is a backup or a restore that is still
being written. Both hold text that may since have been forgotten or redacted, so neither may stay for long.
"""

import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.conf import settings
from django.utils import timezone

from sessions_app.common import locks

KEPT_DAYS = 7
DRAFT_PREFIX = ".toldonce-"


def safety_copies() -> list[Path]:
    """Returns the safety copies, newest first."""
    return sorted(_safety_folder().glob("before-*.sqlite3"), key=os.path.getmtime, reverse=True)


@contextmanager
def new_safety_copy(reason: str) -> Iterator[Path]:
    """Yields the path at which to save a safety copy, for a block that then changes the database.

    If the block succeeds, the new copy replaces the older ones. If it fails, it must leave the database as it was.
    """
    _safety_folder().mkdir(mode=0o700, exist_ok=True)
    copy = _safety_folder() / f"before-{reason}-{timezone.now():%Y%m%d-%H%M%S-%f}.sqlite3"
    try:
        yield copy
    except Exception:
        _remove(copy)
        raise
    if copy.exists():
        copy.touch()  # its days are counted from now
        remove_safety_copies(keep=copy)


def remove_safety_copies(keep: Path | None = None) -> None:
    for copy in safety_copies():
        if copy != keep:
            _remove(copy)


@contextmanager
def draft(parent: Path, purpose: str) -> Iterator[Path]:
    """Yields an empty private file named `purpose`, in a folder inside `parent` that is removed afterwards.

    A locked note in the data folder says where the draft is, so that `clear_away` finds it if this process is killed.
    """
    folder = parent.absolute() / f"{DRAFT_PREFIX}{secrets.token_hex(8)}"
    note = settings.DATA_DIR / f"{folder.name}.note"
    with _clearing_lock():  # or `clear_away` could find the note before it is locked
        lock = locks.wait_for_lock(note)
    with lock:
        try:
            note.write_bytes(bytes(folder.parent))
            folder.mkdir(mode=0o700)
            (folder / purpose).touch(0o600)
            yield folder / purpose
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            note.unlink(missing_ok=True)


def clear_away() -> None:
    """Removes the drafts of processes that were killed, and every safety copy but one of the last `KEPT_DAYS` days."""
    with _clearing_lock():
        for note in settings.DATA_DIR.glob(f"{DRAFT_PREFIX}*.note"):
            if lock := locks.take_lock(note):
                with lock:
                    _remove_abandoned_draft(note)
        if copies := safety_copies():
            is_recent = time.time() - copies[0].stat().st_mtime < KEPT_DAYS * 86400
            remove_safety_copies(keep=copies[0] if is_recent else None)


def _remove_abandoned_draft(note: Path) -> None:
    folder = Path(os.fsdecode(note.read_bytes()), note.stem)
    if (folder / "restore").exists():
        print("toldonce: A restore was interrupted. Your data is as it was before it.", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    note.unlink(missing_ok=True)


def _remove(copy: Path) -> None:
    """Removes a database file, and the files that SQLite keeps beside it."""
    for file in copy.parent.glob(f"{copy.name}*"):
        file.unlink(missing_ok=True)


def _clearing_lock() -> IO[str]:
    return locks.wait_for_lock(settings.DATA_DIR / "copies.lock")


def _safety_folder() -> Path:
    return Path(settings.DATA_DIR, "backups")
