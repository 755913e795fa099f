"""The adapter for Claude Code."""

import json
import os
import re
from contextlib import suppress
from fnmatch import fnmatch

from sessions_app.client import instruction_files
from sessions_app.client.adapters import Payload, shared
from sessions_app.client.answer import HookAnswer
from sessions_app.client.hook_input import HookInput
from sessions_app.client.state import State
from sessions_app.common import tools
from sessions_app.common.agents import CLAUDE_CODE
from sessions_app.common.agents.claude import home
from sessions_app.common.shell.outcome import Ending, ending_of

READS_AGENTS_MD_SINCE = (2, 1, 277)
MEMORY_INDEX = "memory/MEMORY.md"
MEMORY_LINES = 200  # a session starts with only this much of the index
MEMORY_BYTES = 25_000
_CLAUDE_MD_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_SCOPED = r"---[ \t]*\n(?:(?!---).*\n)*?paths[ \t]*:"  # front matter with "paths: [src/**]"
_COMMENT = r"(?s)<!--.*?(?:-->|\Z)"  # "<!-- for people only -->"
_AGENTS_MD_IMPORT = r"(?<!\S)@(?:\.\.?/)?AGENTS\.md\b"  # "@AGENTS.md", "@../AGENTS.md"
_VERSION = r"claude-code_(\d+)-(\d+)-(\d+)"  # "claude-code_2-1-358_harness"


def decode(state: State, payload: Payload) -> list[HookInput]:
    given = shared.decode_common_fields(CLAUDE_CODE, payload)
    scheduled = [cron.get("prompt") for cron in payload.get("session_crons") or ()]
    if given.event == "PreToolUse":
        scheduled.append(given.arguments.get("prompt"))
    elif given.event in ("PostToolUse", "PostToolUseFailure"):
        ending, output = _result(payload)
        given = given._replace(ending=ending, output=output)
    return [
        given._replace(
            launched_in=os.environ.get("CLAUDE_PROJECT_DIR", ""),
            command=shared.slash_command(given.prompt, ("remember", "suggestions", "allow"), _command_file),
            scripted=os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk") or bool(payload.get("agent_id")),
            scheduled=tuple(prompt for prompt in scheduled if isinstance(prompt, str)),
        )
    ]


def encode(state: State, payload: Payload, answer: HookAnswer) -> Payload:
    return shared.encode_in_claude_format(payload["hook_event_name"], answer)


def instructions(root: str, transcript: str) -> dict[str, str]:
    """Only the text that Claude Code is sure to load counts: no comments, and no rules for certain paths only."""
    files = instruction_files.read(_instruction_paths(root, transcript))
    files = {name: re.sub(_COMMENT, "", text) for name, text in files.items() if not re.match(_SCOPED, text)}
    claude_md = [files[name] for name in _CLAUDE_MD_FILES if name in files]
    is_imported = any(re.search(_AGENTS_MD_IMPORT, text) for text in claude_md)
    if not is_imported and (claude_md or not _falls_back_on_agents_md(root)):
        files.pop("AGENTS.md", None)
    if MEMORY_INDEX in files:
        start = files[MEMORY_INDEX].encode(errors="replace")[:MEMORY_BYTES].decode(errors="ignore")
        files[MEMORY_INDEX] = "\n".join(start.split("\n")[:MEMORY_LINES])
    return files


def own_memory(transcript: str) -> dict[str, str]:
    folder = os.path.join(os.path.dirname(transcript), "memory")
    return instruction_files.read(instruction_files.markdown_in(folder, "memory")) if transcript else {}


def _result(payload: Payload) -> tuple[Ending, str]:
    """Returns how a call ended, and what it printed. A command that times out is killed, or sent to the background."""
    if payload["hook_event_name"] == "PostToolUseFailure":
        error = tools.text_of(payload, "error")
        return "unfinished" if payload.get("is_interrupt") else ending_of(False, False, error), error
    response = tools.part_of(payload, "tool_response")
    output = f"{tools.text_of(response, 'stdout')}\n{tools.text_of(response, 'stderr')}"
    if response.get("backgroundTaskId"):
        return "background", output
    if response.get("interrupted"):
        return "unfinished", output
    # Status 1 of a program such as `diff` or `test` is reported as a success that has an interpretation.
    return "failed" if response.get("returnCodeInterpretation") else "succeeded", output


def _command_file(name: str) -> str:
    return os.path.join(home(), "commands", f"{name}.md")


def _instruction_paths(root: str, transcript: str) -> dict[str, str]:
    """Returns the paths, by name, of the instruction files that the settings do not turn off."""
    paths = {"~/.claude/CLAUDE.md": os.path.join(home(), "CLAUDE.md")}
    if root:
        paths |= {name: os.path.join(root, name) for name in (*_CLAUDE_MD_FILES, "AGENTS.md")}
        paths |= instruction_files.markdown_in(os.path.join(root, ".claude/rules"), ".claude/rules")
    paths |= instruction_files.markdown_in(os.path.join(home(), "rules"), "~/.claude/rules")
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
    return not any(os.path.isfile(path) and os.path.dirname(path) != home() for path in paths)


def _settings(root: str) -> list[Payload]:
    """Returns the user's and the project's settings, leaving out a file that cannot be read."""
    found = []
    in_project = (os.path.join(root, ".claude", name) for name in ("settings.json", "settings.local.json"))
    for path in filter(os.path.isfile, (os.path.join(home(), "settings.json"), *in_project)):
        with suppress(OSError, ValueError, TypeError), open(path, "rb") as file:
            found.append(dict(json.load(file)))
    return found
