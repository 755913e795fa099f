"""The first page: what needs a decision, what is unfinished, and what is broken."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache

from learning.memories.effectiveness import repeats_by_week
from learning.models.guards import GuardHit
from learning.models.memories import Memory
from learning.models.quality import QualityAnchor
from learning.quality.explanations import next_to_label
from learning.reports import health
from learning.search.listing import listed_sessions
from learning.serving.briefing.unfinished import unfinished_work
from learning.views.base import view
from learning.views.cards import next_to_decide
from learning.views.metrics import repeats_chart
from sessions_app import local_server
from sessions_app.accounts.tokens import local_user
from sessions_app.ingest.scanner import default_folder
from sessions_app.models import Project, Session, User


@never_cache
@view("GET")
def page(request: HttpRequest, user: User) -> HttpResponse:
    context = _first_steps(user) | {
        "problems": health.problems(user),
        "memberships": user.memberships.select_related("project__owner"),
    }
    if not Session.objects.visible_to(user).exists():
        return render(request, "pages/welcome.html", context)
    since = timezone.now() - timedelta(days=1)
    to_label = next_to_label(user)
    context |= {
        "today": Session.objects.with_content().filter(owner=user, ended_at__gte=since).count(),
        "hits": GuardHit.objects.filter(user=user, at__gte=since).count(),
        "cards": next_to_decide(user),
        "audited": _audited_projects(user),
        "chart": repeats_chart(repeats_by_week(user)),
        "unfinished": unfinished_work(user)[:4],
        "sessions": listed_sessions(user).with_content()[:5],  # type: ignore[attr-defined]
        "to_label": to_label and listed_sessions(user).get(id=to_label.pk),
        "labels": QualityAnchor.Label.values,
    }
    return render(request, "pages/home.html", context)


@view("GET")
def welcome(request: HttpRequest, user: User) -> HttpResponse:
    return render(request, "pages/welcome.html", _first_steps(user))


@view("GET")
def progress(request: HttpRequest, user: User) -> HttpResponse:
    return render(request, "parts/progress.html", {"progress": health.progress(user), "polled": True})


def _audited_projects(user: User) -> list[Project]:
    """Returns the user's latest projects that have a guarded rule in an instruction file."""
    rules = Memory.objects.filter(owner=user, line__isnull=False, guard__isnull=False)
    return list(Project.objects.filter(id__in=rules.values("project"), ignored=False).latest_first()[:4])


def _first_steps(user: User) -> dict[str, Any]:
    session_count = Session.objects.filter(owner=user).count()
    return {
        "progress": health.progress(user),
        "session_count": session_count,
        "unscanned": 0 if session_count else health.unscanned(user),
        "connected": user.devices.filter(revoked_at=None).exists(),
        "folder": default_folder() if settings.SCAN and user == local_user() else None,
        "url": settings.PUBLIC_URL or local_server.url(),
    }
