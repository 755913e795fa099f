"""Letting a stage carry on from a long session's last turn, instead of reading all of it again."""

from dataclasses import dataclass, field
from typing import Any

from django.db.models import Count, Max, Min, Q, QuerySet

from learning.models.jobs import Checkpoint
from sessions_app import models
from sessions_app.ingest import storage
from sessions_app.models import Session
from sessions_app.transcripts.events import Author, Event, Kind, Outcome

LONG = 300  # prompts and tool calls; a shorter session is quicker to read again


@dataclass
class Pass:
    """One run of a stage over a session."""

    start: int = 0  # the id of the first event to read
    state: dict[str, Any] = field(default_factory=dict)  # what the stage knew before it; empty at the session's start
    following: Checkpoint | None = None  # where the next run can start

    def load(self, rows: QuerySet[models.Event]) -> tuple[list[Event], list[Event]]:
        """Of `rows`, those that the next run need not read, and those that it will read again."""
        events = storage.load(rows.filter(id__gte=self.start).order_by("id"))
        end = self.following.start if self.following else 0
        return [event for event in events if event.id < end], [event for event in events if event.id >= end]

    def finish(self, state: dict[str, Any]) -> None:
        """Keep `state`, which is what the stage knew between those two lists."""
        if self.following:
            self.following.state = state
            self.following.save()


def begin(session: Session, stage: str) -> Pass:
    """Take up the stage's checkpoint, unless something before it has changed. A run that is cut short leaves none."""
    this = Pass()
    if session.user_messages + session.tool_calls < LONG and not session.shares_history:  # only a fork was ever longer
        return this
    if last := Checkpoint.objects.filter(session=session, stage=stage).first():
        drop(session, stage)
        if last.basis == _basis(session, last.start, last.newest) and _is_clean_break(session, last.start):
            this = Pass(last.start, last.state)
    ids = session.events.order_by("-id").values_list("id", flat=True)
    start = ids.filter(kind=Kind.PROMPT, author=Author.PERSON, agent="", inherited=False).first() or 0
    start, newest = start if start > this.start and _is_clean_break(session, start) else this.start, ids.first()
    if start and newest:
        basis = _basis(session, start, newest)
        this.following = Checkpoint(session=session, stage=stage, start=start, newest=newest, basis=basis)
    return this


def drop(session: Session, stage: str) -> None:
    Checkpoint.objects.filter(session=session, stage=stage).delete()


def _basis(session: Session, start: int, newest: int) -> list[object]:
    """What differs once a late result, a fork, a withdrawn message or a move has changed events that were read."""
    unanswered = Count("id", filter=Q(outcome=Outcome.PENDING, id__lt=start))
    counts = session.events.own().filter(id__lte=newest).aggregate(read=Count("id"), unanswered=unanswered)
    return [*counts.values(), session.parser_version, session.redaction_version, session.root, session.project.remote]


def _is_clean_break(session: Session, start: int) -> bool:
    """Whether the turns from `start` on stand alone: none rewinds to before it, and no subagent works across it."""
    events = session.events.own()
    openers = events.main().filter(kind__in=(Kind.PROMPT, Kind.COMMAND, Kind.NOTICE))
    parents = openers.filter(id__gte=start).exclude(parent_uuid="").values("parent_uuid")
    if openers.filter(id__lt=start, parent_uuid__in=parents).exists():
        return False
    began = events.get(id=start).timestamp
    spans = events.exclude(agent="").values("agent").annotate(Min("id"), Max("id"), Min("timestamp"), Max("timestamp"))
    return all(
        (span["id__max"] < start and span["timestamp__max"] < began)
        or (span["id__min"] > start and span["timestamp__min"] >= began)
        for span in spans
    )
