"""Reading a query. It has no syntax to get wrong: only its words, and what stands in double quotes, are used."""

import re
import unicodedata
from dataclasses import dataclass

from learning.search.terms import located
from learning.text.formatting import one_line
from learning.text.vocabulary import STOP_WORDS

MAX_LENGTH = 500
MAX_TERMS = 40  # each costs a query
MAX_PHRASES = 5
_PHRASE = re.compile(r'["“]([^"“”]*)["”]')  # "pip install", in straight or curly quotes
_APOSTROPHE = re.compile("['‘’]")


@dataclass(frozen=True)
class Query:
    text: str
    terms: list[str]
    phrases: list[str]  # each must occur as it is


def parse(typed: str) -> Query:
    composed = unicodedata.normalize("NFC", typed)  # as passages are
    text = one_line(composed.encode(errors="replace").decode(), MAX_LENGTH)
    found = list(located(text))
    distinctive = [term for term, (start, end) in found if text[start:end].lower() not in STOP_WORDS]
    terms = list(dict.fromkeys(distinctive or [term for term, _ in found]))
    phrases = [phrase.strip() for phrase in _PHRASE.findall(text) if any(located(phrase))]
    return Query(text, terms[:MAX_TERMS], phrases[:MAX_PHRASES])


def phrase_pattern(phrase: str) -> str:
    """Returns a pattern for `phrase` with any apostrophe, spacing or Markdown: "don't run" finds "don’t `run`"."""
    words = (_APOSTROPHE.sub(_APOSTROPHE.pattern, re.escape(word)) for word in phrase.split())
    return r"[`*]*\s[\s`*]*".join(words)
