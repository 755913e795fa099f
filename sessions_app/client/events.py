"""What the client does for each hook but PreToolUse, and for the slash commands."""

from __future__ import annotations

import os
import time

STARTED = time.monotonic()  # the imports below count against the deadlines

from sessions_app.client import briefings, git, guard_copy, instruction_files, repository, shipper  # noqa: E402
from sessions_app.client.server import Server, Unavailable  # noqa: E402
from sessions_app.client.state import State, file_name  # noqa: E402

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

GIT_SECONDS = 0.25
DEADLINES = {"SessionStart": 0.95, "SubagentStart": 0.5, "UserPromptSubmit": 0.28}


def handle(state: State, given: Json) -> Json:
    event, cwd, sid = given["hook_event_name"], given["cwd"], given["session_id"]
    if not (server := Server.connected(state)):
        return {}
    place = _place(state, cwd)
    if event in ("Stop", "SessionEnd"):
        if given.get("reason") == "clear":  # the session that follows starts within moments
            state.cache(f"cleared/{file_name(place['root'])}", {"session": sid, "at": time.time()})
        shipper.enqueue(state, given["transcript_path"], ended=event == "SessionEnd")
        shipper.start(state)
        return {}
    launched_in = os.environ.get("CLAUDE_PROJECT_DIR") or cwd
    if any(state.ignores(folder, repository.resolve(folder)) for folder in {cwd, launched_in}):
        return {}
    if event == "SessionStart" and state.names("queue"):
        shipper.start(state)
    if state.paused_until():
        until = time.strftime("%H:%M", time.localtime(state.paused_until()))
        return {"systemMessage": f"Toldonce is paused until {until}."} if event == "SessionStart" else {}

    source = given.get("source", "")
    body = {"hook_event_name": event, "session_id": sid, "cwd": cwd, "source": source, "repository": place}
    body |= {"prompt": given.get("prompt", "")[:8000], "cached_memories": briefings.memory_ids(state)}
    fresh = event == "SessionStart" and source in ("startup", "clear")
    if fresh:
        place |= git.look(place["root"], GIT_SECONDS)
        cleared = state.cached(f"cleared/{file_name(place['root'])}")
        body["cleared"] = cleared["session"] if time.time() - cleared.get("at", 0) < 60 else ""
        body["instructions"] = instruction_files.read(place["root"], given.get("transcript_path", ""))
    try:
        output = server.post_within("hooks", body, STARTED + DEADLINES[event] - time.monotonic())
    except Unavailable as error:
        return {} if event == "UserPromptSubmit" else _without_server(state, event, place["root"], fresh, str(error))
    if kept := output.pop("toldonce", None):
        guard_copy.save(state, place["root"], kept.get("whole_guards", kept["guards"]))
        briefings.drop_memories(state, kept["withdrawn"])
    if fresh:
        briefings.save(state, place["root"], output.get("hookSpecificOutput", {}).get("additionalContext", ""))
    return output


def learn(state: State, session: str) -> str:
    """For /learn-from-session and /learn-from-project: send what is new, and return the candidate memories."""
    folder = os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()
    place = _place(state, folder)
    if not (server := Server.connected(state)) or state.ignores(folder, place):
        return "Toldonce is not connected for this folder, so there are no candidates."
    projects = os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"), "projects")
    try:
        for name in os.listdir(projects) if session and os.path.isdir(projects) else []:
            shipper.ship_session(state, server, os.path.join(projects, name, f"{session}.jsonl"))
        return str(server.post("learn", {"session_id": session, "repository": place}, seconds=60)["candidates"])
    except Unavailable as error:
        return f"Toldonce could not learn: {error}"


def _place(state: State, cwd: str) -> Json:
    found = repository.resolve(cwd)
    is_home = os.path.realpath(cwd) == os.path.realpath(os.path.expanduser("~"))
    return {**found, "cwd": cwd, "machine": state.machine(), "is_home": is_home}


def _without_server(state: State, event: str, root: str, history: bool, cause: str) -> Json:
    text, date = briefings.saved(state, root, history)
    output: Json = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}} if text else {}
    if event == "SessionStart":
        instead = f"Using the briefing saved on {date}" if text else "No briefing"
        output["systemMessage"] = f"Toldonce: {cause}. {instead}; `toldonce status` says more."
    return output
