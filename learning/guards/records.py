"""Turning stored guards into the records that the hook and the backtest judge."""

from collections.abc import Iterable
from typing import Any

from learning.guards.description import Description
from learning.models.guards import Guard
from learning.models.memories import Memory
from learning.text.fence import defuse
from learning.text.formatting import one_line
from sessions_app.common.guards.record import GuardRecord
from sessions_app.common.guards.sentence import describe
from sessions_app.models import Project, User

MAX_RULE_TEXT = 600


def record_of(guard: Guard) -> GuardRecord:
    text = defuse(one_line(guard.memory.text, MAX_RULE_TEXT))
    return GuardRecord(Description.of(guard), guard.memory_id, guard.mode, text, guard.memory.project_id is None)


def client_copy(user: User, project: Project | None) -> list[dict[str, Any]]:
    """Return, as JSON, the records of the guards that are on in `project` or everywhere."""
    return copy_for(Memory.objects.active_for(user, project).select_related("guard"))


def copy_for(rules: Iterable[Memory]) -> list[dict[str, Any]]:
    """Return, as JSON, the records of the rules' guards that are on. Load the rules with `select_related("guard")`."""
    guards = [rule.guard for rule in rules if hasattr(rule, "guard") and rule.guard.mode != Guard.Mode.OFF]
    return [record_of(guard).to_json() for guard in sorted(guards, key=lambda guard: guard.pk)]


def sentence_of(guard: Guard) -> str:
    """Return what a stored guard does, in one sentence."""
    return describe(Description.of(guard), guard.mode)
