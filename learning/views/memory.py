"""One memory's card, and what a person does to it."""

from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from learning.guards import backtest
from learning.guards.description import Description
from learning.guards.editing import remove_guard, set_guard
from learning.guards.form import GuardForm
from learning.memories import curation
from learning.memories.losses import UnacceptedLossError, check_accepted, describe_loss, loss_by_action
from learning.memories.memory_lists import for_review
from learning.memories.merge_plan import plan_merge
from learning.memories.undo import OutOfDateError, check_seen, last_change, recorded, undo
from learning.models.guards import Guard
from learning.models.memories import Memory, Undo
from learning.text.formatting import listed
from learning.text.similarity import word_cosine
from learning.text.wording import terms_of
from learning.views.base import as_id, back, from_htmx, loss_context, own_scope, report, seen_stamps, view
from learning.views.cards import Card, cards, next_to_decide
from sessions_app.common.errors import UserError
from sessions_app.models import User

PANELS = ("edit", "guard", "merge")
MERGE_CANDIDATES = 8
MAX_SEARCH_WORDS = 20


@never_cache
@view("GET")
def page(request: HttpRequest, user: User, pk: int) -> HttpResponse:
    """Show a card. `panel` opens one of its forms, its backtest's examples, or the result of merging with `other`."""
    if not from_htmx(request) and (kept := for_review(user).filter(former_labels__contains=f" m{pk} ").first()):
        report(request, f"m{pk} was merged into {kept.label}.")
        return redirect("memory", kept.pk)
    card = _card(user, pk)
    context = _panel_context(user, card, request.GET.get("panel", ""), request.GET)
    if from_htmx(request):
        return render(request, "parts/card.html", context)
    context["undo"] = _last_change_id(user, pk)
    context["hits"] = card.memory.hits.filter(user=user).with_overrides().order_by("-at")[:20]
    return render(request, "pages/memory.html", context)


@view("POST")
def change(request: HttpRequest, user: User, pk: int, action: str) -> HttpResponse:
    if action not in (*curation.ACTIONS, *PANELS, "undo"):
        raise Http404
    memory = Memory.objects.filter(id=pk, owner=user).first()
    if not memory:
        if from_htmx(request) and seen_stamps(request):  # merged or withdrawn since its card was drawn
            raise OutOfDateError([f"m{pk}"])
        raise Http404
    try:
        if action == "undo":
            return _undo(request, user, pk)
        record, context = _act(memory, action, request.POST, seen_stamps(request))
    except UserError as refusal:
        if not from_htmx(request):
            raise
        return _render_changed_cards(request, user, pk, _refusal_context(request, action, refusal), [])
    if from_htmx(request):
        changed = [int(key) for key in record.before.get("Memory", ())]
        return _render_changed_cards(request, user, pk, context | {"undo": record.pk}, changed)
    outcome = "saved" if action in PANELS else memory.status
    report(request, context.get("said") or f"{memory.label} is {outcome}.", record)
    return back(request) if action in curation.ACTIONS else redirect("memory", pk)


def _undo(request: HttpRequest, user: User, pk: int) -> HttpResponse:
    existing = set(Memory.objects.filter(owner=user).values_list("id", flat=True))
    changed = undo(user, as_id(request.POST.get("record")))
    if not from_htmx(request):
        return back(request, "Undone.")
    unmerged = set(changed) - existing
    context = {"returned": cards(user, for_review(user).filter(id__in=unmerged)), "undo": _last_change_id(user, pk)}
    return _render_changed_cards(request, user, pk, context, changed)


def _last_change_id(user: User, pk: int) -> int | None:
    record = last_change(user, pk)
    return record.pk if record else None


def _act(memory: Memory, action: str, given: QueryDict, seen: list[str]) -> tuple[Undo, dict[str, Any]]:
    """Carry out an action, and return its undo record and the context for showing the card next."""
    others = _ticked(memory, given) if action == "merge" else []
    if action == "replace" and memory.replaces:
        others = [memory.replaces]
    names = listed([other.label for other in others], 5)
    with recorded(memory.owner, [memory, *others]) as record:
        if action == "guard":  # its backtest must not run inside a transaction
            check_seen([memory], seen)
            check_accepted([_loss(memory, action, given)], given.get("accepted", ""))
            return record, {"panel": _change_guard(memory, given)}
        with transaction.atomic():
            check_seen([memory, *others], seen)
            check_accepted([_loss(memory, action, given)], given.get("accepted", ""))
            if action == "merge":
                curation.merge(memory, others, "everywhere" in given)
                return record, {"said": f"Merged {names} into {memory.label}."}
            if action == "edit":
                _edit(memory, given)
                return record, {}
            curation.ACTIONS[action](memory)
    said = f"{memory.label} is active, and {names} is {others[0].status}." if others else ""
    return record, {"settled": action != "restore", "said": said}


def _loss(memory: Memory, action: str, given: QueryDict) -> str:
    """Return the warning that the action needs, if any. A merge's warnings are in its preview."""
    if action == "edit" and "scope" in given:
        return describe_loss(memory, "move", own_scope(memory.owner, given.get("scope")))
    if action == "guard" and ("remove" in given or given.get("mode") == Guard.Mode.OFF):
        return describe_loss(memory, "unguard")
    return loss_by_action(memory, action)


