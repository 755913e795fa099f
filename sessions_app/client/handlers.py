"""What the client does for each hook but the guards', and for the slash commands."""

from __future__ import annotations

import os
import time

STARTED = time.monotonic()  # the imports below count against the deadlines

from sessions_app.client import (  # noqa: E402
    briefings,
    git,
    remedies,
)
from sessions_app.client.guards import saved_guards  # noqa: E402
from sessions_app.client.identity import identify  # noqa: E402
from sessions_app.client.server import Revoked, Server, Unavailable  # noqa: E402
from sessions_app.client.state import State, file_name  # noqa: E402
from sessions_app.common import (  # noqa: E402
    repository,
    tools,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    Json = dict[str, Any]

GIT_SECONDS = 0.25
FIRST_COMMIT_SECONDS = 0.15  # once for each clone; if that is too short, the shipper finds it
DEADLINES = {"SessionStart": 0.95, "SubagentStart": 0.5, "UserPromptSubmit": 0.28}
LEAST_WAIT = 0.1  # on a busy machine, starting up can take all of a deadline, and the request must still go
WAITED_FOR = 4.0  # seconds, when the person is waiting for the answer
COMMANDS = ("remember", "suggestions")  # the slash commands that the prompt hook acts on
TOLD_DAYS = 30


def handle(state: State, given: Json, agent: ModuleType) -> Json:
    """A hook's answer: `context` for the model, a `notice` for the person, and a call's new `arguments` or `refusal`.

    `agent` is its adapter, such as `claude_hooks`, and `given` has been through that one's `read_hook`.
    """
    event, cwd, sid = given["hook_event_name"], given["cwd"], given["session_id"]
    if not (server := Server.connected(state)):
        return {}
    for prompt in given["scheduled"]:  # it will come back looking as if the person had typed it
        state.save_text(_scheduled(prompt), "1")
    place = _place(state, cwd, FIRST_COMMIT_SECONDS if event == "SessionStart" else 0)
    if event in ("Stop", "SessionEnd"):
        if given.get("reason") == "clear":  # the session that follows starts within moments
            state.cache(f"cleared/{file_name(place['root'])}", {"session": sid, "at": time.time()})
        if event == "SessionEnd":
            _forget_told(state, sid)
        from sessions_app.client import shipper

        shipper.enqueue(state, given["transcript_path"], ended=event == "SessionEnd")
        shipper.start(state)
        return {}
    if any(state.ignores(folder, repository.resolve(folder)) for folder in {cwd, given["launched_in"]}):
        return _not_done(given, agent, "this folder is ignored")
    if event == "SessionStart":
        state.cache(_told(sid), {})  # unless the server answers, its first prompt gets the rules
        if state.names("queue"):
            from sessions_app.client import shipper

            shipper.start(state)
    if state.paused_until():
        paused = f"paused until {time.strftime('%H:%M', time.localtime(state.paused_until()))}"
        if event == "SessionStart":
            return {"notice": f"Toldonce is {paused}."}
        return _not_done(given, agent, f"it is {paused}")
    if event == "PostToolUseFailure":
        command = tools.command_of(given["tool_name"], given["tool_input"])
        return {"context": remedies.remedy_for(state, place["root"], command, given.get("error", ""))}
    if event == "PreToolUse" and not is_waited_for(given, agent):
        return {}
    # After the person has approved a call, asking only brings the guards up to date.
    return _ask(state, server, given, agent, place)


def is_waited_for(given: Json, agent: ModuleType) -> bool:
    """Whether the hook is for one of our slash commands, or for a call that the person is asked about."""
    return bool(_command(given, agent)) or given.get("tool_name") in tools.APPROVAL_TOOLS


def learn(state: State, session: str) -> str:
    """For the slash commands that release 1.0.0 installed: send what is new, and return the candidate memories."""
    from sessions_app.client import shipper

    folder = os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()
    place = _place(state, folder, FIRST_COMMIT_SECONDS)
    if not (server := Server.connected(state)) or state.ignores(folder, place):
        return "Toldonce is not connected for this folder, so there are no candidates."
    projects = os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"), "projects")
    try:
        for name in os.listdir(projects) if session and os.path.isdir(projects) else []:
            shipper.ship_session(state, server, os.path.join(projects, name, f"{session}.jsonl"))
        return str(server.post("learn", {"session_id": session, "repository": place}, seconds=60)["candidates"])
    except Unavailable as error:
        return f"Toldonce could not learn: {error}"


def _ask(state: State, server: Server, given: Json, agent: ModuleType, place: Json) -> Json:
    event, sid, root = given["hook_event_name"], given["session_id"], place["root"]
    fresh = event == "SessionStart" and given.get("source") in ("startup", "clear")
    body = _request(state, given, agent, place | (git.look(root, GIT_SECONDS) if fresh else {}))
    seconds = WAITED_FOR if is_waited_for(given, agent) else DEADLINES[event]
    try:
        answer = server.post_within("hooks", body, max(STARTED + seconds - time.monotonic(), LEAST_WAIT))
    except Revoked as error:
        return _not_done(given, agent, str(error)) or {"notice": f"Toldonce: {error}. Run `toldonce connect` again."}
    except Unavailable as error:
        if event in ("SessionStart", "SubagentStart"):
            return _saved_briefing(state, event, root, fresh, str(error))
        return _not_done(given, agent, str(error))
    if "context" not in answer:  # a server of release 1.0.0
        context = answer.get("hookSpecificOutput", {}).get("additionalContext", "")
        answer = answer.get("toldonce", {}) | {"context": context, "notice": answer.get("systemMessage", "")}
        answer |= _not_done(given, agent, "the server is of an older version")
    if "guards" in answer:
        saved_guards.save(state, root, answer.get("whole_guards", answer["guards"]))
        briefings.drop_memories(state, answer["withdrawn"])
        remedies.save(state, root, answer.get("pitfalls", []))
    if answer.get("told") not in (None, body.get("told")):
        state.cache(_told(sid), answer["told"])
    if fresh:
        briefings.save(state, root, answer["context"])
    return answer


def _request(state: State, given: Json, agent: ModuleType, place: Json) -> Json:
    event, sid, transcript = given["hook_event_name"], given["session_id"], given.get("transcript_path") or ""
    body = {"hook_event_name": event, "provider": agent.PROVIDER, "session_id": sid, "cwd": given["cwd"]}
    body |= {"repository": place, "cached_memories": briefings.memory_ids(state)}
    if event == "SessionStart":
        cleared = state.cached(f"cleared/{file_name(place['root'])}")
        body["cleared"] = cleared["session"] if time.time() - cleared.get("at", 0) < 60 else ""
        body |= {"source": given.get("source", ""), "instructions": agent.instructions(place["root"], transcript)}
        body["own_memory"] = agent.own_memory(transcript)
    elif event == "UserPromptSubmit":
        prompt = given.get("prompt", "")
        body |= {"prompt": prompt[:8000], "command": _command(given, agent)}
        body["by_person"] = not (given["scripted"] or state.text(_scheduled(prompt)))
        if os.path.exists(state.path(_told(sid))):
            body["told"] = state.cached(_told(sid))
    elif event == "PreToolUse":
        body |= {"tool_name": given["tool_name"], "tool_input": given["tool_input"]}
    return body


def _command(given: Json, agent: ModuleType) -> str:
    """Which of our slash commands the prompt is, if any."""
    first = "".join(given.get("prompt", "")[:100].split()[:1])
    return next((name for name in COMMANDS if first.startswith("/") and first[1:] == agent.command_name(name)), "")


def _not_done(given: Json, agent: ModuleType, cause: str) -> Json:
    """Says why a slash command did nothing. Any other hook stays silent."""
    said = f"Toldonce: /{_command(given, agent)} did not go through: {cause}."
    return {"context": said, "notice": said} if _command(given, agent) else {}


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
