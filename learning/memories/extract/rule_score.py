"""How much a clause sounds meant to last, and whether it can be understood alone."""

import re
from math import exp, log, prod
from pathlib import Path

from learning.encoders.linear import Group, grams, hashed, letter_runs, load
from learning.memories.extract.clauses import Clause, forbids, ought
from learning.text.vocabulary import PRACTICE
from learning.text.words import terms_of, words

WEIGHTS = Path(__file__).with_name("weights.npz")  # `tools/fit_lasting.py` fits them
OFFSET = 1.0  # both scores lean low, since rules are rare among the turns that they were set on


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.I)


_FOR_GOOD = _cue(
    r"\b(from now on|^in (the )?future|going forward|(every|each|any|next) time|as a rule|remember( to| that|[:,] \w+)"
    r"|keep forgetting|(we|you) (always|never)|i prefer|(our|the) (convention|policy) is"
    r"|immer|niemals|ab jetzt|toujours|jamais|désormais|siempre|nunca|sempre|всегда|никогда)\b"
    r"|(^|, )((always|never) (?!\w+(ed|ing|wn|[^s]s)\b)|prefer |avoid |stop \w+ing|(don['’]?t|do not) ever )"
    r"|(you|we) (should|must) \W?(always|never)|, never |总是|永远|以后|每次|必ず|今後"
)
_GENERAL = _cue(
    r"\b((?<!can )always|never|whenever|when \w+ing|(before|without) \w+ing|wherever|everywhere|anywhere|prefer"
    r"|in (the )?future|each|every|per|at a time|by default|in this (repo|project|codebase))\b"
)
_CONTRAST = _cue(
    r"^(don['’]?t|do not|no)\b|\b(instead of|rather than|without|(?<!-)only|unless|should not|shouldn|we don)\b"
    r"|, not (?!\d)|^(we )?use \S+ not\b|不要|不用"
)
_MANNER = _cue(
    r"^(don['’]?t |do not )?(use|keep|follow|stick|ask|treat|make sure|ensure|when|before|after)\b"
    r"|\b(be using|we use|should use|stick to|our)\b"
)
_INSISTS = _cue(  # anywhere in the turn
    r"\b((CLAUDE|AGENTS)\.md|your (instructions|memory)|(add|as) a rule|remember this|i (told|asked) you|i said"
    r"|how many times)\b"
)
_EMPHASIS = re.compile(r"[*_][a-z]+[*_]|\b(NOT|NEVER|ALWAYS|ONLY|ALL|MUST|IMPORTANT)\b")
_ERRAND = _cue(
    r"^((we|you) should )?(add|build|change|compare|create|consider|delete|describe|drop|explain|figure|find|generate"
    r"|help|implement|list|move|print|refactor|remove|rename|replace|show|summari[sz]e|talk|tell|try|validate|verify"
    r"|write up|go with|(double.|re)?check)\b"
    r"|^(use|get|keep) (the|a) |\b(your help|want to (talk|discuss|know|understand|work)|keep in mind)\b"
)
_PLAN = _cue(r"i('d like| would like| want) to\b")
_INQUIRY = _cue(r"(^|, )(can you )?(check|compare|consider|explain|find|help|list|look|review|see|show|tell|verify)\b")
_FOR_NOW = _cue(
    r"\b(now(?! on)|yet|today|this time|for the moment|later|at this point|currently|still|anymore|anyway|maybe"
    r"|perhaps|might|wonder(ing)?|i guess|not sure|probably|seems?|looks like|i think|i feel|was|were|did|had"
    r"|sorry|(is|are) (failing|broken)|fails|failures?|[a-z]{2,}-\d{2,})\b"
)
# In "use uv, it's faster" the pronoun has what it needs.
_POINTS = _cue(
    r"\b((?<!, )(?<!because )(it|its|they)|them|these|those|here|there|both(?! \w+ \w)|this(?! (repo|project|codebase))"
    r"|the (other|same|above|rest|first|second|last|previous|ones?)|(option|step|phase|task|item|point) \w{1,2})\b"
    r"|^that\b|\bthat\W*$|\b(do|to|for|of|with|on|in|like|use) that\b|#\d|\b(do|with|and|fix) \d+\b(?![.\w]| \w+s\b)"
)
_PARTICULAR = _cue(r"\w[/_]\w|[a-z]\.[a-z]{2}|(?-i:[a-z][A-Z])|[`\"][^`\"]*[`\"]|\(\)|--\w")


