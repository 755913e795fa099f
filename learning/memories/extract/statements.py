"""Cutting a typed turn into statements, each whole: a condition or a remedy stays with what it belongs to."""

import re
from collections.abc import Iterator

from learning.text.formatting import one_line
from learning.text.sentences import split_sentences, without_code
from learning.text.vocabulary import VERBS
from learning.text.words import terms_of

MAX_READ = 3000  # characters of a turn; beyond that it is a pasted document
MAX_STATEMENT = 240

_TAGGED = re.compile(r"<(\w[\w-]*)>.*?</\1>|\"\"\".*?\"\"\"", re.S)  # <log>…</log>, """…"""
_PASTED = re.compile(  # an indented line, "> quoted", "TypeError: …", "cart.py:12", "x := 1", "**Bold**"
    r"^(\s{2,}(?![-*\d ])|\t|\s*([>$#|+{}\[<⎿⏺●│❯✓✗▎]|//|\d+[:/-]\d|\w+(Error|Exception)\b|(?i:error|warning|fatal):))"
    r"|\S\s{4,}\S|\w\.\w+:\d+|[{};]\s*$|\*\*|=>|:="
)
_WRAPPED = re.compile(r"(?<=[^\n]{60}[\w,]) ?\n {0,3}(?=[a-z`/.~])")  # a long line that goes on in the next
_DANGLING = re.compile(r"(?i)\b(the|an?|and|or|but|of|under|into|as|like|than|if|when|your|our|e\.g|i\.e)\.$")
_BULLET = re.compile(r"^\s*([-*•]|\(?\w{1,2}[.)])\s+")  # "- ", "2. ", "(a) "
_JOINT = re.compile(r"(\s+[-–—]+>?\s+|[;,]\s+(?:and |but |so )?|\s+(?:and then|and|but|then)\s+)", re.I)  # ", and "
_FILLER = re.compile(  # "ok, and also "
    r"((ok(ay)?|ye(s|ah|p)|no(pe)?(?=[,.!]| we| you| i | just)|nah|never ?mind|i mean|sure|alright|right(?=,)"
    r"|great|good(?=,)|cool|nice|perfect|thanks|h+m+|a+h+|o+h+|u+h+|hey|well|wait(?=,| wh)|sorry|actually|also|and"
    r"|but|so|then|now|just|first(?=,)|finally|again|already|btw|by the way|fyi|please|pls|ideally"
    r"|honestly|to be clear|one more thing|go ahead and|definitely)(?![\w/]|-\w)[\s,.!:-]*+)++",
    re.I,
)
_REQUEST = re.compile(  # "can you please ", "I want you to "
    r"(((can|could|would|will) (you|we)|let['’]?s|let us|i (told|asked) you( to)?|i said(?! (it|that|this))"
    r"|i( would|['’]d)? (want|need|like) you to|you (need|have) to)\s+)"
    r"((please|also|just|maybe|instead|now|then|actually|definitely|go ahead and)\s+)*",
    re.I,
)
_WRITE_DOWN = re.compile(  # "add a rule to CLAUDE.md that "
    r".{0,60}?\b(CLAUDE|AGENTS)\.md\b.{0,20}?\b((to ensure|saying|so) that|that|saying|to(?= always| never))\s+", re.I
)
_TAIL = re.compile(r"([ ,]+(please|pls|thanks|thank you|as well|too|though|[:;]-?[()DP])|, ok|[\s.!?,;…]){1,9}$", re.I)
# "Never commit" is an order; "never called" and "never gets there" are reports.
_ALWAYS = re.compile(r"(always|never|only) (?!\w+([^e]ed|[^r]ing|wn|[^su]s)\b|the |an? )", re.I)
_PROHIBITION = re.compile(r"(don['’]?t|do not|never|avoid|(stop|quit) \w+ing|no more|no \w+s)\b", re.I)
_CONDITION = re.compile(  # "when you touch the schema"
    r"(if|when(ever)?|before|after|once|unless|for|in|on|while|every|each|any ?time|from (now|here)|going forward)\b",
    re.I,
)
_QUESTION = re.compile(  # "why is it slow", "do we need it"
    r"(wh(y|at|ere|ich|o)|how|(is|are|does|did|was|were|should|would|have)(n['’]?t)?|do(n['’]?t)? (we|you|i)|q)\b", re.I
)
_REMEDY = re.compile(r"(use|instead|prefer)\b|.*\binstead\W*$", re.I)  # "Use pnpm.", "Log it instead."
_EXCEPTION = re.compile(r"(unless|except|only (if|when))\b|(never|not) \S+( \S+)?$", re.I)  # "Never npm."


