"""What the hooks must know about Gemini. `translating` lists the names."""

from __future__ import annotations

import json
import os
import time

from sessions_app.client import instruction_files
from sessions_app.client.adapters import translating
from sessions_app.client.adapters.translating import in_claude_spelling
from sessions_app.client.state import State, file_name
from sessions_app.common import tools
from sessions_app.common.agents import GEMINI, gemini
from sessions_app.common.commented_json import without_comments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

PROVIDER = GEMINI
SUBAGENT_TOOL = "invoke_agent"
TYPED_SECONDS = 30  # at most, between a line being typed and its hook
KEPT_SECONDS = 7 * 86400  # the files of a session that never said that it ended
_UNFINISHED = ("Command was ", "Command moved to background")  # "Command was cancelled by user…"


def read_input(state: State, given: Json) -> list[Json]:
    event = given["hook_event_name"]
    if event == "BeforeAgent":
        return _read_prompt(state, given)
    if event == "BeforeTool" and given["tool_name"] == SUBAGENT_TOOL:
        return [in_claude_spelling(given, "SubagentStart", tool_name=tools.SUBAGENT)]
    if event in ("BeforeTool", "AfterTool"):
        ((name, call),) = gemini.calls(given["tool_name"], given.get("tool_input"), given["cwd"])
        event, error = ("PreToolUse", "") if event == "BeforeTool" else _ending(name, given.get("tool_response"))
        return [in_claude_spelling(given, event, tool_name=name, tool_input=call, error=error)]
    if event == "PreCompress":  # installed for `/compress` only: `auto` fires before every request
        return [in_claude_spelling(given, "SessionStart", source="compact")]
    if event == "SessionEnd":
        _forget_session(state, given)
    return [in_claude_spelling(given, "Stop" if event == "AfterAgent" else event)]


def write_output(state: State, given: Json, outputs: list[Json]) -> Json:
    """Without a person at it, Gemini ends the whole run at a hook's `ask`, silently."""
    event = given["hook_event_name"]
    answer = translating.combined(outputs, can_ask=bool(state.text(_attended(given))))
    if reason := answer["refusal"] or answer["send_back"]:
        return {"decision": "deny", "reason": reason}
    context, specific = answer["context"], dict[str, object]()
    if event == "BeforeTool" and given["tool_name"] == SUBAGENT_TOOL:
        task = tools.text_of(given["tool_input"], "prompt")
        specific = {"tool_input": given["tool_input"] | {"prompt": f"{task}\n\n{context}"}} if context else {}
    elif event in ("BeforeTool", "PreCompress") or given.get("source") == "clear":
        _hold(state, given, context)  # Gemini would drop it, so it goes with the call's result or the next prompt
    elif event in ("SessionStart", "BeforeAgent", "AfterTool"):
        context = "\n".join(filter(None, (*_release(state, given), context)))
        specific = {"additionalContext": context} if context else {}
    output: Json = {"hookSpecificOutput": {"hookEventName": event, **specific}} if specific else {}
    if answer["question"]:
        return output | {"decision": "ask", "reason": answer["question"], "systemMessage": answer["question"]}
    return output | ({"systemMessage": answer["notice"]} if answer["notice"] else {})


def command_name(name: str) -> str | None:
    return translating.installed_name(name, lambda name: os.path.join(gemini.home(), "commands", f"{name}.toml"))


def instructions(root: str, transcript: str) -> dict[str, str]:
    """GEMINI.md, or the files that `context.fileName` lists in its place."""
    names: Any = "GEMINI.md"
    for folder in (gemini.home(), os.path.join(root, ".gemini")):
        names = tools.part_of(_json_in(os.path.join(folder, "settings.json")), "context").get("fileName") or names
    names = [str(name) for name in names] if isinstance(names, list) else [str(names)]
    paths = {f"~/.gemini/{name}": os.path.join(gemini.home(), name) for name in names}
    return instruction_files.read(paths | {name: os.path.join(root, name) for name in names if root})


def own_memory(transcript: str) -> dict[str, str]:
    return {}


def _read_prompt(state: State, given: Json) -> list[Json]:
    sent = given.get("prompt", "").rpartition("</hook_context>")[2].strip()
    if sent.startswith("Toldonce guard"):  # a guard sent the agent back, and the turn goes on
        return []
    if typed := _typed_line(given, sent):
        state.save_text(_attended(given), "1")
    else:
        state.remove(_attended(given))
    return [in_claude_spelling(given, "UserPromptSubmit", prompt=typed or sent, scripted=not typed)]


def _typed_line(given: Json, sent: str) -> str:
    """What the person typed, before commands and files were expanded into what is `sent`. Empty in a headless run.

    Only the interactive client keeps `logs.json`. After `/clear` its entries still name the session before.
    """
    log = os.path.join(os.path.dirname(os.path.dirname(given.get("transcript_path") or "")), "logs.json")
    if not os.path.isabs(log) or not os.path.isfile(log) or time.time() - os.path.getmtime(log) > TYPED_SECONDS:
        return ""
    entries = _json_in(log)
    last = entries[-1] if entries and isinstance(entries, list) else {}
    line = tools.text_of(last, "message")
    is_this_prompt = sent == line or sent.startswith(f"{line}\n") or sent.endswith(f"\n{line}")
    return line if is_this_prompt or tools.text_of(last, "sessionId") == given["session_id"] else ""


def _ending(tool: str, response: object) -> tuple[str, str]:
    """The event for a call that has ended, and its error."""
    error = tools.text_of(tools.part_of(response, "error"), "message")
    if tool == tools.SHELL and not error:
        code, printed = gemini.command_result(result := gemini.unwrapped(tools.text_of(response, "llmContent")))
        if code:
            error = f"Exit code {code}\n{printed}"
        elif result.startswith(_UNFINISHED):
            error = result
    return "PostToolUseFailure" if error else "PostToolUse", error


def _hold(state: State, given: Json, context: str) -> None:
    if context:
        state.cache(f"held/{time.time_ns()}", {"session": given["session_id"], "text": context})


def _release(state: State, given: Json) -> list[str]:
    """Remove and return what is held for the session."""
    held = {name: state.cached(name) for name in state.names("held")}
    texts = {name: one["text"] for name, one in held.items() if one.get("session") == given["session_id"]}
    state.remove(*texts)
    return list(texts.values())


def _attended(given: Json) -> str:
    """The file which says that a person typed the session's last prompt."""
    return f"attended/{file_name(given['session_id'])}"


def _forget_session(state: State, given: Json) -> None:
    _release(state, given)
    names, long_ago = [*state.names("held"), *state.names("attended")], time.time() - KEPT_SECONDS
    state.remove(_attended(given), *(name for name in names if os.path.getmtime(state.path(name)) < long_ago))


def _json_in(path: str) -> Any:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
        return json.loads(without_comments(text) if path.endswith("settings.json") else text)
    except (OSError, ValueError):
        return None
