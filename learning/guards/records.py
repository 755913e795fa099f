"""The guards that are on, as a client needs them."""

from collections.abc import Iterable
from typing import Any

from learning.guards.advice import advised_programs
from learning.guards.description import Description
from learning.models.guards import Guard
from learning.models.memories import Memory
from learning.text.fence import defuse
from learning.text.formatting import one_line
from sessions_app.common.shell.runners import RUNNERS
from sessions_app.common.shell.writes import SIGNS
from sessions_app.models import Project, User

Record = dict[str, Any]


def client_copy(user: User, project: Project | None) -> list[Record]:
    """Those of `project` and those for everywhere."""
    return copy_for(Memory.objects.active_for(user, project).select_related("guard"))


def copy_for(rules: Iterable[Memory]) -> list[Record]:
    """Those of `rules`, which were read with their guards."""
    guards = [rule.guard for rule in rules if hasattr(rule, "guard") and rule.guard.mode != Guard.Mode.OFF]
    return [
        as_judged(Description.of(guard), guard.memory.text)
        | {
            "memory": guard.memory_id,
            "mode": guard.mode,
            "text": defuse(one_line(guard.memory.text, 600)),
            "everywhere": guard.memory.project_id is None,
        }
        for guard in sorted(guards, key=lambda guard: guard.pk)
    ]


def describe(guard: Guard) -> str:
    """What a guard checks, in words that follow "Guard on", with what its rule exempts."""
    description = Description.of(guard)
    judged = as_judged(description, guard.memory.text)
    advised = judged["advised"] + [name for name in judged["advised_writers"] if name in (*SIGNS, "git")]
    through = "a runner" if len(advised) >= len(RUNNERS) else " or ".join(f"`{name}`" for name in advised)
    return f"{description}, except through {through}, which the rule recommends" if advised else str(description)


def as_judged(description: Description, text: str) -> Record:
    """The record that `sessions_app.common.guards.judge` takes, for a guard on the rule `text`."""
    advised = advised_programs(text, for_paths=False) if description.commands and not description.require else []
    writers = advised_programs(text, for_paths=True) if description.paths else []
    return description.as_dict() | {"advised": advised, "advised_writers": writers}


def for_any_client(copy: list[Record]) -> Record:
    """`whole_guards`, and as `guards` what a 1.0.0 client enforces correctly: single patterns with no condition."""
    single = []
    for guard in (guard for guard in copy if not guard["on_branch"]):
        commands = [] if guard["containing"] or guard["unless"] or guard["require"] else guard["commands"]
        about = {name: guard[name] for name in ("memory", "mode", "text", "everywhere")}
        for kind, patterns in (("command", commands), ("path", guard["paths"]), ("content", guard["contents"])):
            single += [about | {"kind": kind, "pattern": pattern} for pattern in patterns]
    return {"guards": single, "whole_guards": copy}
