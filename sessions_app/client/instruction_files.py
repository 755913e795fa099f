"""Reading the files in which people already write their rules down."""

from __future__ import annotations

import os

MAX_FILES = 60
MAX_FILE = 40_000
MAX_TOTAL = 200_000
_IN_PROJECT = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")


def read(root: str, transcript_path: str) -> dict[str, str]:
    """Text by name. The names of files that apply to every project start with `~/`."""
    config = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    paths = {"~/.claude/CLAUDE.md": os.path.join(config, "CLAUDE.md")}
    if root:
        paths |= {name: os.path.join(root, name) for name in _IN_PROJECT}
        paths |= _markdown(os.path.join(root, ".claude/rules"), ".claude/rules")
    paths |= _markdown(os.path.join(config, "rules"), "~/.claude/rules")
    if transcript_path:  # the other notes in this folder are read only on demand
        paths["memory/MEMORY.md"] = os.path.join(os.path.dirname(transcript_path), "memory/MEMORY.md")
    files: dict[str, str] = {}
    for name, path in list(paths.items())[:MAX_FILES]:
        if text := _text(path, min(MAX_FILE, MAX_TOTAL - sum(map(len, files.values())))):
            files[name] = text
    return files


def _markdown(folder: str, shown: str) -> dict[str, str]:
    paths = (os.path.join(inner, name) for inner, _, names in os.walk(folder) for name in names if name.endswith(".md"))
    return {shown + path.removeprefix(folder): path for path in sorted(paths)}


def _text(path: str, limit: int) -> str:
    # A cloned repository could link CLAUDE.md to any file of the user's.
    if not os.path.isfile(path) or not os.path.realpath(path).endswith(".md"):
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            text = file.read(limit)
    except OSError:
        return ""
    return text if len(text) < limit else text.rpartition("\n")[0]  # half a secret might escape redaction
