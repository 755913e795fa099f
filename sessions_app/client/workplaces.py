"""Describing a folder to the server. This may run git, once for each clone, so no guard uses it."""

import os
import time
from typing import TypedDict, cast

from sessions_app.client import git
from sessions_app.client.protocol import Workplace
from sessions_app.client.state import State
from sessions_app.common import repository

RETRY_SECONDS = 3600  # after the search for a first commit has timed out
_FIRST_COMMIT = ("rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")


class KnownClone(TypedDict, total=False):
    """The outcome of searching a clone for its first commit."""

    commit: str
    timed_out_at: float


def workplace(state: State, cwd: str, git_seconds: float = 10) -> Workplace:
    """Returns a folder, with all that its repository is known by. With no `git_seconds` to spend, git is not run."""
    is_home = os.path.realpath(cwd) == os.path.realpath(os.path.expanduser("~"))
    place = cast(Workplace, {**repository.resolve(cwd), "cwd": cwd, "machine": state.machine(), "is_home": is_home})
    if clone := repository.clone_stamp(place["main"]):
        place["clone"] = clone
        place["first_commit"] = _first_commit(state, place["main"], clone, git_seconds)
        place["cloned_from"] = "" if place["remote"] else repository.cloned_from(place["main"])
    return place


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
