"""From a typed turn to the instructions in it, each worded to be read alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from learning.text.formatting import one_line
from learning.text.sentences import split_sentences, without_code
from learning.text.vocabulary import FILLER_WORDS, VERBS
from learning.text.words import terms_of

MAX_READ = 3000  # characters of a turn; beyond that it is a pasted document
MAX_CLAUSE = 220

_TAGGED = re.compile(r"<(\w[\w-]*)>.*?</\1>", re.S)
_PASTED = re.compile(
    r"^(\s{2,}(?![-*\d ])|\t|\s*([>$#|+{}\[<⎿⏺●│❯✓✗]|//|\d+[:/-]\d|\w+(Error|Exception)\b|(?i:error|warning|fatal):))"
    r"|\S\s{3,}\S|\w\.\w+:\d+|[{};]\s*$|\*\*|=>|:="
)
_BULLET = re.compile(r"^\s*([-*•]|\(?\w{1,2}[.)])\s+")
_JOINT = re.compile(r"(\s+[-–—]+>?\s+|[;,:]\s+(?:and |but |so )?|\s+(?:and then|and|but|then)\s+)", re.I)
_THEN = re.compile(r"[;,:] | [-–—]+>? | then ")
_FILLER = re.compile(
    r"((ok(ay)?|ye(s|ah|p)|no(pe)?(?=[,.!]| we| you| i | just)|nah|never ?mind|i mean|sure|alright"
    r"|right(?=,)|great|good(?=,)|cool|nice|perfect"
    r"|thanks|h+m+|a+h+|o+h+|u+h+|hey|well|wait(?=,)|sorry|actually|also|and|but|so|then|now|just|first(?=,)|finally"
    r"|again|btw|please|pls|ideally|honestly|to be clear|one more thing|go ahead and|definitely)\b[\s,.!:-]*+)++",
    re.I,
)
_REQUEST = re.compile(
    r"(((can|could|would|will) (you|we)|let['’]?s|let us|i (told|asked) you( to)?|i said(?! (it|that|this))"
    r"|i( would|['’]d)? (want|need|like) you to|(you|we) (need|have) to)\s+)"
    r"((please|also|just|maybe|instead|now|then|actually|definitely|go ahead and)\s+)*",
    re.I,
)
_WRITE_DOWN = re.compile(  # "add a rule to CLAUDE.md that ..."
    r".{0,60}?\b(CLAUDE|AGENTS)\.md\b.{0,20}?\b((to ensure|saying|so) that|that|saying|to(?= always| never))\s+", re.I
)
_EMOTICON = re.compile(r" [:;]-?[()DP](?!\w)")
_TAIL = re.compile(
    r"(?:[ ,](please|pls|thanks|thank you|as well|too|again|then|though|ok|right)|[^\w`'\")\]/*])$", re.I
)
# "Never commit" is an order; "never called" and "never gets there" are reports.
_COMMANDING = re.compile(
    r"(always|never|only) (?!\w+(ed|ing|wn|[^s]s)\b|the |an? )|(from now on|in (the )?future|going forward)\b", re.I
)
_NORMATIVE = re.compile(
    r"\b(should(n['’]?t)?|must|always|never|prefer|ha(ve|s) to|needs? to|supposed to"
    r"|(i|we)( do not| don['’]?t|['’]d| would)? (want|like|expect|use)|make sure)\b",
    re.I,
)
_OUGHT = re.compile(
    r"\b(you|we)\)? (should|must|are supposed to|(\S+ ){0,2}want)|\bi(['’]d| would| don['’]?t)? (want|like|expect)",
    re.I,
)
_CONDITION = re.compile(
    r"(if|when(ever)?|before|after|once|unless|for|in|while|every|each|from now|going forward)\b", re.I
)
_CHECKLIST = re.compile(r"\b(check|review|verify|confirm|see)\b.*\b(that|if|whether)\b", re.I)
_WONDERING = re.compile(r"(^|[:,] )(wh(y|at|ere|ich)|how|could we)\b.*\?$", re.I)
_QUESTION = re.compile(
    r"(wh(y|at|ere|ich|o)|how|is(n['’]?t)?|are(n['’]?t)?|does(n['’]?t)?|did(n['’]?t)?|was|were|should(n['’]?t)?"
    r"|would(n['’]?t)?|do(n['’]?t)? (we|you|i)|q)\b",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Clause:
    text: str
    order: bool  # it tells the agent to do something
    norm: bool  # it says how things should be

    @property
    def instructs(self) -> bool:
        """Not so "the dialog should close", which is about the product."""
        return self.order or ought(self.text) or ", never " in self.text or forbids(self.text)

    @property
    def foreign(self) -> bool:
        """It has several words, and next to none of English's small ones."""
        words = re.findall(r"\w+", self.text.lower())
        return len(terms_of(self.text).words) > 2 and not {word for word in words if len(word) > 2} & (
            FILLER_WORDS | VERBS
        )


