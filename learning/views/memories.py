"""Lists of memories: those to review, and the active ones."""

from bisect import bisect_left
from collections import Counter
from typing import Any

from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from learning.memories import curation
from learning.memories.memory_lists import as_markdown, for_review
from learning.memories.reader.offer import accept, decline, offer_for, reader_off_notice
from learning.memories.reader.trial import try_llm
from learning.memories.rules_files.offers import describe_offers, waiting_offers
from learning.memories.tidying import reasons_to_tidy
from learning.memories.undo import last_change, undo
from learning.models.memories import Memory, MemoryQuerySet
from learning.reports import health
from learning.serving.rules import left_out_lines
from learning.text.formatting import counted
from learning.views.base import (
    act_on_unchanged,
    as_id,
    back,
    chosen_project,
    own_scope,
    report,
    seen_stamps,
    stamped_ids,
    view,
)
from learning.views.cards import cards
from sessions_app.common.errors import UserError
from sessions_app.models import Project, User

PAGE = 20
Status = Memory.Status


@never_cache  # or Back would show decided cards as waiting
@view("GET")
def review(request: HttpRequest, user: User) -> HttpResponse:
    status = Status.DISMISSED if request.GET.get("status") == Status.DISMISSED else Status.SUGGESTED
    context = _listing(request, user, status)
    taken_back = for_review(user, context["project"], Status.ACTIVE).filter(owner=user, taken_back_at__isnull=False)
    if status == Status.SUGGESTED and not context["previous"] and taken_back.exists():
        context["cards"] = cards(user, taken_back) + context["cards"]
    if status == Status.SUGGESTED:
        context["stamps"] = [memory.stamp for memory in _filtered(request, user, status)]
        from_file = list(waiting_offers(user, context["project"]))
        context["from_file"] = describe_offers(from_file)
        context["file_stamps"] = [memory.stamp for memory in from_file]
    context |= {"offer": offer_for(user), "reader_off": reader_off_notice(user), "progress": health.progress(user)}
    return render(request, "pages/review.html", context)


@never_cache
@view("GET")
def active(request: HttpRequest, user: User) -> HttpResponse:
    status = Status.RETIRED if request.GET.get("status") == Status.RETIRED else Status.ACTIVE
    context = _listing(request, user, status) | {"left_out": left_out_lines(user)}
    if context["tidy"]:
        reasons = reasons_to_tidy([card.memory for card in context["cards"]])
        for card in context["cards"]:
            card.reasons_to_tidy = reasons.get(card.memory.pk, [])
    if added := request.session.pop("added", None):  # the rule just added comes first, whatever the filters
        context["added"] = cards(user, for_review(user).filter(id=added))
        context["cards"] = [card for card in context["cards"] if card.memory.pk != added]
    return render(request, "pages/memories.html", context)


@view("GET")
def export(request: HttpRequest, user: User) -> HttpResponse:
    """Send the rules as Markdown: one project's as a list, or all of them under a heading for each project."""
    project = chosen_project(request, user)
    groups: dict[str, list[Memory]] = {}
    for memory in _filtered(request, user, Status.ACTIVE):
        groups.setdefault(str(project or memory.project or "Everywhere"), []).append(memory)
    sections = (f"## {'Rules' if project else name}\n\n{as_markdown(rows)}" for name, rows in sorted(groups.items()))
    headers = {"Content-Disposition": 'attachment; filename="memories.md"'}
    return HttpResponse("\n".join(sections), "text/markdown; charset=utf-8", headers=headers)


@view("POST")
def add(request: HttpRequest, user: User) -> HttpResponse:
    memory = curation.remember(user, own_scope(user, request.POST.get("scope")), request.POST.get("text", ""))
    request.session["added"] = memory.pk
    return back(request, otherwise=reverse("memories"))


