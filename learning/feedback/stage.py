"""Judging a session's turns. A session that grew is judged from its last judged turn on."""

import hashlib

from django.db import transaction
from django.db.models import Q, QuerySet

from learning.feedback.detection import feedback_in, opening
from learning.jobs import saved_state
from learning.models.feedback import Feedback, FeedbackLabel
from learning.models.llm import Reading
from sessions_app.ingest import storage
from sessions_app.models import Session
from sessions_app.transcripts.events import Event, Kind
from sessions_app.transcripts.turns import Turn, split_turns

Labels = dict[str, list[str]]  # the kinds of feedback, by the uuid of their record
VERSION = 1
_JUDGED = ["timestamp", "text", "reason", "actions", "confidence", "frustration", "labelled", "turn"]
_OPENS_A_TURN = Q(kind__in=(Kind.PROMPT, Kind.COMMAND)) | Q(kind=Kind.NOTICE, detail__has_key="plan")


def run(session: Session) -> None:
    openers, labels, read = _openers(session), _labels(session), _read(session)
    turns = split_turns(openers)
    state = saved_state.load("feedback", session)
    # The last judged turn is judged again: the agent may not have answered it yet.
    start = state.get("last_turn", 0)
    if state.get("fingerprint") != _fingerprint(session, turns, labels, read, start):
        start = 0
    rows = _judged(session, openers, labels, read, start)
    last_turn = max((opening(turn) for turn in turns), default=0)
    fingerprint = _fingerprint(session, turns, labels, read, last_turn)
    with transaction.atomic():
        _replace(Feedback.objects.filter(session=session, turn__gte=start), rows)
        saved_state.save("feedback", session, {"last_turn": last_turn, "fingerprint": fingerprint})


def judge_again(session: Session, uuid: str, event_id: int) -> None:
    """Bring one record's rows up to date now, without the rest of the session."""
    openers = _openers(session)
    start = max((opening(turn) for turn in split_turns(openers) if opening(turn) <= event_id), default=0)
    judged = _judged(session, openers, _labels(session), _read(session), start, event_id)
    rows = [row for row in judged if row.uuid == uuid]
    with transaction.atomic():
        _replace(Feedback.objects.filter(session=session, uuid=uuid), rows)


def _replace(old: QuerySet[Feedback], rows: list[Feedback]) -> None:
    """Put `rows` in the place of `old`. A row that stays keeps its id, which an open page may hold."""
    kept = {(row.uuid, row.kind) for row in rows}
    if gone := [pk for pk, uuid, kind in old.values_list("id", "uuid", "kind") if (uuid, kind) not in kept]:
        Feedback.objects.filter(id__in=gone).delete()
    Feedback.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["session", "uuid", "kind"], update_fields=_JUDGED
    )


def _openers(session: Session) -> list[Event]:
    return storage.load(session.events.filter(_OPENS_A_TURN, agent="").order_by("id"))


def _labels(session: Session) -> Labels:
    return dict(FeedbackLabel.objects.filter(session=session).order_by("uuid").values_list("uuid", "kinds"))


def _read(session: Session) -> Labels:
    readings = Reading.objects.filter(session=session).order_by("uuid").values_list("uuid", "kinds")
    return {uuid: kinds for uuid, kinds in readings if kinds is not None}


def _fingerprint(session: Session, turns: list[Turn], labels: Labels, read: Labels, turn: int) -> str:
    """Returns a digest of what can change the verdicts up to `turn`, besides new events: labels, forks, rewinds."""
    states = [(one.abandoned, one.prompt and one.prompt.inherited) for one in turns if opening(one) <= turn]
    inputs = (session.headless, labels, read, states)
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def _judged(
    session: Session, openers: list[Event], labels: Labels, read: Labels, start: int, end: int = 2**63 - 1
) -> list[Feedback]:
    """Rows for the turns that open between two event ids. Of the other turns, most need only their prompt."""
    wanted = [turn for turn in split_turns(openers) if start <= opening(turn) <= end]
    since = min([start, *(opening(other) for turn in wanted for other in turn.earlier())])
    if openers and since == openers[0].id:
        since = 0  # what the agent did before anything was typed
    events = session.events.filter(agent="", id__gte=since, id__lte=end).order_by("id")
    turns = split_turns([*(event for event in openers if event.id < since), *storage.load(events)])
    earlier = Feedback.objects.filter(session=session, kind=Feedback.Kind.CORRECTION, turn__lt=start)
    corrections = set(earlier.values_list("uuid", flat=True) if start else ())
    return feedback_in(session, (turn for turn in turns if opening(turn) >= start), labels, corrections, read)
