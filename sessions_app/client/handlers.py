"""Handles the start, prompt and stop hooks, failed commands, and calls of our own tools. Guards are in `guards/`."""

import os
import time
from typing import TypedDict

from sessions_app.client import (
    briefings,
    git,
    ignoring,
    project_lists,
    protocol,
    redacting,
    rules_file,
    saved_copies,
    shipper,
)
from sessions_app.client.adapters import hook_adapter
from sessions_app.client.answer import HookAnswer
from sessions_app.client.guards import allowances
from sessions_app.client.hook_input import HookInput
from sessions_app.client.protocol import HookReply, HookRequest, Workplace
from sessions_app.client.server import SERVER_IS_OLDER, Revoked, Server, Unavailable, may_have_acted
from sessions_app.client.state import State
from sessions_app.client.workplaces import workplace
from sessions_app.common import repository, tools

STARTED = time.monotonic() - time.process_time()  # about when the hook began: its imports count against the deadlines
# How long after that the server may answer, in seconds:
DEADLINES = {"SessionStart": 0.95, "SubagentStart": 0.5, "UserPromptSubmit": 0.28}
TEAM_DEADLINE = 0.95  # for any of those, since TLS takes three round trips and redaction has to load
WAITED_FOR_DEADLINE = 4.0  # when the person is waiting for the answer
LEAST_WAIT = 0.1  # on a busy machine, starting up can take all of a deadline, and the request must still go

GIT_STATUS_SECONDS = 0.25
FIRST_COMMIT_SECONDS = 0.15  # once for each clone; if that is too short, the shipper finds it
CLEAR_SECONDS = 60  # the longest time between /clear ending one session and starting the next
TOLD_KEPT_DAYS = 30  # for sessions that never reported their end
SCHEDULED_KEPT_DAYS = 7  # after the agent last listed the prompt, which it does at the end of every turn
MAX_PROMPT = 8000
NOT_CONNECTED = "Toldonce is not connected, so it keeps and tells nothing. Run `toldonce connect`."


class ClearedSession(TypedDict):
    """The session that /clear last ended in a worktree."""

    session: str
    at: float


def handle(state: State, given: HookInput) -> HookAnswer:
    if given.command == "allow":
        return allowances.grant(state, given.session, given.prompt, _is_by_person(state, given))
    if not (server := Server.connected(state)):
        return HookAnswer(notice=NOT_CONNECTED if given.event == "SessionStart" else "")
    for prompt in given.scheduled:  # each will come back looking as if the person had typed it
        state.save_text(_scheduled_file(state, prompt), "1")
    if given.event in ("Stop", "SessionEnd"):
        _ship_transcript(state, given)
        return HookAnswer()
    folders = {given.cwd, given.launched_in or given.cwd}
    if any(ignoring.is_ignored(state, folder, repository.resolve(folder)) for folder in folders):
        return _command_failed(given, "this folder is ignored")
    if given.event == "SessionStart":
        state.save(state.name_for("told", given.session), {})  # if no briefing comes, its first prompt gets the rules
        if state.names("queue") or state.names("watched"):
            shipper.start(state)
    if given.event == "UserPromptSubmit":
        shipper.watch(state, given.transcript)
    if until := state.paused_until():
        paused = f"paused until {time.strftime('%H:%M', time.localtime(until))}"
        if given.event == "SessionStart":
            return HookAnswer(notice=f"Toldonce is {paused}.")
        return _command_failed(given, f"it is {paused}")
    if given.event == "PostToolUseFailure":
        return HookAnswer(_remedy(state, given))
    if given.event in DEADLINES or given.is_waited_for:
        return _ask_server(state, server, given)  # after a call that the person approved, this only updates the guards
    return HookAnswer()


def _ship_transcript(state: State, given: HookInput) -> None:
    has_ended = given.event == "SessionEnd"
    if given.was_cleared:
        root = repository.resolve(given.cwd)["root"]
        state.save(state.name_for("cleared", root), ClearedSession(session=given.session, at=time.time()))
    if has_ended:
        state.remove(state.name_for("told", given.session), state.name_for("watched", given.transcript))
        state.remove_older("told", TOLD_KEPT_DAYS)
    state.remove_older("scheduled", SCHEDULED_KEPT_DAYS)
    shipper.enqueue(state, given.transcript, has_ended)
    shipper.start(state)


def _remedy(state: State, given: HookInput) -> str:
    """Returns what to tell the model about a command that has failed, if it failed in a known way."""
    if not (pitfalls := project_lists.load(state, "remedies", repository.resolve(given.cwd)["root"])):
        return ""
    from sessions_app.common.failure_causes import cause_of  # too slow an import for every start and prompt

    cause = cause_of(tools.command_of(given.tool, given.arguments), given.output)
    return next((pitfall["text"] for pitfall in pitfalls if pitfall["cause"] == cause), "")


