"""What the hooks must know about Codex. `translating` lists the names."""

from __future__ import annotations

import os
import re
import time

from sessions_app.client import instruction_files
from sessions_app.client.adapters import claude_hooks, translating
from sessions_app.client.adapters.translating import in_claude_spelling
from sessions_app.common import tools, transcript_files
from sessions_app.common.agents import CODEX, codex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sessions_app.client.state import State

    Json = dict[str, Any]

PROVIDER = CODEX
INSTRUCTION_BYTES = 32 * 1024  # of a project's AGENTS.md, that a session starts with
TAIL_BYTES = 4 << 20  # of a transcript, in which to look for the end of a command
RECORD_WAIT = 0.2  # seconds; Codex writes its transcript in the background
_SKILL = r"^\s*(?:\$([\w-]+)|\[\$([\w-]+)\]\([^)]*\))"  # "$remember", or from an editor "[$remember](/…/SKILL.md)"


def read_input(state: State, given: Json) -> list[Json]:
    """A patch gives an input for each of its files, and `$remember` is spelled `/remember`."""
    event, transcript = given["hook_event_name"], given.get("transcript_path") or ""
    if event == "UserPromptSubmit":
        prompt = re.sub(_SKILL, r"/\1\2", given.get("prompt", ""))
        return [in_claude_spelling(given, event, prompt=prompt, scripted=not _is_attended(transcript))]
    if "tool_name" not in given:
        return [in_claude_spelling(given, event)]
    ending: dict[str, str] = {}
    if event == "PostToolUse" and given["tool_name"] == "Bash" and (code := _exit_code(transcript, given)):
        event, ending = "PostToolUseFailure", {"error": f"Exit code {code}\n{tools.text_of(given, 'tool_response')}"}
    calls = codex.calls(given["tool_name"], given.get("tool_input"), given["cwd"])
    return [in_claude_spelling(given, event, tool_name=name, tool_input=call, **ending) for name, call in calls]


def write_output(state: State, given: Json, outputs: list[Json]) -> Json:
    """Codex runs a call whose hook answers `ask`, or anything else that it does not know."""
    answer = translating.combined(outputs, can_ask=False)
    sent_back = {"decision": "block", "reason": answer["send_back"]} if answer["send_back"] else {}
    return claude_hooks.write_hook(given["hook_event_name"], answer) | sent_back


def command_name(name: str) -> str | None:
    return translating.installed_name(name, lambda name: os.path.join(codex.home(), "skills", name, "SKILL.md"))


def instructions(root: str, transcript: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for shown, folder in (("~/.codex/", codex.home()), ("", root)):
        names = ("AGENTS.override.md", "AGENTS.md") if folder else ()  # the first that is there
        texts = instruction_files.read({shown + name: os.path.join(folder, name) for name in names})
        for name in list(texts)[:1]:
            found[name] = texts[name].encode()[:INSTRUCTION_BYTES].decode(errors="ignore")
    return found


def own_memory(transcript: str) -> dict[str, str]:
    return {}


def _is_attended(transcript: str) -> bool:
    """Whether a person started the session, rather than `codex exec` or another agent."""
    if not os.path.isfile(transcript):
        return False
    with transcript_files.open_transcript(transcript) as file:
        header = codex.header(next(transcript_files.records_in(transcript_files.lines_of(file)), {}))
    return bool(header) and header.get("source") not in ("exec", "mcp") and not codex.is_subagent(header)


def _exit_code(transcript: str, given: Json) -> int:
    """How a command ended, which only the transcript tells. One that it does not record counts as a success."""
    call, deadline = f'"{given.get("tool_use_id")}"'.encode(), time.monotonic() + RECORD_WAIT
    while os.path.isfile(transcript):
        with open(transcript, "rb") as file:
            file.seek(max(os.path.getsize(transcript) - TAIL_BYTES, 0))
            _, found, rest = file.read().rpartition(call)
        if found and (code := re.search(rb'"exit_code": ?(-?\d+)', rest.partition(b"\n")[0])):  # "exit_code":127
            return int(code[1])
        if time.monotonic() > deadline:
            break
        time.sleep(0.02)
    return 0
