"""Judging a call before it runs.

This runs before every command and edit, so it reads no transcript and asks no server. Answers are yielded one by one,
so that those found so far can be given if the hook runs out of time or fails.
"""

import os
import time
from collections.abc import Iterator
from typing import TypedDict

from sessions_app.client.answer import HookAnswer
from sessions_app.client.guards import messages, saved_progress
from sessions_app.client.guards.hits import Trip, answers
from sessions_app.client.guards.own_commands import needs_consent
from sessions_app.client.guards.saved_guards import GuardSet, SavedGuards
from sessions_app.client.guards.surroundings import MAX_EXPANDED, LiveSurroundings
from sessions_app.client.hook_input import HookInput
from sessions_app.client.state import State
from sessions_app.common.guards import judge
from sessions_app.common.guards.calls import ParsedCall


class RunningLine(TypedDict):
    """Where and when a shell line began. Once it has ended, the agent reports the folder that a `cd` led to."""

    cwd: str
    at: float


def before_call(state: State, inputs: list[HookInput]) -> Iterator[HookAnswer]:
    """Yield the answers of the guards that a call trips, and record their hits. A patch has an input for each file."""
    given = inputs[0]
    saved = SavedGuards(state)
    around = LiveSurroundings(given.cwd, saved)
    calls = [ParsedCall(one.tool, one.arguments, around) for one in inputs]
    for call in calls:
        if command := needs_consent(call.steps):
            yield HookAnswer(question=messages.about_own_command(command))
    if state.paused_until():
        return
    yield from answers(state, given, (trip for call in calls for trip in _trips(state, given, saved, call)))
    if saved.found_damage:
        yield HookAnswer(notice=messages.DAMAGED)
    guards = [guard for found in sets_touched(saved, calls[0]) for guard in found.guards]
    if around.left_files_out and any(guard.patterns.paths for guard in guards):
        yield HookAnswer(notice=f"Toldonce checked only {MAX_EXPANDED:,} of the files that this command changes.")
    if calls[0].line and any(guard.patterns.has_requirements for guard in guards):
        state.save(running_file(state, given), RunningLine(cwd=given.cwd, at=time.time()))


def sets_touched(saved: SavedGuards, call: ParsedCall) -> list[GuardSet]:
    """Return the guards of each place in which a call runs a command or changes a file."""
    changed = [os.path.dirname(change.file) for change in call.changes if not change.is_link_name]
    return saved.sets_in(call.folders + changed)


def running_file(state: State, given: HookInput) -> str:
    return state.name_for("running", f"{given.session} {given.call_id} {given.arguments.get('command')}")


def _trips(state: State, given: HookInput, saved: SavedGuards, call: ParsedCall) -> Iterator[Trip]:
    """Yield the guards that a call trips. Commands come first, since a line may name any number of files."""
    for found in saved.sets_in(call.folders):
        is_needed = any(guard.patterns.has_requirements for guard in found.guards)
        own = saved_progress.load(state, found.folder).get(given.session, {}) if is_needed else {}
        for guard in found.guards:
            if guard.patterns.has_requirements and saved.is_repeated_above(guard, found):
                continue
            known = own.get(guard.memory, judge.Progress())
            if match := judge.command_match(guard, call, found.root, known):
                yield Trip(guard, messages.about_call(guard, match, known), call.line, found.folder)
    for found in saved.sets_in([os.path.dirname(change.file) for change in call.changes]):
        for guard in found.guards:
            if match := judge.file_match(guard, call, found.root):
                answer = messages.about_call(guard, match, judge.Progress())
                yield Trip(guard, answer, call.line or match.subject, found.folder)
