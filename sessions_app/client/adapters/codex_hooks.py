"""The adapter for Codex."""

import os
import re
import time

from sessions_app.client import instruction_files
from sessions_app.client.adapters import Payload, shared
from sessions_app.client.answer import HookAnswer
from sessions_app.client.hook_input import HookInput
from sessions_app.client.state import State
from sessions_app.common import json_lines, repository, slash_commands, tools
from sessions_app.common.agents import CODEX, codex
from sessions_app.common.shell.outcome import ending_of

INSTRUCTION_BYTES = 32 * 1024  # a session starts with only this much of an AGENTS.md
TAIL_BYTES = 4 << 20  # how much of a transcript's end is searched for a command's exit code
RECORD_WAIT = 0.2  # seconds; Codex writes its transcript in the background
_SKILL = r"^\s*(?:\$([\w-]+)|\[\$([\w-]+)\]\([^)]*\))"  # "$remember", or from an editor "[$remember](/…/SKILL.md)"
_EXIT_CODE = rb'"exit_code": ?(-?\d+)'  # "exit_code":127


def decode(state: State, payload: Payload) -> list[HookInput]:
    given = shared.decode_common_fields(CODEX, payload)
    if given.event == "UserPromptSubmit":
        prompt = re.sub(_SKILL, r"/\1\2", given.prompt)
        command = slash_commands.typed_in(prompt, CODEX, codex.home())
        scripted = codex.is_scheduled(prompt) or not _is_attended(given.transcript)
        return [given._replace(prompt=prompt, command=command, scripted=scripted)]
    if not given.tool:
        return [given]
    if given.event == "PostToolUse" and given.tool == "Bash":
        given = _with_result(given, tools.text_of(payload, "tool_response"))
    calls = codex.calls(given.tool, payload.get("tool_input"), given.cwd)
    return [given._replace(tool=tool, arguments=arguments) for tool, arguments in calls]


def encode(state: State, payload: Payload, answer: HookAnswer) -> Payload:
    """Codex runs a call whose hook answers `ask`, so a question must become a refusal."""
    return shared.encode_in_claude_format(payload["hook_event_name"], answer.without_question())


def instructions(root: str, folder: str, transcript: str) -> dict[str, str]:
    """Codex reads one file in its own folder and one in the project: the override if there is one."""
    found: dict[str, str] = {}
    sources = (("~/.codex/", codex.home(), INSTRUCTION_BYTES), ("", root, _project_bytes(root, folder)))
    for prefix, source, limit in sources:
        names = ("AGENTS.override.md", "AGENTS.md") if source and limit > 0 else ()
        texts = instruction_files.read({prefix + name: os.path.join(source, name) for name in names})
        if first := next(iter(texts), None):
            found[first] = texts[first].encode()[:limit].decode(errors="ignore")
    return found


def own_memory(transcript: str) -> dict[str, str]:
    return {}


def _project_bytes(root: str, folder: str) -> int:
    """Returns how much of the project's AGENTS.md Codex is sure to load, by the strictest of its settings."""
    import tomllib  # too slow an import for every tool call

    limits = []
    for source in {codex.home(), os.path.join(root, ".codex"), os.path.join(folder, ".codex")}:
        if not os.path.isfile(path := os.path.join(source, "config.toml")):
            continue
        try:
            with open(path, encoding="utf-8-sig") as file:
                settings = tomllib.loads(file.read())
        except (OSError, ValueError):
            return 0
        projects = tools.part_of(settings, "projects")
        main_clone = repository.resolve(folder)["main"]  # a worktree has its clone's trust
        if any(tools.part_of(projects, one).get("trust_level") == "untrusted" for one in (folder, root, main_clone)):
            return 0
        limits.append(settings.get("project_doc_max_bytes"))
    return min((limit for limit in limits if isinstance(limit, int)), default=INSTRUCTION_BYTES)


def _is_attended(transcript: str) -> bool:
    """Whether a person started the session, rather than `codex exec` or another agent."""
    if not os.path.isfile(transcript):
        return False
    header = codex.header(json_lines.first_record(transcript))
    return bool(header) and header.get("source") not in ("exec", "mcp") and not codex.is_subagent(header)


def _with_result(given: HookInput, output: str) -> HookInput:
    code = _exit_code(given)
    if code is None:
        ending = ending_of(True, False, output)
        return given._replace(ending="unreported" if ending == "succeeded" else ending, output=output)
    if code:
        return given._replace(event="PostToolUseFailure", ending="failed", output=f"Exit code {code}\n{output}")
    return given._replace(output=output)


def _exit_code(given: HookInput) -> int | None:
    """Returns a command's exit code, which only the transcript tells, or None if it is not recorded in time."""
    deadline = time.monotonic() + RECORD_WAIT
    while os.path.isfile(given.transcript):
        with open(given.transcript, "rb") as file:
            file.seek(max(os.path.getsize(given.transcript) - TAIL_BYTES, 0))
            _, found, rest = file.read().rpartition(f'"{given.call_id}"'.encode())
        if found and (code := re.search(_EXIT_CODE, rest.partition(b"\n")[0])):
            return int(code[1])
        if time.monotonic() > deadline:
            break
        time.sleep(0.02)
    return None
