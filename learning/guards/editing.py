"""Setting and removing guards. Callers make sure that a person is asking."""

from learning.guards.backtest import backtest
from learning.guards.description import Description
from learning.guards.local_copy import refresh_local_copy
from learning.models.guards import Guard
from learning.models.memories import Memory
from sessions_app.common.errors import UserError


def set_guard(memory: Memory, description: Description, mode: str) -> Guard:
    """Backtest a guard and store it in place of the memory's. A UserError says what is wrong with it."""
    if mode not in Guard.Mode.values:
        raise UserError(f"A guard's mode is one of {', '.join(Guard.Mode.values)}.")
    description = description.checked()
    fields = description.as_stored() | {"mode": mode, "backtest": backtest(memory, description), "proposed": False}
    memory.guard = Guard.objects.update_or_create(memory=memory, defaults=fields)[0]
    refresh_local_copy()
    return memory.guard


def extend_guard(memory: Memory, description: Description, mode: str | None = None) -> Guard:
    """Add to the guard that a person gave the memory, if there is one. It keeps its mode unless one is given."""
    if old := Guard.objects.filter(memory=memory, proposed=False).first():
        description, mode = Description.of(old).joined(description), mode or old.mode
    return set_guard(memory, description, mode or default_mode(description))


def default_mode(description: Description) -> str:
    """The mildest mode that reaches the agent. At the finish, a warning reaches only the person."""
    return Guard.Mode.BLOCK if description.is_finish else Guard.Mode.WARN


def remove_guard(memory: Memory) -> None:
    """None is proposed for the memory again."""
    if Guard.objects.filter(memory=memory).delete()[0]:
        Memory.objects.filter(id=memory.pk).update(guard_removed=True)
    memory.refresh_from_db(fields=["guard", "guard_removed"])
    refresh_local_copy()
