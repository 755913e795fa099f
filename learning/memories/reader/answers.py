"""Checking the reader's answer against the turns that it was given, and storing what holds."""

import hashlib
from dataclasses import asdict, replace
from textwrap import wrap
from typing import Any

from learning.jobs import queue
from learning.memories.reader.batches import Batch
from learning.memories.reader.findings import SCORES, Finding, memory_of
from learning.memories.reader.question import FoundMemory, ReaderAnswer
from learning.models.feedback import Feedback
from learning.models.llm import Reading
from learning.text.formatting import one_line
from learning.text.safeguards import bypasses
from learning.text.sentences import split_sentences
from learning.text.wording import ends_in_negation, has_quote, terms_of
from sessions_app.models import Session
from sessions_app.transcripts.events import Event

MAX_TEXT = 300
MAX_QUOTE = 240


def store_answer(batch: Batch, answer: ReaderAnswer | None, reader: str) -> int:
    """Stores a reading of each turn, and returns how many memories passed the checks.

    With no `answer` the turns are only marked, so that they are not sent again until a person asks.
    """
    checked = [_findings_by_turn(found, batch) for found in answer.memories] if answer else []
    readings = []
    for number, turn in enumerate(batch.turns, 1):
        kinds = _feedback_kinds(answer, number) if answer else None
        findings = [asdict(by_turn[number]) for by_turn in checked if number in by_turn]
        readings.append(_reading(turn.session, turn.prompt, reader, kinds, findings))
        # A turn that was sent again counts once, so its copies are marked as read and as showing nothing.
        readings += [_reading(session, copy, reader, [] if answer else None, []) for session, copy in turn.copies]
    Reading.objects.bulk_create(readings, ignore_conflicts=True)
    queue.request("feedback", {reading.session for reading in readings})
    return sum(map(bool, checked))


def adds_a_bypass(text: str, source: str) -> bool:
    """Whether `text` names a way round a safeguard that `source` does not, other than to forbid it."""
    added = bypasses(text) - bypasses(source)
    return any(not ends_in_negation(text.partition(bypass)[0]) for bypass in added)


def _reading(
    session: Session, prompt: Event, reader: str, kinds: list[str] | None, findings: list[dict[str, Any]]
) -> Reading:
    return Reading(
        session=session, uuid=prompt.uuid, timestamp=prompt.timestamp, model=reader, kinds=kinds, findings=findings
    )


def _feedback_kinds(answer: ReaderAnswer, number: int) -> list[str]:
    kinds = []
    if number in answer.corrections:
        kinds.append(Feedback.Kind.CORRECTION.value)
    elif number in answer.approvals:
        kinds.append(Feedback.Kind.APPROVAL.value)
    if number in answer.decisions:
        kinds.append(Feedback.Kind.DECISION.value)
    return kinds


def _findings_by_turn(found: FoundMemory, batch: Batch) -> dict[int, Finding]:
    """Returns a finding for each cited turn that really has the quoted words. An unfit memory has none."""
    typed = {number: turn.prompt.text for number, turn in enumerate(batch.turns, 1)}
    quotes = {one.turn: one.quote for one in found.turns if one.turn in typed and has_quote(typed[one.turn], one.quote)}
    if not quotes or len(found.text) > MAX_TEXT or adds_a_bypass(found.text, " ".join(quotes.values())):
        return {}
    finding = _as_finding(found, batch, first_turn=min(quotes))
    if not finding.text and not finding.overturns:
        return {}
    return {
        number: replace(finding, quote=_evidence_for(quote, typed[number]))
        for number, quote in quotes.items()
        if not _reverses(finding.text, quote)
    }


def _as_finding(found: FoundMemory, batch: Batch, first_turn: int) -> Finding:
    """Returns a finding on a new topic, or on the topic of the listed memory that `found` says again."""
    listed = dict(enumerate(batch.memories, 1))
    same = listed.get(found.same_as)
    overturned = listed.get(found.overturns)
    if same and not overturned:
        finding = replace(
            same,
            text=same.text if memory_of(same.topic) else found.text or same.text,
            certainty=max(same.certainty, found.certainty, key=SCORES.__getitem__),
            top_tier=same.top_tier or found.top_tier,
            overturns="",
        )
    else:
        first_uuid = batch.turns[first_turn - 1].prompt.uuid
        topic = hashlib.sha256(f"{first_uuid} {found.text}".encode()).hexdigest()[:16]
        finding = Finding(topic, found.text, found.kind, found.certainty, found.everywhere, found.top_tier)
        finding = replace(finding, overturns=overturned.topic if overturned else "")
    return replace(finding, guard=found.guard.model_dump()) if found.guard else finding


def _evidence_for(quote: str, text: str) -> str:
    """Returns the person's own words around a quote: a short turn whole, else its sentence, else a stretch of that."""
    lines = wrap(text, MAX_QUOTE // 3, drop_whitespace=False)
    stretches = ["".join(lines[start : start + 3]) for start in range(len(lines))]
    parts = [text, *split_sentences(text), *stretches]
    fitting = (part for part in parts if len(part) <= MAX_QUOTE and has_quote(part, quote))
    return one_line(next(fitting, text), MAX_QUOTE)


def _reverses(text: str, quote: str) -> bool:
    """Whether each asks for something that the other rules out: "npm, never pnpm" for "pnpm, never npm"."""
    return _rules_out(text, quote) and _rules_out(quote, text)


def _rules_out(text: str, other: str) -> bool:
    """Whether `text` rules out something that `other` asks for."""
    asked_for = set(terms_of(other).words) - terms_of(other).ruled_out
    return bool(terms_of(text).ruled_out & asked_for)
