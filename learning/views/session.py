"""One session: reading it, labelling it, taking it away and forgetting it."""

from typing import Any

from django.contrib import messages
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header

from learning.feedback.labels import relabel
from learning.models.feedback import Feedback
from learning.models.memories import Memory
from learning.models.quality import QualityAnchor
from learning.models.summaries import Summary
from learning.quality.anchors import set_label
from learning.quality.explanations import explain
from learning.search.listing import listed_sessions
from learning.search.similar import similar_sessions
from learning.search.terms import index_terms
from learning.summaries.reads import llm_summary
from learning.upkeep.forgetting import forget_session
from learning.views import conversation
from learning.views.base import back, confirm, from_htmx, number, turn_url, view
from sessions_app import resuming
from sessions_app.common import tools
from sessions_app.ingest import archive, storage
from sessions_app.models import Session, User
from sessions_app.transcripts.events import Event, Kind


@view("GET")
def page(request: HttpRequest, user: User, sid: str) -> HttpResponse:
    """`at` is the uuid of a record to open at, `event` one of its events and `words` what to highlight in that.

    `from` and `before` are event ids; `agent` is a subagent.
    """
    session, query = listed_sessions(user).get(id=Session.objects.find(user, sid).pk), request.GET
    context = _about(session, user)
    agent, rows = query.get("agent", ""), conversation.readable(session).order_by("id")
    if found := storage.load(rows.filter(uuid=query["at"])) if "at" in query else []:
        target = next((event for event in found if event.id == number(query.get("event"))), found[0])
        stretch = conversation.stretch_around(session, target.agent, target.id)
        context |= {"target": target.id, "terms": index_terms(query.get("words", ""))} | _opened(session, target)
    elif "before" in query:
        stretch = conversation.stretch_before(session, agent, number(query["before"]) or 2**62)
    else:
        start = number(query.get("from"))
        if session.shares_history and not start:  # what it copied from another session is one click back
            start = rows.own().filter(agent=agent).values_list("id", flat=True).first() or 0
        stretch = conversation.stretch_from(session, agent, start)
    if from_htmx(request):  # it joins what is shown already, which has its own way on
        stretch.earlier, stretch.later = (stretch.earlier, None) if "before" in query else (None, stretch.later)
        return render(request, "parts/stretch.html", context | {"stretch": stretch})
    context |= _quality(session, user) | {
        "stretch": stretch,
        "summary": Summary.objects.filter(session=session).first(),
        "llm_summary": llm_summary(session),
        "corrections": session.feedback.filter(kind=Feedback.Kind.CORRECTION).order_by("timestamp"),
        "memories": Memory.objects.visible_to(user).filter(evidence__session=session).distinct(),
        "resume": resuming.resume_command(session),
        "resume_elsewhere": resuming.resume_elsewhere(session),
        "restore": resuming.restore_command(session),
        "has_transcript": session.sources.exists(),
        "only_subagents": not stretch.blocks and rows.exists() and not rows.main().exists(),
    }
    return render(request, "pages/session.html", context)


@view("GET")
def call(request: HttpRequest, user: User, sid: str, pk: int) -> HttpResponse:
    """The inside of a folded tool call."""
    session = Session.objects.find(user, sid)
    if not (found := storage.load(session.events.filter(id=pk))):
        raise Session.DoesNotExist
    return render(request, "parts/call.html", _about(session, user) | _opened(session, found[0]))


@view("GET")
def related(request: HttpRequest, user: User, sid: str) -> HttpResponse:
    """What takes longer to find in a longer session, so the page fetches it afterwards."""
    session = Session.objects.find(user, sid)
    subagents = session.events.exclude(agent="").values("agent").annotate(first=Min("id"), size=Count("id"))
    rows = list(subagents.order_by("first"))
    briefs = dict(session.events.filter(id__in=[row["first"] for row in rows]).values_list("id", "text"))
    calls = storage.load(session.events.filter(tool_name__in=tools.SUBAGENT_TOOLS)) if rows else []
    names = {call.detail.get("subagent"): tools.text_of(call.tool_input, "description") for call in calls}
    context = {
        "session": session,
        "subagents": [(row["agent"], names.get(row["agent"]) or briefs[row["first"]], row["size"]) for row in rows],
        "similar": similar_sessions(user, session, 5),
    }
    return render(request, "parts/related.html", context)


@view("POST")
def label(request: HttpRequest, user: User, sid: str) -> HttpResponse:
    session = _own(user, sid)
    set_label(session, request.POST.get("label") or None)
    if not from_htmx(request):
        return back(request)
    session = listed_sessions(user).get(id=session.pk)
    return render(request, "parts/quality.html", _about(session, user) | _quality(session, user))


@view("POST")
def feedback(request: HttpRequest, user: User, sid: str, pk: int) -> HttpResponse:
    """Give a turn one `kind` of feedback, or `remove` one. It is no toggle, as the page may be out of date."""
    session = _own(user, sid)
    event = session.events.get(id=pk, kind__in=(Kind.PROMPT, Kind.REPLY))
    kind = Feedback.Kind(request.POST.get("remove") or request.POST.get("kind", "")).value
    kinds = conversation.feedback_kinds(session, [event.uuid])[event.uuid]
    kinds = kinds - {kind} if "remove" in request.POST else kinds | {kind}
    relabel(session, event.uuid, kinds)
    if not from_htmx(request):
        return redirect(turn_url(session.sid, event.uuid))
    return render(request, "parts/feedback.html", _about(session, user) | {"event": event, "kinds": kinds})


@view("GET")
def download(request: HttpRequest, user: User, sid: str) -> StreamingHttpResponse:
    """The transcript as its agent wrote it; with `subagents`, followed by theirs."""
    session = Session.objects.find(user, sid)
    headers = {"Content-Disposition": content_disposition_header(True, resuming.download_name(session))}
    lines = archive.transcript(session, subagents="subagents" in request.GET)
    return StreamingHttpResponse(lines, "application/x-ndjson", headers=headers)


@view("GET", "POST")
def forget(request: HttpRequest, user: User, sid: str) -> HttpResponse:
    session = _own(user, sid)
    if request.method != "POST":
        consequence = (
            "Its transcript and what was learned from it are deleted, and it is never imported again. "
            "The agent's own file is left alone, but if that is gone this is the only copy."
        )
        return confirm(request, "Forget this session?", consequence, "Forget it", turn_url(session.sid))
    forget_session(session)
    messages.success(request, "The session is forgotten.")
    return redirect("sessions")


def _own(user: User, sid: str) -> Session:
    return Session.objects.get(id=Session.objects.find(user, sid).pk, owner=user)


def _about(session: Session, user: User) -> dict[str, Any]:
    return {"session": session, "own": session.owner_id == user.pk, "feedback_kinds": Feedback.Kind.values}


def _quality(session: Session, user: User) -> dict[str, Any]:
    quality = explain(session, user)
    near = [anchor.session.pk for anchor in quality.anchors] if quality else []
    anchors = sorted(listed_sessions(user).filter(id__in=near), key=lambda one: near.index(one.pk))
    return {"quality": quality, "anchors": anchors, "labels": QualityAnchor.Label.values}


def _opened(session: Session, event: Event) -> dict[str, Any]:
    subagent = event.detail.get("subagent")
    return {
        "event": event,
        "changes": conversation.changes(event),
        "arguments": conversation.arguments(event),
        "subagent_kept": subagent and session.events.filter(agent=subagent).exists(),
    }
