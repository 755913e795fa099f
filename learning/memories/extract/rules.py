"""Telling a rule from the task at hand, by how a statement is worded."""

import re
from math import exp
from pathlib import Path

from learning.encoders.linear import Group, grams, hashed, letter_runs, load
from learning.memories.extract.statements import is_order
from learning.text.vocabulary import PRACTICE
from learning.text.words import terms_of, words

WEIGHTS = Path(__file__).with_name("weights.npz")  # `tools/fit_memories.py` fits them
# The score at which saying it once is enough: with words such as "from now on", with a rule's grammar, with neither.
MIN_FOR_GOOD, MIN_AS_A_RULE, MIN_OTHERWISE = 0.3, 0.75, 0.93
SHORT_TURN = 300  # characters; in a longer turn only words such as "from now on" make a rule outright
BRIEF = 1500  # characters; a turn this long is a brief or a template, whose rules are for one task
MAX_TERMS = 14  # of a rule that does not say it is one

_VERB = r"(?!\w+([^e]ed|[^r]ing|wn|[^su]s)\b|(the|an?|on|in|been|had|got|saw|said|thought|knew|mind|forget)\b)\w"
_FOR_GOOD = re.compile(  # "from now on", "never edit…", "we use…", "use uv, not pip"
    r"\b(from (now|here) on|going forward|as a (general )?rule|whenever you|(every|each|any|next) ?time,? (you|please)"
    r"|(our|the|house) (convention|policy|rule)( here)?( is|:)|(don['’]?t|do not) ever|i (\w+ )?prefer)\b"
    r"|^(in (the )?future(?!,? (they|it|we (might|may|could|can|will)))|remember( that|[:,])|rule:|prefer )"
    r"|^((stop|quit) \w+ing |no more (?!than)|i(['’]d| would) (rather|prefer) you|i (never|always) want)"
    r"|^i (don['’]?t|do not) want you (to|\w+ing)|^we (only |don['’]?t |do not )?use "
    r"|^use (?!(the|an?) )[\w.+-]+( [\w.+-]+)?(,? not| instead of| rather than) (?!(the|an?) )[\w.+-]+( \w+)?\W*$"
    rf"|(^|[,:;.] |\b(you|we|please|and|but|to) ((should|must) )?)[*_]?(always|never)[*_]? {_VERB}"
    r"|, never |, always\W*$|^(?=we |in this \w+,? we |.*\b(use|don['’]?t|do not|always|never|must)\b)"
    r".*\bin this (repo|project|codebase)"
    r"|\b(ab (jetzt|sofort)|désormais|a partir de (ahora|agora))\b|以后|今后|今後|これからは|앞으로"
    r"|^(\w+ )?(immer|niemals|toujours|siempre|nunca|sempre|всегда|никогда)\b",
    re.I,
)
_GENERAL = (  # "before committing", "one per task"
    r"\b(never|whenever|(?<!/ )(when|before|after) \w+ing|(wher|every)(where|ever)|(where|if|when) possible"
    r"|in (the )?future|after (each|every)|(before|for) every|(?<!-)per(?!-)|at a time"
    r"|before you (commit|push|merge|finish)|without (asking|my))\b"
)
# The grammar in which rules are put. Tasks are put in it too, so the score decides.
_GRAMMAR = {
    name: re.compile(pattern, re.I)
    for name, pattern in {
        "prohibition": r"^(don['’]?t|do not|avoid)\b|^(i|we) (\w+ )?(don['’]?t|do not) (want|like)",  # "Don't stash"
        "ban": r"^no (?!need|instead)[a-z.-]+( [a-z]+)? in \w",  # "No emojis in commit messages"
        "standard": r"^(\w+ ){0,2}\w+s (should|must) (be|have|go|follow|use)\b",  # "Commit messages must be short"
        # "Use uv", "Keep commits small"; not "Use order_id", which is about one piece of code
        "manner": r"^(only )?(use|keep(?= our| (\w+ )?\w+s )|ask(?= me| first| for)|follow|stick|treat)\b"
        r"(?! (the|an?|same|case|through|\w+ing)\b)(?!.*\w[_:]\w)",
        # "We should use uv"
        "ought": r"\b(you|we)\)? (\S+ ){0,2}(should|must|want to|will be) (\S+ ){0,2}(use|using|only|not)\b",
        # "We want one PR per task"
        "general": rf"^(?=.*{_GENERAL}).*\b((you|we) (should|must|want)|i(['’]d)? (want|like|expect))\b",
        "contrast": r"\b(should|must|goes|go|belongs?)\b.*, not (?!\d)",  # "PRs should target develop, not main"
    }.items()
}
_CODE = re.compile(r"\w[/_]\w|[a-z]\.[a-z]{2}|[a-z][A-Z]|[`\"]|\(\)|--\w")  # "cart.py", "getTotal"
_FOR_NOW = re.compile(  # "skip it for now", "maybe", "it was slow", "SHOP-12"
    r"\b(now(?! on)|yet|today|this (time|once|one)|for the moment|later|at this point|currently|still|anyway|maybe"
    r"|perhaps|might|wonder(ing)?|i guess|not sure|probably|seems?|looks like|i (don['’]?t )?think|i feel"
    r"|i['’]?m \w+ing|was|were|did|had|sorry|(is|are) (failing|broken)|[a-z]{2,}-\d{2,}|\d{5,})\b"
    r"|://|take a look|in mind"
    r"|^(don['’]?t|do not) (\w+ ){1,2}(anything|any (code|changes|files))(?! (in|under|without|unless|outside))",
    re.I,
)
_POINTER = re.compile(  # "do it", "the other one"
    r"\b(it|its|they|them|these|those|there|both(?! \w+ \w)|this(?! (repo|project|codebase|machine))"
    r"|the (other|same|above|rest|first|second|last|latter|former|previous|ones?))\b"
    r"|^(\w+ )?that\b|\bthat\W*$|\b(do|to|for|of|with|on|in|like|use) that\b",
    re.I,
)
_NUMBERED = re.compile(  # "option 2", "an issue for 3"
    r"(?i)\b(option|step|phase|task|item|point|pr) (\d+|[a-c])\b|#\d|\b(do|with|and|fix|for) \d\b(?![.\w]| \w{3,}s\b)"
    r"|(?-i: [A-C],)"
)


