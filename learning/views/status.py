"""What is running, behind or broken."""

from django.conf import settings
from django.db.models import Count, F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone

from learning.encoders import embeddings
from learning.llm.asking import llm_for
from learning.reports import health, mailing
from learning.views.base import back, confirm, view
from sessions_app.accounts import tokens
from sessions_app.models import Heartbeat, SkippedLine, User

SHOWN = 30


@view("GET")
def page(request: HttpRequest, user: User) -> HttpResponse:
    skipped = SkippedLine.objects.filter(source__session__owner=user)
    waiting = health.jobs_of(user).filter(error="", due_at__lte=timezone.now())
    llm = llm_for(user.pk)
    context = {
        "problems": health.problems(user),
        "progress": health.progress(user),
        "backlog": waiting.values_list("stage").annotate(size=Count("id")).order_by("-size"),
        "failed": health.failed_jobs(user).order_by("due_at")[:SHOWN],
        "failed_count": health.failed_jobs(user).count(),
        "skipped": skipped.select_related("source__session").order_by("-id")[:SHOWN],
        "skipped_count": skipped.count(),
        "devices": user.devices.order_by(F("revoked_at").desc(nulls_first=True), "name"),
        "beats": {beat.name: beat.at for beat in Heartbeat.objects.all()},
        "embedding": embeddings.embedder_name(),
        "llm": llm.name if llm else "",
        "mail": mailing.describe(user),
        "database": "PostgreSQL" if settings.DATABASE_URL else "SQLite",
        "version": settings.VERSION,
    }
    return render(request, "pages/status.html", context)


@view("POST")
def retry(request: HttpRequest, user: User) -> HttpResponse:
    health.failed_jobs(user).update(due_at=timezone.now())
    return back(request, "The failed jobs are next in line.")


@view("GET", "POST")
def revoke(request: HttpRequest, user: User, pk: int) -> HttpResponse:
    device = user.devices.get(id=pk)
    if request.method != "POST":
        consequence = "Its token stops working at once, and it drops its saved rules. The sessions that it sent stay."
        return confirm(request, f"Revoke {device}?", consequence, "Revoke it", reverse("status"))
    tokens.revoke(user.devices.filter(id=pk))
    return redirect("status")
