"""The observations in one typed turn: one for each of its clauses."""

import hashlib
from collections.abc import Iterator, Mapping

from learning.memories.extract.clauses import clauses
from learning.memories.extract.forms import form_of
from learning.memories.observations import CORRECTION, PREFERENCE, Observation
from learning.models.feedback import Feedback
from learning.models.memories import Form
from learning.text.wording import count_words, terms_of
from sessions_app.transcripts.events import Event

MAX_CLAUSES = 12  # from one turn
SHORT_TURN = 60  # characters; the same short turn can be typed afresh any day
LONG_TURN = 200  # characters; the same long turn was pasted again


def in_turn(event: Event, feedback: Mapping[str, Feedback]) -> Iterator[Observation]:
    """Yields an observation for each clause that says something. `feedback` is the turn's own, by kind."""
    correction = feedback.get(CORRECTION)
    for clause, form in telling_clauses(event.text).items():
        yield Observation(
            uuid=event.uuid,
            timestamp=event.timestamp,
            kind=CORRECTION if correction else PREFERENCE,
            text=clause,
            form=form,
            frustration=correction.frustration if correction else 0,
            prompt_hash=_prompt_hash(event),
        )


def telling_clauses(turn: str) -> dict[str, Form]:
    """Returns the clauses of a turn that say something, each with its form. Rules and retractions come first."""
    forms = {clause: form_of(clause) for clause in clauses(turn)}
    kept = [clause for clause, form in forms.items() if _says_something(clause, form)]
    kept.sort(key=lambda clause: forms[clause] not in (Form.RULE, Form.RETRACTION))
    return {clause: forms[clause] for clause in kept[:MAX_CLAUSES]}


def _says_something(clause: str, form: Form) -> bool:
    """Returns False for a clause as bare as "continue" or "do it"."""
    return form in (Form.RULE, Form.RETRACTION) or len(terms_of(clause).words) > 1 or count_words(clause) > 3


def _prompt_hash(event: Event) -> str:
    """Returns a value that is equal for a prompt and its copy: a long one on any day, a middling one on the same."""
    if len(event.text) <= SHORT_TURN:
        return ""
    day = "" if len(event.text) > LONG_TURN else f"{event.timestamp:%F}"
    return hashlib.sha256((day + event.text[:LONG_TURN]).encode()).hexdigest()[:12]
