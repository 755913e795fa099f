"""Describing a folder to the server. This may run git, once for each clone, so no guard uses it."""

import os
import time
from typing import TypedDict, cast

from sessions_app.client import git
from sessions_app.client.protocol import Identity, Workplace
from sessions_app.client.state import State
from sessions_app.common import repository

RETRY_SECONDS = 3600  # after the search for a first commit has timed out
_FIRST_COMMIT = ("rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")


class KnownClone(TypedDict, total=False):
    """The outcome of searching a clone for its first commit."""

    commit: str
    timed_out_at: float


def workplace(state: State, cwd: str, git_seconds: float = 10) -> Workplace:
    """Returns the folder of a session or a command, with its repository and this machine's name."""
    is_home = os.path.realpath(cwd) == os.path.realpath(os.path.expanduser("~"))
    found = identify(state, cwd, git_seconds)
    return cast(Workplace, {**found, "cwd": cwd, "machine": state.machine(), "is_home": is_home})


def with_git_status(place: Workplace, seconds: float) -> Workplace:
    return cast(Workplace, {**place, **git.status(place["root"], seconds)})


def identify(state: State, cwd: str, seconds: float = 10) -> Identity:
    """Returns all that a folder's repository is known by. With no `seconds` to spend, git is not run."""
    found = cast(Identity, repository.resolve(cwd))
    if clone := repository.clone_stamp(found["main"]):
        found["clone"] = clone
        found["first_commit"] = _first_commit(state, found["main"], clone, seconds)
        found["cloned_from"] = "" if found["remote"] else repository.cloned_from(found["main"])
    return found


def _first_commit(state: State, main: str, clone: str, seconds: float) -> str:
    name = f"clones/{clone}"
    known: KnownClone = state.load(name)
    timed_out_lately = 0 <= time.time() - known.get("timed_out_at", 0) < RETRY_SECONDS
    if known.get("commit") or not seconds or timed_out_lately:
        return known.get("commit", "")
    if any(os.path.exists(os.path.join(main, path)) for path in (".git/shallow", "shallow")):
        return ""  # its oldest commit is only where the history was cut
    try:
        commits = git.run(main, _FIRST_COMMIT, seconds)
    except git.TooSlow:
        if seconds >= 1:  # a hook's short wait must not put off the shipper's longer one
            state.save(name, KnownClone(timed_out_at=time.time()))
        return ""
    if not commits:
        return ""
    state.save(name, KnownClone(commit=commits[0]))
    return commits[0]
