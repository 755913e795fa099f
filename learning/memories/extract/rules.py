"""Telling a rule from the task at hand, by how a statement is worded."""

import re

from learning.memories.extract.statements import statements
from learning.text.words import terms_of

MAX_OUTRIGHT_TURN = 1500  # characters; a longer turn is mostly a pasted brief, whose rules are for that one task

_VERB = r"(?!\w+([^e]ed|[^r]ing|wn|[^su]s)\b|(the|an?|been|had|got|saw|said|thought|knew|heard|mind|forget)\b)\w"
# Words that say a rule is meant to last: "from now on", "never edit…", "we use…", "I prefer…".
_FOR_GOOD = re.compile(
    r"\b(from (now|here) on|going forward|as a (general )?rule|(every|each|any) ?time you|whenever you|next time"
    r"|(our|the|house) (convention|policy|rule)( here)?( is|:)|(don['’]?t|do not) ever|i (\w+ )?prefer)\b"
    r"|^(in (the )?future|remember( to| that|[:,])|rule:|prefer |(stop|quit) \w+ing |no more )"
    r"|^we (only |don['’]?t )?use "
    r"|^i(['’]d| would) (rather|prefer) you|^i (never|always) want|^i (don['’]?t|do not) want you (to|\w+ing)"
    rf"|(^|[,:;.] |\b(you|we|please|and|but|to) ((should|must) )?)[*_]?(always|never)[*_]? {_VERB}"
    r"|, never |, always\W*$|^(?=.*\b(we|use|don['’]?t|do not|always|never|must)\b).*\bin this (repo|project|codebase)"
    r"|\b(ab (jetzt|sofort)|désormais|a partir de (ahora|agora))\b|以后|今后|今後|これからは|앞으로"
    r"|^(\w+ )?(immer|niemals|toujours|siempre|nunca|sempre|всегда|никогда)\b",
    re.I,
)
_FOR_NOW = re.compile(  # "skip it for now", "maybe", "it was slow"
    r"\b(now(?! on)|yet|today|this (time|once|one|pr|branch|task|session)|for the moment|later|at this point|currently"
    r"|still|anyway|maybe|perhaps|might|wonder(ing)?|i guess|not sure|probably|seems?|looks like|i think|i feel"
    r"|was|were|did|had|sorry|(is|are) (failing|broken)|[a-z]{2,}-\d{2,})\b|://",
    re.I,
)
_POINTER = re.compile(  # "do it", "the other one", "option 2"
    r"\b(it|its|they|them|these|those|there|both(?! \w+ \w)|this(?! (repo|project|codebase|machine))"
    r"|the (other|same|above|rest|first|second|last|previous|ones?))\b"
    r"|^that\b|\bthat\W*$|\b(do|to|for|of|with|on|in|like|use) that\b",
    re.I,
)
_NUMBERED = re.compile(r"(?i)\b(option|step|phase|task|item|point) \w{1,2}\b|#\d|\b(do|with|and|fix) \d+\b(?![.\w])")


def stated_rules(text: str) -> list[str]:
    """The rules that one typed prompt states outright, each whole, in the words in which it will be suggested."""
    return [statement for statement in statements(text) if is_outright(statement, text)]


def is_outright(statement: str, turn: str) -> bool:
    """Whether the statement's own words say that it is a rule, and it can be understood alone."""
    return (
        len(turn) <= MAX_OUTRIGHT_TURN
        and bool(_FOR_GOOD.search(statement))
        and not _FOR_NOW.search(statement)
        and stands_alone(statement)
    )


def stands_alone(text: str) -> bool:
    """False if `text` points outside itself. In "use uv, it is faster" the pronoun has what it needs."""
    pointer = _POINTER.search(text)
    if _NUMBERED.search(text) or (pointer and pointer[0].lower() in ("this", "these", "those")):
        return False
    before = text[: pointer.start()] if pointer else ""
    return not pointer or len(terms_of(before).words) > (0 if before.endswith(", ") else 1)
