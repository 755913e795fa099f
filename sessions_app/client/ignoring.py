"""This machine's ignore list, and the sessions that it kept out.

`ignored` holds one folder or remote a line. `ignored-details` says, for each line, when it was added and what else
its repository is known by, and remembers the lines that were removed. `kept-out` holds session ids.
"""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from sessions_app.client import quick_json
from sessions_app.client.state import LLM_RUNS, State
from sessions_app.common import repository
from sessions_app.common.repository import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Place = dict[str, str]

KEPT_OUT, DETAILS = "kept-out", "ignored-details"
# In a transcript's JSON: `\nTo github.com:acme/shop.git`, or `"prUrl":"https://github.com/acme/shop/pull/7"`.
_PUSHED_TO = rb'(?:\\n|")To ([^\s\\"]{1,300})|"prUrl": ?"([^"]{1,300}?)/(?:pull|-/merge_requests)/'


class Entry:
    """A line of the list. Without `below`, other projects inside its folder are not ignored."""

    def __init__(self, name: str, below: bool = True, **details: Any) -> None:
        self.name, self.below = name, below
        self.since: float = details.get("since", 0)  # release 1.0.0 did not record it
        self.until: float = details.get("until", 0)
        self.remotes: list[str] = details.get("remotes", [])
        self.clones: list[str] = details.get("clones", [])
        self.folders: list[str] = details.get("folders", [])  # its other worktrees and clones

    def names(self, cwd: str, place: Place) -> bool:
        """Whether it is about this very repository or folder, rather than one above it."""
        if self.name in (cwd, place["main"]) or place["remote"] in (self.name, *self.remotes):
            return True
        if os.path.isdir(cwd):
            return repository.clone_stamp(place["main"]) in self.clones
        # Only once they are gone, since another repository may take their place.
        if cwd in self.folders or place["main"] in self.folders:
            return True
        is_repository = self.remotes or self.clones
        return bool(is_repository) and any(
            is_within(cwd, folder) and not os.path.isdir(folder) for folder in (self.name, *self.folders)
        )

    def covers(self, cwd: str, place: Place) -> bool:
        folders = (cwd, os.path.realpath(cwd) if os.path.isabs(cwd) else cwd, place["main"])
        return self.names(cwd, place) or (self.below and any(is_within(folder, self.name) for folder in folders))

    def learn(self, place: Place) -> None:
        """Note what its repository is known by now, for when that is gone or has changed."""
        main = place["main"]
        self.remotes = _joined(self.remotes, [place["remote"]])
        self.clones = _joined(self.clones, [repository.clone_stamp(main)])
        self.note_folders([place["root"], main, *repository.worktrees(main)])

    def note_folders(self, folders: Iterable[str]) -> None:
        self.folders = _joined(self.folders, (folder for folder in folders if not is_within(folder, self.name)))


def entries(state: State) -> list[Entry]:
    return _read(state)[0]


def covering(state: State, cwd: str, place: Place) -> list[Entry]:
    """The entries because of which a session in `cwd` is ignored."""
    return [entry for entry in entries(state) if entry.covers(repository.normalise_folder(cwd), place)]


def add(state: State, entry: Entry) -> None:
    with _editing(state) as (current, _):
        before = next((one for one in current if one.name == entry.name), None)
        entry.since = before.since if before else time.time()
        if before:
            current.remove(before)
            entry.below |= before.below
            entry.remotes, entry.clones = _joined(entry.remotes, before.remotes), _joined(entry.clones, before.clones)
            entry.note_folders(before.folders)
        current.append(entry)


def remove(state: State, names: Iterable[str]) -> None:
    """Stop ignoring. The sessions that were written to in the meantime stay out."""
    with _editing(state) as (current, past):
        for entry in [entry for entry in current if entry.name in names]:
            entry.until = time.time()
            current.remove(entry)
            past.append(entry)


def stop(state: State, name: str, place: Place) -> list[str]:
    """Remove the line `name` and any others about its repository, and return them. Release 1.0.0 wrote several."""
    listed = entries(state)
    named = [entry for entry in listed if entry.name == name or entry.names(name, place)]
    if not os.path.isabs(name):  # a remote: the folders that have it go with it
        named += [entry for entry in listed if repository.resolve(entry.name)["remote"] == name]
    mains = {entry.name for entry in named}
    named += [entry for entry in listed if repository.resolve(entry.name)["main"] in mains and _is_worktree(entry.name)]
    if names := list(dict.fromkeys(entry.name for entry in named)):
        remove(state, names)
    return names


def keeps_out(state: State, session: str, transcript: str, cwd: str, place: Place) -> bool:
    """Whether a session is ignored: its folder is, or was when the transcript was written to."""
    if is_kept_out(state, session) or is_within(cwd, os.path.realpath(os.path.join(state.data_folder, LLM_RUNS))):
        return True
    (current, past), cwd = _read(state), repository.normalise_folder(cwd)
    if not (current or past):
        return False
    written_at = os.path.getmtime(transcript)
    in_force = current + [entry for entry in past if entry.since <= written_at <= entry.until]
    found = [entry for entry in in_force if entry.covers(cwd, place)]
    if in_force and not found and not os.path.isdir(cwd):
        found = _traced(in_force, transcript, cwd)
    if any(entry.since <= written_at for entry in found):
        keep_out(state, session)
    note_seen(state, [entry for entry in found if not entry.until], cwd, place)
    return bool(found)


def note_seen(state: State, found: list[Entry], cwd: str, place: Place) -> None:
    """Have the entries that cover a folder remember it, so that its sessions stay out once it is deleted."""

    def changes(entry: Entry) -> bool:
        before = dict(vars(entry))
        if entry.names(cwd, place):
            entry.learn(place)
        else:
            entry.note_folders([place["root"]])
        return vars(entry) != before

    if names := [entry.name for entry in found if changes(entry)]:
        with suppress(OSError), _editing(state) as (current, _):
            for entry in (entry for entry in current if entry.name in names):
                changes(entry)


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


def _traced(in_force: list[Entry], transcript: str, cwd: str) -> list[Entry]:
    """The entries that a folder belonged to, going by its name and its pushes, when it was gone before it was seen."""
    import re

    with open(transcript, "rb") as file:
        urls = {push or link for line in file for push, link in re.findall(_PUSHED_TO, line)}
    remotes = {repository.normalise_remote(url.decode(errors="replace")) for url in urls}
    name = repository.worktree_home(cwd)[0]
    return [
        entry
        for entry in in_force
        if remotes & {entry.name, *entry.remotes} or (name and name == os.path.basename(entry.name))
    ]


def _read(state: State) -> tuple[list[Entry], list[Entry]]:
    """The entries on the list, and those that once were."""
    try:
        known = [Entry(**one) for one in quick_json.loads(state.text(DETAILS) or "[]")]
    except (ValueError, TypeError):
        known = []
    details = {entry.name: entry for entry in known if not entry.until}
    return [details.get(name) or Entry(name) for name in state.ignored()], [entry for entry in known if entry.until]


@contextmanager
def _editing(state: State) -> Iterator[tuple[list[Entry], list[Entry]]]:
    os.makedirs(state.folder, 0o700, exist_ok=True)
    with open(state.path("ignored.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        current, past = _read(state)
        yield current, past
        state.save_text(DETAILS, quick_json.dumps([vars(entry) for entry in current + past]))
        state.save_text("ignored", "".join(f"{name}\n" for name in sorted(entry.name for entry in current)))


def _is_worktree(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, ".git"))


def _joined(known: list[str], more: Iterable[str]) -> list[str]:
    return sorted({*known, *more} - {""})
