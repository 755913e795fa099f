"""Cutting a typed turn into clauses. Each is word for word, and keeps its condition, exception or remedy."""

import re
from collections.abc import Iterator

from learning.memories.extract.forms import CONDITION, FILLER, PROHIBITION, is_question, starts_with_order
from learning.text.formatting import one_line
from learning.text.sentences import split_sentences, without_code
from learning.text.wording import terms_of

MAX_TURN = 3000  # characters that are read; the rest is a pasted document
MAX_OWN_TEXT = 1500  # characters besides what was pasted; more is a brief or a template, written for one task
MAX_CLAUSE = 240

_TAGGED = re.compile(r"<(\w[\w-]*)>.*?</\1>|\"\"\".*?\"\"\"", re.S)  # <log>…</log>, """…"""
_PASTED = re.compile(  # an indented line, "> quoted", "TypeError: …", "cart.py:12", "x := 1", "**Bold**"
    r"^(\s{2,}(?![-*\d ])|\t|\s*([>$#|+{}\[<⎿⏺●│❯✓✗▎]|//|\d+[:/-]\d|\w+(Error|Exception)\b|(?i:error|warning|fatal):))"
    r"|\S\s{4,}\S|\w\.\w+:\d+|[{};]\s*$|\*\*|=>|:="
)
_WRAPPED = re.compile(r"(?<=[^\n]{60}[\w,]) ?\n {0,3}(?=[a-z`/.~])")  # the break in a long line that goes on below
_BULLET = re.compile(r"^\s*([-*•]|\(?\w{1,2}[.)])\s+")  # "- ", "2. ", "(a) "
_JOINT = re.compile(r"(\s+[-–—]+>?\s+|[;,]\s+(?:and |but |so )?|\s+(?:and then|and|but|then)\s+)", re.I)  # ", and "
_COURTESY = re.compile(r"[ ,]+(please|pls|thanks|thank you|as well|too|though)[.!]*$", re.I)  # "…, thanks!"
_REMEDY = re.compile(r"(use|instead|prefer)\b|.*\binstead\W*$", re.I)  # "Use pnpm.", "Log it instead."
_EXCEPTION = re.compile(r"(unless|except|only (if|when))\b|(never|not) \S+$", re.I)  # "Unless I ask.", "Never npm."
# Words whose reach may extend over the next order: "always lint and run the tests", "if it fails, revert"
_REACHES_ON = re.compile(r"\b(always|never|not|don['’]?t|should|must|if|when|whether|that \w+ \w+)\b", re.I)
_UNFINISHED = re.compile(r"\b(the|an?|and|or|but|of|into|than|if|when|your|our)\W*$|:$", re.I)  # "never edit the"


def clauses(turn: str) -> list[str]:
    """Returns the clauses that the person wrote in `turn`, in order, without courtesies at either end.

    Pasted text gives none, and neither does a brief.
    """
    lines = list(_own_lines(turn))
    if sum(map(len, lines)) > MAX_OWN_TEXT:
        return []
    found = (_trimmed(part) for line in lines for sentence in _sentences(line) for part in _parts(sentence))
    return list(dict.fromkeys(filter(_is_readable, found)))


def _own_lines(turn: str) -> Iterator[str]:
    """Yields the lines that the person wrote rather than pasted."""
    if len(turn) > MAX_TURN:
        turn = turn[:MAX_TURN].rpartition("\n")[0]
    prose = _TAGGED.sub("\n", without_code(turn, "\n"))
    for line in _WRAPPED.sub(" ", prose).splitlines():
        if not _PASTED.search(line):
            yield one_line(_BULLET.sub("", line), MAX_TURN)


def _sentences(line: str) -> list[str]:
    """Returns the sentences, each with the remedy or exception that follows it: "Never use npm. Use pnpm." """
    joined: list[str] = []
    for sentence in split_sentences(line):
        if joined and _completes(joined[-1], sentence):
            joined[-1] += f" {sentence}"
        else:
            joined.append(sentence)
    return joined


def _completes(before: str, sentence: str) -> bool:
    if is_question(before) or is_question(sentence):
        return False
    bare = _trimmed(sentence)
    return bool(_EXCEPTION.match(bare) or (PROHIBITION.match(_trimmed(before)) and _REMEDY.match(bare)))


def _parts(sentence: str) -> list[str]:
    """Returns `sentence` cut between orders that do not depend on each other: "fix the cart, write atomic commits".

    A question stays whole, since a part of it would read as an order.
    """
    if is_question(sentence):
        return [sentence]
    first, *rest = _JOINT.split(_trimmed(sentence))
    parts = [first]
    for joint, piece in zip(rest[::2], rest[1::2], strict=True):
        if starts_with_order(piece) and _are_independent(parts[-1], joint, piece):
            parts.append(piece)
        else:
            parts[-1] += joint + piece
    return parts


def _are_independent(before: str, joint: str, order: str) -> bool:
    """Returns whether `before` is complete without the `order` that follows it, and the order without `before`."""
    before = _trimmed(before)
    if CONDITION.match(before) or PROHIBITION.match(before) or _REACHES_ON.search(before) or not _is_closed(before):
        return False
    may_refer_back = PROHIBITION.match(order) or joint.strip() == "and" or "instead" in order
    return not (may_refer_back and terms_of(before).distinctive)


def _trimmed(text: str) -> str:
    """Returns `text` without the courtesies around it: "ok, push to main please" gives "push to main"."""
    text = re.sub(r"^\(([^()]*)\)\W*$", r"\1", text.strip())  # "(we keep prices in cents)"
    return _COURTESY.sub("", FILLER.sub("", text)).strip(" ,;")


def _is_closed(text: str) -> bool:
    return text.count("(") == text.count(")") and not any(text.count(mark) % 2 for mark in '"`')


def _is_readable(text: str) -> bool:
    letters = sum(character.isalpha() or character == " " for character in text)
    is_whole = _is_closed(text) and not _UNFINISHED.search(text)
    return len(text) <= MAX_CLAUSE and letters >= 0.7 * len(text) and is_whole and bool(terms_of(text).words)
