"""What every page and every form's action have in common."""

from collections.abc import Callable, Iterable, Sequence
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

from learning.memories.losses import UnacceptedLossError
from learning.memories.undo import OutOfDateError, act_on_each
from learning.models.memories import Memory, Undo
from sessions_app.common.errors import UserError
from sessions_app.models import Project, User
from sessions_app.projects.finding import named_project

View = Callable[..., HttpResponseBase]


def view(*methods: str) -> Callable[[View], View]:
    """Decorate a view, which is then called with the signed-in user, in their time zone.

    A missing object is a 404. A UserError is shown: after a POST on the page that held the form, and otherwise on a
    page of its own. Any other error is left to Django, which logs it and shows the 500 page.
    """

    def decorate(function: View) -> View:
        @require_http_methods([*methods, "HEAD"] if "GET" in methods else list(methods))
        @cache_control(private=True, no_cache=True)
        @wraps(function)
        def wrapper(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
            if "%00" in request.get_full_path() + request.POST.urlencode():  # PostgreSQL refuses a query with a NUL
                raise BadRequest("A NUL character is not text.")
            user = cast(User, request.user)
            try:
                with timezone.override(user.zone):
                    return function(request, user, **arguments)
            except ObjectDoesNotExist as error:
                raise Http404 from error
            except UnacceptedLossError as loss:
                return confirm_loss(request, loss)
            except UserError as error:
                if request.method != "POST":
                    return render(request, "400.html", {"cause": str(error)}, status=400)
                messages.error(request, str(error))
                return back(request)

        return wrapper

    return decorate


def from_htmx(request: HttpRequest) -> bool:
    return bool(HtmxDetails(request))


def report(request: HttpRequest, message: str, undo: Undo | None = None) -> None:
    """Show a message on the next page, with an Undo button if `undo` recorded a change."""
    messages.success(request, message, extra_tags=str(undo.pk) if undo and undo.pk else "")


def seen_stamps(request: HttpRequest, field: str = "seen") -> list[str]:
    """Return the `Memory.stamp` of each memory as the form's page showed it."""
    return " ".join(request.POST.getlist(field)).split()


def stamped_ids(stamps: Iterable[str]) -> set[int]:
    return {as_id(stamp.partition("-")[0]) for stamp in stamps}


def act_on_unchanged(
    request: HttpRequest, memories: Sequence[Memory], action: Callable[[Memory], object], seen: Iterable[str]
) -> tuple[Undo, int]:
    """Do `action` to the memories that are as the page showed them, and show an error that names the others.

    Return the undo record, and how many were acted on.
    """
    record, changed = act_on_each(cast(User, request.user), memories, action, set(seen))
    if changed:
        messages.error(request, str(OutOfDateError([memory.label for memory in changed])))
    return record, len(memories) - len(changed)


def back(request: HttpRequest, message: str = "", otherwise: str = "/") -> HttpResponse:
    """Return to the page that held the form, and show `message` there."""
    if message:
        report(request, message)
    if from_htmx(request):
        return HttpResponseClientRefresh()
    return HttpResponseRedirect(_form_page(request) or otherwise)


def _form_page(request: HttpRequest) -> str:
    """Return the address of the page that held the form, or "" if that is not a page of this site."""
    address = request.POST.get("form_page") or request.headers.get("Referer", "")
    return address if url_has_allowed_host_and_scheme(address, request.get_host()) else ""


def confirm(request: HttpRequest, question: str, consequence: str, verb: str, cancel: str) -> HttpResponse:
    """Render a page that asks a question, and posts the answer to its own address."""
    context = {"question": question, "consequence": consequence, "verb": verb, "cancel": cancel}
    return render(request, "pages/confirm.html", context)


def loss_context(request: HttpRequest, loss: UnacceptedLossError) -> dict[str, Any]:
    """Return the context for a form that shows the warning, and sends the same request again with it accepted."""
    fields = dict(request.POST.lists()) | {"accepted": [str(loss)], "form_page": [_form_page(request)]}
    fields.pop("csrfmiddlewaretoken", None)
    return {"loss": str(loss), "resent": [(name, value) for name, values in fields.items() for value in values]}


def confirm_loss(request: HttpRequest, loss: UnacceptedLossError) -> HttpResponse:
    question = {"question": "Go ahead?", "consequence": loss, "verb": "Go ahead", "cancel": _form_page(request) or "/"}
    return render(request, "pages/confirm.html", loss_context(request, loss) | question)


def chosen_project(request: HttpRequest, user: User) -> Project | None:
    """Return the project that `?project=` names, or None without that. An unknown one is a 404."""
    slug = request.GET.get("project")
    return visible_project(user, slug) if slug else None


def own_scope(user: User, slug: str | None) -> Project | None:
    """Return the user's own project that a form's `scope` names, or None for everywhere."""
    return user.projects.get(slug=slug) if slug else None


def visible_project(user: User, slug: str) -> Project:
    project = named_project(user, slug)
    if not project:
        raise Project.DoesNotExist
    return project


def as_id(text: str | None) -> int:
    """Return an id from a request. Anything else gives 0, which no row has."""
    return int(text) if text and text.isdecimal() and len(text) < 19 else 0


def turn_url(sid: str, uuid: str = "") -> str:
    """Return the address of a session's page, opened at the record `uuid` if one is given."""
    return reverse("session", args=[sid]) + (f"?{urlencode({'at': uuid})}#here" if uuid else "")
