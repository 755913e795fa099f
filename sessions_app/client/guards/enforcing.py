"""Enforcing guards: before a call, after it, and when the agent finishes a turn.

This runs around every command and edit, so it reads no transcript and asks no server. Answers are yielded one by one,
so that those found so far can be given if the hook runs out of time or fails.
"""

import os
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypedDict

from sessions_app.client.answer import HookAnswer
from sessions_app.client.guards import allowances, messages, progress
from sessions_app.client.guards.own_commands import needs_consent
from sessions_app.client.guards.saved_guards import GuardSet, SavedGuards
from sessions_app.client.guards.surroundings import MAX_EXPANDED, LiveSurroundings
from sessions_app.client.hook_input import HookInput
from sessions_app.client.redacting import redacted_or_empty
from sessions_app.client.state import State
from sessions_app.common import repository
from sessions_app.common.guards import judge
from sessions_app.common.guards.calls import ParsedCall
from sessions_app.common.guards.record import ALLOWED, MAX_HITS, MAX_SUBJECT, GuardRecord, Hit


class Trip(NamedTuple):
    guard: GuardRecord
    answer: HookAnswer
    subject: str  # for its hit
    folder: str  # whose guard it is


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
    yield from _answers(state, given, (trip for call in calls for trip in _trips(state, given, saved, call)))
    if saved.found_damage:
        yield HookAnswer(notice=messages.DAMAGED)
    guards = [guard for found in _sets_touched(saved, calls[0]) for guard in found.guards]
    if around.left_files_out and any(guard.patterns.paths for guard in guards):
        yield HookAnswer(notice=f"Toldonce checked only {MAX_EXPANDED:,} of the files that this command changes.")
    if calls[0].line and any(guard.patterns.has_requirements for guard in guards):
        state.save(_running_file(state, given), RunningLine(cwd=given.cwd, at=time.time()))


def after_call(state: State, given: HookInput) -> None:
    """Note an edit, or the result of a required command, for the guards with requirements."""
    running: RunningLine = state.load(_running_file(state, given)) or {"cwd": given.cwd, "at": time.time()}
    saved = SavedGuards(state)
    call = ParsedCall(given.tool, given.arguments, LiveSurroundings(running["cwd"], saved))
    for found in _sets_touched(saved, call):
        guards = [guard for guard in found.guards if _follows_work(guard, found, saved, call.around.cwd)]
        # This may run git, so it comes before other hooks are kept waiting.
        has_edited = [judge.edits_watched_file(guard, call, found.root, given.ending) for guard in guards]
        if not guards:
            continue
        with progress.changing(state, found.folder) as known:
            own = known.pop(given.session, {})
            for guard, edited in zip(guards, has_edited, strict=True):
                before = own.get(guard.memory, judge.Progress())
                after = judge.progress_after(guard, call, found.root, given.ending, given.output, before)
                if before.edited_at > running["at"] and after.passed and not before.passed:
                    overtaken = dict.fromkeys(after.passed, "was still running when a file was edited")
                    after = after._replace(passed=(), why_not_passed=overtaken)
                if edited:
                    after = after._replace(edited_at=time.time())
                    _undo_passes(guard, known)
                if after != before:
                    own[guard.memory] = after
            known[given.session] = own
    state.remove(_running_file(state, given))


def turn_started(state: State, given: HookInput) -> None:
    """Let the guards send the agent back again. What is due stays due: the prompt may have come in mid-turn."""
    state.remove(_sent_back_file(state, given))


def turn_finished(state: State, given: HookInput) -> Iterator[HookAnswer]:
    """Yield the answers when the agent wants to finish. It is sent back once a turn; after that the person is told."""
    saved = SavedGuards(state)
    is_second_try = given.was_sent_back or os.path.exists(state.path(_sent_back_file(state, given)))
    folders = progress.folders_of(state, given.session)
    is_sent_back = False
    if not state.paused_until():
        trips = (trip for folder in folders for trip in _trips_at_finish(state, given, saved, folder, is_second_try))
        for answer in (trip.answer for trip in trips) if is_second_try else _answers(state, given, trips):
            is_sent_back |= bool(answer.send_back)
            yield answer
    if is_sent_back:
        state.save_text(_sent_back_file(state, given), "1")
        return
    for folder in folders:
        with progress.changing(state, folder) as known:
            own = known.get(given.session, {})
            for guard in _finish_guards(saved, folder):
                if guard.memory in own:
                    own[guard.memory] = judge.started_afresh(own[guard.memory])
    state.remove(_sent_back_file(state, given))
    for kind in ("progress", "running", "sent_back"):
        state.remove_older(kind, progress.KEPT_DAYS)
    is_guarded = any(guard.patterns.is_finish for found in saved.sets_at(given.cwd) for guard in found.guards)
    if is_guarded and (fault := state.write_fault()):
        yield HookAnswer(notice=messages.about_failure(given.event, f"nothing can be saved ({fault})"))


def pending_hits(state: State) -> tuple[list[str], list[Hit]]:
    """Return the names of the files with the oldest hits not yet shipped, and the hits in them."""
    names = state.names("hits")[:MAX_HITS]
    return names, [hit for name in names if (hit := state.load(name))]