def stands_alone(text: str) -> float:
    """1 for a line that points at nothing outside itself, less for each "it", "that one" or "option 2"."""
    befores = [text[: match.start()] for match in _POINTS.finditer(text)]
    return prod(0.4 if len(terms_of(one).words) < 3 or text == f"{one}this." else 0.85 for one in befores)


def inquires(text: str) -> bool:
    """It asks for a look at something, which is done once however often it is asked."""
    return bool(_INQUIRY.search(text))


def for_now(text: str) -> bool:
    return bool(_FOR_NOW.search(text))


def is_errand(text: str) -> bool:
    return bool(_ERRAND.search(text)) and not _FOR_GOOD.search(text)


def names_code(text: str) -> bool:
    return bool(_PARTICULAR.search(text))


def reaches_beyond(text: str, instructs: bool) -> bool:
    """Its own words show that it is about more than this turn. A bare "don't commit" is about this turn."""
    terms = terms_of(text)
    if _FOR_GOOD.search(text) or (instructs and _GENERAL.search(text)):
        return True
    if not instructs:
        return text.startswith("We ") and bool(_MANNER.search(text))
    if _CONTRAST.search(text):
        return len(terms.words) > 2
    return len(terms.distinctive) > 1 and bool(_MANNER.search(text) or (ought(text) and not _PLAN.match(text)))


def rule_score(clause: Clause, turn: str, corrects: bool) -> float:
    """0 to 1. Cues know how rules are put, and the fitted wording what they are about; each alone ranks worse."""
    return chance(cue_points(clause, turn, corrects), float(load(WEIGHTS).logits(wording(clause.text))[0]))


def chance(cues: float, wording: float) -> float:
    return 1 / (1 + exp(-(0.8 * cues + 0.8 * wording + OFFSET)))


def wording(text: str) -> list[Group]:
    said = words(text)
    return [hashed("said", 1.0, grams(["^", *said])), hashed("letters", 0.7, letter_runs(said))]


def cue_points(clause: Clause, turn: str, corrects: bool) -> float:
    """The weights are set by hand: there are too few stated rules in any history to fit them."""
    text, terms = clause.text, terms_of(clause.text).words
    practice = len(PRACTICE.intersection(terms))
    return (
        -4.0
        + 3.0 * bool(_FOR_GOOD.search(text))
        + 1.2 * bool(_GENERAL.search(text))
        + 1.0 * bool(_CONTRAST.search(text))
        + 0.5 * forbids(text)
        + 0.9 * bool(_MANNER.search(text))
        + 1.4 * clause.instructs
        + 0.6 * clause.norm * bool(practice)
        + 0.7 * bool(practice)
        + 3.0 * practice / (len(terms) + 2)
        + 0.6 * bool(_EMPHASIS.search(text))
        - 1.0 * bool(_ERRAND.search(text))
        + (1.1 if clause.order else 0.8) * corrects
        - 2.0 * for_now(text)
        - 0.6 * min(2, len(_PARTICULAR.findall(text)))
        - 0.6 * (not 3 <= len(terms) <= 12)
        - 0.8 * max(0, log(len(turn) / 400))  # the longer the turn, the likelier it was pasted
        + 1.0 * bool(_INSISTS.search(turn))
        - 2.5 * (1 - stands_alone(text))
    )
