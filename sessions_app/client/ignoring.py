"""What is ignored on this machine. The hooks, the shipper, the importer and the pages all ask `IgnoreList.covering`.

`ignored` holds the folders and remotes that the person listed, one a line. `ignored-details` says when each was added
and what else its repository is known by, and remembers those that were removed. It also holds a copy of the server's
ignored projects, as `mapped.json` does of its mappings. `kept-out` holds a session's id and its folder on each line.
"""

import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from sessions_app.client.protocol import ProjectAddresses
from sessions_app.client.state import LLM_RUNS, State
from sessions_app.common import repository
from sessions_app.common.locks import wait_for_lock
from sessions_app.common.remotes import normalise_remote
from sessions_app.common.repository import Repository, is_within

KEPT_OUT = "kept-out"
DETAILS = "ignored-details"
MAPPED = "mapped.json"
# In a transcript's JSON: `\nTo github.com:acme/shop.git`, or `"prUrl":"https://github.com/acme/shop/pull/7"`.
_PUSHED_TO = rb'(?:\\n|")To ([^\s\\"]{1,300})|"prUrl": ?"([^"]{1,300}?)/(?:pull|-/merge_requests)/'


class Entry:
    """A folder or a remote that the person listed or, without `below`, a project that is ignored on the server."""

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

    def is_known_as(self, addresses: Iterable[str]) -> bool:
        return not {self.name, *self.remotes}.isdisjoint(addresses)

    def learn(self, place: Repository) -> None:
        """Record the repository's remote, clone and worktrees, to recognise it after it has moved or been deleted."""
        main = place["main"]
        self.remotes = _joined(self.remotes, [place["remote"]])
        self.clones = _joined(self.clones, [repository.clone_stamp(main)])
        self.note_folders([place["root"], main, *repository.worktrees(main)])

    def note_folders(self, folders: Iterable[str]) -> None:
        self.folders = _joined(self.folders, (folder for folder in folders if not is_within(folder, self.name)))


class IgnoreList:
    """The list as it is saved now."""

    def __init__(self, state: State) -> None:
        self.state = state
        try:
            known = [Entry(**one) for one in json.loads(state.text(DETAILS) or "[]")]
        except (ValueError, TypeError):
            known = []
        details = {entry.name: entry for entry in known if entry.below and not entry.until}
        projects = [entry for entry in known if not entry.below and not entry.until]
        names = [name for name in state.ignored() if name in details or all(one.name != name for one in projects)]
        self.entries = [details.get(name) or Entry(name) for name in names] + projects
        self.removed = [entry for entry in known if entry.until]
        self.mapped: dict[str, list[str]] = state.load(MAPPED)  # for each mapped folder, its project's addresses

    def names(self) -> list[str]:
        return sorted({entry.name for entry in self.entries})

    def covering(self, cwd: str, place: Repository, among: list[Entry] | None = None) -> list[Entry]:
        """Return the entries that ignore sessions in `cwd`. A mapped folder goes with the project that it is in now."""
        cwd = repository.normalise_folder(cwd)
        entries = self.entries if among is None else among
        mapped = self.mapped_folder(cwd, place)
        if not mapped:
            return [entry for entry in entries if entry.covers(cwd, place)]
        is_team_laptop = not self.state.connection().get("local", True)  # its own list holds, whatever the server says

        def still_covers(entry: Entry) -> bool:
            names_the_folder = is_within(entry.name, mapped) or not entry.matches_exactly(cwd, place)
            return entry.covers(cwd, place) and (names_the_folder or (entry.below and is_team_laptop))

        return [entry for entry in entries if entry.is_known_as(self.mapped[mapped]) or still_covers(entry)]

    def mapped_folder(self, cwd: str, place: Repository) -> str:
        """Return the nearest mapped folder of the repository that holds `cwd`, or "" if there is none."""
        inside = [folder for folder in self.mapped if is_within(cwd, folder) and is_within(folder, place["root"])]
        return max(inside, key=len, default=place["main"] if place["main"] in self.mapped else "")

    def add(self, entry: Entry) -> None:
        """Add an entry. It keeps what an earlier entry of the same name and kind knew."""
        earlier = next((one for one in self.entries if (one.name, one.below) == (entry.name, entry.below)), None)
        if not earlier:
            entry.since = time.time()
            self.entries.append(entry)
            return
        earlier.remotes = _joined(earlier.remotes, entry.remotes)
        earlier.clones = _joined(earlier.clones, entry.clones)
        earlier.note_folders(entry.folders)

    def remove(self, entries: list[Entry]) -> None:
        """Stop ignoring. The sessions that were written to in the meantime stay out."""
        for entry in entries:
            entry.until = time.time()
            self.entries.remove(entry)
            self.removed.append(entry)

    def stop(self, name: str, place: Repository) -> list[str]:
        """Remove the entries called `name` and any others for the same repository, and return their names."""
        same_repository = [entry for entry in self.covering(name, place) if entry.matches_exactly(name, place)]
        own = [entry for entry in self.entries if entry.name == name or entry in same_repository]
        self.remove(own)
        return [entry.name for entry in own]

    def details(self) -> str:
        return json.dumps([vars(entry) for entry in self.entries + self.removed])


