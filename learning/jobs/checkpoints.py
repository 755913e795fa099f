"""Choosing the turn of a long session at which a stage's next run can start.

A checkpoint lies just before the session's last prompt, since that turn may still grow. It is kept in `saved_state`.
"""

from dataclasses import asdict, dataclass, field
from typing import Any

from django.db.models import Count, Max, Min, Q, QuerySet

from learning.jobs import saved_state
from sessions_app import models
from sessions_app.ingest import storage
from sessions_app.models import Session
from sessions_app.transcripts.events import Author, Event, Kind, Outcome

LONG = 300  # prompts and tool calls; a shorter session is quicker to read again


@dataclass
class Checkpoint:
    """A place in a session. The default is the session's beginning."""

    start: int = 0  # the id of the first event to read
    newest: int = 0  # the id of the session's last event when the checkpoint was made
    fingerprint: list[object] = field(default_factory=list)  # the checkpoint holds while this is unchanged
    known: dict[str, Any] = field(default_factory=dict)  # what the stage had learned from the events before `start`


@dataclass
class StageRun:
    """One run of a stage over a session."""

    stage: str
    session: Session
    resumed: Checkpoint  # where this run starts
    following: Checkpoint  # where the next run will start

    def load_events(self, rows: QuerySet[models.Event]) -> tuple[list[Event], list[Event]]:
        """Returns the unread events before the next checkpoint, and the events after it."""
        events = storage.load(rows.filter(id__gte=self.resumed.start).order_by("id"))
        before = [event for event in events if event.id < self.following.start]
        after = [event for event in events if event.id >= self.following.start]
        return before, after

    def finish(self, known: dict[str, Any]) -> None:
        """Saves the next checkpoint, with what the stage had learned from the events before it."""
        if self.following.start:
            saved_state.save(self.stage, self.session, asdict(self.following) | {"known": known})


def begin(stage: str, session: Session) -> StageRun:
    """Starts a run at the stage's checkpoint, or at the beginning if anything before the checkpoint has changed."""
    is_short = session.user_messages + session.tool_calls < LONG
    if is_short and not session.shares_history:  # a fork's counts can shrink, so it may still have a checkpoint
        return StageRun(stage, session, Checkpoint(), Checkpoint())
    resumed = Checkpoint(**saved_state.load(stage, session))
    if resumed.start:
        saved_state.clear(stage, session)  # a run that is cut short may leave rows that the checkpoint does not know
        if not _still_holds(session, resumed):
            resumed = Checkpoint()
    return StageRun(stage, session, resumed, _next_checkpoint(session, resumed))


def _still_holds(session: Session, checkpoint: Checkpoint) -> bool:
    fingerprint = _fingerprint(session, checkpoint.start, checkpoint.newest)
    return fingerprint == checkpoint.fingerprint and _is_clean_break(session, checkpoint.start)


def _next_checkpoint(session: Session, resumed: Checkpoint) -> Checkpoint:
    """Returns a checkpoint at the last prompt if the session can be split there, or else at the resumed one's place."""
    ids = session.events.order_by("-id").values_list("id", flat=True)
    last_prompt = ids.filter(kind=Kind.PROMPT, author=Author.PERSON, agent="", inherited=False).first() or 0
    can_advance = last_prompt > resumed.start and _is_clean_break(session, last_prompt)
    start = last_prompt if can_advance else resumed.start
    if not start:
        return Checkpoint()
    newest = ids.first() or start
    return Checkpoint(start, newest, _fingerprint(session, start, newest))


def _fingerprint(session: Session, start: int, newest: int) -> list[object]:
    """Returns values that change when a late result, a fork, a withdrawn message or a move alters events once read."""
    unanswered = Count("id", filter=Q(outcome=Outcome.PENDING, id__lt=start))
    counts = session.events.own().filter(id__lte=newest).aggregate(read=Count("id"), unanswered=unanswered)
    return [counts["read"], counts["unanswered"], session.root, session.project.remote]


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