@view("POST")
def dismiss_many(request: HttpRequest, user: User) -> HttpResponse:
    """Dismiss the ticked suggestions, or `all` that the page's filters found."""
    seen = seen_stamps(request, "all" if "all" in request.POST else "ticked")
    if not seen:
        raise UserError("Nothing is ticked. Tick the suggestions to dismiss.")
    ids = stamped_ids(seen)
    seen += seen_stamps(request, "shown")  # a card that was edited on the page has a newer stamp than `all` holds
    chosen = Memory.objects.filter(owner=user, id__in=ids)
    waiting = list(chosen.filter(status=Status.SUGGESTED).select_related("guard"))
    record, done = act_on_unchanged(request, waiting, curation.dismiss, seen)
    decided = len(ids) - len(waiting)
    rest = f" {counted(decided, 'other was', 'others were')} no longer waiting." if decided else ""
    report(request, f"Dismissed {counted(done, 'suggestion')}.{rest}", record)
    return back(request)


@view("POST")
def undo_action(request: HttpRequest, user: User) -> HttpResponse:
    undo(user, as_id(request.POST.get("record")))
    return back(request, "Undone.")


@view("POST")
def answer_offer(request: HttpRequest, user: User) -> HttpResponse:
    offer = offer_for(user)
    if not offer:
        raise UserError("That offer no longer stands. `toldonce reader` says what reads your sessions.")
    if request.POST.get("answer") != "on":
        decline(user)
        return back(request, "It stays off. `toldonce reader on` turns it on.")
    accept(user, offer, try_llm)
    return back(request, f"{offer.name} is reading your history. Its suggestions appear here as it goes.")


def _filtered(request: HttpRequest, user: User, status: str) -> MemoryQuerySet:
    memories = for_review(user, chosen_project(request, user), status)
    kind = request.GET.get("kind")
    if kind:
        memories = memories.filter(kind=kind)
    if _wants_tidying(request, status):
        memories = memories.filter(id__in=reasons_to_tidy(list(memories.filter(owner=user))))
    return memories


def _wants_tidying(request: HttpRequest, status: str) -> bool:
    return status == Status.ACTIVE and bool(request.GET.get("tidy"))


def _listing(request: HttpRequest, user: User, status: str) -> dict[str, Any]:
    """Return the context for one page of memories.

    A page is addressed by the sort key of its first memory, not by a number, so that deciding a memory shifts no page.
    """
    memories = _filtered(request, user, status)
    project = chosen_project(request, user)
    kind = request.GET.get("kind")
    rows = memories.annotate(rank=F("standing")).values_list("rank", "score", "id")
    keys = [(rank, -score, pk) for rank, score, pk in rows]
    start = bisect_left(keys, _parse_key(request.GET.get("from", "")))
    if start >= len(keys):
        start = max(0, len(keys) - PAGE)
    by_project = Counter(for_review(user, status=status).values_list("project", flat=True))
    offers_undo = any(message.extra_tags for message in messages.get_messages(request))
    return {
        "last_change": None if offers_undo else last_change(user),
        "tidy": _wants_tidying(request, status),
        "cards": cards(user, memories.filter(id__in=[pk for *_, pk in keys[start : start + PAGE]])),
        "previous": "_".join(map(str, keys[max(0, start - PAGE)])) if start else None,
        "next": "_".join(map(str, keys[start + PAGE])) if len(keys) > start + PAGE else None,
        "first": start + 1,
        "last": min(start + PAGE, len(keys)),
        "total": len(keys),
        "unfiltered": by_project.total() if project or kind else 0,
        "status": status,
        "project": project,
        "projects": [(one, by_project[one.pk]) for one in Project.objects.visible_to(user)],
        "kind": kind,
        "kinds": Memory.Kind.values,
    }


def _parse_key(text: str) -> tuple[float, ...]:
    """Return the sort key in a text such as "1_-2.5_17". Any other text gives a key before all others."""
    try:
        return tuple(map(float, text.split("_")))
    except ValueError:
        return ()
