"""The daily digest as a page."""

from datetime import date

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from learning.reports import health, mailing
from learning.reports.digest.compose import DAY, compose, start_of
from learning.views.base import view
from sessions_app.common.errors import UserError
from sessions_app.models import User


@view("GET")
def page(request: HttpRequest, user: User) -> HttpResponse:
    """Show the last 24 hours, or everything since the start of the day that `since` names."""
    asked = request.GET.get("since")
    try:
        since = date.fromisoformat(asked) if asked else None
    except ValueError:
        raise UserError(f"{asked!r} is not a date such as 2026-03-01.") from None
    days = {timezone.localdate() - back * DAY for back in range(8)}
    context = {
        "digest": compose(user, timezone.now(), start_of(since, user) if since else None),
        "since": since,
        "days": sorted(days | {since} if since else days, reverse=True),
        "problems": health.problems(user),
        "mail": settings.EMAIL_HOST and mailing.describe(user),
    }
    return render(request, "pages/digest.html", context)
