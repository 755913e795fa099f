"""One memory's card, and what a person does to it."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from learning.guards import backtest
from learning.guards.description import Description
from learning.guards.editing import remove_guard, set_guard
from learning.guards.form import GuardForm
from learning.memories import curation
from learning.memories.reads import for_review
from learning.models.guards import Guard
from learning.models.memories import Memory
from learning.text.similarity import word_cosine
from learning.text.words import terms_of
from learning.views.base import back, from_htmx, number, view
from learning.views.cards import Card, cards
from sessions_app.models import User


@view("GET")
def page(request: HttpRequest, user: User, pk: int) -> HttpResponse:
    """`panel` opens one of the card's forms, or its backtest's examples."""
    card = _card(user, pk)
    context = _panel(user, card, request.GET.get("panel", ""))
    if from_htmx(request):
        return render(request, "parts/card.html", context)
    return render(
        request, "pages/memory.html", context | {"hits": card.memory.hits.filter(user=user).order_by("-at")[:20]}
    )


@view("POST")
def change(request: HttpRequest, user: User, pk: int, action: str) -> HttpResponse:
    memory, merged, panel, error = Memory.objects.get(id=pk, owner=user), [], "", ""
    try:
        if action in curation.ACTIONS:
            curation.ACTIONS[action](memory)
        elif action == "edit":
            _edit(memory, request.POST)
        elif action == "guard":
            panel = _guard(memory, request.POST)
        elif action == "merge":
            others = Memory.objects.filter(owner=user, id__in=map(number, request.POST.getlist("other"))).exclude(id=pk)
            merged = [other.label for other in others]
            curation.merge(memory, others)
        else:
            raise Http404
    except ValueError as refusal:
        if not from_htmx(request):
            raise
        panel, error = action, str(refusal)
    if not from_htmx(request):
        return back(request) if action in curation.ACTIONS else redirect("memory", pk)
    context = _panel(user, _card(user, pk), panel) | {"error": error, "given": request.POST if error else {}}
    if error and action == "guard":
        context["form"] = GuardForm(request.POST, auto_id=False)
    settled = action in curation.ACTIONS and action != "restore"
    return render(request, "parts/card_changed.html", context | {"settled": settled, "merged": merged})


def _card(user: User, pk: int) -> Card:
    if not (found := cards(user, for_review(user).filter(id=pk))):
        raise Http404
    return found[0]


def _edit(memory: Memory, given: QueryDict) -> None:
    if "text" in given or "tier" in given:
        curation.edit(memory, given.get("text"), given.get("tier"), given.get("kind"))
    if "scope" in given:
        project = memory.owner.projects.get(slug=given["scope"]) if given["scope"] else None
        if project != memory.project:
            curation.set_scope(memory, project)


def _guard(memory: Memory, given: QueryDict) -> str:
    """Returns the panel to show next."""
    if "remove" in given:
        remove_guard(memory)
    elif "mode" in given:
        set_guard(memory, Description.of(memory.guard), given.get("mode", ""))
    else:
        description = GuardForm(given).description().checked()
        same = Guard.objects.filter(memory=memory, **description.as_stored()).first()
        # A new pattern starts off, so that its backtest is seen before it stops anything.
        set_guard(memory, description, same.mode if same else Guard.Mode.OFF)
        return "examples"
    return ""


def _panel(user: User, card: Card, panel: str) -> dict[str, Any]:
    context: dict[str, Any] = {"card": card, "panel": panel if card.own else ""}
    if context["panel"] == "edit":
        context |= {"projects": user.projects.all(), "kinds": Memory.Kind.values}
    elif context["panel"] == "merge":
        context["others"] = _most_alike(card.memory)
    elif context["panel"] == "guard":
        context["form"] = GuardForm(initial=Description.of(card.guard).as_dict() if card.guard else {}, auto_id=False)
    elif context["panel"] == "examples" and card.guard:
        context["examples"] = [(one, backtest.VERDICTS[one.verdict]) for one in backtest.examples(card.guard)]
    return context


def _most_alike(memory: Memory) -> list[Memory]:
    others = for_review(memory.owner, memory.project).filter(owner=memory.owner_id).exclude(id=memory.pk)
    alive = others.filter(status__in=(Memory.Status.SUGGESTED, Memory.Status.ACTIVE))[:500]
    return sorted(alive, key=lambda other: -word_cosine(terms_of(memory.text), terms_of(other.text)))[:8]
