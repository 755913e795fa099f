"""Telling from its words alone whether a clause is a standing rule, an order, a retraction or none of these.

The patterns are strict on purpose. Whether a plain order is meant to last is for a model to judge.
"""

import re

from learning.models.memories import Form
from learning.text.vocabulary import VERBS
from learning.text.wording import count_words, terms_of

FILLER = re.compile(  # "ok, and also "
    r"^((ok(ay)?|ye(s|ah|p)|no(pe)?(?=[,.!]| we| you| i | just)|nah|i mean|sure|alright|right(?=,)"
    r"|great|good(?=,)|cool|nice|perfect|thanks|h+m+|a+h+|o+h+|u+h+|hey|well|wait(?=,| wh)|sorry|actually|also|and"
    r"|but|so|then|now|just|first(?=,)|finally|again|already|btw|by the way|fyi|please|pls"
    r"|honestly|to be clear|one more thing|go ahead and|definitely)(?![\w/]|-\w)[\s,.!:-]*+)++",
    re.I,
)
CONDITION = re.compile(  # "when you touch the schema"
    r"(if|when(ever)?|before|after|once|unless|for|in|on|while|every|each|any ?time|from (now|here)|going forward)\b",
    re.I,
)
PROHIBITION = re.compile(r"(don['’]?t|do not|never|avoid|(stop|quit) \w+ing|no more|no \w+s)\b", re.I)  # "no emojis"

_QUESTION = re.compile(  # "is it slow?", "why is it slow", "can we not build it", "ですか"
    r"[?？¿]|(吗|ですか|ますか)\W*$|\b(should|could|would|can|shall)(n?['’]?t)? (we|you)\b"
    r"|^(wh(y|at|ere|ich|o)|how|(is|are|does|did|was|were|should)(n['’]?t)?|(do|have|will)(n['’]?t)? (we|you|i))\b",
    re.I,
)
_LEAD_IN = re.compile(r"^(let['’]?s|i( would|['’]d)? (want|need|like) you to|you (need|have) to) ", re.I)  # "let's "
# The word after "always" or "never" in an order. "Never called", "never gets there" and "never mind" are no orders.
_VERB = r"(?!\w+([^e]ed|[^r]ing|wn|[^su]s)\b|(the|an?|on|in|been|had|got|saw|said|thought|knew|mind|forget)\b)\w"
_ALWAYS_OR_NEVER = rf"[*_]?(always|never)[*_]?( ever)? {_VERB}"
_STANDING = re.compile(
    "|".join(
        (
            # "from now on", "whenever you"
            r"\b(from (now|here) on|going forward|as a (general )?rule|whenever you|(every|each|any) ?time you)\b",
            # "our convention is", "rule: no tabs", "in future, ask first", "prefer small commits"
            r"\b(our|house) (convention|policy|rule)( here)?( is|:)",
            r"^(rule:|prefer |in (the )?future,? (please|use|ask))",
            # "never push", "we should always lint", "before committing, always lint", "don't ever push"
            rf"^((you|we|i) ((should|must) )?|(before|after|when) (you |\w+ing\b)[^,]*, )?{_ALWAYS_OR_NEVER}",
            r"^(don['’]?t|do not) ever |, always\W*$",
            # "use uv, never pip", "we use uv, not pip", "we use uv here", "in this repo we use uv"
            r"^(we )?use .*[,.] never |^we (only )?use .*(, not | instead of | here\b)",
            r"^in this (repo(sitory)?|project|codebase),? (we|use|always|never|don['’]?t|do not)\b",
            r"^(we|use|don['’]?t|do not)\b.* in this (repo(sitory)?|project|codebase)\b",
            # "from now on" and "always", in other languages
            r"\b(ab (jetzt|sofort)|désormais|a partir de (ahora|agora))\b|^(以后|今后|今後|これからは|앞으로)",
            r"^(\w+e )?(immer|niemals) (?!noch|wieder)|^(всегда|никогда) ",
        )
    ),
    re.I,
)
_DROP = r"\b(?:forget|disregard|drop|remove|delete|retire|scrap|scratch|cancel|ditch|get rid of|never ?mind)"
_RETRACTIONS = [  # the group holds what is taken back
    re.compile(pattern, re.I)
    for pattern in (
        # "forget the rule about tabs", "drop what I said about tabs"
        rf"(?:{_DROP}|\bignore)(?: about)? "
        r"(?:(?:the|that|my|our|your) (?:old |earlier |previous |last )?(?:rule|instruction)"
        r"|what I (?:\w+ )?(?:said|told you)(?: \w+)?)"
        r" (?:about|on|that|for|to) (.+)",
        rf"{_DROP}(?: about)? (?:the|that|my|our) (.{{1,60}}?) rule\b",  # "scrap the no-emoji rule"
        rf"{_DROP} (?:rule |memory )?(m\d+)\b",  # "retire m12"
        r"\bthe rule (?:about|on|that) (.+?) (?:no longer (?:applies|holds)|is (?:obsolete|outdated|gone))",
        r"\bchanged my mind (?:about|on) (.+)",  # "I changed my mind about tabs"
        r"^(.{1,60}?) (?:is|are) (?:allowed (?:now|again)|(?:fine|ok(?:ay)?) after all)\b",  # "tabs are allowed again"
        # "scratch that", "forget what I just said", "I take that back"
        r"^(?:(?:scratch|forget|disregard) (?:that(?: rule)?|what I (?:just )?said)|I take (?:that|it) back)(?! ?\w)()",
    )
]
_NOT_MEANT = re.compile(r"(n['’]?t|\bnot|\bnever|\bdid you)\s+$", re.I)  # before "forget": "don't", "did you"
_ABOUT_THIS_MOMENT = re.compile(  # "skip it for now", "maybe", "it was slow", "SHOP-12", "option 2", a link
    r"\b(now(?! on)|yet|today|this (time|once)|for the moment|later|at this point|currently|still|anyway|maybe|perhaps"
    r"|might|wonder(ing)?|i guess|not sure|probably|seems?|looks like|i (don['’]?t )?think|was|were|did|had"
    r"|[a-z]{2,}-\d{2,}|\d{5,}|option [a-d])\b|(?<![\w.-])\d\b(?![.\w]| \w{3,}s\b)|#\d|://",
    re.I,
)
_POINTER = re.compile(  # "do it", "the other one", "use that"
    r"\b(it|its|they|them|these|those|there|both(?! \w+ \w)|this(?! (repo|project|codebase|machine))"
    r"|the (other|same|above|rest|first|second|last|latter|former|previous|ones?))\b"
    r"|^(\w+ )?that\b|\bthat\W*$|\b(do|to|for|of|with|on|in|like|use) that\b",
    re.I,
)
_ASKING = re.compile(  # "can you lint?", "you forgot the changelog", "we should log it", "I want short commits"
    r"\b((can|could|would|will|shall|should|did|have|do)(n['’]?t)? (you|we)|you|we (should|must|need|have to|use)"
    r"|i(['’]d| would)? (want|prefer|like|said|told)|let['’]?s|please|always|never|don['’]?t|do not|instead)\b",
    re.I,
)
_ENGLISH = re.compile(r"\b(the|is|are|this|that|it|what|how|why|which|does|with|we|and)\b", re.I)
_PRONOUNS = ("it", "its", "they", "them", "there")


