"""What one turn or one answered question gives to learn from."""

import hashlib
from collections.abc import Iterator, Mapping

from learning.memories.extract import decisions
from learning.memories.extract.clauses import Clause, clauses
from learning.memories.extract.rule_score import rule_score
from learning.memories.observations import CORRECTION, DECISION, PREFERENCE, Observation
from learning.models.feedback import Feedback
from sessions_app.transcripts.events import Event

MAX_FROM_A_TURN = 12
SHORT_TURN, LONG_TURN = 60, 200  # characters; nobody types more than the first twice a day, or the second twice
STATEMENT_WEIGHT = 0.3  # at which a clause counts although it gives no order


def in_turn(event: Event, feedback: Mapping[str, Feedback]) -> Iterator[Observation]:
    """`event` is a typed turn, or a reply in which the agent stated a decision. `feedback` is its own, by kind."""
    told = list(_told(event, feedback)) if event.typed else []
    yield from told
    if row := feedback.get(Feedback.Kind.DECISION):
        worded = decisions.typed(row.text, _proposal(row), row.reason) if event.typed else decisions.stated(row.text)
        yield from _decided(event, worded)


def in_answers(event: Event) -> Iterator[Observation]:
    for question, answer in event.detail.get("answers", {}).items():
        yield from _decided(event, decisions.answered(question, str(answer)))


def _told(event: Event, feedback: Mapping[str, Feedback]) -> Iterator[Observation]:
    text, correction = event.text, feedback.get(Feedback.Kind.CORRECTION)
    digest = hashlib.sha256(text[:LONG_TURN].encode()).hexdigest()[:12]
    detail = {"turn": digest} if len(text) > LONG_TURN else {}
    if SHORT_TURN < len(text) <= LONG_TURN:
        detail["resent"] = f"{digest} {event.timestamp:%F}"
    weighed = [(rule_score(clause, text, bool(correction)), clause) for clause in clauses(text)]
    for weight, clause in sorted(weighed, key=lambda pair: -pair[0])[:MAX_FROM_A_TURN]:
        if weight >= STATEMENT_WEIGHT or _instructs(clause, text, bool(correction)):
            grammar = {"instructs": clause.instructs, "foreign": clause.foreign}
            # A long correction is mostly about other things than the mistake.
            corrects = correction if len(text) <= LONG_TURN or weight >= STATEMENT_WEIGHT else None
            kind, frustration = (CORRECTION, corrects.frustration) if corrects else (PREFERENCE, 0.0)
            yield Observation(
                event.uuid, event.timestamp, kind, clause.text, weight, frustration, detail=detail | grammar
            )
    if (approval := feedback.get(Feedback.Kind.APPROVAL)) and not correction:
        for clause in clauses(offer := decisions.offered(_proposal(approval))):
            weight = rule_score(clause, offer, corrects=False)
            approved = {"approved": True, "instructs": True}
            yield Observation(event.uuid, event.timestamp, PREFERENCE, clause.text, weight, detail=approved)


def _instructs(clause: Clause, turn: str, corrects: bool) -> bool:
    """In a short turn a correction instructs whatever its grammar, and so may a language that we cannot parse."""
    return clause.instructs or clause.norm or (len(turn) <= LONG_TURN and (corrects or clause.foreign))


def _decided(event: Event, worded: decisions.Worded | None) -> Iterator[Observation]:
    if worded:
        yield Observation(event.uuid, event.timestamp, DECISION, *worded, detail={"branch": event.branch})


def _proposal(row: Feedback) -> str:
    return next((str(action["subject"]) for action in row.actions if not action["tool"]), "")
