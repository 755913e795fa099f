"""Handles the start, prompt and stop hooks, and the calls that are not a guard's business."""

import os
import time
from typing import Any

from sessions_app.client import briefings, git, remedies
from sessions_app.client.adapters import hook_adapter
from sessions_app.client.answer import HookAnswer
from sessions_app.client.guards import saved_guards
from sessions_app.client.hook_input import HookInput
from sessions_app.client.identity import identify
from sessions_app.client.server import Revoked, Server, Unavailable
from sessions_app.client.state import State, file_name
from sessions_app.common import repository, tools

Json = dict[str, Any]
STARTED = time.monotonic()
GIT_SECONDS = 0.25
FIRST_COMMIT_SECONDS = 0.15  # once for each clone; if that is too short, the shipper finds it
DEADLINES = {"SessionStart": 0.95, "SubagentStart": 0.5, "UserPromptSubmit": 0.28}
LEAST_WAIT = 0.1  # on a busy machine, starting up can take all of a deadline, and the request must still go
WAITED_FOR = 4.0  # seconds, when the person is waiting for the answer
COMMANDS = ("remember", "suggestions")  # the slash commands that the prompt hook acts on
TOLD_DAYS = 30


def handle(state: State, given: HookInput) -> HookAnswer:
    said = _handle(state, given)
    return HookAnswer(**{name: said[name] for name in HookAnswer._fields if name in said})


def _handle(state: State, given: HookInput) -> Json:
    event, cwd, sid = given.event, given.cwd, given.session
    if not (server := Server.connected(state)):
        return {}
    for prompt in given.scheduled:  # it will come back looking as if the person had typed it
        state.save_text(_scheduled(prompt), "1")
    place = _place(state, cwd, FIRST_COMMIT_SECONDS if event == "SessionStart" else 0)
    if event in ("Stop", "SessionEnd"):
        if given.was_cleared:  # the session that follows starts within moments
            state.save(f"cleared/{file_name(place['root'])}", {"session": sid, "at": time.time()})
        if event == "SessionEnd":
            _forget_told(state, sid)
        from sessions_app.client import shipper

        shipper.enqueue(state, given.transcript, ended=event == "SessionEnd")
        shipper.start(state)
        return {}
    if any(state.ignores(folder, repository.resolve(folder)) for folder in {cwd, given.launched_in or cwd}):
        return _not_done(given, "this folder is ignored")
    if event == "SessionStart":
        state.save(_told(sid), {})  # unless the server answers, its first prompt gets the rules
        if state.names("queue"):
            from sessions_app.client import shipper

            shipper.start(state)
    if state.paused_until():
        paused = f"paused until {time.strftime('%H:%M', time.localtime(state.paused_until()))}"
        if event == "SessionStart":
            return {"notice": f"Toldonce is {paused}."}
        return _not_done(given, f"it is {paused}")
    if event == "PostToolUseFailure":
        command = tools.command_of(given.tool, given.arguments)
        return {"context": remedies.remedy_for(state, place["root"], command, given.error)}
    if event == "PreToolUse" and not given.is_waited_for:
        return {}
    # After the person has approved a call, asking only brings the guards up to date.
    return _ask(state, server, given, place)


def _ask(state: State, server: Server, given: HookInput, place: Json) -> Json:
    event, sid, root = given.event, given.session, place["root"]
    fresh = event == "SessionStart" and given.source in ("startup", "clear")
    body = _request(state, given, place | (git.look(root, GIT_SECONDS) if fresh else {}))
    seconds = WAITED_FOR if given.is_waited_for else DEADLINES[event]
    try:
        answer = server.post_within("hooks", body, max(STARTED + seconds - time.monotonic(), LEAST_WAIT))
    except Revoked as error:
        return _not_done(given, str(error)) or {"notice": f"Toldonce: {error}. Run `toldonce connect` again."}
    except Unavailable as error:
        if event in ("SessionStart", "SubagentStart"):
            return _saved_briefing(state, event, root, fresh, str(error))
        return _not_done(given, str(error))
    if "context" not in answer:  # a server of release 1.0.0
        context = answer.get("hookSpecificOutput", {}).get("additionalContext", "")
        answer = answer.get("toldonce", {}) | {"context": context, "notice": answer.get("systemMessage", "")}
        answer |= _not_done(given, "the server is of an older version")
    if "guards" in answer:
        saved_guards.save(state, root, answer["guards"])
        briefings.drop_memories(state, answer["withdrawn"])
        remedies.save(state, root, answer.get("pitfalls", []))
    if answer.get("told") not in (None, body.get("told")):
        state.save(_told(sid), answer["told"])
    if fresh:
        briefings.save(state, root, answer["context"])
    return answer


def _request(state: State, given: HookInput, place: Json) -> Json:
    event, sid, transcript = given.event, given.session, given.transcript
    body = {"hook_event_name": event, "provider": given.provider, "session_id": sid, "cwd": given.cwd}
    body |= {"repository": place, "cached_memories": briefings.memory_ids(state)}
    if event == "SessionStart":
        cleared = state.load(f"cleared/{file_name(place['root'])}")
        body["cleared"] = cleared["session"] if time.time() - cleared.get("at", 0) < 60 else ""
        agent = hook_adapter(given.provider)
        body |= {"source": given.source, "instructions": agent.instructions(place["root"], transcript)}
        body["own_memory"] = agent.own_memory(transcript)
    elif event == "UserPromptSubmit":
        prompt = given.prompt
        body |= {"prompt": prompt[:8000], "command": given.command}
        body["by_person"] = not (given.scripted or state.text(_scheduled(prompt)))
        if os.path.exists(state.path(_told(sid))):
            body["told"] = state.load(_told(sid))
    elif event == "PreToolUse":
        body |= {"tool_name": given.tool, "tool_input": given.arguments}
    return body


def _not_done(given: HookInput, cause: str) -> Json:
    """Says why a slash command did nothing. Any other hook stays silent."""
    said = f"Toldonce: /{given.command} did not go through: {cause}."
    return {"context": said, "notice": said} if given.command else {}


def _scheduled(prompt: str) -> str:
    return f"scheduled/{file_name(' '.join(prompt.split())[:200])}"


def _told(sid: str) -> str:
    """The file of the rules that a session has been told: checksums by id, which only the server reads."""
    return f"told/{file_name(sid)}"


def _forget_told(state: State, sid: str) -> None:
    """Also for sessions that never said that they ended."""
    long_ago = time.time() - TOLD_DAYS * 86400
    state.remove(_told(sid), *(name for name in state.names("told") if os.path.getmtime(state.path(name)) < long_ago))


def _place(state: State, cwd: str, git_seconds: float) -> Json:
    found = identify(state, cwd, git_seconds)
    is_home = os.path.realpath(cwd) == os.path.realpath(os.path.expanduser("~"))
    return {**found, "cwd": cwd, "machine": state.machine(), "is_home": is_home}


def _saved_briefing(state: State, event: str, root: str, history: bool, cause: str) -> Json:
    text, date = briefings.saved(state, root, history)
    instead = f"Using the briefing saved on {date}" if text else "No briefing"
    notice = f"Toldonce: {cause}. {instead}; `toldonce status` says more." if event == "SessionStart" else ""
    return {"context": text, "notice": notice}
