"""Reading a hook's input, handing it on, and printing the answer.

Imports are most of a hook's time, and every event pays for those at the top of this file. So the guards, the handlers
and the shipper are each imported only for the events that need them.
"""

import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NoReturn

from sessions_app.client import old_files, redacting
from sessions_app.client.adapters import hook_adapter, shared
from sessions_app.client.answer import HookAnswer, combine, guards_failed
from sessions_app.client.hook_input import HookInput
from sessions_app.client.state import State
from sessions_app.common import tools
from sessions_app.common.providers import CLAUDE_CODE, PROVIDERS

DEADLINE = 1.1  # SessionEnd is killed, with a warning to the user, at 1.5 seconds
WAITED_FOR_DEADLINE = 4.5  # when the person is waiting for the answer; hooks are installed with a limit of 5
TIME_TO_ANSWER = 0.3  # after a deadline, for printing what has been found


class OutOfTime(BaseException):
    """The hook's deadline has passed. It is no `Exception`, so that no handler of ordinary errors swallows it."""


def main(data_folder: str, job: str = CLAUDE_CODE, *_: str) -> None:
    """Does `job`, which is `ship` or the agent whose hook this is. A failure is saved for `status` to report."""
    if job not in ("ship", *PROVIDERS):
        print("This command was installed by another release of Toldonce. `toldonce connect` replaces it.")
        return
    state = State(data_folder)
    try:
        old_files.convert(state.folder)
        if job == "ship":
            from sessions_app.client import shipping

            shipping.run(state)
        else:
            _run_hook(state, job)
    except Exception as error:
        _save_fault(state, "The shipper" if job == "ship" else "A hook", error)


def answer(state: State, inputs: list[HookInput]) -> HookAnswer:
    """Returns one answer to all the events that a hook's input stands for. A failure loses no earlier answer."""
    answers = []
    are_guards_done = False
    try:
        for found in _ask_guards(state, inputs):
            answers.append(found)
        are_guards_done = True
        for given in filter(_needs_handler, inputs):
            from sessions_app.client import handlers

            answers.append(handlers.handle(state, given))
    except (Exception, OutOfTime) as error:
        if not are_guards_done:
            answers.insert(0, guards_failed(inputs[0].event, _cause(error)))
        if not (are_guards_done and isinstance(error, OutOfTime)):
            _save_fault(state, "A hook", error)
    return combine(answers)


def _run_hook(state: State, provider: str) -> None:
    _set_deadline(DEADLINE)
    adapter = hook_adapter(provider)
    payload = json.loads(sys.stdin.buffer.read().decode(errors="replace"), strict=False)
    if not os.path.isdir(state.folder):
        found = _without_data_folder(state, shared.decode_common_fields(provider, payload).event)
    else:
        inputs = adapter.decode(state, payload)
        if any(given.is_waited_for for given in inputs):
            _set_deadline(WAITED_FOR_DEADLINE)
        found = answer(state, inputs)
    _exit_after(TIME_TO_ANSWER)
    if output := adapter.encode(state, payload, found):
        print(json.dumps(output), flush=True)
    if found.servings:
        from sessions_app.client import shipper

        shipper.save_receipt(state, inputs[0], found)


def _ask_guards(state: State, inputs: list[HookInput]) -> Iterator[HookAnswer]:
    calls = [given for given in inputs if given.tool in (*tools.SHELL_TOOLS, *tools.WRITE_TOOLS)]
    if calls and calls[0].event == "PreToolUse":
        from sessions_app.client.guards import enforcing

        yield from enforcing.before_call(state, calls)
        return
    for given in inputs:
        if given.event == "UserPromptSubmit":
            # Guards may send the agent back again. What is due stays due: the prompt may have come in mid-turn.
            with suppress(OSError):  # the end of the turn tells that nothing can be saved
                state.remove(state.name_for("sent_back", given.session))
        elif given.event == "Stop" or given in calls:
            from sessions_app.client.guards import requirements

            if given.event == "Stop":
                yield from requirements.turn_finished(state, given)
            else:
                requirements.after_call(state, given)


def _needs_handler(given: HookInput) -> bool:
    """Whether an event concerns more than the guards. Of calls, only our own tools and failed commands do."""
    if given.event not in ("PreToolUse", "PostToolUse", "PostToolUseFailure") or given.tool in tools.CAPTURE_TOOLS:
        return True
    return given.event == "PostToolUseFailure" and given.tool in tools.SHELL_TOOLS


def _without_data_folder(state: State, event: str) -> HookAnswer:
    """Returns the notice that everything is off. With nowhere to note that it was given, it is given often."""
    if event not in ("SessionStart", "UserPromptSubmit", "PreToolUse", "BeforeAgent", "BeforeTool"):
        return HookAnswer()
    return HookAnswer(
        notice=f"Toldonce's guards and briefings are off, since {state.folder} is gone. "
        "If you moved the data folder, set TOLDONCE_HOME to it. Then run `toldonce connect`."
    )


def _cause(error: BaseException) -> str:
    if isinstance(error, OutOfTime):
        return "the check ran out of time"
    if isinstance(error, OSError):
        return f"the guards' state could not be saved ({error.strerror})"
    return f"the check failed with {type(error).__name__}"


def _save_fault(state: State, what: str, error: BaseException) -> None:
    if not os.path.isdir(state.folder):
        return
    with suppress(OSError, OutOfTime):  # `status` reports a full disk too, and the answer matters more
        if isinstance(error, OutOfTime):  # there is no time to load redaction, and nothing to redact
            state.save_text("fault", f"{what} stopped early: {error}")
        else:
            redacting.save_fault(state, what, error)


def _set_deadline(seconds: float) -> None:
    """Raises `OutOfTime` in whatever is still running after this long."""

    def interrupt(*_: object) -> NoReturn:
        _exit_after(TIME_TO_ANSWER)
        raise OutOfTime(f"the guards took more than {seconds:g} s")

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)


def _exit_after(seconds: float) -> None:
    """Ends the hook, silently, if it is still running after this long."""
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.setitimer(signal.ITIMER_REAL, seconds)
