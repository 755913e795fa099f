"""Reading a hook's input and handing it on. Every tool call pays for what is imported here."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import os
import sys
from _json import make_scanner

from sessions_app.client import guarding
from sessions_app.client.state import State

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

GUARD_DEADLINE = 0.5
DEADLINE = 1.1  # SessionEnd is killed, with a warning to the user, at 1.5 seconds


class _Json:
    """Settings for the standard library's own JSON scanner, which is ready without importing `json`."""

    strict, object_hook, object_pairs_hook = False, None, None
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
        state.save_text("fault", f"{job or 'A hook'} failed with {type(error).__name__}: {error}")


def _hook(state: State) -> None:
    _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
    _signal.setitimer(_signal.ITIMER_REAL, DEADLINE)
    given: dict[str, Any] = make_scanner(_Json)(sys.stdin.buffer.read().decode(errors="replace").strip(), 0)[0]  # type: ignore[arg-type]
    event = given["hook_event_name"]
    output: dict[str, Any] | None = None
    if event == "PreToolUse":
        _signal.setitimer(_signal.ITIMER_REAL, GUARD_DEADLINE)
        output = guarding.check(state, given)
    elif event in ("PostToolUse", "PostToolUseFailure"):
        guarding.call_finished(state, given, succeeded=event == "PostToolUse")
    else:
        from sessions_app.client import events

        output = events.handle(state, given)
        if event == "UserPromptSubmit":
            guarding.turn_started(state, given)
        elif event == "Stop":
            output |= guarding.turn_finished(state, given)
    if output:
        import json

        print(json.dumps(output))