@contextmanager
def editing(state: State) -> Iterator[IgnoreList]:
    """Lock the list, yield it, and save it afterwards if it has changed."""
    os.makedirs(state.folder, 0o700, exist_ok=True)
    with wait_for_lock(state.path("ignored.lock")):
        listed = IgnoreList(state)
        before = listed.details()
        yield listed
        if listed.details() != before:
            state.save_text(DETAILS, listed.details())
            state.save_text("ignored", "".join(sorted(f"{entry.name}\n" for entry in listed.entries if entry.below)))


def copy_projects(state: State, projects: list[ProjectAddresses]) -> None:
    """Save which of the server's projects are ignored, and its mappings.

    A project stays on the list until the server says that it is kept: one that the server does not know may have been
    forgotten, or ignored before this machine joined a team.
    """
    addresses = [(project, project["folders"] + project["remotes"]) for project in projects]
    mapped = {folder: known_as for project, known_as in addresses for folder in project["mapped"]}
    if mapped != state.load(MAPPED):
        state.save(MAPPED, mapped)
    kept = {address for project, known_as in addresses if not project["ignored"] for address in known_as}
    with editing(state) as listed:
        listed.remove([entry for entry in listed.entries if not entry.below and entry.name in kept])
        for project, known_as in addresses:
            if project["ignored"] and known_as:
                entry = Entry(known_as[0], below=False, remotes=sorted(project["remotes"]), clones=project["clones"])
                for folder in project["folders"]:
                    entry.note_folders([folder, *repository.worktrees(folder)])
                listed.add(entry)


def path_test(state: State) -> Callable[[str], bool] | None:
    """Return a function that says whether a file or a folder is ignored, or None if nothing is."""
    listed = IgnoreList(state)

    @cache
    def folder_is_ignored(folder: str) -> bool:
        return bool(listed.covering(folder, repository.resolve(os.path.realpath(folder))))

    def is_ignored(path: str) -> bool:
        path = path.replace("\0", "").encode(errors="replace").decode()
        return folder_is_ignored(path if os.path.isdir(path) else os.path.dirname(path))

    return is_ignored if listed.entries else None


def keeps_out(state: State, session: str, transcript: str, cwd: str, place: Repository) -> bool:
    """Return whether a session is ignored: its folder is, or was when the transcript was last written to."""
    if session in kept_out(state) or is_within(cwd, os.path.realpath(os.path.join(state.data_folder, LLM_RUNS))):
        return True
    listed = IgnoreList(state)
    written_at = os.path.getmtime(transcript)
    in_force = listed.entries + [entry for entry in listed.removed if entry.since <= written_at <= entry.until]
    found = listed.covering(cwd, place, among=in_force)
    if in_force and not found and not os.path.isdir(cwd) and not listed.mapped_folder(cwd, place):
        found = _entries_for_deleted_folder(in_force, transcript, cwd)
    if any(entry.since <= written_at for entry in found):
        keep_out(state, session, cwd)
    _note_seen(listed, found, cwd, place)
    return bool(found)


def is_ignored(state: State, cwd: str, place: Repository) -> bool:
    """Return whether sessions in `cwd` are ignored. The entries that cover the folder take note of it."""
    listed = IgnoreList(state)
    found = listed.covering(cwd, place)
    _note_seen(listed, found, cwd, place)
    return bool(found)


def keep_out(state: State, session: str, cwd: str = "") -> None:
    """Keep a session out for good. `cwd` is given if that is because it is ignored."""
    os.makedirs(state.folder, 0o700, exist_ok=True)
    with suppress(OSError), open(state.path(KEPT_OUT), "a", errors="replace") as file:
        file.write(f"\n{session} {cwd}\n")


def kept_out(state: State) -> dict[str, str]:
    """Return the sessions that are out for good, each with its folder if that is known."""
    with suppress(FileNotFoundError), open(state.path(KEPT_OUT), errors="replace") as file:
        lines = (line.partition(" ") for line in file.read().split("\n") if line)
        return {session: cwd for session, _, cwd in lines}
    return {}


def _note_seen(listed: IgnoreList, found: list[Entry], cwd: str, place: Repository) -> None:
    """Have the entries that cover a folder remember it, so that its sessions stay out once it is deleted."""
    cwd = repository.normalise_folder(cwd)

    def update(entry: Entry) -> bool:
        """Add the folder to the entry, and return whether that changed the entry."""
        before = dict(vars(entry))
        if entry.name != place["root"] and is_within(entry.name, place["root"]):
            return False  # it is one subfolder, and the rest of its repository is not ignored
        if entry.matches_exactly(cwd, place):
            entry.learn(place)
        else:
            entry.note_folders([place["root"]])
        return vars(entry) != before

    if listed.mapped_folder(cwd, place):
        return
    if names := [entry.name for entry in found if not entry.until and update(entry)]:
        with suppress(OSError), editing(listed.state) as saved:
            for entry in saved.entries:
                if entry.name in names:
                    update(entry)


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


def _joined(known: list[str], more: Iterable[str]) -> list[str]:
    return sorted({*known, *more} - {""})