def _refusal_context(request: HttpRequest, action: str, refusal: UserError) -> dict[str, Any]:
    """Return the context for showing the card with an error. A form stays open with what was typed into it."""
    if isinstance(refusal, UnacceptedLossError):
        return loss_context(request, refusal)
    given = request.POST
    context: dict[str, Any] = {"error": str(refusal)}
    if action == "edit" and "text" in given:
        context |= {"panel": "edit", "typed": given["text"]}
    elif action == "guard" and not {"mode", "remove"} & set(given):
        context |= {"panel": "guard", "form": GuardForm(given, auto_id=False)}
    elif action == "merge":
        context["panel"] = "merge"
    return context


def _render_changed_cards(
    request: HttpRequest, user: User, pk: int, context: dict[str, Any], changed: list[int]
) -> HttpResponse:
    """Render the card, and the others on the page that the action changed. pages.js says which the page has."""
    shown = {as_id(one) for one in request.headers.get("Shown-Memories", "").split()}
    others = cards(user, for_review(user).filter(id__in=changed).exclude(id=pk)) if set(changed) - {pk} else []
    at_home = urlsplit(request.headers.get("HX-Current-URL", "")).path == reverse("home")
    context = _panel_context(user, _card(user, pk), context.get("panel", ""), QueryDict()) | context
    context |= {
        "redrawn": [card for card in others if card.memory.pk in shown],
        "gone": (shown & set(changed)) - {pk} - {card.memory.pk for card in others},
        "refill": next_to_decide(user, shown) if at_home and not context.get("returned") else [],
    }
    return render(request, "parts/card_changed.html", context)


def _card(user: User, pk: int) -> Card:
    found = cards(user, for_review(user).filter(id=pk))
    if not found:
        raise Http404
    return found[0]


def _edit(memory: Memory, given: QueryDict) -> None:
    if "text" in given or "tier" in given:
        curation.edit(memory, given.get("text"), given.get("tier"), given.get("kind"))
    if "scope" in given:
        project = own_scope(memory.owner, given.get("scope"))
        if project != memory.project:
            curation.set_scope(memory, project)


def _change_guard(memory: Memory, given: QueryDict) -> str:
    """Remove the guard, set its mode or set its patterns. Return the panel to show next."""
    if "remove" in given:
        remove_guard(memory)
    elif "mode" in given:
        set_guard(memory, Description.of(memory.guard), given.get("mode", ""))
    else:
        # A first guard starts off, so that its backtest is seen before it stops anything.
        mode = memory.guard.mode if hasattr(memory, "guard") else Guard.Mode.OFF
        set_guard(memory, GuardForm(given).description(), mode)
        return "examples"
    return ""


def _ticked(memory: Memory, given: QueryDict) -> list[Memory]:
    ids = set(map(as_id, given.getlist("other"))) - {memory.pk}
    if not ids:
        raise UserError("Nothing is ticked. Tick the memories that say the same as this one.")
    others = Memory.objects.filter(owner=memory.owner_id).select_related("project", "guard").in_bulk(ids)
    if missing := sorted(ids - others.keys()):
        raise OutOfDateError([f"m{pk}" for pk in missing])
    return list(others.values())


def _panel_context(user: User, card: Card, panel: str, given: QueryDict) -> dict[str, Any]:
    context: dict[str, Any] = {"card": card, "panel": panel if card.own else ""}
    if context["panel"] == "preview":
        try:
            context["plan"] = plan_merge(card.memory, _ticked(card.memory, given))
        except UserError as refusal:
            context |= {"panel": "merge", "error": str(refusal)}
    if context["panel"] == "edit":
        context |= {"projects": user.projects.all(), "kinds": Memory.Kind.values}
    elif context["panel"] == "merge":
        words = given.get("q", "")
        ticked = set(map(as_id, given.getlist("other")))
        context |= {"words": words, "ticked": ticked, "others": _merge_candidates(card.memory, words, ticked)}
    elif context["panel"] == "guard":
        context["form"] = GuardForm(initial=Description.of(card.guard).as_dict() if card.guard else {}, auto_id=False)
    elif context["panel"] == "examples" and card.guard:
        context["examples"] = [(one, backtest.VERDICTS[one.verdict]) for one in backtest.examples(card.guard)]
    return context


def _merge_candidates(memory: Memory, words: str, ticked: set[int]) -> list[Memory]:
    """Return the ticked memories, then the most alike: in the same scope, or in any scope if they have `words`."""
    own = for_review(memory.owner).filter(owner=memory.owner_id).exclude(id=memory.pk)
    alive = own.filter(status__in=(Memory.Status.SUGGESTED, Memory.Status.ACTIVE)).exclude(id__in=ticked)
    if memory.project and not words:
        alive = alive.filter(Q(project=memory.project) | Q(project=None))
    for word in words.split()[:MAX_SEARCH_WORDS]:
        alive = alive.filter(Q(text__icontains=word) | Q(id=as_id(word.removeprefix("m"))))
    alike = sorted(alive[:500], key=lambda other: -word_cosine(terms_of(memory.text), terms_of(other.text)))
    return [*own.filter(id__in=ticked), *alike[:MERGE_CANDIDATES]]
