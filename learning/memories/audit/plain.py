"""The rules of a file, as far as they show without a model. Only commands in backticks get a guard. English only."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from learning.guards.advice import with_advice
from learning.guards.description import Description
from learning.guards.implied import implied_guards
from learning.memories.audit.blocks import MarkdownBlock, blocks_of
from learning.text.wording import IN_BACKTICKS
from sessions_app.common.errors import UserError
from sessions_app.common.guards.judge import runs

# Parts of the expressions below.
_COMMANDS = r"(?P<commands>`[^`]+`(?:,? ?(?:and|or|then|/)? ?`[^`]+`)*)"  # "`a`, `b` or `c`"
_BAN = r"\b(?:(?:never|don'?t|do not|must not)(?: ever)? (?P<verb>run|use)|forbidden|banned|prohibited)\b"
_NO_CONDITION = r"(?= ?(?:$|[.;:(—–-]|,? ?(?:use|directly|yourself|here|unless|because|since)\b))"

_BANNED = re.compile(rf"{_BAN}:? {_COMMANDS}{_NO_CONDITION}", re.I)  # "Never run `a` or `b`.", but not "`a` on main"
# "Use `a`, not `b`." and "Always use `a` instead of `b`.", but not "In web/, use `a`, not `b`."
_REPLACED = re.compile(
    rf"(?:always )?use `(?P<wanted>[^`]+)`,? (?:not|never|instead of|rather than) {_COMMANDS}{_NO_CONDITION}", re.I
)
_LEADS_BANS = re.compile(rf"{_BAN}(?: [\w-]+){{0,3}}:?$", re.I)  # "Forbidden commands", "Never run these:"
_INSTEAD = re.compile(r"\b(?:instead|alternatives?|safe|allowed|prefer|good)\b|^use\b", re.I)  # "Use these instead:"
_RUN = re.compile(rf"(?<!never )(?<!not )(?<!n't )\brun(?::|[\w ]+ with)? {_COMMANDS}", re.I)  # "run `a` and `b`"
_LISTED = re.compile(rf"(?:run )?{_COMMANDS}{_NO_CONDITION}", re.I)  # the item "`a` - slow"
# "before every commit" and "before opening a PR", but not "before committing Ruby changes"
_BEFORE = re.compile(
    r"\bbefore (?:(?:you|a|an|any|each|every|making|creating|opening|submitting) )*"
    r"(?:(?P<commit>commit(?:s|ting)?)|(?P<push>push(?:ing)?)|(?P<pr>PR|pull request)|finish(?:ing)?)"
    r"(?: (?:any |your )?(?:changes|code))?(?= ?(?:$|[.,;:!(—–-]|(?:run|always|to|and)\b))",
    re.I,
)
_GUARDED_BY_GROUP = {"commit": ("git commit",), "push": ("git push",), "pr": ("gh pr create",), None: ()}
# "If you change X, run `a`", "No need to run `a`"
_HEDGE = re.compile(r"\b(?:if|when|consider|optional(?:ly)?|may|can|or|no|not|never)\b", re.I)
# "Keep functions short", "Tests must not sleep"
_DIRECTIVE = re.compile(
    r"\b(?:never|always|must|should|don'?t|do not|avoid|prefer)\b|^(?:use|keep|run|write|follow|add|update|no) ", re.I
)
_SENTENCE_END = re.compile(r"(?<=[.!?]) (?=[A-Z])")


class FoundRule(NamedTuple):
    line: int
    text: str
    guard: Description = Description()  # empty if the rule needs judgement


def plain_rules(text: str) -> Iterator[FoundRule]:
    for block in blocks_of(text):
        guarded = list(_guarded_rules(block))
        yield from guarded
        if not guarded and not block.is_code and _DIRECTIVE.search(block.text) and block.text[-1] != ":":
            yield FoundRule(block.first_line, block.text)


def _guarded_rules(block: MarkdownBlock) -> Iterator[FoundRule]:
    lead = _SENTENCE_END.split(block.lead)[-1]
    for sentence in _SENTENCE_END.split(block.text.replace("’", "'")):
        guard = _guard_in(sentence)
        if not guard and (item := _LISTED.match(sentence)):
            ban = next(filter(_LEADS_BANS.search, (lead, block.heading if lead.endswith(":") else "")), "")
            is_instead = ban and _INSTEAD.search(lead)
            guard = _ban(item["commands"], "") if ban and not is_instead else _requirement(item["commands"], lead)
            sentence = f"{(ban or lead).rstrip(':.')}: {sentence}"
        with suppress(UserError):  # it has no guard, or what is in backticks is no command
            yield FoundRule(block.first_line, sentence, with_advice(guard, block.text))


def _guard_in(sentence: str) -> Description:
    if banned := _BANNED.search(sentence):
        return _ban(banned["commands"], banned["verb"] or "")
    if replaced := _REPLACED.match(sentence):
        unwanted = _ban(replaced["commands"], "use").commands
        return Description(commands=tuple(one for one in unwanted if not runs(one, replaced["wanted"])))
    run = _RUN.search(sentence)
    return _requirement(run["commands"], sentence) if run else Description()


def _ban(listed: str, verb: str) -> Description:
    """Returns a guard on those of the things in backticks that are surely commands."""
    sure = set()
    for code in IN_BACKTICKS.findall(listed):
        implied = [*implied_guards(f"Never {verb or 'use'} `{code}`"), *implied_guards(f"Never run {code}")]
        if any(one.certain and one.field == "commands" for one in implied) and "<" not in code:
            sure.add(code)
    return Description(commands=tuple(sorted(sure)))


def _requirement(listed: str, sentence: str) -> Description:
    """Returns a guard that demands the commands before what the sentence names, if it does so without a condition."""
    before = _BEFORE.search(sentence)
    if not before or _HEDGE.search(IN_BACKTICKS.sub("", sentence)):
        return Description()
    commands = [part.strip() for code in IN_BACKTICKS.findall(listed) for part in code.split("&&")]
    checks = tuple(one for one in commands if "<" not in one and not one.startswith(("git ", "cd ")))
    return Description(commands=_GUARDED_BY_GROUP[before.lastgroup], require=checks) if checks else Description()
