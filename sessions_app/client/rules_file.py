"""Finding a repository's rules file, and getting the text of any. The server parses it."""

import os
import time
from typing import TypedDict

from sessions_app.client import git
from sessions_app.client.protocol import FoundRulesFile
from sessions_app.client.state import State

NAME = ".toldonce/rules.toml"
MAX_BYTES = 250_000
NOT_TEXT = "\ufffd"  # stands for each byte that is not UTF-8 text
GIT_SECONDS = 0.15  # for each of two questions, asked only after the file has changed


class DatedFile(TypedDict):
    stamp: str
    changed_at: float


def is_rules_file(path: str) -> bool:
    return path.lower().endswith(".toml")


def text_of(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace").replace("\0", NOT_TEXT)


def read(path: str) -> str:
    """Returns a file's text. Of one that is too large, it returns just enough to show that."""
    with open(path, "rb") as file:
        return text_of(file.read(MAX_BYTES + 4))


def found_in(state: State, root: str) -> FoundRulesFile | None:
    """Returns the rules file of a worktree, if it has one. One that a commit has deleted is returned as empty."""
    path = os.path.join(os.path.realpath(root), NAME)
    if os.path.realpath(path) != path:  # a clone could link it to any file of the user's
        return None
    name = state.name_for("rules_files", root)
    known: DatedFile = state.load(name)
    try:
        status = os.stat(path) if os.path.isfile(path) else None
        text = read(path) if status else ""
    except OSError:
        return None
    if not (status or known):
        return None
    stamp = f"{status.st_mtime_ns} {status.st_size}" if status else "gone"
    if known.get("stamp") != stamp:
        known = DatedFile(stamp=stamp, changed_at=_committed_at(root) or (status.st_mtime if status else 0))
        state.save(name, known)
    if not known["changed_at"]:  # as on a branch that never had the file
        return None
    return FoundRulesFile(text=text, changed_at=max(0, min(known["changed_at"], time.time())))


def _committed_at(root: str) -> float:
    """Returns when the file, as it stands, was committed. It is 0 if it was not, or if git does not say in time."""
    try:
        if git.run(root, ("status", "--porcelain", "--", NAME), GIT_SECONDS):
            return 0
        times = git.run(root, ("log", "-1", "--no-show-signature", "--format=%ct", "--", NAME), GIT_SECONDS)
    except git.TooSlow:
        return 0
    return float(times[0]) if times and times[0].isdecimal() else 0
