"""Turns to feedback rows, not yet saved."""

from collections.abc import Iterable, Iterator, Mapping

from learning.feedback import actions, decisions
from learning.feedback.classifier import judge
from learning.feedback.frustration import frustration
from learning.models.feedback import Feedback
from sessions_app.models import Session
from sessions_app.transcripts.events import Event
from sessions_app.transcripts.turns import Turn

MAX_TEXT = 4000
READER_CONFIDENCE = 0.9


def feedback_in(
    session: Session,
    turns: Iterable[Turn],
    labels: Mapping[str, list[str]],
    corrections: set[str],
    read: Mapping[str, list[str]],
) -> list[Feedback]:
    """The feedback rows of `turns`. `corrections` holds the uuids of earlier ones, and gains the new ones.

    `labels` are a person's and `read` the reader's, both by uuid. A person's come first, and the classifier last.
    """
    rows: dict[tuple[str, str], Feedback] = {}
    for turn in turns:
        via = turn.prompt.detail.get("via") if turn.prompt else None
        if via and session.headless:  # a script wrote it, or slipped it in mid-turn
            continue
        for row in (*_typed(turn, labels, corrections, read), *_stated(turn, labels)):
            row.session, row.turn, row.labelled = session, opening(turn), row.uuid in labels
            rows.setdefault((row.uuid, row.kind), row)
    return list(rows.values())


def opening(turn: Turn) -> int:
    """The id of the event that opens a turn."""
    return turn.prompt.id if turn.prompt else 0


def _typed(
    turn: Turn, labels: Mapping[str, list[str]], corrections: set[str], read: Mapping[str, list[str]]
) -> Iterator[Feedback]:
    if not (prompt := turn.prompt) or not prompt.typed or prompt.inherited:
        return
    verdict = judge(turn)
    kinds = dict.fromkeys(read[prompt.uuid], READER_CONFIDENCE) if prompt.uuid in read else verdict.kinds
    kinds = dict.fromkeys(labels[prompt.uuid], 1.0) if prompt.uuid in labels else kinds
    for kind, confidence in kinds.items():
        row = _row(prompt, kind, prompt.text, confidence)
        if kind == Feedback.Kind.CORRECTION:
            row.actions = actions.corrected(turn)
            row.frustration = round(frustration(turn, verdict.frustration, corrections), 3)
            corrections.add(prompt.uuid)
        elif kind == Feedback.Kind.APPROVAL:
            row.actions = actions.approved(turn)
        else:
            row.actions = [] if Feedback.Kind.CORRECTION in kinds else actions.proposal(turn)
            # "Yes" or "2" takes over the reason that the agent gave.
            adopted = row.actions[0]["subject"] if row.actions and Feedback.Kind.APPROVAL in kinds else ""
            row.reason = decisions.reason_in(prompt.text) or decisions.reason_in(adopted)
        yield row


def _stated(turn: Turn, labels: Mapping[str, list[str]]) -> Iterator[Feedback]:
    for reply in turn.replies:
        if reply.inherited or labels.get(reply.uuid) == [] or (turn.abandoned and reply.uuid not in labels):
            continue
        found = decisions.stated_decision(reply.text)
        if reply.uuid in labels:
            text = found.text if found else reply.text
            found = decisions.Decision(text, decisions.reason_in(text), 1)
        if found:
            row = _row(reply, Feedback.Kind.DECISION, found.text, found.confidence)
            row.reason = found.reason
            yield row


def _row(event: Event, kind: str, text: str, confidence: float) -> Feedback:
    return Feedback(
        uuid=event.uuid,
        kind=kind,
        author=event.author,
        timestamp=event.timestamp,
        text=text[:MAX_TEXT],
        confidence=round(confidence, 3),
    )
