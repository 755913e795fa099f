"""This machine's ignore list, and the sessions that it kept out.

`ignored` holds one folder or remote a line. `ignored-details` says, for each line, when it was added and what else
its repository is known by, and remembers the lines that were removed. `kept-out` holds session ids.
"""

import fcntl
import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sessions_app.client.state import LLM_RUNS, State
from sessions_app.common import repository
from sessions_app.common.remotes import normalise_remote
from sessions_app.common.repository import Repository, is_within

KEPT_OUT = "kept-out"
DETAILS = "ignored-details"
# In a transcript's JSON: `\nTo github.com:acme/shop.git`, or `"prUrl":"https://github.com/acme/shop/pull/7"`.
_PUSHED_TO = rb'(?:\\n|")To ([^\s\\"]{1,300})|"prUrl": ?"([^"]{1,300}?)/(?:pull|-/merge_requests)/'


class Entry:
    """A line of the list: a folder or a remote. Without `below`, other projects inside the folder are not ignored."""

    def __init__(self, name: str, below: bool = True, **details: Any) -> None:
        self.name = name
        self.below = below
        self.since: float = details.get("since", 0)  # when it was added; 0 if that is unknown
        self.until: float = details.get("until", 0)  # when it was removed; 0 while it is on the list
        self.remotes: list[str] = details.get("remotes", [])
        self.clones: list[str] = details.get("clones", [])
        self.folders: list[str] = details.get("folders", [])  # its other worktrees and clones

    def matches_exactly(self, cwd: str, place: Repository) -> bool:
        """Return whether the entry is this repository or folder, not a parent folder."""
        if self.name in (cwd, place["main"]) or place["remote"] in (self.name, *self.remotes):
            return True
        if os.path.isdir(cwd):
            return repository.clone_stamp(place["main"]) in self.clones
        # Its other folders count only once they are deleted, since another repository may take their place.
        if cwd in self.folders or place["main"] in self.folders:
            return True
        is_repository = self.remotes or self.clones
        return bool(is_repository) and any(
            is_within(cwd, folder) and not os.path.isdir(folder) for folder in (self.name, *self.folders)
        )

    def covers(self, cwd: str, place: Repository) -> bool:
        """Return whether the entry ignores sessions in `cwd`."""
        folders = (cwd, os.path.realpath(cwd) if os.path.isabs(cwd) else cwd, place["main"])
        return self.matches_exactly(cwd, place) or (
            self.below and any(is_within(folder, self.name) for folder in folders)
        )

    def learn(self, place: Repository) -> None:
        """Record the repository's remote, clone and worktrees, to recognise it after it has moved or been deleted."""
        main = place["main"]
        self.remotes = _joined(self.remotes, [place["remote"]])
        self.clones = _joined(self.clones, [repository.clone_stamp(main)])
        self.note_folders([place["root"], main, *repository.worktrees(main)])

    def note_folders(self, folders: Iterable[str]) -> None:
        self.folders = _joined(self.folders, (folder for folder in folders if not is_within(folder, self.name)))


def entries(state: State) -> list[Entry]:
    return _read(state)[0]


def covering(state: State, cwd: str, place: Repository) -> list[Entry]:
    """Return the entries that ignore sessions in `cwd`."""
    return [entry for entry in entries(state) if entry.covers(repository.normalise_folder(cwd), place)]


def add(state: State, entry: Entry) -> None:
    """Put an entry on the list. It keeps what an earlier entry of the same name knew."""
    with _editing(state) as (current, _):
        earlier = next((listed for listed in current if listed.name == entry.name), None)
        entry.since = earlier.since if earlier else time.time()
        if earlier:
            current.remove(earlier)
            entry.below |= earlier.below
            entry.remotes = _joined(entry.remotes, earlier.remotes)
            entry.clones = _joined(entry.clones, earlier.clones)
            entry.note_folders(earlier.folders)
        current.append(entry)


def remove(state: State, names: Iterable[str]) -> None:
    """Stop ignoring. The sessions that were written to in the meantime stay out."""
    with _editing(state) as (current, past):
        for entry in [entry for entry in current if entry.name in names]:
            entry.until = time.time()
            current.remove(entry)
            past.append(entry)