def is_outright(statement: str, score: float, turn: str) -> bool:
    """Whether the statement's own words show it to be a rule, so that saying it once is enough."""
    if _FOR_GOOD.search(statement):
        return score >= MIN_FOR_GOOD and len(turn) <= BRIEF
    return score >= (MIN_AS_A_RULE if is_put_as_a_rule(statement) else MIN_OTHERWISE) and len(turn) <= SHORT_TURN


def is_put_as_a_rule(statement: str) -> bool:
    """Whether it has the grammar of a rule, whatever it is about."""
    general_order = is_order(statement) and re.search(_GENERAL, statement, re.I)
    has_grammar = general_order or any(form.search(statement) for form in _GRAMMAR.values())
    return bool(_FOR_GOOD.search(statement) or (has_grammar and len(terms_of(statement).words) <= MAX_TERMS))


def rule_score(statement: str) -> float:
    """How much `statement` sounds like a rule, from 0 to 1. It is 0 if the statement could not be quoted as one."""
    return 1 / (1 + exp(-float(load(WEIGHTS).logits(features(statement))[0]))) if is_quotable(statement) else 0.0


def is_quotable(statement: str) -> bool:
    """False if it is about this moment, points at something outside itself, or says too little: "Don't commit." """
    enough = len(terms_of(statement).words) > (0 if _FOR_GOOD.search(statement) else 1)
    return enough and not _FOR_NOW.search(statement) and _stands_alone(statement)


def features(statement: str) -> list[Group]:
    """What the score is made from: the statement's grammar, its subject and its words."""
    said, terms = words(statement), terms_of(statement)
    practice = len(PRACTICE.intersection(terms.words))
    cues = {name: bool(form.search(statement)) for name, form in _GRAMMAR.items()} | {
        "for good": bool(_FOR_GOOD.search(statement)),
        "as a rule": is_put_as_a_rule(statement),
        "order": is_order(statement),
        "code": bool(_CODE.search(statement)),
        "practice": practice > 0,
        "mostly practice": 3 * practice > len(terms.words),
        "routine": not terms.distinctive,
        "short": len(terms.words) < 3,
        "long": len(terms.words) > 12,
    }
    return [
        hashed("cue", 1.0, (name for name, found in cues.items() if found), wording=False),
        hashed("said", 1.0, grams(["^", *said])),
        hashed("letters", 0.7, letter_runs(said)),
    ]


def _stands_alone(text: str) -> bool:
    """False if `text` points outside itself. In "use uv, it is faster" the pronoun has what it needs."""
    if _NUMBERED.search(text):
        return False
    if not (pointer := _POINTER.search(text)):
        return True
    before = text[: pointer.start()]
    is_pronoun = pointer[0].lower() in ("it", "its", "they", "them", "there")
    return is_pronoun and len(terms_of(before).words) > (0 if before.endswith(", ") else 1)
