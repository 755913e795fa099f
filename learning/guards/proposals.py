"""Proposing a guard for a memory that implies one. A proposal is off until a person turns it on."""

import re
from typing import NamedTuple

from learning.guards.advice import with_advice
from learning.guards.backtest import BacktestResult, backtest
from learning.guards.description import Description
from learning.guards.implied import ImpliedPattern, implied_guards
from learning.models.guards import Guard
from learning.models.memories import Memory
from learning.text.wording import IN_BACKTICKS
from sessions_app.common.errors import UserError
from sessions_app.common.guards.judge import runs

MAX_CANDIDATES = 8  # each costs a backtest
FAILURES_PER_SUCCESS = 4  # a command that often works is no mistake, however often it has failed
# A rule about one subcommand of these programs must never widen into a guard on the whole program.
_TOO_BROAD = {"git", "gh", "cd", "ls", "bash", "sh"}
# "uv run pytest" in "use uv run pytest, not pytest", but nothing in "never use pytest"
_RECOMMENDED = re.compile(r"(?i)(?<!n.t )(?<!not )(?<!never )\b(?:use|run) ((?:(?! not | instead )[^`,;])+)")


class _Proposal(NamedTuple):
    description: Description
    backtest: BacktestResult
    from_reader: bool


def propose_guard(memory: Memory, description: Description | None = None) -> Guard | None:
    """Add, renew or withdraw the memory's proposed guard, and return it.

    The proposal is the reader's `description` if that is sound, and otherwise what the memory's words imply.
    Nothing is proposed once a person has changed or removed the memory's guard.
    """
    stored = Guard.objects.filter(memory=memory)
    if stored.filter(proposed=False).exists() or Memory.objects.filter(id=memory.pk, guard_removed=True).exists():
        return None
    proposal = _from_reader(memory, description) if description else None
    if not proposal and (earlier := stored.filter(from_reader=True).first()):
        return earlier
    proposal = proposal or _from_words(memory)
    if not proposal:
        stored.filter(proposed=True).delete()
        return None
    fields = {
        "patterns": proposal.description.as_dict(),
        "backtest": proposal.backtest,
        "from_reader": proposal.from_reader,
    }
    if not stored.filter(proposed=True).update(**fields):
        Guard.objects.get_or_create(memory=memory, defaults=fields | {"proposed": True})
    return stored.first()


def _from_reader(memory: Memory, description: Description) -> _Proposal | None:
    try:
        description = with_advice(description, memory.text)
    except UserError:
        return None
    return _Proposal(description, backtest(memory, description), from_reader=True)


def _from_words(memory: Memory) -> _Proposal | None:
    """Return the first guard that the memory's words imply and its backtest bears out."""
    is_pitfall = memory.kind == Memory.Kind.PITFALL and bool(memory.command)
    if is_pitfall:
        candidates = [ImpliedPattern("commands", memory.command, certain=False)]
        advice = memory.text.split("`", 2)[-1]  # what follows the command that fails
    else:
        candidates = list(dict.fromkeys(implied_guards(memory.text)))
        advice = memory.text
    for candidate in candidates[:MAX_CANDIDATES]:
        for description in _descriptions_to_try(candidate, advice):
            result = backtest(memory, description)
            if is_pitfall:
                is_borne_out = result["failed"] > FAILURES_PER_SUCCESS * result["unremarked"]
            else:
                is_borne_out = candidate.certain or result["matched"] + result["blocked"] > 0
            if is_borne_out:
                return _Proposal(description, result, from_reader=False)
    return None


def _descriptions_to_try(candidate: ImpliedPattern, advice: str) -> list[Description]:
    """Return the candidate's sound forms, broadest first, without any that would stop what `advice` recommends."""
    try:
        description = Description.from_dict({candidate.field: [candidate.pattern]}).checked()
    except UserError:
        return []
    if not description.commands:
        return [description]
    [pattern] = description.commands
    if pattern in _TOO_BROAD:
        return []
    # If `python` is not found, `python3` may still be there, so only the exact word is guarded.
    is_exact = "command not found" in advice or f"bare {pattern}" in advice.replace("`", "")
    forms = [f"={pattern}"] if is_exact else [pattern, f"={pattern}"]
    recommended = [line for line in IN_BACKTICKS.findall(advice) if not f"{line} ".startswith(f"{pattern} ")]
    recommended += _RECOMMENDED.findall(advice)
    descriptions = [with_advice(Description(commands=(form,)), advice) for form in forms]
    return [one for one in descriptions if not any(_stops(one, line.rstrip(".")) for line in recommended)]


def _stops(description: Description, line: str) -> bool:
    return runs(description.commands[0], line) and not any(runs(exception, line) for exception in description.unless)
