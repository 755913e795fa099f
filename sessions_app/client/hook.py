"""Reading a hook's input and handing it on. Every tool call pays for what is imported here."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import os
import sys

from sessions_app.client import guarding, tools
from sessions_app.client.state import State

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

GUARD_DEADLINE = 0.5
DEADLINE = 1.1  # SessionEnd is killed, with a warning to the user, at 1.5 seconds
WAITED_FOR_DEADLINE = 4.5  # when the person is waiting for the answer; hooks are installed with a limit of 5


class _Json:
    """Settings for the standard library's own JSON scanner, which is ready without importing `json`."""

    strict, object_hook, object_pairs_hook, array_hook = False, None, None, None
    parse_float, parse_int, parse_constant = float, int, float


def main(data_folder: str, job: str = "", session: str = "") -> None:
    state = State(data_folder)
    try:
        if job:
            from sessions_app.client import events, shipper

            if job == "learn":
                sys.stdout.buffer.write(f"{events.learn(state, session)}\n".encode(errors="replace"))
            else:
                shipper.run(state)
        else:
            _hook(state)
    except Exception as error:
        try:
            state.save_text("fault", f"{job or 'A hook'} failed with {type(error).__name__}: {error}")
        except OSError:  # the disk is full, which `status` reports
            return


def _hook(state: State) -> None:
    _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
    _signal.setitimer(_signal.ITIMER_REAL, DEADLINE)
    given = _parse(sys.stdin.buffer.read().decode(errors="replace").strip())
    event = given["hook_event_name"]
    output: dict[str, Any] | None = None
    if given.get("tool_name") in tools.CAPTURE_TOOLS:
        output = _handle(state, given)
    elif event == "PreToolUse":
        _signal.setitimer(_signal.ITIMER_REAL, GUARD_DEADLINE)
        output = guarding.check(state, given)
    elif event == "PostToolUse":
        guarding.call_finished(state, given, succeeded=True)
    elif event == "PostToolUseFailure":
        guarding.call_finished(state, given, succeeded=False)
        output = _handle(state, given) if given.get("tool_name") in tools.SHELL_TOOLS else None
    else:
        output = _handle(state, given)
        if event == "UserPromptSubmit":
            guarding.turn_started(state, given)
        elif event == "Stop":
            output |= guarding.turn_finished(state, given)
    if output:
        import json

        print(json.dumps(output))


def _handle(state: State, given: dict[str, Any]) -> dict[str, Any]:
    """The output for all that is not a guard's."""
    from sessions_app.client import events
    from sessions_app.client.agents import claude_hooks as agent

    given = agent.read_hook(given)
    if events.is_waited_for(given, agent):
        _signal.setitimer(_signal.ITIMER_REAL, WAITED_FOR_DEADLINE)
    return agent.write_hook(given["hook_event_name"], events.handle(state, given, agent))


def _parse(text: str) -> Any:
    try:
        from _json import make_scanner

        return make_scanner(_Json)(text, 0)[0]  # type: ignore[arg-type]
    except (ImportError, AttributeError, TypeError):  # the scanner is private, and may differ in a later Python
        import json

        return json.loads(text, strict=False)
