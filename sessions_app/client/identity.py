"""All that a repository is known by. It may run git, once for each clone, so no guard uses it."""

from __future__ import annotations

import os
import time

from sessions_app.client.state import State
from sessions_app.common import repository

_RETRY_SECONDS = 3600


def identify(state: State, cwd: str, seconds: float = 10) -> dict[str, str]:
    """`repository.resolve`'s answer, with the `clone` stamp, the `first_commit` and the folder it was `cloned_from`.

    With no `seconds` to spend, the first commit is given only if it was found before.
    """
    place = repository.resolve(cwd)
    if not (clone := repository.clone_stamp(place["main"])):
        return place
    return place | {
        "clone": clone,
        "first_commit": _first_commit(state, place["main"], clone, seconds),
        "cloned_from": "" if place["remote"] else repository.cloned_from(place["main"]),
    }


def _first_commit(state: State, main: str, clone: str, seconds: float) -> str:
    known = state.load(name := f"clones/{clone}")
    if known.get("commit") or not seconds or 0 <= time.time() - known.get("timed_out_at", 0) < _RETRY_SECONDS:
        return str(known.get("commit", ""))
    if any(os.path.exists(os.path.join(main, path)) for path in (".git/shallow", "shallow")):
        return ""  # its oldest commit is only where the history was cut
    import subprocess

    command = ["git", "-C", main, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, check=True)
    except subprocess.TimeoutExpired:
        if seconds >= 1:  # a hook's short wait must not put off the shipper's longer one
            state.save(name, {"timed_out_at": time.time()})
        return ""
    except (OSError, subprocess.CalledProcessError):  # no git, or no commit yet
        return ""
    state.save(name, {"commit": (commit := done.stdout.decode().strip()[:64])})
    return commit
