"""The instruction files and the notes that a session of Claude Code starts with."""

import json
import os
import re
from contextlib import suppress
from fnmatch import fnmatch

from sessions_app.client import instruction_files
from sessions_app.client.adapters import Payload
from sessions_app.common.providers import claude_home

READS_AGENTS_MD_SINCE = (2, 1, 277)
MEMORY_INDEX = "memory/MEMORY.md"
MEMORY_LINES = 200  # a session starts with only this much of the index
MEMORY_BYTES = 25_000
PS_SECONDS = 0.2
_CLAUDE_MD_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_SCOPED = r"---[ \t]*\n(?:(?!---).*\n)*?paths[ \t]*:"  # front matter with "paths: [src/**]"
_COMMENT = r"(?s)<!--.*?(?:-->|\Z)"  # "<!-- for people only -->"
_IMPORT = r"(?<!\S)@(\S+)"  # "@AGENTS.md", "@../AGENTS.md"
# A fenced block, an indented line, or a span such as "`see @AGENTS.md here`"
_CODE = r"(?ms)^[ \t>]*(`{3,}|~{3,}).*?(?:^[ \t>]*\1|\Z)|^(?: {4}|\t)[^\n]*|(`+).*?\2"
_VERSION = r"claude-code_(\d+)-(\d+)-(\d+)"  # "claude-code_2-1-358_harness"


def loads_usual_files() -> bool:
    """Returns whether nothing may have turned the instruction files off. A script chooses which it loads."""
    is_scripted = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
    are_off = os.environ.get("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "") not in ("", "0")
    return not (is_scripted or are_off or _has_chosen_sources())


def instructions(root: str, folder: str, transcript: str) -> dict[str, str]:
    """Only the text that Claude Code is sure to load counts: no comments, and no rules for certain paths only."""
    files = instruction_files.read(_instruction_paths(root, transcript))
    files = {name: _without_comments(text) for name, text in files.items() if not re.match(_SCOPED, text)}
    is_imported = any("AGENTS.md" in _imports(name, files.get(name, "")) for name in _CLAUDE_MD_FILES)
    # From a subfolder, the import needs the person's approval, and a CLAUDE.md on the way there hides AGENTS.md.
    starts_at_root = os.path.realpath(folder) == os.path.realpath(root)
    if not (starts_at_root and (is_imported or _falls_back_on_agents_md(root))):
        files.pop("AGENTS.md", None)
    if MEMORY_INDEX in files:
        start = files[MEMORY_INDEX].encode(errors="replace")[:MEMORY_BYTES].decode(errors="ignore")
        files[MEMORY_INDEX] = "\n".join(start.split("\n")[:MEMORY_LINES])
    return files


def own_memory(transcript: str) -> dict[str, str]:
    folder = os.path.join(os.path.dirname(transcript), "memory")
    return instruction_files.read(instruction_files.markdown_in(folder, "memory")) if transcript else {}


def _has_chosen_sources() -> bool:
    """Whether Claude Code was started with `--setting-sources`, which only its command line shows."""
    if not (pid := os.environ.get("CLAUDE_PID", "")).isdecimal():
        return False
    if os.path.isdir("/proc"):
        with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
            return b"--setting-sources" in file.read()
        return True
    import subprocess  # slow to import, and only macOS needs it

    with suppress(OSError, subprocess.TimeoutExpired):
        listing = subprocess.run(["/bin/ps", "-ww", "-o", "args=", "-p", pid], capture_output=True, timeout=PS_SECONDS)
        return b"--setting-sources" in listing.stdout
    return True


def _imports(name: str, text: str) -> list[str]:
    """Returns the paths, from the repository's root, that the file `name` imports."""
    paths = re.findall(_IMPORT, re.sub(_CODE, "`", text))
    return [os.path.normpath(os.path.join(os.path.dirname(name), path)) for path in paths]


def _without_comments(text: str) -> str:
    """Returns `text` with each comment's line ends in its place, so that lines keep their numbers."""
    return re.sub(_COMMENT, lambda comment: "\n" * comment[0].count("\n"), text)


def _instruction_paths(root: str, transcript: str) -> dict[str, str]:
    """Returns the paths, by name, of the instruction files that the settings do not turn off."""
    paths = {"~/.claude/CLAUDE.md": os.path.join(claude_home(), "CLAUDE.md")}
    if root:
        paths |= {name: os.path.join(root, name) for name in (*_CLAUDE_MD_FILES, "AGENTS.md")}
        paths |= instruction_files.markdown_in(os.path.join(root, ".claude/rules"), ".claude/rules")
    paths |= instruction_files.markdown_in(os.path.join(claude_home(), "rules"), "~/.claude/rules")
    all_settings = _settings(root)
    excluded = [str(glob) for settings in all_settings for glob in settings.get("claudeMdExcludes") or ()]
    paths = {name: path for name, path in paths.items() if not any(fnmatch(path, glob) for glob in excluded)}
    off_in_settings = any(settings.get("autoMemoryEnabled") is False for settings in all_settings)
    off_in_environment = os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "") not in ("", "0")
    if transcript and not off_in_settings and not off_in_environment:
        paths[MEMORY_INDEX] = os.path.join(os.path.dirname(transcript), MEMORY_INDEX)
    return paths


def _falls_back_on_agents_md(root: str) -> bool:
    """Whether Claude Code reads AGENTS.md unasked: it is new enough, and no CLAUDE.md is in or above `root`."""
    version = re.match(_VERSION, os.environ.get("AI_AGENT", ""))
    if version and tuple(map(int, version.groups())) < READS_AGENTS_MD_SINCE:
        return False
    parts = root.split("/")
    folders = ["/".join(parts[: index + 1]) for index, part in enumerate(parts) if part]
    paths = (os.path.join(folder, name) for folder in folders for name in _CLAUDE_MD_FILES)
    return not any(os.path.isfile(path) and os.path.dirname(path) != claude_home() for path in paths)


def _settings(root: str) -> list[Payload]:
    """Returns the user's and the project's settings, leaving out a file that cannot be read."""
    found = []
    in_project = (os.path.join(root, ".claude", name) for name in ("settings.json", "settings.local.json"))
    for path in filter(os.path.isfile, (os.path.join(claude_home(), "settings.json"), *in_project)):
        with suppress(OSError, ValueError, TypeError), open(path, "rb") as file:
            found.append(dict(json.load(file)))
    return found
