"""What a guard would have done to past calls."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet, Sum

from learning.guards.description import Description
from learning.guards.past_calls import replay
from learning.guards.records import as_judged
from learning.models.feedback import Feedback
from learning.models.guards import Guard
from learning.models.memories import Memory
from learning.text.formatting import counted, day, one_line
from sessions_app.models import Session
from sessions_app.transcripts.events import Outcome

VERDICTS = {
    "corrected": "drew a correction",
    "failed": "failed",
    "blocked": "stopped by something else",
    "unremarked": "ran without complaint",
}
COUNTS = ("calls", "matched", "sessions", *VERDICTS)
EXAMPLES = 3  # of each verdict
_BY_OUTCOME: dict[str, str] = {Outcome.REFUSED: "corrected", Outcome.FAILED: "failed", Outcome.BLOCKED: "blocked"}

Result = dict[str, Any]


@dataclass(frozen=True)
class Example:
    session: str
    uuid: str
    verdict: str
    subject: str
    timestamp: datetime


def backtest(memory: Memory, description: Description) -> Result:
    """The `COUNTS`, and the newest `examples`. Nothing is stored, and the memory need not be saved.

    An example only points at its call, so that nothing of a forgotten session stays behind.
    """
    sessions, extent = _history(memory), _extent(memory)
    # A pitfall's evidence failed even where a pipe hid the exit code.
    known = dict.fromkeys(memory.evidence.values_list("uuid", flat=True) if memory.command else (), "failed")
    for actions in _corrections(sessions).values_list("actions", flat=True):
        known |= {action["uuid"]: "corrected" for action in actions}
    calls, trips = replay(as_judged(description, memory.text), sessions)
    counts, shown = Counter[str](), []
    for trip in sorted(trips, key=lambda trip: trip.timestamp, reverse=True):
        verdict = known.get(trip.uuid) or _BY_OUTCOME.get(trip.outcome, "unremarked")
        counts[verdict] += 1
        if counts[verdict] <= EXAMPLES:
            shown.append({"session": trip.session, "uuid": trip.uuid, "verdict": verdict})
    totals = {"calls": calls, "matched": len(trips), "sessions": len({trip.session for trip in trips})}
    return totals | {verdict: counts[verdict] for verdict in VERDICTS} | {"examples": shown, "extent": extent}


def backtest_again(guard: Guard, only_if_behind: bool = False) -> None:
    """Store a fresh backtest, unless the guard has been changed meanwhile."""
    if not only_if_behind or guard.backtest.get("extent") != _extent(guard.memory):
        result = backtest(guard.memory, Description.of(guard))
        Guard.objects.filter(id=guard.pk, pattern=guard.pattern, more=guard.more).update(backtest=result)


def examples(guard: Guard) -> list[Example]:
    """Those of the guard's examples that are still kept."""
    verdicts = {(one["session"], one["uuid"]): one["verdict"] for one in guard.backtest.get("examples", [])}
    sessions = _history(guard.memory).filter(sid__in={sid for sid, _ in verdicts})
    trips = replay(as_judged(Description.of(guard), guard.memory.text), sessions)[1] if verdicts else []
    found = {
        key: Example(*key, verdicts[key], one_line(trip.subject, 100), trip.timestamp)
        for trip in sorted(trips, key=lambda trip: trip.timestamp, reverse=True)
        if (key := (trip.session, trip.uuid)) in verdicts
    }
    return sorted(found.values(), key=lambda example: list(VERDICTS).index(example.verdict))


def summary(guard: Guard) -> str:
    """The counts of a stored guard in a sentence."""
    return summarise(Description.of(guard), guard.backtest)


def summarise(description: Description, result: Result) -> str:
    """The counts in a sentence."""
    if description.is_finish:
        noun = "editing turn"
    elif description.paths or (description.commands and description.contents):
        noun = "call"
    else:
        noun = "command" if description.commands else "edit"
    if not result.get("calls"):
        return f"There are no past {noun}s to try it on."
    checked = counted(result["calls"], f"past {noun}")
    if not result["matched"]:
        return f"It matches none of {checked}."
    parts = ", ".join(f"{result[verdict]:,} {words}" for verdict, words in VERDICTS.items() if result[verdict])
    return f"It matches {result['matched']:,} of {checked}, in {counted(result['sessions'], 'session')}: {parts}."


def describe_backtest(guard: Guard) -> str:
    """The summary, then a line for each example."""
    shown = examples(guard)
    width = max((len(VERDICTS[one.verdict]) for one in shown), default=0)
    lines = (f"  {day(one.timestamp):>11}  {VERDICTS[one.verdict]:<{width}}  {one.subject}" for one in shown)
    return "\n".join([summary(guard), *lines])


def _history(memory: Memory) -> QuerySet[Session]:
    sessions = Session.objects.filter(owner=memory.owner_id)
    return sessions.filter(project=memory.project_id) if memory.project_id else sessions


def _corrections(sessions: QuerySet[Session]) -> QuerySet[Feedback]:
    return Feedback.objects.filter(session__in=sessions, kind=Feedback.Kind.CORRECTION)


def _extent(memory: Memory) -> list[int]:
    """How much history there is. A backtest is behind once this has changed."""
    sessions = _history(memory)
    return [sessions.aggregate(calls=Sum("tool_calls"))["calls"] or 0, _corrections(sessions).count()]
