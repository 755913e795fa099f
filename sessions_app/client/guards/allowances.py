"""`/allow m12`, with which the person lets the next call that a guard would stop through, in one session."""

import os

from sessions_app.client import project_lists
from sessions_app.client.answer import HookAnswer
from sessions_app.client.state import State

KEPT_DAYS = 1  # if it is never used


def grant(state: State, session: str, prompt: str, by_person: bool) -> HookAnswer:
    """Act on a prompt that starts with `/allow`, and return the outcome for both the person and the model."""
    state.remove_older("allowed", KEPT_DAYS)
    outcome = f"Toldonce: {_grant(state, session, prompt, by_person)}"
    return HookAnswer(context=outcome, notice=outcome)


def is_granted(state: State, session: str, memory: int) -> bool:
    return os.path.exists(state.path(_name(state, session, memory)))


def use(state: State, session: str, memory: int) -> bool:
    """Use up an allowance. Return False if there is none, as when a parallel call has just used it."""
    try:
        os.remove(state.path(_name(state, session, memory)))
    except OSError:
        return False
    return True


def _grant(state: State, session: str, prompt: str, by_person: bool) -> str:
    if not by_person:
        return "nothing was allowed, since only a person can allow a call."
    words = prompt.lower().replace(",", " ").split()[1:]
    labels = []
    for word in words:  # what follows the ids is meant for the agent
        label = word.rstrip(".:;")
        if not label.removeprefix("m").isdecimal():
            break
        labels.append("m" + label.removeprefix("m"))
    if not labels:
        return "nothing was allowed. Name the guard as its message does, as in `/allow m12`."
    guarded = {f"m{memory}": memory for memory in project_lists.memory_ids(state, "guards")}
    if unknown := [label for label in labels if label not in guarded]:
        return f"nothing was allowed, since {unknown[0][:20]} has no guard that is on. `toldonce guards` lists them."
    try:
        for label in labels:
            state.save_text(_name(state, session, guarded[label]), "1")
    except OSError as error:
        return f"nothing was allowed, since that could not be saved: {error.strerror}."
    return f"the next call that {' or '.join(labels)} would stop in this session is allowed, once."


def _name(state: State, session: str, memory: int) -> str:
    return state.name_for("allowed", f"{session} {memory}")
