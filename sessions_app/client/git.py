"""Asking git how a worktree stands, under a deadline."""

from __future__ import annotations

import subprocess
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_BRANCHES = 500
_QUESTIONS = (
    ["status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--ignore-submodules"],
    ["for-each-ref", f"--count={_MOST_BRANCHES}", "--format=%(refname:lstrip=2) %(committerdate:unix)", "refs/heads"],
)


def look(root: str, seconds: float) -> dict[str, Any]:
    """`head`, the number of files `modified`, and the `tips` of branches: those that git gave in time."""
    deadline, git = time.monotonic() + seconds, ["git", "-C", root, "--no-optional-locks", "-c", "core.fsmonitor=false"]
    try:
        running = [
            subprocess.Popen(
                git + question, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
            for question in _QUESTIONS
        ]
    except OSError:
        return {}
    status, branches = (_answer(process, deadline) for process in running)
    found: dict[str, Any] = {}
    if status:
        found["head"] = status[0].removeprefix("# branch.oid ").replace("(initial)", "")
        found["modified"] = sum(not line.startswith("#") for line in status)
    if 0 < len(branches) < _MOST_BRANCHES:
        found["tips"] = {name: float(when or 0) for name, _, when in (line.partition(" ") for line in branches)}
    return found


def _answer(process: subprocess.Popen[bytes], deadline: float) -> list[str]:
    try:
        output = process.communicate(timeout=max(deadline - time.monotonic(), 0.01))[0]
    except subprocess.TimeoutExpired:
        process.kill()
        return []
    return output.decode(errors="replace").split("\n")[:-1] if process.returncode == 0 else []