def form_of(clause: str) -> Form:
    """Returns what kind of thing the clause is. A rule or an order can be understood without its conversation."""
    if retracted_subject(clause) is not None:
        return Form.RETRACTION
    if is_question(clause):
        return Form.QUESTION
    if _ABOUT_THIS_MOMENT.search(clause) or _points_outside(clause):
        return Form.REMARK
    if _STANDING.search(clause):
        return Form.RULE
    return Form.ORDER if _is_order(clause) else Form.REMARK


def may_ask_for_something(clause: str, form: str) -> bool:
    """Returns False for a clause that only reports or inquires: "the cart is slow", "why is it slow?".

    That can be told in English alone, so any other clause of a few words may ask for something.
    """
    if form == Form.RETRACTION or "://" in clause:
        return False
    if form == Form.RULE or starts_with_order(clause) or _ASKING.search(clause) or PROHIBITION.match(clause):
        return True
    return form == Form.ORDER or (not _ENGLISH.search(clause) and count_words(re.sub(r"\d", "", clause)) > 2)


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(FILLER.sub("", text)))


def starts_with_order(text: str) -> bool:
    text = _LEAD_IN.sub("", FILLER.sub("", text))
    first_word = text.partition(" ")[0].lower().replace("’", "'")
    return first_word in VERBS or bool(re.match(_ALWAYS_OR_NEVER, text, re.I))


def retracted_subject(text: str) -> str | None:
    """Returns what `text` takes back: "tabs" for "forget what I said about tabs, they are fine".

    It is empty for "scratch that", which names nothing, and None if nothing is taken back.
    """
    for pattern in _RETRACTIONS:
        for match in pattern.finditer(text):
            if not _NOT_MEANT.search(text[: match.start()]):
                return re.split(r"[,;.!?](?:\s|$)", match[1])[0]
    return None


def _is_order(clause: str) -> bool:
    """Returns whether the clause tells the agent to do something, perhaps after a condition."""
    if CONDITION.match(clause):
        return any(map(starts_with_order, clause.split(", ")[1:]))
    return starts_with_order(clause)


def _points_outside(clause: str) -> bool:
    """Returns whether the clause refers to something said elsewhere. In "use uv, it is faster" it does not."""
    pointer = _POINTER.search(clause)
    if not pointer:
        return False
    before = clause[: pointer.start()]
    nouns_needed = 1 if before.endswith(", ") else 2  # without a comma, the first term is the verb
    return pointer[0].lower() not in _PRONOUNS or len(terms_of(before).words) < nouns_needed
