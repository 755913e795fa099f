"""Reading a hook's input and handing it on. Every tool call pays for what is imported here."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import os
import sys

from sessions_app.client import quick_json
from sessions_app.client.state import State
from sessions_app.common import tools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

GUARD_DEADLINE = 0.5
DEADLINE = 1.1  # SessionEnd is killed, with a warning to the user, at 1.5 seconds
WAITED_FOR_DEADLINE = 4.5  # when the person is waiting for the answer; hooks are installed with a limit of 5


def main(data_folder: str, job: str = "", session: str = "") -> None:
    """`job` is `ship`, `learn`, or the agent whose hook this is. Claude Code's hooks name none."""
    state, is_hook = State(data_folder), job not in ("ship", "learn")
    try:
        if is_hook:
            _hook(state, job)
        else:
            from sessions_app.client import handlers, shipper

            if job == "learn":
                sys.stdout.buffer.write(f"{handlers.learn(state, session)}\n".encode(errors="replace"))
            else:
                shipper.run(state)
    except Exception as error:
        try:
            state.save_text("fault", f"{'A hook' if is_hook else job} failed with {type(error).__name__}: {error}")
        except OSError:  # the disk is full, which `status` reports
            return


def _hook(state: State, provider: str) -> None:
    _allow(DEADLINE)
    given = quick_json.loads(sys.stdin.buffer.read().decode(errors="replace"))
    if output := answer(state, given, provider):
        print(quick_json.dumps(output))


def answer(state: State, given: dict[str, Any], provider: str = "") -> dict[str, Any]:
    """A hook's output. Another agent's input is translated into Claude Code's, and the output back."""
    if not provider:
        return _answer(state, given, None)
    from sessions_app.client.adapters import hook_adapter

    agent = hook_adapter(provider)
    outputs = [_answer(state, one, agent) for one in agent.read_input(state, given)]
    return dict(agent.write_output(state, given, outputs))


def _answer(state: State, given: dict[str, Any], agent: Any) -> dict[str, Any]:
    event = given["hook_event_name"]
    if event in ("SessionStart", "SubagentStart") or given.get("tool_name") in tools.CAPTURE_TOOLS:
        return _handle(state, given, agent)
    from sessions_app.client.guards import enforcing

    if event == "PreToolUse":
        _allow(GUARD_DEADLINE)
        return enforcing.check(state, given) or {}
    if event in ("PostToolUse", "PostToolUseFailure"):
        enforcing.call_finished(state, given, succeeded=event == "PostToolUse")
        is_failed_command = event == "PostToolUseFailure" and given.get("tool_name") in tools.SHELL_TOOLS
        return _handle(state, given, agent) if is_failed_command else {}
    output = _handle(state, given, agent)
    if event == "UserPromptSubmit":
        enforcing.turn_started(state, given)
    elif event == "Stop":
        output |= enforcing.turn_finished(state, given)
    return output


def _handle(state: State, given: dict[str, Any], agent: Any) -> dict[str, Any]:
    """The output for all that is not a guard's."""
    from sessions_app.client import handlers
    from sessions_app.client.adapters import claude_hooks

    if not agent:
        agent, given = claude_hooks, claude_hooks.read_hook(given)
    if handlers.is_waited_for(given, agent):
        _allow(WAITED_FOR_DEADLINE)
    return claude_hooks.write_hook(given["hook_event_name"], handlers.handle(state, given, agent))


def _allow(seconds: float) -> None:
    """End the hook, silently, if it is still running after this long."""
    _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
    _signal.setitimer(_signal.ITIMER_REAL, seconds)
