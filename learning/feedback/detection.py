"""Finding the feedback in turns, as rows that are not yet saved."""

from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import takewhile

from learning.feedback import actions, decisions
from learning.feedback.classifier import judge
from learning.models.feedback import Feedback
from learning.text.similarity import same_wording
from sessions_app.models import Session
from sessions_app.transcripts.events import Event
from sessions_app.transcripts.turns import Turn

MAX_TEXT = 4000
READER_CONFIDENCE = 0.9
# Each repeat, and each correction in a row, moves the score this share of the way to 1.
PER_REPEAT = 0.25
PER_CORRECTION_IN_A_ROW = 0.07  # calm people correct twice in a row all the time
LOOK_BACK = 20  # turns


def feedback_in(
    session: Session,
    turns: Iterable[Turn],
    labels: Mapping[str, list[str]],
    corrections: set[str],
    read: Mapping[str, list[str]],
) -> list[Feedback]:
    """Return the feedback rows of `turns`.

    `labels` are the kinds that a person gave, and `read` those that the reader gave, both by uuid. A person outranks
    the reader, which outranks the classifier. `corrections` holds the uuids of earlier corrections, and gains the
    new.
    """
    rows: dict[tuple[str, str], Feedback] = {}
    for turn in turns:
        via = turn.prompt.detail.get("via") if turn.prompt else None
        if via and session.headless:  # a script wrote it, or slipped it in mid-turn
            continue
        for row in (*_from_prompt(turn, labels, corrections, read), *_from_replies(turn, labels)):
            row.session = session
            row.turn = opening(turn)
            row.labelled = row.uuid in labels
            rows.setdefault((row.uuid, row.kind), row)
    return list(rows.values())


def opening(turn: Turn) -> int:
    """Return the id of the event that opens a turn."""
    return turn.prompt.id if turn.prompt else 0


def _from_prompt(
    turn: Turn, labels: Mapping[str, list[str]], corrections: set[str], read: Mapping[str, list[str]]
) -> Iterator[Feedback]:
    prompt = turn.prompt
    if not prompt or not prompt.typed or prompt.inherited:
        return
    verdict = judge(turn)
    if prompt.uuid in labels:
        kinds = dict.fromkeys(labels[prompt.uuid], 1.0)
    elif prompt.uuid in read:
        kinds = dict.fromkeys(read[prompt.uuid], READER_CONFIDENCE)
    else:
        kinds = verdict.kinds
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


def _from_replies(turn: Turn, labels: Mapping[str, list[str]]) -> Iterator[Feedback]:
    """Yield the decisions that the agent states in its replies."""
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


def frustration(turn: Turn, wording: float, corrections: Container[str]) -> float:
    """Return how frustrated a correction is, from 0 to 1: its wording, raised by having had to say it before.

    `corrections` holds the uuids of the session's earlier corrections.
    """

    def corrected(other: Turn) -> bool:
        return other.prompt is not None and other.prompt.uuid in corrections

    earlier = [other for other in turn.earlier(LOOK_BACK) if other.typed]
    in_a_row = len(list(takewhile(corrected, earlier)))
    repeats = sum(same_wording(_if_short(turn), _if_short(other)) for other in earlier if corrected(other))
    calm = (1 - wording) * (1 - PER_REPEAT) ** min(repeats, 3) * (1 - PER_CORRECTION_IN_A_ROW) ** min(in_a_row, 4)
    return 1 - calm


def _if_short(turn: Turn) -> str:
    """Return the turn's text, or "" for a long one: two pasted logs are alike whatever the mood."""
    text = turn.said
    return text if len(text) < 400 else ""
