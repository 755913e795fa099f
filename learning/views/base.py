"""What every page and every form's action have in common."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast
from urllib.parse import urlencode

from django.contrib import messages
from django.core.exceptions import BadRequest, ObjectDoesNotExist
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails

from learning.models.memories import Undo
from sessions_app.common.errors import UserError
from sessions_app.models import Project, User
from sessions_app.projects.finding import named_project

View = Callable[..., HttpResponseBase]


def view(*methods: str) -> Callable[[View], View]:
    """Calls the view with the signed-in user, in their time zone.

    What it cannot find is a 404. A UserError in answer to a form is shown on the page that held the form.
    """

    def decorate(function: View) -> View:
        @require_http_methods([*methods, "HEAD"] if "GET" in methods else list(methods))
        @cache_control(private=True, no_cache=True)
        @wraps(function)
        def wrapper(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
            if "%00" in request.get_full_path() + request.POST.urlencode():  # PostgreSQL cannot even look for one
                raise BadRequest("A NUL character is not text.")
            user = cast(User, request.user)
            try:
                with timezone.override(user.zone):
                    return function(request, user, **arguments)
            except ObjectDoesNotExist as error:
                raise Http404 from error
            except UserError as error:
                if request.method != "POST":
                    raise
                messages.error(request, str(error))
                return back(request)

        return wrapper

    return decorate


def from_htmx(request: HttpRequest) -> bool:
    return bool(HtmxDetails(request))


def report(request: HttpRequest, said: str, record: Undo | None = None) -> None:
    """Have the next page say what was done, with an Undo button if there is a record of it."""
    messages.success(request, said, extra_tags=str(record.pk) if record and record.pk else "")


def seen_stamps(request: HttpRequest, field: str = "seen") -> list[str]:
    """The `Memory.stamp` of each memory that the form's page showed."""
    return " ".join(request.POST.getlist(field)).split()


def back(request: HttpRequest, said: str = "", otherwise: str = "/") -> HttpResponse:
    """Return to the page that held the form."""
    if said:
        report(request, said)
    if from_htmx(request):
        return HttpResponseClientRefresh()
    referer = request.headers.get("Referer", "")
    return HttpResponseRedirect(referer if url_has_allowed_host_and_scheme(referer, request.get_host()) else otherwise)


def confirm(request: HttpRequest, question: str, consequence: str, verb: str, cancel: str) -> HttpResponse:
    """A page that asks, and posts the answer to its own address."""
    context = {"question": question, "consequence": consequence, "verb": verb, "cancel": cancel}
    return render(request, "pages/confirm.html", context)


def chosen_project(request: HttpRequest, user: User) -> Project | None:
    slug = request.GET.get("project")
    project = named_project(user, slug) if slug else None
    if slug and not project:
        raise Project.DoesNotExist
    return project


def number(text: str | None) -> int:
    """An id from a request. Anything else is 0, which names nothing."""
    return int(text) if text and text.isdecimal() and len(text) < 19 else 0


def turn_url(sid: str, uuid: str = "") -> str:
    return reverse("session", args=[sid]) + (f"?{urlencode({'at': uuid})}#here" if uuid else "")
