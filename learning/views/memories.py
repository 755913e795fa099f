"""Lists of memories: those to review, and the active ones."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from learning.memories import curation
from learning.memories.reader.offer import accept, decline, offer_for
from learning.memories.reads import as_markdown, for_review
from learning.models.memories import Memory
from learning.serving.rules import left_out_lines
from learning.views.base import back, chosen_project, number, view
from learning.views.cards import cards
from sessions_app.models import Project, User

PAGE = 20
Status = Memory.Status


@view("GET")
def review(request: HttpRequest, user: User) -> HttpResponse:
    status = Status.DISMISSED if request.GET.get("status") == Status.DISMISSED else Status.SUGGESTED
    context = _listing(request, user, status)
    taken_back = for_review(user, context["project"], Status.ACTIVE).filter(owner=user, taken_back_at__isnull=False)
    if status == Status.SUGGESTED and not context["previous"] and taken_back.exists():
        context["cards"] = cards(user, taken_back) + context["cards"]
    return render(request, "pages/review.html", context | {"offer": offer_for(user)})


@view("GET")
def active(request: HttpRequest, user: User) -> HttpResponse:
    status = Status.RETIRED if request.GET.get("status") == Status.RETIRED else Status.ACTIVE
    return render(request, "pages/memories.html", _listing(request, user, status) | {"left_out": left_out_lines(user)})


@view("GET")
def export(request: HttpRequest, user: User) -> HttpResponse:
    """One project's as a list; all of them under a heading each."""
    project = chosen_project(request, user)
    groups: dict[str, list[Memory]] = {}
    for memory in for_review(user, project, Status.ACTIVE):
        groups.setdefault(str(project or memory.project or "Everywhere"), []).append(memory)
    text = "\n".join(
        f"## {'Rules' if project else name}\n\n{as_markdown(rows)}" for name, rows in sorted(groups.items())
    )
    headers = {"Content-Disposition": 'attachment; filename="memories.md"'}
    return HttpResponse(text, "text/markdown; charset=utf-8", headers=headers)


@view("POST")
def add(request: HttpRequest, user: User) -> HttpResponse:
    slug = request.POST.get("scope")
    memory = curation.remember(user, user.projects.get(slug=slug) if slug else None, request.POST.get("text", ""))
    return back(request, f"Remembered as {memory.label}. New sessions are told from now on.")


@view("POST")
def answer_offer(request: HttpRequest, user: User) -> HttpResponse:
    if not (offer := offer_for(user)):
        raise ValueError("That offer no longer stands. `toldonce reader` says what reads your sessions.")
    if request.POST.get("answer") != "on":
        decline(user)
        return back(request, "It stays off. `toldonce reader on` turns it on.")
    accept(user, offer)
    return back(request, f"{offer.name} is reading your history. Its suggestions appear here as it goes.")


def _listing(request: HttpRequest, user: User, status: str) -> dict[str, Any]:
    project, kind = chosen_project(request, user), request.GET.get("kind", "")
    memories = for_review(user, project, status)
    memories = memories.filter(kind=kind) if kind else memories
    # A page is named by its first memory. Its number would shift as those before it are decided.
    ids, first = list(memories.values_list("id", flat=True)), number(request.GET.get("from"))
    start = ids.index(first) if first in ids else 0
    return {
        "cards": cards(user, memories.filter(id__in=ids[start : start + PAGE])),
        "previous": ids[max(0, start - PAGE)] if start else None,
        "next": ids[start + PAGE] if len(ids) > start + PAGE else None,
        "status": status,
        "project": project,
        "projects": Project.objects.visible_to(user),
        "kind": kind,
        "kinds": Memory.Kind.values,
    }