def _answers(state: State, given: HookInput, trips: Iterable[Trip]) -> Iterator[HookAnswer]:
    """Yield the answer of each guard that trips, unless the person has allowed it, and record the hits."""
    allowed: dict[int, Trip] = {}
    answered: set[tuple[int, str]] = set()
    is_stopped = False
    for trip in trips:
        memory = trip.guard.memory
        if trip.guard.mode != "warn" and allowances.is_granted(state, given.session, memory):
            allowed.setdefault(memory, trip)
        elif (memory, trip.subject) not in answered:
            answered.add((memory, trip.subject))
            is_stopped |= bool(trip.answer.refusal or trip.answer.send_back)
            yield trip.answer
            _record_hit(state, given, trip, trip.guard.mode)
    for memory, trip in () if is_stopped else allowed.items():  # a call that does not run uses up no allowance
        was_allowed = allowances.use(state, given.session, memory)
        yield (
            HookAnswer(notice=f"Toldonce: m{memory} let this through, as you allowed.") if was_allowed else trip.answer
        )
        _record_hit(state, given, trip, ALLOWED if was_allowed else trip.guard.mode)


def _trips(state: State, given: HookInput, saved: SavedGuards, call: ParsedCall) -> Iterator[Trip]:
    """Yield the guards that a call trips. Commands come first, since a line may name any number of files."""
    for found in _sets_in(saved, call.folders):
        is_needed = any(guard.patterns.has_requirements for guard in found.guards)
        own = progress.load(state, found.folder).get(given.session, {}) if is_needed else {}
        for guard in found.guards:
            if guard.patterns.has_requirements and _is_repeated_above(guard, found, saved):
                continue
            known = own.get(guard.memory, judge.Progress())
            if match := judge.command_match(guard, call, found.root, known):
                yield Trip(guard, messages.about_call(guard, match, known), call.line, found.folder)
    for found in _sets_in(saved, [os.path.dirname(change.file) for change in call.changes]):
        for guard in found.guards:
            if match := judge.file_match(guard, call, found.root):
                answer = messages.about_call(guard, match, judge.Progress())
                yield Trip(guard, answer, call.line or match.subject, found.folder)


def _trips_at_finish(
    state: State, given: HookInput, saved: SavedGuards, folder: str, only_warn: bool
) -> Iterator[Trip]:
    """Yield the finish guards whose requirements the session has not met in a worktree that it edited."""
    own = progress.load(state, folder).get(given.session, {})
    around = LiveSurroundings(folder, saved)
    is_here = any(found.folder == folder for found in saved.sets_at(around.real_path(given.cwd))[:1])
    for guard in _finish_guards(saved, folder):
        known = own.get(guard.memory, judge.Progress())
        if missing := judge.missing_at_finish(guard, known, around):
            mode = "warn" if only_warn or guard.mode == "warn" else "block"  # there is no call to ask about
            guard = guard._replace(mode=mode)
            answer = messages.about_finish(guard, missing, known, "" if is_here else folder)
            elsewhere = "" if is_here else f" in {os.path.basename(folder)}"
            yield Trip(guard, answer, f"finishing without {', '.join(missing)}{elsewhere}", folder)


def _finish_guards(saved: SavedGuards, folder: str) -> list[GuardRecord]:
    """Return the finish guards of the set at `folder`. A worktree that has been removed has none."""
    sets = [found for found in saved.sets_at(folder) if found.folder == folder and os.path.isdir(folder)]
    return [guard for found in sets for guard in found.guards if guard.patterns.is_finish]


def _sets_in(saved: SavedGuards, folders: list[str]) -> list[GuardSet]:
    return list({found.folder: found for folder in folders for found in saved.sets_at(folder)}.values())


def _sets_touched(saved: SavedGuards, call: ParsedCall) -> list[GuardSet]:
    """Return the guards of each place in which a call runs a command or changes a file."""
    changed = [os.path.dirname(change.file) for change in call.changes if not change.is_link_name]
    return _sets_in(saved, call.folders + changed)


def _follows_work(guard: GuardRecord, found: GuardSet, saved: SavedGuards, cwd: str) -> bool:
    """Return whether a guard keeps progress for a set's folder. A scratch file in `/tmp` makes no tests due."""
    if not guard.patterns.has_requirements or _is_repeated_above(guard, found, saved):
        return False
    return not guard.everywhere or bool(repository.find_root(found.root)) or repository.is_within(cwd, found.root)


def _is_repeated_above(guard: GuardRecord, found: GuardSet, saved: SavedGuards) -> bool:
    """Return whether a submodule's guard for everywhere also acts from the repository around it, which is enough."""
    return guard.everywhere and saved.roots_at(found.root)[-1] != found.root


def _undo_passes(guard: GuardRecord, other_sessions: progress.BySession) -> None:
    """Note an edit for the other sessions in its worktree: a commit takes in everybody's edits, but a turn does not."""
    for by_memory in () if guard.patterns.is_finish else other_sessions.values():
        if guard.memory in by_memory:
            by_memory[guard.memory] = by_memory[guard.memory]._replace(passed=(), edited_at=time.time())


def _running_file(state: State, given: HookInput) -> str:
    return state.name_for("running", f"{given.session} {given.call_id} {given.arguments.get('command')}")


def _sent_back_file(state: State, given: HookInput) -> str:
    """Return the name of the file that exists while a session's turn goes on because a guard sent the agent back."""
    return state.name_for("sent_back", given.session)


def _record_hit(state: State, given: HookInput, trip: Trip, mode: str) -> None:
    """Save a hit for the shipper to send."""
    name = f"{time.time_ns()}-{os.urandom(4).hex()}"
    hit = Hit(
        memory=trip.guard.memory,
        mode=mode,
        session=(given.session or "unknown")[:200],
        call_id=(given.call_id or name)[:200],
        subject=redacted_or_empty(trip.subject)[:MAX_SUBJECT],
        at=time.time(),
    )
    state.save(f"hits/{name}", hit)
