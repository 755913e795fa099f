"""Checking the reader's answer against the turns that it was given, and storing what holds."""

import hashlib
import unicodedata
from dataclasses import asdict, replace

from learning.jobs import queue
from learning.memories.reader.batches import Batch
from learning.memories.reader.findings import Finding, memory_of
from learning.memories.reader.question import FoundMemory, ReaderAnswer
from learning.models.feedback import Feedback
from learning.models.llm import Reading
from learning.text.formatting import one_line
from learning.text.safeguards import bypasses
from learning.text.sentences import split_sentences
from learning.text.words import terms_of, words

MAX_TEXT = 300


def store_answer(batch: Batch, answer: ReaderAnswer | None, reader: str) -> int:
    """Keep a reading of each turn, and return how many memories passed the checks.

    With no `answer` the turns are only marked, so that they are not sent again until a person asks.
    """
    readings = {
        number: Reading(session=session, uuid=prompt.uuid, timestamp=prompt.timestamp, model=reader)
        for number, (session, prompt) in enumerate(batch.turns, 1)
    }
    kept = 0
    if answer:
        for number, reading in readings.items():
            reading.kinds = _kinds(answer, number)
        for found in answer.memories:
            findings = _checked(found, batch)
            kept += bool(findings)
            for number, finding in findings.items():
                readings[number].findings.append(asdict(finding))
    Reading.objects.bulk_create(readings.values(), ignore_conflicts=True)
    queue.request("feedback", {session for session, _ in batch.turns})
    return kept


def adds_a_bypass(text: str, source: str) -> bool:
    """Whether `text` names a way round a safeguard that `source` does not, other than to forbid it."""
    new = bypasses(text) - bypasses(source)
    return any("zzz" not in terms_of(text.partition(bypass)[0] + " zzz").ruled_out for bypass in new)


def _kinds(answer: ReaderAnswer, number: int) -> list[str]:
    stance = [Feedback.Kind.APPROVAL.value] if number in answer.approvals else []
    stance = [Feedback.Kind.CORRECTION.value] if number in answer.corrections else stance
    return stance + ([Feedback.Kind.DECISION.value] if number in answer.decisions else [])


def _checked(found: FoundMemory, batch: Batch) -> dict[int, Finding]:
    """A finding for each turn that really has the words quoted, by its number. None, if the memory is unfit."""
    typed = {number: prompt.text for number, (_, prompt) in enumerate(batch.turns, 1)}
    quotes = {one.turn: one.quote for one in found.turns if one.turn in typed and _quotes(one.quote, typed[one.turn])}
    listed = dict(enumerate(batch.memories, 1))
    same, overturned = listed.get(found.same_as), listed.get(found.overturns)
    if not quotes or len(found.text) > MAX_TEXT or adds_a_bypass(found.text, " ".join(quotes.values())):
        return {}
    if overturned or not same:
        first = batch.turns[min(quotes) - 1][1].uuid
        topic = hashlib.sha256(f"{first} {found.text}".encode()).hexdigest()[:16]
        finding = Finding(topic, found.text, found.kind, found.certainty, found.everywhere, found.top_tier)
        finding = replace(finding, overturns=overturned.topic if overturned else "")
    else:
        certainty = min(same.certainty, found.certainty)  # in the alphabet too, clear comes before likely and maybe
        text = same.text if memory_of(same.topic) else found.text or same.text
        finding = replace(same, text=text, certainty=certainty, top_tier=same.top_tier or found.top_tier, overturns="")
    finding = replace(finding, guard=found.guard.model_dump()) if found.guard else finding
    return {
        number: replace(finding, quote=_sentence_with(quote, typed[number]))
        for number, quote in quotes.items()
        if (finding.text or finding.overturns) and not _reverses(finding.text, quote)
    }


def _quotes(quote: str, text: str) -> bool:
    """Whether the words of `quote` occur in `text`, in order. Case, marks and spacing do not count."""
    return bool(plain := _plain(quote)) and f" {plain} " in f" {_plain(text)} "


def _plain(text: str) -> str:
    return " ".join(word for word in words(unicodedata.normalize("NFKC", text)) if word not in "?!")


def _sentence_with(quote: str, text: str) -> str:
    """What to show as evidence: a short turn whole, else the sentence quoted from, else the quote."""
    fitting = (part for part in (text, *split_sentences(text)) if len(part) <= 240 and _quotes(quote, part))
    return one_line(next(fitting, quote), 240)


def _reverses(text: str, quote: str) -> bool:
    """Whether each asks for something that the other rules out: "npm, never pnpm" for "pnpm, never npm"."""
    one, other = terms_of(text), terms_of(quote)
    return all(a.ruled_out & (set(b.words) - b.ruled_out) for a, b in ((one, other), (other, one)))
