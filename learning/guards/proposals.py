"""Proposing a guard for a memory that implies one. A proposal is off until a person turns it on."""

from learning.guards.advice import guards_on_command, with_advice
from learning.guards.backtest import BacktestResult, backtest
from learning.guards.description import Description
from learning.guards.implied import ImpliedPattern, implied_guards
from learning.models.guards import Guard
from learning.models.memories import Memory
from sessions_app.common.errors import UserError

MAX_CANDIDATES = 8  # each costs a backtest
FAILURES_PER_SUCCESS = 4  # a command that often works is no mistake, however often it has failed
# A rule about one subcommand of these programs must never widen into a guard on the whole program.
_TOO_BROAD = {"git", "gh", "cd", "ls", "bash", "sh"}


def propose_guard(memory: Memory, description: Description | None = None) -> Guard | None:
    """Add, renew or withdraw the memory's proposed guard, and return it.

    The proposal is the reader's `description` if that is sound, and otherwise what the memory's words imply.
    Nothing is proposed once a person has changed or removed the memory's guard.
    """
    stored = Guard.objects.filter(memory=memory)
    if stored.filter(proposed=False).exists() or Memory.objects.filter(id=memory.pk, guard_removed=True).exists():
        return None
    try:
        sound = with_advice(description, memory.text) if description else None
    except UserError:
        sound = None
    if not sound and (earlier := stored.filter(from_reader=True).first()):
        return earlier
    proposal = (sound, backtest(memory, sound)) if sound else _from_words(memory)
    if not proposal:
        stored.filter(proposed=True).delete()
        return None
    proposed, result = proposal
    fields = {"patterns": proposed.as_dict(), "backtest": result, "from_reader": bool(sound)}
    if not stored.filter(proposed=True).update(**fields):
        Guard.objects.get_or_create(memory=memory, defaults=fields | {"proposed": True})
    return stored.first()


def _from_words(memory: Memory) -> tuple[Description, BacktestResult] | None:
    """Return the first guard that the memory's words imply and its backtest bears out, with that backtest."""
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
                return description, result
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
    return [] if pattern in _TOO_BROAD else guards_on_command(pattern, advice)
