"""What a guard would have done to past calls."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import TypedDict

from django.db.models import QuerySet, Sum

from learning.guards.description import Description
from learning.guards.past_calls import NEVER_RAN, PastTrip, replay
from learning.guards.records import record_of
from learning.models.feedback import Feedback
from learning.models.guards import Guard
from learning.models.memories import Memory
from learning.text.formatting import counted, day, one_line
from sessions_app.common.guards.record import GuardRecord
from sessions_app.models import Session
from sessions_app.transcripts.events import Outcome

# What became of a call that the guard matches, and the words for it.
VERDICTS = {
    "corrected": "drew a correction",
    "failed": "failed",
    "unremarked": "ran without complaint",
    "blocked": "refused or blocked",
}
COUNTS = ("calls", "matched", "sessions", *VERDICTS)
EXAMPLES_PER_VERDICT = 3


class StoredExample(TypedDict):
    """Points at a call without quoting it, so that nothing of a forgotten session stays behind."""

    session: str
    uuid: str
    verdict: str


class BacktestResult(TypedDict):
    """What `Guard.backtest` holds."""

    calls: int  # how many calls that ran were judged; for a finish guard, how many turns that edited
    matched: int
    sessions: int  # how many sessions have a match
    corrected: int
    failed: int
    blocked: int  # calls that match but never ran, and so are in no other count
    unremarked: int
    examples: list[StoredExample]  # the newest of each verdict
    extent: list[int]  # see `_history_size`


@dataclass(frozen=True)
class Example:
    """A past call that the guard matches, as it is shown."""

    session: str
    uuid: str
    verdict: str
    subject: str
    timestamp: datetime


def backtest(memory: Memory, description: Description) -> BacktestResult:
    """Return what the guard would have done in the memory's scope. Nothing is stored; the memory need not be saved."""
    history_size = _history_size(memory)
    known_verdicts = _known_verdicts(memory)
    calls, trips = replay(GuardRecord(description, everywhere=memory.project_id is None), _history(memory))
    counts = Counter[str]()
    newest: list[StoredExample] = []
    for trip in trips:
        verdict = _verdict(trip, known_verdicts)
        counts[verdict] += 1
        if counts[verdict] <= EXAMPLES_PER_VERDICT:
            newest.append(StoredExample(session=trip.session, uuid=trip.uuid, verdict=verdict))
    ran = [trip for trip in trips if trip.outcome not in NEVER_RAN]
    return BacktestResult(
        calls=calls,
        matched=len(ran),
        sessions=len({trip.session for trip in ran}),
        corrected=counts["corrected"],
        failed=counts["failed"],
        blocked=counts["blocked"],
        unremarked=counts["unremarked"],
        examples=newest,
        extent=history_size,
    )


def backtest_again(guard: Guard, only_if_behind: bool = False) -> None:
    """Store a fresh backtest, unless the guard's patterns change meanwhile."""
    if only_if_behind and guard.backtest.get("extent") == _history_size(guard.memory):
        return
    result = backtest(guard.memory, Description.of(guard))
    Guard.objects.filter(id=guard.pk, patterns=guard.patterns).update(backtest=result)


def examples(guard: Guard) -> list[Example]:
    """Return the examples of the guard's backtest whose sessions are still kept, in the order of `VERDICTS`."""
    verdicts = {(one["session"], one["uuid"]): one["verdict"] for one in guard.backtest.get("examples", [])}
    if not verdicts:
        return []
    sessions = _history(guard.memory).filter(sid__in={sid for sid, _ in verdicts})
    found = {}
    for trip in replay(record_of(guard), sessions).trips:
        call = (trip.session, trip.uuid)
        if call in verdicts:
            found[call] = Example(*call, verdicts[call], one_line(trip.subject, 100), trip.timestamp)
    return sorted(found.values(), key=lambda example: list(VERDICTS).index(example.verdict))


def summary(guard: Guard) -> str:
    """Return the counts of a stored guard's backtest in a sentence."""
    return summarise(Description.of(guard), guard.backtest)


def summarise(description: Description, result: BacktestResult) -> str:
    """Return the counts of a backtest in a sentence."""
    noun = _noun_for_what_is_judged(description)
    never_ran = result.get("blocked")
    also = f" It would also have caught {never_ran:,} that you or something else stopped." if never_ran else ""
    if not result.get("calls"):
        return f"There are no past {noun}s to try it on.{also}"
    judged = counted(result["calls"], f"past {noun}")
    if not result["matched"]:
        return f"It matches none of {judged}.{also}"
    parts = [f"{count:,} {VERDICTS[one]}" for one in VERDICTS if one != "blocked" and (count := result.get(one))]
    sessions = counted(result["sessions"], "session")
    return f"It matches {result['matched']:,} of {judged}, in {sessions}: {', '.join(parts)}.{also}"


def describe_backtest(guard: Guard) -> str:
    """Return the summary, and then a line for each example."""
    shown = examples(guard)
    width = max((len(VERDICTS[one.verdict]) for one in shown), default=0)
    lines = (f"  {day(one.timestamp):>11}  {VERDICTS[one.verdict]:<{width}}  {one.subject}" for one in shown)
    return "\n".join([summary(guard), *lines])


def _noun_for_what_is_judged(description: Description) -> str:
    if description.is_finish:
        return "editing turn"
    if description.paths or (description.commands and description.contents):
        return "call"
    return "command" if description.commands else "edit"


def _verdict(trip: PastTrip, known_verdicts: dict[str, str]) -> str:
    if trip.outcome in NEVER_RAN:
        return "blocked"
    return known_verdicts.get(trip.uuid) or ("failed" if trip.outcome == Outcome.FAILED else "unremarked")


def _known_verdicts(memory: Memory) -> dict[str, str]:
    """Return, by uuid, the verdicts that a call's own outcome does not show."""
    verdicts = {}
    if memory.command:  # a pitfall's evidence failed, even where a pipe hid the exit code
        verdicts = dict.fromkeys(memory.evidence.values_list("uuid", flat=True), "failed")
    for actions in _corrections(_history(memory)).values_list("actions", flat=True):
        verdicts |= {action["uuid"]: "corrected" for action in actions}
    return verdicts


def _history(memory: Memory) -> QuerySet[Session]:
    """Return the owner's sessions in which the memory applies."""
    sessions = Session.objects.filter(owner=memory.owner_id)
    return sessions.filter(project=memory.project_id) if memory.project_id else sessions


def _corrections(sessions: QuerySet[Session]) -> QuerySet[Feedback]:
    return Feedback.objects.filter(session__in=sessions, kind=Feedback.Kind.CORRECTION)


def _history_size(memory: Memory) -> list[int]:
    """Return how many calls and corrections the history has. A backtest is behind once either has changed."""
    sessions = _history(memory)
    return [sessions.aggregate(calls=Sum("tool_calls"))["calls"] or 0, _corrections(sessions).count()]
