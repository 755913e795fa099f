"""What is known of a session as it starts."""

from dataclasses import dataclass, field
from datetime import datetime

from django.utils import timezone


@dataclass(frozen=True)
class GitNow:
    """What the hook saw of the worktree. A value is None if git did not answer in time."""

    head: str = ""
    modified: int | None = None
    tips: dict[str, float] | None = None  # each local branch, and when it was last committed to


@dataclass(frozen=True)
class Start:
    """The session that is about to be briefed."""

    sid: str = ""
    root: str = ""
    branch: str | None = None  # if None, the branch of the latest work is assumed
    cleared: str | None = None  # after /clear: the session it ended, or "" if that is unknown
    history: bool = True  # False: it gets the rules and no notes
    git: GitNow = field(default_factory=GitNow)
    now: datetime = field(default_factory=timezone.now)
    subagent: bool = False
    review_with: str = "/suggestions"  # how the person reviews suggestions, from its agent
    instructions: dict[str, str] | None = None  # the files that its agent loads, by name. None: unknown.
    own_memory: dict[str, str] = field(default_factory=dict)  # the notes that its agent keeps for itself
