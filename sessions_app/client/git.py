"""Asking git how a worktree stands, under a deadline. `subprocess` is too slow an import for a hook."""

from __future__ import annotations

import os
import select
import time

from sessions_app.common.repository import find_root

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_BRANCHES = 500
_SIGKILL = 9
_QUESTIONS = (
    ["status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--ignore-submodules"],
    ["for-each-ref", f"--count={_MOST_BRANCHES}", "--format=%(refname:lstrip=2) %(committerdate:unix)", "refs/heads"],
)


def look(root: str, seconds: float) -> dict[str, Any]:
    """`head`, the number of files `modified`, and the `tips` of branches: those that git gave in time."""
    if not find_root(root):
        return {}
    deadline, git = time.monotonic() + seconds, ["git", "-C", root, "--no-optional-locks", "-c", "core.fsmonitor=false"]
    try:
        running = [_start(git + question) for question in _QUESTIONS]
    except OSError:
        return {}
    status, branches = (_answer(*process, deadline) for process in running)
    found: dict[str, Any] = {}
    if status:
        found["head"] = status[0].removeprefix("# branch.oid ").replace("(initial)", "")
        found["modified"] = sum(not line.startswith("#") for line in status)
    if 0 < len(branches) < _MOST_BRANCHES:
        found["tips"] = {name: float(when or 0) for name, _, when in (line.partition(" ") for line in branches)}
    return found


def _start(command: list[str]) -> tuple[int, int]:
    """Returns the process's id, and the pipe that it prints to."""
    reading, writing = os.pipe()
    nowhere = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in (0, 2)]
    try:
        streams = [(os.POSIX_SPAWN_DUP2, writing, 1), *nowhere]
        return os.posix_spawnp(command[0], command, os.environ, file_actions=streams), reading
    except OSError:
        os.close(reading)
        raise
    finally:
        os.close(writing)


def _answer(process: int, pipe: int, deadline: float) -> list[str]:
    """The lines that a process prints; none if it fails or is late."""
    output, deadline = b"", max(deadline, time.monotonic() + 0.01)
    with open(pipe, "rb", buffering=0) as printed:
        while (left := deadline - time.monotonic()) > 0 and select.select([printed], [], [], left)[0]:
            if not (more := printed.read(65536)):
                return [] if os.waitpid(process, 0)[1] else output.decode(errors="replace").split("\n")[:-1]
            output += more
    os.kill(process, _SIGKILL)
    return []
