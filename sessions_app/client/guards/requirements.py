"""Following the work for the guards with requirements: after each call, and when the agent finishes a turn."""

import os
import time
from collections.abc import Iterator

from sessions_app.client.answer import HookAnswer, guards_failed
from sessions_app.client.guards import messages, saved_progress
from sessions_app.client.guards.enforcing import RunningLine, running_file, sets_touched
from sessions_app.client.guards.hits import Trip, answers
from sessions_app.client.guards.saved_guards import GuardSet, SavedGuards
from sessions_app.client.guards.surroundings import LiveSurroundings
from sessions_app.client.hook_input import HookInput
from sessions_app.client.state import State
from sessions_app.common import repository
from sessions_app.common.guards import judge
from sessions_app.common.guards.calls import ParsedCall
from sessions_app.common.guards.record import GuardRecord


def after_call(state: State, given: HookInput) -> None:
    """Note an edit, or the result of a required command."""
    running = state.load(running_file(state, given)) or RunningLine(cwd=given.cwd, at=time.time())
    saved = SavedGuards(state)
    call = ParsedCall(given.tool, given.arguments, LiveSurroundings(running["cwd"], saved))
    for found in sets_touched(saved, call):
        if guards := [guard for guard in found.guards if _follows_work(guard, found, saved, call.around.cwd)]:
            _note_call(state, given, call, found._replace(guards=guards), running["at"])
    state.remove(running_file(state, given))


def turn_finished(state: State, given: HookInput) -> Iterator[HookAnswer]:
    """Yield the answers when the agent wants to finish. It is sent back once a turn; after that the person is told."""
    saved = SavedGuards(state)
    sent_back = state.name_for("sent_back", given.session)  # this file exists until the turn ends, or a prompt comes
    is_second_try = given.was_sent_back or os.path.exists(state.path(sent_back))
    folders = saved_progress.folders_of(state, given.session)
    is_sent_back = False
    if not state.paused_until():
        trips = (trip for folder in folders for trip in _trips_at_finish(state, given, saved, folder, is_second_try))
        for answer in (trip.answer for trip in trips) if is_second_try else answers(state, given, trips):
            is_sent_back |= bool(answer.send_back)
            yield answer
    if is_sent_back:
        state.save_text(sent_back, "1")
        return
    for folder in folders:
        with saved_progress.changing(state, folder) as known:
            own = known.get(given.session, {})
            for guard in _finish_guards(saved, folder):
                if guard.memory in own:
                    own[guard.memory] = judge.started_afresh(own[guard.memory])
    state.remove(sent_back)
    for kind in ("progress", "running", "sent_back"):
        state.remove_older(kind, saved_progress.KEPT_DAYS)
    is_guarded = any(guard.patterns.is_finish for found in saved.sets_at(given.cwd) for guard in found.guards)
    if is_guarded and (fault := state.write_fault()):
        yield guards_failed(given.event, f"nothing can be saved ({fault})")


def _note_call(state: State, given: HookInput, call: ParsedCall, found: GuardSet, began_at: float) -> None:
    """Save what a call means for one set's guards."""
    # This may run git, so it comes before other hooks are kept waiting.
    edited_for = [guard for guard in found.guards if judge.edits_watched_file(guard, call, found.root, given.ending)]
    with saved_progress.changing(state, found.folder) as known:
        own = known.pop(given.session, {})
        for guard in found.guards:
            before = own.get(guard.memory, judge.Progress())
            after = judge.progress_after(guard, call, found.root, given.ending, given.output, before)
            overtaken = set(after.passed) - set(before.passed) if before.edited_at > began_at else set()
            if overtaken:
                reasons = dict.fromkeys(overtaken, "was still running when a file was edited")
                after = after._replace(passed=sorted(set(after.passed) - overtaken), why_not_passed=reasons)
            if guard in edited_for:
                after = after._replace(edited_at=time.time())
                _undo_passes(guard, known)
            if after != before:
                own[guard.memory] = after
        known[given.session] = own


def _trips_at_finish(
    state: State, given: HookInput, saved: SavedGuards, folder: str, only_warn: bool
) -> Iterator[Trip]:
    """Yield the finish guards whose requirements the session has not met in a worktree that it edited."""
    own = saved_progress.load(state, folder).get(given.session, {})
    around = LiveSurroundings(folder, saved)
    is_here = any(found.folder == folder for found in saved.sets_at(around.real_path(given.cwd))[:1])
    for guard in _finish_guards(saved, folder):
        known = own.get(guard.memory, judge.Progress())
        if missing := judge.missing_at_finish(guard, known, around):
            mode = "warn" if only_warn or guard.mode == "warn" else "block"  # there is no call to ask about
            guard = guard._replace(mode=mode)
            answer = messages.about_finish(guard, missing, known, "" if is_here else folder)
            yield Trip(guard, answer, f"finishing without {', '.join(missing)}", folder)


def _finish_guards(saved: SavedGuards, folder: str) -> list[GuardRecord]:
    """Return the finish guards of the set at `folder`. A worktree that has been removed has none."""
    sets = [found for found in saved.sets_at(folder) if found.folder == folder and os.path.isdir(folder)]
    return [guard for found in sets for guard in found.guards if guard.patterns.is_finish]


def _follows_work(guard: GuardRecord, found: GuardSet, saved: SavedGuards, cwd: str) -> bool:
    """Return whether a guard keeps progress for a set's folder. A scratch file in `/tmp` makes no tests due."""
    if not guard.patterns.has_requirements or saved.is_repeated_above(guard, found):
        return False
    return not guard.everywhere or bool(repository.find_root(found.root)) or found.root in saved.roots_at(cwd)


def _undo_passes(guard: GuardRecord, other_sessions: saved_progress.BySession) -> None:
    """Note an edit for the other sessions in its worktree: a commit takes in everybody's edits, but a turn does not."""
    for by_memory in () if guard.patterns.is_finish else other_sessions.values():
        if guard.memory in by_memory:
            by_memory[guard.memory] = by_memory[guard.memory]._replace(passed=(), edited_at=time.time())
