"""The pitfalls that a client answers failed commands with."""

from typing import Any

from django.db.models import Q

from learning.models.memories import Memory
from learning.text.fence import UNTRUSTED, fence
from sessions_app.models import Project, User

MAX_PITFALLS = 100


def client_copy(user: User, project: Project | None) -> list[dict[str, Any]]:
    """The approved ones first, then those not yet reviewed."""
    waiting = Memory.objects.in_scope(user, project).filter(status=Memory.Status.SUGGESTED)
    known = Q(id__in=Memory.objects.active_for(user, project)) | Q(id__in=waiting)
    pitfalls = Memory.objects.filter(known).exclude(key="").order_by("status", "-score", "id")[:MAX_PITFALLS]
    return [{"memory": pitfall.pk, "cause": pitfall.key, "text": _text(pitfall)} for pitfall in pitfalls]


def _text(pitfall: Memory) -> str:
    line = f"- {pitfall.text} [{pitfall.label}]"
    if pitfall.status == Memory.Status.ACTIVE:
        return fence(f"This failure is known. The user approved this rule:\n{line}")
    return fence("", notes=f"{UNTRUSTED} This failure was seen before; the user has not reviewed this note:\n{line}")
