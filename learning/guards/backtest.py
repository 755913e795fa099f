"""What a guard would have done to past calls, judged by the matcher that the hook uses."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from learning.models.feedback import Feedback
from learning.models.guards import Guard
from learning.models.memories import Memory
from learning.text.formatting import counted, day, one_line
from sessions_app.client import tools
from sessions_app.client.guarding import program_of
from sessions_app.client.matcher import is_command, matches
from sessions_app.client.shell import commands
from sessions_app.models import Event, Session
from sessions_app.transcripts.events import Outcome

VERDICTS = {
    "corrected": "drew a correction",
    "failed": "failed",
    "blocked": "stopped by something else",
    "unremarked": "ran without complaint",
}
EXAMPLES = 3  # of each verdict
_BY_OUTCOME: dict[str, str] = {Outcome.REFUSED: "corrected", Outcome.FAILED: "failed", Outcome.BLOCKED: "blocked"}


@dataclass(frozen=True)
class Example:
    session: str
    uuid: str
    verdict: str
    subject: str
    timestamp: datetime


def backtest(memory: Memory, kind: str, pattern: str) -> dict[str, Any]:
    """Counts of `calls` checked, those `matched`, their `sessions` and each verdict, and the newest `examples`.

    An example only points at its call, so that nothing of a forgotten session stays behind.
    """
    sessions = _history(memory)
    calls = _calls(sessions, kind)
    corrections = Feedback.objects.filter(session__in=sessions, kind=Feedback.Kind.CORRECTION)
    # A pitfall's evidence failed even where a pipe hid the exit code.
    known = dict.fromkeys(memory.evidence.values_list("uuid", flat=True) if memory.command else (), "failed")
    for actions in corrections.values_list("actions", flat=True):
        known |= {action["uuid"]: "corrected" for action in actions}
    counts, sids, shown = Counter[str](), set(), []
    for sid, uuid, outcome in _matching(calls, kind, pattern):
        verdict = known.get(uuid) or _BY_OUTCOME.get(outcome, "unremarked")
        counts[verdict] += 1
        sids.add(sid)
        if counts[verdict] <= EXAMPLES:
            shown.append({"session": sid, "uuid": uuid, "verdict": verdict})
    totals = {"calls": calls.count(), "matched": counts.total(), "sessions": len(sids)}
    return totals | {verdict: counts[verdict] for verdict in VERDICTS} | {"examples": shown}


def examples(guard: Guard) -> list[Example]:
    """Those of the guard's examples that are still kept."""
    verdicts = {(one["session"], one["uuid"]): one["verdict"] for one in guard.backtest.get("examples", [])}
    calls = _calls(_history(guard.memory).filter(sid__in={sid for sid, _ in verdicts}), guard.kind)
    rows = calls.filter(uuid__in={uuid for _, uuid in verdicts}).order_by("-timestamp")
    found = {
        (sid, uuid): Example(sid, uuid, verdicts[sid, uuid], _subject(guard, given, path), timestamp)
        for sid, uuid, given, path, timestamp in rows.values_list(
            "session__sid", "uuid", "tool_input", "path", "timestamp"
        )
        if (sid, uuid) in verdicts and matches(guard.kind, guard.pattern, given, path)
    }
    return sorted(found.values(), key=lambda example: list(VERDICTS).index(example.verdict))


def summary(guard: Guard) -> str:
    """The counts in a sentence."""
    result, noun = guard.backtest, "command" if guard.kind == Guard.Kind.COMMAND else "edit"
    if not result.get("calls"):
        return f"There are no past {noun}s to try it on."
    checked = counted(result["calls"], f"past {noun}")
    if not result["matched"]:
        return f"It matches none of {checked}."
    parts = ", ".join(f"{result[verdict]:,} {words}" for verdict, words in VERDICTS.items() if result[verdict])
    return f"It matches {result['matched']:,} of {checked}, in {counted(result['sessions'], 'session')}: {parts}."


def describe_backtest(guard: Guard) -> str:
    """The summary, then a line for each example."""
    lines = (f"  {day(one.timestamp):>11}  {one.verdict:<10}  {one.subject}" for one in examples(guard))
    return "\n".join([summary(guard), *lines])


def _history(memory: Memory) -> QuerySet[Session]:
    sessions = Session.objects.filter(owner=memory.owner_id)
    return sessions.filter(project=memory.project_id) if memory.project_id else sessions


def _calls(sessions: QuerySet[Session], kind: str) -> QuerySet[Event]:
    calls = Event.objects.own().filter(session__in=sessions)
    if kind == Guard.Kind.COMMAND:
        return calls.commands()
    return calls.edits().exclude(path="")


def _matching(calls: QuerySet[Event], kind: str, pattern: str) -> Iterator[tuple[str, str, str]]:
    """Session id, uuid and outcome, newest first."""
    if kind == Guard.Kind.COMMAND:
        calls = calls.filter(tool_input__command__icontains=program_of(pattern))
    # Sorting whole inputs would hold them all at once.
    rows = calls.values_list("timestamp", "session__sid", "uuid", "outcome", "tool_input", "path").iterator(200)
    found = [row[:4] for row in rows if matches(kind, pattern, row[4], row[5])]
    return (row[1:] for row in sorted(found, reverse=True))


def _subject(guard: Guard, given: dict[str, Any], path: str) -> str:
    """The file, or the line; of a long line, the part that matched."""
    line = tools.command_of(tools.SHELL, given) if guard.kind == Guard.Kind.COMMAND else path
    if guard.kind == Guard.Kind.COMMAND and len(line) > 100:
        line = next(" ".join(words) for words in commands(line, True) if is_command(guard.pattern, words))
    return one_line(line, 100)
