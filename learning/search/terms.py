"""Text to index terms. It is done here and not by the database, so that both databases find the same things."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

MAX_TERM = 64
# Thai, kana, Han and Hangul, where spaces do not mark off words. Not U+309B and U+309C, which normalise to a space.
_UNSPACED = "\u0e01-\u0e4e\u3005\u3041-\u309a\u309d-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9f"
_HAN = re.compile("[\u3400-\u9fff\uf900-\ufaff]")
_WORD = rf"(?:[^\W_{_UNSPACED}]++|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])+"  # \w lacks accents and Indic vowels
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
# A run of unspaced text, or a word or identifier: cart, cart_total, cart.py, dry-run
_TOKEN = re.compile(rf"{_UNSPACED_RUN.pattern}|{_WORD}(?:(?:_+|[.-]){_WORD})*")
# The "HTTP" and "Server" of `HTTPServer`
_PART = re.compile(r"[A-Z]{2,}s?(?![a-z])\d*|[A-Z]?[^A-Z_.-]+|[A-Z]")
_ACCENT = re.compile("[\u0300-\u036f]")
_PLURAL = re.compile(r"(?<=..[^sui])s$")  # the s of "carts", but not of "class" or "status"
# "retrying", "retried"
_INFLECTED = re.compile(r"(.*[aeiouy].*)(?:ing|(?<!e)ed)")
# The ending of "validation", "payment", "quickly"
_DERIVED = re.compile(r"(?<=....)(?:ation|ator|ate?|ment|ness|ure?|(?<![pb])ly)$|(?<=...[st])ion$")
_SHORT = re.compile(r"[^aeiou]*[aeiouy][^aeiouwxy]")  # such a stem keeps its e, which tells `note` from `not`
_DOUBLED = re.compile(r"(?<=..)([^aeiouls])\1$")  # the pp left of "stopped"

Span = tuple[int, int]


def index_terms(text: str) -> set[str]:
    return set().union(*map(_terms_of_word, set(text.split())))


def located(text: str) -> Iterator[tuple[str, Span]]:
    """Yields each term with the place in `text` that it stands for."""
    for match in _TOKEN.finditer(text):
        for term, (start, end) in _analyse(match[0]):
            yield term, (match.start() + start, match.start() + end)


def stem(word: str) -> str:
    """Returns an English word without its ending: `retries`, `retried` and `retrying` are all `retri`."""
    if not (word.isascii() and word.isalpha()):
        return word
    word = _PLURAL.sub("", word)
    if match := _INFLECTED.fullmatch(word):
        word = match[1] + "e" if _SHORT.fullmatch(match[1]) else _DOUBLED.sub(r"\1", match[1])
    word = _DERIVED.sub("", _DERIVED.sub("", word))
    if len(word) > 3 and not _SHORT.fullmatch(word[:-1]):
        word = word.removesuffix("e")
    return word[:-1] + "i" if len(word) > 2 and word.endswith("y") else word


@lru_cache(maxsize=16_384)
def _terms_of_word(word: str) -> tuple[str, ...]:
    return tuple(term for token in _TOKEN.findall(word) for term, _ in _analyse(token))


@lru_cache(maxsize=16_384)
def _analyse(token: str) -> list[tuple[str, Span]]:
    """Returns a token's terms.

    An identifier gives itself and its parts. Unspaced text gives each pair of characters, and each Han character.
    """
    if _UNSPACED_RUN.match(token):
        spans = [(at, at + 2) for at in range(len(token) - 1)]
        spans += [match.span() for match in _HAN.finditer(token)] if spans else [(0, 1)]
        return [(unicodedata.normalize("NFKC", token[start:end]), (start, end)) for start, end in spans]
    found = [(_fold(part[0]), part.span()) for part in _PART.finditer(token)]
    if len(found) > 1:
        found.append(("".join(word for word, _ in found), (0, len(token))))
    return [(stem(word[:MAX_TERM]), span) for word, span in found if word]


def _fold(word: str) -> str:
    """Returns a word in lower case and without accents."""
    if word.isascii():
        return word.lower()
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", word)).casefold()
    return "".join(letter for letter in plain if unicodedata.category(letter)[0] in "LMN")
