"""The daily digest as a page."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from learning.reports import mailing
from learning.reports.digest.compose import compose
from learning.views.base import view
from sessions_app.models import User


@view("GET")
def page(request: HttpRequest, user: User) -> HttpResponse:
    context = {"digest": compose(user, timezone.now()), "mail": settings.EMAIL_HOST and mailing.describe(user)}
    return render(request, "pages/digest.html", context)
