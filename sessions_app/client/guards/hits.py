"""What follows when a guard trips: its answer is given, unless the person has allowed the call, and a hit is saved."""

import os
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sessions_app.client.answer import HookAnswer
from sessions_app.client.guards import allowances
from sessions_app.client.hook_input import HookInput
from sessions_app.client.redacting import redacted_or_empty
from sessions_app.client.state import State
from sessions_app.common.guards.record import ALLOWED, MAX_SUBJECT, GuardRecord, Hit


class Trip(NamedTuple):
    guard: GuardRecord
    answer: HookAnswer
    subject: str  # for its hit
    folder: str  # whose guard it is


def answers(state: State, given: HookInput, trips: Iterable[Trip]) -> Iterator[HookAnswer]:
    """Yield the answer of each guard that trips, unless the person has allowed it, and record the hits."""
    allowed: dict[int, Trip] = {}
    answered: dict[tuple[int, str], Trip] = {}
    for trip in trips:
        memory = trip.guard.memory
        if trip.guard.mode != "warn" and allowances.is_granted(state, given.session, memory):
            allowed.setdefault(memory, trip)
        elif (memory, trip.subject) not in answered:
            answered[memory, trip.subject] = trip
            yield trip.answer
    modes = [(trip, trip.guard.mode) for trip in answered.values()]
    is_stopped = any(trip.answer.refusal or trip.answer.send_back for trip in answered.values())
    for memory, trip in () if is_stopped else allowed.items():  # a call that does not run uses up no allowance
        if allowances.use(state, given.session, memory):
            modes.append((trip, ALLOWED))
            yield HookAnswer(notice=f"Toldonce: m{memory} let this through, as you allowed.")
        else:
            modes.append((trip, trip.guard.mode))
            yield trip.answer
    for trip, mode in modes:  # last, since redacting takes time that the other guards may need
        _record_hit(state, given, trip, mode)


def _record_hit(state: State, given: HookInput, trip: Trip, mode: str) -> None:
    """Save a hit for the shipper to send, unless the session or the call is in an ignored folder."""
    from sessions_app.client import ignoring  # few calls trip a guard, and the others need not wait for these
    from sessions_app.common.withholding import touches

    is_ignored = ignoring.path_test(state)
    if is_ignored and touches([given.launched_in, given.arguments, trip.folder], given.cwd, is_ignored):
        return
    name = f"{time.time_ns()}-{os.urandom(4).hex()}"
    hit = Hit(
        memory=trip.guard.memory,
        mode=mode,
        session=(given.session or "unknown")[:200],
        call_id=(given.call_id or name)[:200],
        subject=redacted_or_empty(trip.subject)[:MAX_SUBJECT],
        cwd=given.cwd,
        at=time.time(),
    )
    state.save(f"hits/{name}", hit)