def clauses(text: str) -> list[Clause]:
    """Questions and pasted output are left out, and so are routine orders such as "commit and push"."""
    said = (sentence for sentence in sentences(text) if not _WONDERING.search(_without_filler(sentence)))
    found = (_clause(part) for sentence in said for part in _parts(sentence))
    return list({clause.text: clause for clause in found if clause}.values())


def sentences(text: str) -> Iterator[str]:
    """What the person wrote in their own words."""
    for line in _TAGGED.sub("\n", without_code(text[:MAX_READ], "\n")).splitlines():
        if not _PASTED.search(line):
            yield from split_sentences(re.sub(r"\.{3,}", "\n", one_line(_BULLET.sub("", line), MAX_READ)))


def tidy(text: str) -> str:
    """ "ok, can you not push to main please?" becomes "Don't push to main." """
    text = re.sub(r"^\(([^()]*)\)\W*$", r"\1", text)
    text = _without_filler(text[asked.end() :] if (asked := _WRITE_DOWN.match(text)) else text)
    if request := _REQUEST.match(text):
        text = re.sub(r"^not( to)?\b", "don't", text[request.end() :])
    text = _without_tail(_EMOTICON.sub("", text)[: MAX_CLAUSE * 2])
    if text.count("(") != text.count(")"):
        text = _without_tail(text.rpartition("(")[0]) or text.replace(")", "")
    if re.match(r"[a-z']+\b(?![./_-]\w)", text):
        text = text[0].upper() + text[1:]
    return f"{text}." if text else ""


def ought(text: str) -> bool:
    return bool(_OUGHT.search(text))


def forbids(text: str) -> bool:
    return bool(re.match(r"(?i)(don['’]?t|do not|never|stop \w+ing|no \w+s)\b", _without_filler(text)))


def _parts(sentence: str) -> list[str]:
    """Cut where a new instruction starts. A condition stays with what it governs, and "and" mostly joins."""
    first, *rest = _JOINT.split(_without_filler(sentence))
    parts = [first]
    for joint, piece in zip(rest[::2], rest[1::2], strict=True):
        before = parts[-1]
        unfinished = _CONDITION.match(_without_filler(before)) or before.count("(") > before.count(")")
        joined = joint.strip(" ,").lower() == "and" and _is_distinctive(before) and not _REQUEST.match(piece)
        joined |= bool(_CHECKLIST.search(before)) and joint.strip() == ","  # the rest is more to check
        joined |= forbids(before) and not forbids(piece) and joint.strip() in ",-–—"  # the rest says what to do instead
        if (_is_order(piece) or re.match(r"(?i)(we|you) (should|must)", piece)) and not unfinished and not joined:
            parts.append(piece)
        else:
            parts[-1] += joint + piece
    return parts


def _clause(part: str) -> Clause | None:
    bare, text = _without_filler(part), tidy(part)
    order = _is_order(part) or bool(_CONDITION.match(bare) and any(map(_is_order, _THEN.split(bare)[1:])))
    if _QUESTION.match(bare) or (part.endswith(("?", "？")) and not order) or part.endswith(":") or part.count('"') % 2:
        return None
    if len(text) > MAX_CLAUSE or len(terms_of(text).words) < 2 - bool(_COMMANDING.match(text) or forbids(text)):
        return None
    letters = sum(character.isalpha() or character == " " for character in text)
    if letters < 0.75 * len(text) or "://" in text or not _is_distinctive(text):
        return None
    return Clause(text, order, bool(_NORMATIVE.search(text)))


def _is_order(text: str) -> bool:
    text = _without_filler(text)
    first = text.partition(" ")[0].lower().replace("’", "'")
    return bool(_REQUEST.match(text) or _COMMANDING.match(text) or (first in VERBS and not _QUESTION.match(text)))


def _is_distinctive(text: str) -> bool:
    terms = terms_of(text)
    return bool(terms.distinctive or terms.ruled_out or re.search(r"(?i)\b(always|first|every|each|only)\b", text))


def _without_filler(text: str) -> str:
    filler = _FILLER.match(text := text.strip())
    return text[filler.end() :] if filler else text


def _without_tail(text: str) -> str:
    while tail := _TAIL.search(text, max(0, len(text) - 12)):
        text = text[: tail.start()]
    return text
