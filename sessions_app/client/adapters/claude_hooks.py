"""The adapter for Claude Code. What a tool call does not need is imported only where it is used."""

import os

from sessions_app.client.adapters import Payload, shared
from sessions_app.client.answer import HookAnswer
from sessions_app.client.hook_input import HookInput
from sessions_app.client.state import State
from sessions_app.common import slash_commands, tools
from sessions_app.common.providers import CLAUDE_CODE, claude_home
from sessions_app.common.tools import Ending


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
            command=slash_commands.typed_in(given.prompt, CLAUDE_CODE, claude_home()),
            scripted=os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk") or bool(payload.get("agent_id")),
            scheduled=tuple(prompt for prompt in scheduled if isinstance(prompt, str)),
        )
    ]


def encode(state: State, payload: Payload, answer: HookAnswer) -> Payload:
    return shared.encode_in_claude_format(payload["hook_event_name"], answer)


def instructions(root: str, folder: str, transcript: str) -> dict[str, str] | None:
    from sessions_app.client.adapters import claude_files

    return claude_files.instructions(root, folder, transcript) if claude_files.loads_usual_files() else None


def own_memory(transcript: str) -> dict[str, str]:
    from sessions_app.client.adapters import claude_files

    return claude_files.own_memory(transcript)


def _result(payload: Payload) -> tuple[Ending, str]:
    """Returns how a call ended, and what it printed. A command that times out is killed, or sent to the background."""
    if payload["hook_event_name"] == "PostToolUseFailure":
        from sessions_app.common.shell.outcome import ending_of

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
