"""Asking git about a repository, under a deadline."""

import time

from sessions_app.client.protocol import GitStatus
from sessions_app.common.repository import find_root

MAX_BRANCHES = 500
_STATUS = ("status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--ignore-submodules")
_TIPS = ("for-each-ref", f"--count={MAX_BRANCHES}", "--format=%(refname:lstrip=2) %(committerdate:unix)", "refs/heads")


class TooSlow(Exception):
    """git did not answer in time."""


def status(root: str, seconds: float) -> GitStatus:
    """Returns how a worktree stands, leaving out whatever git does not answer in time."""
    found = GitStatus()
    if not find_root(root):
        return found
    deadline = time.monotonic() + seconds
    try:
        tips = run(root, _TIPS, seconds)  # first, since `git status` can be slow in a large worktree
        if 0 < len(tips) < MAX_BRANCHES:
            found["tips"] = {name: float(when or 0) for name, _, when in (line.partition(" ") for line in tips)}
        if lines := run(root, _STATUS, deadline - time.monotonic()):
            found["head"] = lines[0].removeprefix("# branch.oid ").replace("(initial)", "")
            found["modified"] = sum(not line.startswith("#") for line in lines)
    except TooSlow:
        pass
    return found


def run(folder: str, arguments: tuple[str, ...], seconds: float) -> list[str]:
    """Returns the lines that git prints, or none if it fails or is not installed. Raises `TooSlow` if it is late."""
    import subprocess  # slow to import, and a prompt runs no git

    command = ["git", "-C", folder, "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, check=True)
    except (OSError, subprocess.CalledProcessError):
        return []
    except subprocess.TimeoutExpired:
        raise TooSlow(f"git took more than {seconds:g} s") from None
    return done.stdout.decode(errors="replace").split("\n")[:-1]
