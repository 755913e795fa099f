"""Proposing a guard for a memory that implies one. A proposal is off until a person turns it on."""

import re
from typing import Any

from learning.guards.backtest import backtest
from learning.guards.editing import checked_pattern
from learning.guards.implied import Implied, implied_guards
from learning.models.guards import Guard
from learning.models.memories import Memory
from sessions_app.client.matcher import runs

MAX_READINGS = 8  # each costs a backtest
# A rule about one of their subcommands must never widen into a guard on all of them.
_TOO_BROAD = {"git", "gh", "cd", "ls", "bash", "sh"}


def propose_guard(memory: Memory) -> Guard | None:
    """Add, renew or withdraw the memory's proposal. A guard that a person has touched is left alone."""
    mine = Guard.objects.filter(memory=memory)
    if mine.filter(proposed=False).exists():
        return None
    if not (fields := _best(memory)):
        mine.filter(proposed=True).delete()
        return None
    if not mine.filter(proposed=True).update(**fields):
        Guard.objects.get_or_create(memory=memory, defaults=fields | {"proposed": True})
    return mine.first()


def _best(memory: Memory) -> dict[str, Any] | None:
    pitfall = memory.kind == Memory.Kind.PITFALL and bool(memory.command)
    readings = [Implied("command", memory.command, False)] if pitfall else implied_guards(memory.text)
    text = memory.text.split("`", 2)[-1] if pitfall else memory.text  # past the command that fails
    for reading in list(dict.fromkeys(readings))[:MAX_READINGS]:
        for pattern in _forms(reading, text):
            result = backtest(memory, reading.kind, pattern)
            # A command that often works is no mistake, however often it has failed.
            if result["failed"] > 4 * result["unremarked"] if pitfall else result["matched"] or reading.certain:
                return {"kind": reading.kind, "pattern": pattern, "backtest": result}
    return None


def _forms(reading: Implied, text: str) -> list[str]:
    """The patterns to try, broadest first, without any that would stop what the rule recommends."""
    try:
        pattern = checked_pattern(reading.kind, reading.pattern)
    except ValueError:
        return []
    if reading.kind != Guard.Kind.COMMAND:
        return [pattern]
    if pattern in _TOO_BROAD:
        return []
    quoted = [line for line in re.findall(r"`([^`]+)`", text) if not f"{line} ".startswith(f"{pattern} ")]
    advised = re.findall(r"(?i)(?<!n.t )(?<!not )(?<!never )\b(?:use|run) ((?:(?! not | instead )[^`,;])+)", text)
    forms = [f"={pattern}"] if "command not found" in text else [pattern, f"={pattern}"]  # `python3` may be there
    return [form for form in forms if not any(runs(form, line.rstrip(".")) for line in quoted + advised)]
