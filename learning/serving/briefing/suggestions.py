"""The suggestions that a briefing may quote. They are read in one query, since a session's start waits for it."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from learning.models.memories import Memory
from sessions_app.models import Project, Session, User

RECENT = timedelta(days=30)
WELL_SUPPORTED = 3  # sessions
MAX_SAID = 12


def recent_suggestions(user: User, project: Project) -> list[Memory]:
    """Those of the project's last 30 days of work, best first, but for any that a later one contradicts."""
    now = timezone.now()
    last_work = Session.objects.filter(project=project, ended_at__lte=now).order_by("-ended_at")
    since = (last_work.values_list("ended_at", flat=True).first() or now) - RECENT
    quotable = Q(outright=True) | Q(session_count__gte=WELL_SUPPORTED) | Q(kind=Memory.Kind.DECISION)
    waiting = Memory.objects.in_scope(user, project).filter(quotable, status=Memory.Status.SUGGESTED)
    return [one for one in waiting.exclude(replacements__status=Memory.Status.SUGGESTED) if one.last_said_at >= since]


def said_outright(recent: list[Memory]) -> list[Memory]:
    """Those that the person stated as rules, latest first."""
    said = [one for one in recent if one.outright]
    return sorted(said, key=lambda one: (one.last_said_at, one.pk), reverse=True)[:MAX_SAID]


def well_supported(recent: list[Memory], branch: str) -> list[Memory]:
    """The best of those that recur. One that would replace another counts only if it is a decision that holds."""
    recurring = [one for one in recent if one.session_count >= WELL_SUPPORTED]
    return [one for one in recurring if not one.replaces_id or _holds_on(one, branch)][:10]


def decisions_on(recent: list[Memory], branch: str) -> list[Memory]:
    """The project's latest decisions that hold on `branch`, but for those that recur."""
    holding = [one for one in recent if _holds_on(one, branch) and one.session_count < WELL_SUPPORTED]
    return sorted(holding, key=lambda one: one.last_said_at, reverse=True)[:10]


def _holds_on(memory: Memory, branch: str) -> bool:
    return memory.kind == Memory.Kind.DECISION and bool(memory.project_id) and memory.branch in (branch, "")