def _ask_server(state: State, server: Server, given: HookInput) -> HookAnswer:
    """Returns the server's answer, or what is left without it, and saves the copies that come with it."""
    place = workplace(state, given.cwd, FIRST_COMMIT_SECONDS if given.event == "SessionStart" else 0)
    if _is_new_session(given):
        place = {**place, **git.status(place["root"], GIT_STATUS_SECONDS)}
    deadline = STARTED + _seconds_allowed(server, given)
    try:
        request = _request(state, given, place, is_redacted=not server.is_own)
        reply: HookReply = server.post_within("hooks", request, max(deadline - time.monotonic(), LEAST_WAIT))
    except Revoked as error:
        if given.command:
            return _command_failed(given, str(error))
        return HookAnswer(notice=f"Toldonce: {error}. Run `toldonce connect` again.")
    except (Unavailable, redacting.CannotRedact) as error:
        if given.command and may_have_acted(error):
            message = f"Toldonce: /{given.command} may have been saved, but {error}. `toldonce memories` shows."
            return HookAnswer(context=message, notice=message)
        return _without_server(state, given, str(error))
    # An older server may have acted on a prompt, so what it says about that is passed on.
    if reply.get("protocol", 0) < protocol.VERSION and (given.event == "SessionStart" or "context" not in reply):
        return _without_server(state, given, SERVER_IS_OLDER)
    saved_copies.save_project(state, place["root"], reply)
    if "told" in reply and reply["told"] != request.get("told"):
        state.save(state.name_for("told", given.session), reply["told"])
    if _is_new_session(given):
        briefings.save(state, reply.get("subfolder") or place["root"], reply["context"])
    answer = HookAnswer(reply["context"], reply["notice"], reply.get("refusal", ""), arguments=reply.get("arguments"))
    return answer._replace(servings=tuple(reply.get("servings", ())))


def _seconds_allowed(server: Server, given: HookInput) -> float:
    if given.is_waited_for:
        return WAITED_FOR_DEADLINE
    return DEADLINES[given.event] if server.is_own else TEAM_DEADLINE


def _request(state: State, given: HookInput, place: Workplace, is_redacted: bool) -> HookRequest:
    def outgoing(value: redacting.Json) -> redacting.Json:
        return redacting.redacted(value) if value and is_redacted else value

    request = HookRequest(
        hook_event_name=given.event, provider=given.provider, session_id=given.session, repository=place
    )
    if given.event == "SessionStart":
        adapter = hook_adapter(given.provider)
        cleared: ClearedSession = state.load(state.name_for("cleared", place["root"]))
        if cleared and time.time() - cleared["at"] < CLEAR_SECONDS:
            request["cleared"] = cleared["session"]
        request["source"] = given.source
        if (files := adapter.instructions(place["root"], given.launched_in or given.cwd, given.transcript)) is not None:
            request["instructions"] = outgoing(files)
        request["own_memory"] = outgoing(adapter.own_memory(given.transcript))
        if found := rules_file.found_in(state, place["root"]):
            request["rules_file"] = outgoing(found)
    elif given.event == "UserPromptSubmit":
        request["prompt"] = outgoing(given.prompt)[:MAX_PROMPT]  # half a secret would escape redaction
        request["command"] = given.command
        request["by_person"] = _is_by_person(state, given)
        told_file = state.name_for("told", given.session)
        if os.path.exists(state.path(told_file)):
            request["told"] = state.load(told_file)
    elif given.event == "PreToolUse":
        request["tool_name"] = given.tool
        request["tool_input"] = outgoing(given.arguments)
    return request


def _without_server(state: State, given: HookInput, cause: str) -> HookAnswer:
    """Returns the saved briefing for a start. Of the other hooks, only a slash command is told the cause."""
    if given.event not in ("SessionStart", "SubagentStart"):
        return _command_failed(given, cause)
    briefing = briefings.saved(state, given.cwd, history=_is_new_session(given))
    if given.event == "SubagentStart":
        return HookAnswer(briefing.text)
    instead = f"Using {briefing.source}" if briefing.text else "No briefing"
    notice = f"Toldonce: {cause}. {instead}; `toldonce status` says more."
    return HookAnswer(briefing.text, notice, servings=briefings.servings_in(briefing.text))


def _command_failed(given: HookInput, cause: str) -> HookAnswer:
    """Returns why a slash command did nothing. For any other hook the answer is empty."""
    if not given.command:
        return HookAnswer()
    message = f"Toldonce: /{given.command} did not go through: {cause}."
    return HookAnswer(context=message, notice=message)


def _is_new_session(given: HookInput) -> bool:
    """Whether a session is starting with no history of its own, unlike one that is resumed or compacted."""
    return given.event == "SessionStart" and given.source in ("startup", "clear")


def _is_by_person(state: State, given: HookInput) -> bool:
    return not (given.scripted or state.text(_scheduled_file(state, given.prompt)))


def _scheduled_file(state: State, prompt: str) -> str:
    """Returns the name of the file that exists if the agent has scheduled this prompt for itself."""
    return state.name_for("scheduled", " ".join(prompt.split())[:200])
