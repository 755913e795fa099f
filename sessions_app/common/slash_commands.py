"""The commands that a person types in the agent: their names, where they are installed, and telling one in a prompt."""

import os
import re

from sessions_app.common.providers import CLAUDE_CODE, CODEX, GEMINI

PREFIX = "toldonce-"  # goes before a command's name when the user has their own command of that name

FOR_THE_SERVER = ("remember", "suggestions", "rules")  # the prompt hook passes these on
FOR_THE_HOOK = (*FOR_THE_SERVER, "allow")  # the other commands only give the agent a task
NAMES = {
    CLAUDE_CODE: (*FOR_THE_HOOK, "audit", "learn-from-session", "learn-from-project"),
    CODEX: ("remember", "allow", "rules"),
    GEMINI: ("remember", "allow", "rules"),
}

_FILES = {CLAUDE_CODE: "commands/{}.md", CODEX: "skills/{}/SKILL.md", GEMINI: "commands/{}.toml"}
# /remember …, $toldonce-remember …, or the link that Codex's editor makes: [$remember](…)
_RECORDED = rf"(?:/|\$|\[\$)(?:{PREFIX})?(?:{'|'.join(NAMES[CLAUDE_CODE])})(?:[\s\]]|$)"


def file_of(provider: str, name: str) -> str:
    """Return the path at which a command is installed, relative to the agent's own folder."""
    return _FILES[provider].format(name)


def typed_in(prompt: str, provider: str, home: str) -> str:
    """Return which of the commands for the hook a prompt starts with, if any. `home` is the agent's own folder.

    Where ours is installed with the prefix, only that one counts.
    """
    first_word = "".join(prompt[:100].split()[:1])
    name = first_word.removeprefix("/").removeprefix(PREFIX)
    if name not in FOR_THE_HOOK or name not in NAMES[provider]:
        return ""
    has_prefix = os.path.isfile(os.path.join(home, file_of(provider, PREFIX + name)))
    return name if first_word == f"/{PREFIX if has_prefix else ''}{name}" else ""


def is_own_command(prompt: str) -> bool:
    """Return whether a recorded prompt is one of our commands. Codex and Gemini record those like any other prompt."""
    return bool(re.match(_RECORDED, prompt))
