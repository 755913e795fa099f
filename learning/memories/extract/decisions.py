"""Decisions, worded to stand alone. One that cannot be is left out: "option 2" means nothing next week."""

import re

from learning.memories.extract.clauses import MAX_CLAUSE, sentences, tidy
from learning.memories.extract.rule_score import for_now, stands_alone
from learning.text.formatting import one_line
from learning.text.words import ANSWER, terms_of

Worded = tuple[str, float]  # the line, and its weight

_SETTLES = re.compile(
    r"^((we|i)(['’](ll|d|re)| will| should| are)? )?(use|using|go(ing)? with|stick (to|with)|switch to|keep|drop)\b"
    r"|\b(instead of|rather than|by default|no longer|decided|will be using|we (don['’]?t|do not) (need|want))\b",
    re.I,
)
_OVER = re.compile(r"\b(instead of|rather than|because|since|so that|by default|, not)\b", re.I)
# Questions about what to do next, or about what happened, settle nothing.
_PASSING = re.compile(
    r"\b(proceed|continue|next|ready|start|begin|first|work on|look(s)? (good|right)|correct|approve|accept|confirm"
    r"|configure|set up|anything else|like (me )?to do|do you have|already"
    r"|failing|failed|skip|cancel|this (release|pr|branch|task))\b",
    re.I,
)
_OFFER = re.compile(r"(do you want me to|(would you like|want) me to|shall (i|we)|should i)\s+(.*)\?$", re.I)


def answered(question: str, answer: str) -> Worded | None:
    """A choice made through the agent's question tool."""
    asked = [sentence for sentence in sentences(question) if sentence.endswith(("?", "？"))]
    answer = one_line(re.sub(r"\s*\(Recommended[^)]*\)", "", answer), 200)
    if (
        not asked
        or len(terms_of(asked[0]).distinctive) < 2
        or not terms_of(answer).words
        or "?" in answer
        or _PASSING.search(f"{asked[0]} {answer}")
    ):
        return None
    return _weighed(f"{asked[0]}{ANSWER}{answer}", 0.6)


def typed(text: str, proposal: str, reason: str) -> Worded | None:
    """The person's own sentence if one settles something, else the option they picked, if it has a reason."""
    lines = [_weighed(line, 0.5) for one in sentences(text) if "?" not in one and _SETTLES.search(line := tidy(one))]
    if reason and proposal[:1].isupper() and "?" not in proposal and len(text) < 40:
        because = f", because {reason}" if reason[:20] not in proposal else ""
        lines.append(_weighed(f"Chosen: {proposal.rstrip('.:')}{because}.", 0.4))
    return max(filter(None, lines), key=lambda line: line[1], default=None)


def stated(sentence: str) -> Worded | None:
    """A choice that the agent reported. Nobody agreed to it, so it weighs least."""
    line = one_line(sentence, 2 * MAX_CLAUSE)
    return _weighed(f"The agent {line[2:]}", 0.2) if re.match(r"I (\w+ed|chose|went|kept) ", line) else None


def offered(question: str) -> str:
    """ "Shall I open a draft PR?" as the order that a yes to it amounts to."""
    found = _OFFER.search(question[-MAX_CLAUSE:])
    return found[4] if found and " or " not in found[4] else ""


def _weighed(line: str, weight: float) -> Worded | None:
    terms = terms_of(line)
    if len(line) > MAX_CLAUSE or "…" in line or len(terms.distinctive) < 3 or for_now(line) or stands_alone(line) < 0.8:
        return None
    return line, (weight + 0.2 * bool(_OVER.search(line))) * stands_alone(line)
