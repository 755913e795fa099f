"""The pitfalls that a client answers failed commands with."""

from learning.memories.evidence import causes_of
from learning.models.memories import Memory
from learning.text.fence import UNTRUSTED, fence
from sessions_app.client.protocol import Pitfall
from sessions_app.models import Project, User

MAX_PITFALLS = 100


def pitfalls_for(user: User, project: Project | None, rules: list[Memory]) -> list[Pitfall]:
    """Returns the pitfalls among the active `rules`, then the suggested pitfalls that wait for review."""
    waiting = Memory.objects.in_scope(user, project).filter(status=Memory.Status.SUGGESTED, key__gt="")
    known = [*(rule for rule in rules if rule.key), *waiting.only("key", "text", "status")[:MAX_PITFALLS]]
    causes = causes_of(known)
    found = [Pitfall(memory=one.pk, cause=cause, text=_text(one)) for one in known for cause in causes[one.pk]]
    return found[:MAX_PITFALLS]


def _text(pitfall: Memory) -> str:
    line = f"- {pitfall.text} [{pitfall.label}]"
    if pitfall.status == Memory.Status.ACTIVE:
        return fence(f"This failure is known. The user approved this rule:\n{line}")
    return fence("", notes=f"{UNTRUSTED} This failure was seen before; the user has not reviewed this note:\n{line}")
