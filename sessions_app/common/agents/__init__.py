"""What differs between the agents, in one module each. They all have the same names:

- `NAME`, as people write it, and `RESUME`, the command that a session's id completes
- `home()`, its folder by the environment, `folders(home)`, where it keeps transcripts, and `find(home)`, those files
- `wrote(record)`, whether a transcript's record is of its format
- `describe(records, path)`, the `session` and `cwd` of a transcript, or None while it holds no conversation
- `companions(path)`, the files that may hold the subagents of a transcript
- `calls(name, arguments, cwd)`, one of its tool calls in the vocabulary of `tools.py`
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CLAUDE_CODE, CODEX, GEMINI = PROVIDERS = ("claude", "codex", "gemini")
COMMAND_PREFIX = "toldonce-"  # of our slash command, when the user has their own of its name


def agent(provider: str) -> Any:
    """The module of one of `PROVIDERS`. It is imported only now, since a hook needs just its own."""
    return _module(provider)


def name_of(provider: str) -> str:
    """An agent's name as people write it. One that only sends JSON keeps the name that it gave."""
    return str(agent(provider).NAME) if provider in PROVIDERS else provider


def _module(name: str) -> Any:
    __import__(f"{__name__}.{name}")
    return sys.modules[f"{__name__}.{name}"]