def stop(state: State, name: str, place: Repository) -> list[str]:
    """Remove the entry called `name` and any others for the same repository, and return their names."""
    names = [entry.name for entry in entries(state) if entry.matches_exactly(name, place)]
    if names:
        remove(state, names)
    return names


def keeps_out(state: State, session: str, transcript: str, cwd: str, place: Repository) -> bool:
    """Return whether a session is ignored: its folder is, or was when the transcript was last written to."""
    if is_kept_out(state, session) or is_within(cwd, os.path.realpath(os.path.join(state.data_folder, LLM_RUNS))):
        return True
    current, past = _read(state)
    cwd = repository.normalise_folder(cwd)
    if not (current or past):
        return False
    written_at = os.path.getmtime(transcript)
    in_force = current + [entry for entry in past if entry.since <= written_at <= entry.until]
    found = [entry for entry in in_force if entry.covers(cwd, place)]
    if in_force and not found and not os.path.isdir(cwd):
        found = _entries_for_deleted_folder(in_force, transcript, cwd)
    if any(entry.since <= written_at for entry in found):
        keep_out(state, session)
    note_seen(state, [entry for entry in found if not entry.until], cwd, place)
    return bool(found)


def is_ignored(state: State, cwd: str, place: Repository) -> bool:
    """Return whether sessions in `cwd` are ignored. The entries that cover the folder take note of it."""
    if not state.ignored():
        return False
    found = covering(state, cwd, place)
    note_seen(state, found, cwd, place)
    return bool(found)


def note_seen(state: State, found: list[Entry], cwd: str, place: Repository) -> None:
    """Have the entries that cover a folder remember it, so that its sessions stay out once it is deleted."""

    def update(entry: Entry) -> bool:
        """Add the folder to the entry, and return whether that changed the entry."""
        before = dict(vars(entry))
        if entry.matches_exactly(cwd, place):
            entry.learn(place)
        else:
            entry.note_folders([place["root"]])
        return vars(entry) != before

    if names := [entry.name for entry in found if update(entry)]:
        with suppress(OSError), _editing(state) as (current, _):
            for entry in current:
                if entry.name in names:
                    update(entry)


def keep_out(state: State, session: str) -> None:
    """Keep a session out for good."""
    os.makedirs(state.folder, 0o700, exist_ok=True)
    with suppress(OSError), open(state.path(KEPT_OUT), "a") as file:
        file.write(f"\n{session}\n")


def is_kept_out(state: State, session: str) -> bool:
    try:
        with open(state.path(KEPT_OUT), errors="replace") as file:
            return f"\n{session}\n" in file.read()
    except FileNotFoundError:
        return False


def _entries_for_deleted_folder(in_force: list[Entry], transcript: str, cwd: str) -> list[Entry]:
    """Return the entries that a deleted folder belonged to, going by its path and the transcript's pushes."""
    with open(transcript, "rb") as file:
        urls = {push or link for line in file for push, link in re.findall(_PUSHED_TO, line)}
    remotes = {normalise_remote(url.decode(errors="replace")) for url in urls}
    name = repository.worktree_hint(cwd).repository_name
    return [
        entry
        for entry in in_force
        if remotes & {entry.name, *entry.remotes} or (name and name == os.path.basename(entry.name))
    ]


def _read(state: State) -> tuple[list[Entry], list[Entry]]:
    """Return the entries on the list, and the entries that were removed from it."""
    try:
        known = [Entry(**one) for one in json.loads(state.text(DETAILS) or "[]")]
    except (ValueError, TypeError):
        known = []
    details = {entry.name: entry for entry in known if not entry.until}
    return [details.get(name) or Entry(name) for name in state.ignored()], [entry for entry in known if entry.until]


@contextmanager
def _editing(state: State) -> Iterator[tuple[list[Entry], list[Entry]]]:
    """Lock the list, yield its current and removed entries, and save them afterwards."""
    os.makedirs(state.folder, 0o700, exist_ok=True)
    with open(state.path("ignored.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        current, past = _read(state)
        yield current, past
        state.save_text(DETAILS, json.dumps([vars(entry) for entry in current + past]))
        state.save_text("ignored", "".join(f"{name}\n" for name in sorted(entry.name for entry in current)))


def _joined(known: list[str], more: Iterable[str]) -> list[str]:
    return sorted({*known, *more} - {""})
