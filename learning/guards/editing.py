"""Setting and removing guards. Callers make sure that a person is asking."""

from learning.guards.advice import with_advice
from learning.guards.backtest import backtest
from learning.guards.description import Description
from learning.models.guards import Guard
from learning.models.memories import Memory
from sessions_app.common.errors import UserError


def set_guard(memory: Memory, description: Description, mode: str) -> Guard:
    """Backtest a guard and store it as the memory's only one. Raises UserError if the guard is unsound.

    Only a memory's first guard gets the exceptions that its words call for, so a person can take them away.
    """
    if mode not in Guard.Mode.values:
        raise UserError(f"A guard's mode is one of {', '.join(Guard.Mode.values)}.")
    is_first = not Guard.objects.filter(memory=memory).exists()
    description = with_advice(description, memory.text) if is_first else description.checked()
    result = backtest(memory, description)
    fields = {"patterns": description.as_dict(), "mode": mode, "backtest": result, "proposed": False}
    memory.guard = Guard.objects.update_or_create(memory=memory, defaults=fields)[0]
    return memory.guard


def extend_guard(memory: Memory, description: Description, mode: str | None = None) -> Guard:
    """Add to the guard that a person gave the memory, if there is one. It keeps its mode unless one is given."""
    if old := Guard.objects.filter(memory=memory, proposed=False).first():
        description = Description.of(old).joined(description)
        mode = mode or old.mode
    else:  # this may take the place of a proposal
        description = with_advice(description, memory.text)
    return set_guard(memory, description, mode or default_mode(description))


def default_mode(description: Description) -> str:
    """Return the mildest mode that reaches the agent. At the finish, a warning reaches only the person."""
    return Guard.Mode.BLOCK if description.is_finish else Guard.Mode.WARN


def remove_guard(memory: Memory) -> None:
    """Remove the memory's guard. No guard is proposed for that memory afterwards."""
    if Guard.objects.filter(memory=memory).delete()[0]:
        Memory.objects.filter(id=memory.pk).update(guard_removed=True)
    memory.refresh_from_db(fields=["guard", "guard_removed"])
