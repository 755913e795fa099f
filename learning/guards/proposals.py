"""Proposing a guard for a memory that implies one. A proposal is off until a person turns it on."""

import re
from typing import Any

from learning.guards.advice import advised_programs
from learning.guards.backtest import backtest
from learning.guards.description import Description
from learning.guards.implied import Implied, implied_guards
from learning.models.guards import Guard
from learning.models.memories import Memory
from sessions_app.common.errors import UserError
from sessions_app.common.guards.judge import runs

MAX_READINGS = 8  # each costs a backtest
# A rule about one of their subcommands must never widen into a guard on all of them.
_TOO_BROAD = {"git", "gh", "cd", "ls", "bash", "sh"}


def propose_guard(memory: Memory, description: Description | None = None) -> Guard | None:
    """Add, renew or withdraw the memory's proposal: the reader's `description`, or else what its words imply.

    Nothing is proposed where a person has touched or removed a guard, nor a description that is unsound.
    """
    mine = Guard.objects.filter(memory=memory)
    if mine.filter(proposed=False).exists() or Memory.objects.filter(id=memory.pk, guard_removed=True).exists():
        return None
    if not (fields := _described(memory, description) if description else None):
        if kept := mine.filter(from_reader=True).first():
            return kept
        if not (fields := _best(memory)):
            mine.filter(proposed=True).delete()
            return None
    if not mine.filter(proposed=True).update(**fields):
        Guard.objects.get_or_create(memory=memory, defaults=fields | {"proposed": True})
    return mine.first()


def _described(memory: Memory, description: Description) -> dict[str, Any] | None:
    try:
        description = description.checked()
    except UserError:
        return None
    return description.as_stored() | {"backtest": backtest(memory, description), "from_reader": True}


def _best(memory: Memory) -> dict[str, Any] | None:
    pitfall = memory.kind == Memory.Kind.PITFALL and bool(memory.command)
    readings = [Implied("command", memory.command, False)] if pitfall else implied_guards(memory.text)
    text = memory.text.split("`", 2)[-1] if pitfall else memory.text  # past the command that fails
    for reading in list(dict.fromkeys(readings))[:MAX_READINGS]:
        for pattern in _forms(reading, text):
            description = Description.single(reading.kind, pattern)
            result = backtest(memory, description)
            # A command that often works is no mistake, however often it has failed.
            if result["failed"] > 4 * result["unremarked"] if pitfall else result["matched"] or reading.certain:
                return description.as_stored() | {"backtest": result}
    return None


def _forms(reading: Implied, text: str) -> list[str]:
    """The patterns to try, broadest first, without any that would stop what the rule recommends."""
    try:
        pattern = str(Description.single(reading.kind, reading.pattern).checked().as_stored()["pattern"])
    except UserError:
        return []
    if reading.kind != Guard.Kind.COMMAND:
        return [pattern]
    if pattern in _TOO_BROAD:
        return []
    quoted = [line for line in re.findall(r"`([^`]+)`", text) if not f"{line} ".startswith(f"{pattern} ")]
    advised = re.findall(r"(?i)(?<!n.t )(?<!not )(?<!never )\b(?:use|run) ((?:(?! not | instead )[^`,;])+)", text)
    forms = [f"={pattern}"] if "command not found" in text else [pattern, f"={pattern}"]  # `python3` may be there
    runners = advised_programs(text, for_paths=False)
    return [form for form in forms if not any(runs(form, line.rstrip("."), runners) for line in quoted + advised)]
