"""The adapter for Gemini CLI."""

import json
import os
import re
import time
from typing import Any, TypedDict

from sessions_app.client import instruction_files
from sessions_app.client.adapters import Payload, shared
from sessions_app.client.answer import HookAnswer
from sessions_app.client.hook_input import HookInput
from sessions_app.client.state import State
from sessions_app.common import slash_commands, tools
from sessions_app.common.agents import GEMINI, gemini
from sessions_app.common.commented_json import without_comments
from sessions_app.common.tools import Ending

SUBAGENT_TOOL = "invoke_agent"
TYPED_SECONDS = 30  # the longest time between a line being typed and its hook
KEPT_DAYS = 7  # for the files of a session that never reported its end
_CUT_SHORT = r"\ACommand was |\nSignal: (?!\(none\))"  # "Command was cancelled by user…", or "Signal: 9"


class HeldContext(TypedDict):
    """Text for the model from a hook whose context Gemini drops. It goes with the next call result or prompt."""

    session: str
    text: str


def decode(state: State, payload: Payload) -> list[HookInput]:
    given = shared.decode_common_fields(GEMINI, payload)
    match given.event:
        case "BeforeAgent":
            return _decode_prompt(state, given)
        case "BeforeTool" if given.tool == SUBAGENT_TOOL:
            return [given._replace(event="SubagentStart", tool=tools.SUBAGENT)]
        case "BeforeTool" | "AfterTool":
            ((tool, arguments),) = gemini.calls(given.tool, given.arguments, given.cwd)
            call = given._replace(tool=tool, arguments=arguments)
            if given.event == "BeforeTool":
                return [call._replace(event="PreToolUse")]
            ending, output = _result(call, payload.get("tool_response"))
            event = "PostToolUseFailure" if ending == "failed" else "PostToolUse"
            return [call._replace(event=event, ending=ending, output=output)]
        case "PreCompress":  # installed for `/compress` only, since `auto` fires before every request
            return [given._replace(event="SessionStart", source="compact")]
        case "AfterAgent":
            return [given._replace(event="Stop")]
        case "SessionEnd":
            _remove_session_files(state, given.session)
    return [given]


def encode(state: State, payload: Payload, answer: HookAnswer) -> Payload:
    given = shared.decode_common_fields(GEMINI, payload)
    if not state.text(_attended_file(state, given.session)):  # with nobody to ask, Gemini silently ends the whole run
        answer = answer.without_question()
    if answer.refusal or answer.send_back:
        return {"decision": "deny", "reason": answer.refusal or answer.send_back}
    specific = _deliver_context(state, given, answer.context)
    output: Payload = {"hookSpecificOutput": {"hookEventName": given.event, **specific}} if specific else {}
    if answer.question:
        return output | {"decision": "ask", "reason": answer.question, "systemMessage": answer.question}
    return output | ({"systemMessage": answer.notice} if answer.notice else {})


def instructions(root: str, folder: str, transcript: str) -> dict[str, str]:
    """Gemini reads GEMINI.md, or the files that its setting `context.fileName` lists instead."""
    setting: object = "GEMINI.md"
    for settings_folder in (gemini.home(), os.path.join(root, ".gemini")):
        settings = _read_json(os.path.join(settings_folder, "settings.json"))
        setting = tools.part_of(settings, "context").get("fileName") or setting
    names = [str(name) for name in setting] if isinstance(setting, list) else [str(setting)]
    paths = {f"~/.gemini/{name}": os.path.join(gemini.home(), name) for name in names}
    return instruction_files.read(paths | {name: os.path.join(root, name) for name in names if root})


def own_memory(transcript: str) -> dict[str, str]:
    return {}


def _decode_prompt(state: State, given: HookInput) -> list[HookInput]:
    sent = given.prompt.rpartition("</hook_context>")[2].strip()
    if sent.startswith("Toldonce guard"):  # a guard sent the agent back, and the turn goes on
        return []
    typed = _typed_line(given, sent)
    if typed:
        state.save_text(_attended_file(state, given.session), "1")
    else:
        state.remove(_attended_file(state, given.session))
    prompt = typed or sent
    command = slash_commands.typed_in(prompt, GEMINI, gemini.home())
    return [given._replace(event="UserPromptSubmit", prompt=prompt, command=command, scripted=not typed)]


def _typed_line(given: HookInput, sent: str) -> str:
    """Returns what the person typed, before Gemini expanded commands and files into `sent`. Empty in a headless run.

    Only the interactive client keeps `logs.json`. After `/clear` its entries still name the session before.
    """
    log = os.path.join(os.path.dirname(os.path.dirname(given.transcript)), "logs.json")
    if not os.path.isabs(log) or not os.path.isfile(log) or time.time() - os.path.getmtime(log) > TYPED_SECONDS:
        return ""
    entries = _read_json(log)
    last = entries[-1] if entries and isinstance(entries, list) else {}
    line = tools.text_of(last, "message")
    is_this_prompt = sent == line or sent.startswith(f"{line}\n") or sent.endswith(f"\n{line}")
    return line if is_this_prompt or tools.text_of(last, "sessionId") == given.session else ""


def _result(call: HookInput, response: object) -> tuple[Ending, str]:
    """Returns how a call ended, and what it printed."""
    if error := tools.text_of(tools.part_of(response, "error"), "message"):
        return "failed", error
    if call.tool != tools.SHELL:
        return "succeeded", ""
    result = gemini.unwrapped(tools.text_of(response, "llmContent"))
    code, output = gemini.command_result(result)
    if call.arguments.get("is_background") or result.startswith("Command moved to background"):
        return "background", output
    if code:
        return "failed", f"Exit code {code}\n{output}"
    return "unfinished" if re.search(_CUT_SHORT, result) else "succeeded", output


def _deliver_context(state: State, given: HookInput, context: str) -> Payload:
    """Returns the output fields that give `context` to the model. If this hook has none, it is held for a later one."""
    if given.event == "BeforeTool" and given.tool == SUBAGENT_TOOL:
        task = tools.text_of(given.arguments, "prompt")
        return {"tool_input": given.arguments | {"prompt": f"{task}\n\n{context}"}} if context else {}
    if given.event in ("BeforeTool", "PreCompress") or given.source == "clear":
        if context:
            state.save(f"held/{time.time_ns()}", HeldContext(session=given.session, text=context))
    elif given.event in ("SessionStart", "BeforeAgent", "AfterTool"):
        texts = [*_take_held_context(state, given.session), context]
        if any(texts):
            return {"additionalContext": "\n".join(filter(None, texts))}
    return {}


def _take_held_context(state: State, session: str) -> list[str]:
    """Removes and returns the texts that are held for a session."""
    held: dict[str, HeldContext] = state.load_all("held")
    texts = {name: record["text"] for name, record in held.items() if record["session"] == session}
    state.remove(*texts)
    return list(texts.values())


def _attended_file(state: State, session: str) -> str:
    """Returns the name of the file that exists while a session's last prompt was typed by a person."""
    return state.name_for("attended", session)


def _remove_session_files(state: State, session: str) -> None:
    _take_held_context(state, session)
    state.remove(_attended_file(state, session))
    state.remove_older("held", KEPT_DAYS)
    state.remove_older("attended", KEPT_DAYS)


def _read_json(path: str) -> Any:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
        return json.loads(without_comments(text) if path.endswith("settings.json") else text)
    except (OSError, ValueError):
        return None
