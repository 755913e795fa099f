"""What one typed turn gives to learn from."""

import hashlib
from collections.abc import Iterator, Mapping

from learning.memories.extract.practices import practices_in
from learning.memories.extract.rules import BRIEF, is_outright, rule_score
from learning.memories.extract.statements import MAX_STATEMENT, is_order, own_sentences, statements
from learning.memories.observations import CORRECTION, DECISION, PREFERENCE, Observation
from learning.models.feedback import Feedback
from learning.text.words import terms_of
from sessions_app.transcripts.events import Event

MAX_FROM_A_TURN = 12
MIN_SCORE = 0.2  # at which any statement is kept
# Identical prompts count once if they are over 200 characters, or over 60 and from the same day: they were pasted
# again, not repeated.
SHORT_TURN, LONG_TURN = 60, 200


def in_turn(event: Event, feedback: Mapping[str, Feedback]) -> Iterator[Observation]:
    """The turn's instructions, and its questions that ask for a practice. `feedback` is the turn's own, by kind."""
    turn, correction = event.text, feedback.get(CORRECTION)
    if sum(map(len, own_sentences(turn))) > BRIEF:
        return
    scores = {text: rule_score(text) for text in statements(turn)}
    asked = {name for text in scores for name in practices_in(text)}
    scores |= {one: 0 for one in own_sentences(turn) if len(one) <= MAX_STATEMENT and {*practices_in(one)} - asked}
    wanted = [text for text, score in scores.items() if _instructs(text, score) or practices_in(text)]
    for text in sorted(wanted, key=lambda text: -scores[text])[:MAX_FROM_A_TURN]:
        outright = is_outright(text, scores[text], turn)
        yield Observation(
            event.uuid,
            event.timestamp,
            CORRECTION if correction else DECISION if DECISION in feedback and not outright else PREFERENCE,
            text,
            weight=scores[text],
            frustration=correction.frustration if correction else 0,
            outright=outright,
            practices=practices_in(text),
            prompt=_prompt(event),
        )


def _instructs(statement: str, score: float) -> bool:
    """False for a report, and for an order as routine as "commit and push"."""
    return score >= MIN_SCORE or (is_order(statement) and bool(terms_of(statement).distinctive))


def _prompt(event: Event) -> str:
    if len(event.text) <= SHORT_TURN:
        return ""
    day = "" if len(event.text) > LONG_TURN else f"{event.timestamp:%F}"
    return hashlib.sha256((day + event.text[:LONG_TURN]).encode()).hexdigest()[:12]
