"""The guards that are on, as a client needs them."""

from typing import Any

from learning.models.guards import Guard
from learning.models.memories import Memory
from learning.text.fence import defuse
from learning.text.formatting import one_line
from sessions_app.models import Project, User


def client_copy(user: User, project: Project | None) -> list[dict[str, Any]]:
    """Those of `project` and those for everywhere."""
    guards = Guard.objects.filter(memory__in=Memory.objects.active_for(user, project)).exclude(mode=Guard.Mode.OFF)
    return [
        {
            "memory": guard.memory_id,
            "kind": guard.kind,
            "pattern": guard.pattern,
            "mode": guard.mode,
            "text": defuse(one_line(guard.memory.text, 600)),
            "everywhere": guard.memory.project_id is None,
        }
        for guard in guards.select_related("memory").order_by("id")
    ]