def statements(turn: str) -> list[str]:
    """What the person says in `turn`, each as a line to read alone. Questions and pasted text are left out."""
    said = (_tidy(part) for sentence in _joined(own_sentences(turn)) for part in _parts(sentence) if _says(part))
    return list(dict.fromkeys(filter(_is_readable, said)))


def own_sentences(turn: str) -> Iterator[str]:
    """The sentences that the person wrote rather than pasted. Each is whole, even in a turn too long to read."""
    prose = _TAGGED.sub("\n", without_code(turn[:MAX_READ], "\n"))
    found = (
        sentence
        for line in _WRAPPED.sub(" ", prose).splitlines()
        if not _PASTED.search(line)
        for sentence in split_sentences(one_line(_BULLET.sub("", line), MAX_READ))
    )
    yield from list(found)[: -1 if len(turn) > MAX_READ else None]


def is_order(text: str) -> bool:
    """Whether `text` tells the agent to do something, perhaps after a condition."""
    text = _without_filler(text)
    if _CONDITION.match(text):
        return any(map(_starts_order, _JOINT.split(text)[2::2]))
    return _starts_order(text)


def forbids(text: str) -> bool:
    return bool(_PROHIBITION.match(_without_filler(text)))


def _starts_order(text: str) -> bool:
    text = _without_filler(text)
    verb = text.partition(" ")[0].lower().replace("’", "'")
    return bool(_REQUEST.match(text) or _ALWAYS.match(text) or (verb in VERBS and not _QUESTION.match(text)))


def _joined(sentences: Iterator[str]) -> list[str]:
    """`sentences`, with a remedy or an exception added to the one before it: "Never use npm. Use pnpm." """
    joined: list[str] = []
    for sentence in sentences:
        last, bare = joined[-1] if joined else "", _without_filler(sentence)
        belongs = _EXCEPTION.match(bare) and not is_order(bare.partition(" ")[2])
        if last and (belongs or (forbids(_tidy(last)) and _REMEDY.match(bare))) and "?" not in last + sentence:
            joined[-1] = f"{last.rstrip('.!')}. {_tidy(bare)}"
        else:
            joined.append(sentence)
    return joined


def _parts(sentence: str) -> list[str]:
    """`sentence`, cut between orders that do not depend on each other: "fix the cart, and write atomic commits"."""
    first, *rest = _JOINT.split(_without_filler(sentence))
    parts = [first]
    for joint, piece in zip(rest[::2], rest[1::2], strict=True):
        if _starts_order(piece) and _is_finished(parts[-1], joint, piece):
            parts.append(piece)
        else:
            parts[-1] += joint + piece
    return parts


def _is_finished(before: str, joint: str, order: str) -> bool:
    """Whether `before` is complete without the `order` that follows it, and the order without `before`."""
    before = _tidy(before)
    if _CONDITION.match(before) or before.count("(") > before.count(")") or before.count('"') % 2:
        return False
    if forbids(before) or re.search(r"(?i)\b(always|never|should|must|if|when|whether|that \w+ \w+)\b", before):
        return False
    return not terms_of(before).distinctive or not (forbids(order) or joint.strip() == "and" or "instead" in order)


def _says(part: str) -> bool:
    """False for a question, unless it is a polite order, and for the heading of a list."""
    bare = _without_filler(part)
    asks = _QUESTION.match(bare) or re.search(r"(?i)[?？]|\b(should|could|would|can)n?['’]t (we|you)\b", bare)
    return not part.endswith(":") and (not asks or bool(_REQUEST.match(bare)))


def _tidy(text: str) -> str:
    """`text` without its courtesies: "ok, can you not push to main please?" becomes "Don't push to main." """
    text = re.sub(r"^\(([^()]*)\)\W*$", r"\1", text)
    text = _without_filler(text[asked.end() :] if (asked := _WRITE_DOWN.match(text)) else text)
    if request := _REQUEST.match(text):
        text = re.sub(r"^not( to)?\b", "don't", text[request.end() :])
    text = text[:-40] + _TAIL.sub("", text[-40:])
    if re.match(r"[a-z']+\b(?![./_-]\w)", text):  # not "package.json"
        text = text[0].upper() + text[1:]
    return text if text.endswith(("。", "！")) else f"{text}."


def _is_readable(text: str) -> bool:
    letters = sum(character.isalpha() or character == " " for character in text)
    closed = text.count("(") == text.count(")") and not any(text.count(mark) % 2 for mark in '"`')
    whole = closed and not _DANGLING.search(text)
    return len(text) <= MAX_STATEMENT and letters >= 0.7 * len(text) and whole and bool(terms_of(text).words)


def _without_filler(text: str) -> str:
    filler = _FILLER.match(text := text.strip())
    return text[filler.end() :] if filler else text
