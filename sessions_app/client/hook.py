"""Reading a hook's input, handing it on, and printing the answer. Every tool call pays for what is imported here."""

import json
import os
import signal
import sys
from contextlib import suppress

from sessions_app.client import old_files
from sessions_app.client.adapters import hook_adapter
from sessions_app.client.answer import HookAnswer, combine
from sessions_app.client.guards import enforcing
from sessions_app.client.hook_input import HookInput
from sessions_app.client.state import State
from sessions_app.common import tools
from sessions_app.common.agents import CLAUDE_CODE, PROVIDERS

GUARD_DEADLINE = 0.5
DEADLINE = 1.1  # SessionEnd is killed, with a warning to the user, at 1.5 seconds
WAITED_FOR_DEADLINE = 4.5  # when the person is waiting for the answer; hooks are installed with a limit of 5


def main(data_folder: str, job: str = CLAUDE_CODE, *_: str) -> None:
    """Does `job`, which is `ship` or the agent whose hook this is. A failure is saved for `status` to report."""
    if job not in ("ship", *PROVIDERS):
        print("This command was installed by another release of Toldonce. `toldonce connect` replaces it.")
        return
    state = State(data_folder)
    try:
        old_files.convert(state.folder)
        if job == "ship":
            from sessions_app.client import shipper

            shipper.run(state)
        else:
            _run_hook(state, job)
    except Exception as error:
        what = "The shipper" if job == "ship" else "A hook"
        with suppress(OSError):  # the disk is full, which `status` reports too
            state.save_text("fault", f"{what} failed with {type(error).__name__}: {error}")


def answer(state: State, inputs: list[HookInput]) -> HookAnswer:
    """Returns one answer to all the events that a hook's input stands for."""
    return combine([_answer_one(state, given) for given in inputs])


def _run_hook(state: State, provider: str) -> None:
    _exit_after(DEADLINE)
    adapter = hook_adapter(provider)
    payload = json.loads(sys.stdin.buffer.read().decode(errors="replace"), strict=False)
    inputs = adapter.decode(state, payload)
    if any(given.is_waited_for for given in inputs):
        _exit_after(WAITED_FOR_DEADLINE)
    elif any(map(_is_guarded_call, inputs)):
        _exit_after(GUARD_DEADLINE)
    if output := adapter.encode(state, payload, answer(state, inputs)):
        print(json.dumps(output))


def _answer_one(state: State, given: HookInput) -> HookAnswer:
    if _is_guarded_call(given):
        return enforcing.check(state, given)
    if given.event in ("PostToolUse", "PostToolUseFailure") and given.tool not in tools.CAPTURE_TOOLS:
        succeeded = given.event == "PostToolUse"
        enforcing.call_finished(state, given, succeeded)
        if succeeded or given.tool not in tools.SHELL_TOOLS:
            return HookAnswer()
    from sessions_app.client import handlers  # too slow an import for every tool call

    answers = [handlers.handle(state, given)]
    if given.event == "UserPromptSubmit":
        enforcing.turn_started(state, given)
    elif given.event == "Stop":
        answers.append(enforcing.turn_finished(state, given))
    return combine(answers)


def _is_guarded_call(given: HookInput) -> bool:
    return given.event == "PreToolUse" and given.tool not in tools.CAPTURE_TOOLS


def _exit_after(seconds: float) -> None:
    """Ends the hook, silently, if it is still running after this long."""
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.setitimer(signal.ITIMER_REAL, seconds)
