"""One session: reading it, labelling it, downloading it and forgetting it."""

from collections import Counter
from typing import Any

from django.db.models import Count, Min
from django.http import FileResponse, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header

from learning.feedback.labels import relabel
from learning.models.feedback import Feedback
from learning.models.memories import Memory
from learning.models.quality import QualityAnchor
from learning.models.summaries import Summary
from learning.quality import stage as quality_stage
from learning.quality.anchors import set_label
from learning.quality.explanations import explain
from learning.search.listing import listed_sessions
from learning.search.similar import similar_sessions
from learning.search.terms import index_terms
from learning.serving.told import record_of
from learning.summaries.current import llm_summary
from learning.text.formatting import one_line
from learning.upkeep.forgetting import forget_session
from learning.views import stretches
from learning.views.base import as_id, back, confirm, from_htmx, report, turn_url, view
from learning.views.notices import plain
from sessions_app import resuming
from sessions_app.common import tools
from sessions_app.common.errors import UserError
from sessions_app.ingest import archive, storage
from sessions_app.models import Session, User
from sessions_app.transcripts.events import Event, Kind

_AFTER_ALL_IDS = 2**62


@view("GET")
def page(request: HttpRequest, user: User, sid: str) -> HttpResponse:
    """Show a session.

    The query says where to open it. `at` is the uuid of a record, `event` one of its events, and `words` what to
    highlight there. `from` and `before` are event ids, and `agent` is a subagent.
    """
    session = listed_sessions(user).get(id=Session.objects.find(user, sid).pk)
    query = request.GET
    context = _session_context(session, user)
    agent = query.get("agent", "")
    rows = stretches.readable(session).order_by("id")
    linked = storage.load(rows.filter(uuid=query["at"])) if "at" in query else []
    if linked:
        target = next((event for event in linked if event.id == as_id(query.get("event"))), linked[0])
        stretch = stretches.stretch_around(session, target.agent, target.id)
        context |= {"target": target.id, "terms": index_terms(query.get("words", ""))} | _call_context(session, target)
    elif "before" in query:
        stretch = stretches.stretch_before(session, agent, as_id(query["before"]) or _AFTER_ALL_IDS)
    else:
        start = as_id(query.get("from"))
        if session.shares_history and not start:  # skip what it copied from another session
            start = rows.own().filter(agent=agent).values_list("id", flat=True).first() or 0
        stretch = stretches.stretch_from(session, agent, start)
    if from_htmx(request):  # this stretch joins one on the page, so it needs no link towards that one
        if "before" in query:
            stretch.later = None
        else:
            stretch.earlier = None
        return render(request, "parts/stretch.html", context | {"stretch": stretch})
    context |= _quality_context(session, user) | {
        "stretch": stretch,
        "way_back": _way_back(session, stretch.agent) if stretch.agent else "",
        "record": record_of(user, session),
        "summary": Summary.objects.filter(session=session).first(),
        "llm_summary": llm_summary(session),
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
    """Show the inside of a folded tool call."""
    session = Session.objects.find(user, sid)
    found = storage.load(session.events.filter(id=pk))
    if not found:
        raise Session.DoesNotExist
    return render(request, "parts/call.html", _session_context(session, user) | _call_context(session, found[0]))


@view("GET")
def related(request: HttpRequest, user: User, sid: str) -> HttpResponse:
    """Show the subagents and similar sessions. They are slow to find, so the page fetches them after loading."""
    session = Session.objects.find(user, sid)
    context = {"session": session, "subagents": _subagents(session), "similar": similar_sessions(user, session, 5)}
    return render(request, "parts/related.html", context)


@view("POST")
def label(request: HttpRequest, user: User, sid: str) -> HttpResponse:
    session = _own_session(user, sid)
    set_label(session, request.POST.get("label") or None)
    if not from_htmx(request):
        return back(request)
    session = listed_sessions(user).get(id=session.pk)
    return render(request, "parts/quality.html", _session_context(session, user) | _quality_context(session, user))


@view("POST")
def feedback(request: HttpRequest, user: User, sid: str, pk: int) -> HttpResponse:
    """Add one `kind` of feedback to a turn, or leave it `without` one. A toggle would go wrong on an old page."""
    session = _own_session(user, sid)
    event = session.events.get(id=pk, kind__in=(Kind.PROMPT, Kind.REPLY))
    kind = request.POST.get("without") or request.POST.get("kind", "")
    if kind not in Feedback.Kind.values:
        raise UserError(f"The kind must be one of: {', '.join(Feedback.Kind.values)}.")
    kinds = stretches.feedback_kinds(session, [event.uuid])[event.uuid]
    kinds = kinds - {kind} if "without" in request.POST else kinds | {kind}
    relabel(session, event.uuid, kinds)
    quality_stage.run(session)  # the worker would do it too late for this answer
    if not from_htmx(request):
        return redirect(turn_url(session.sid, event.uuid))
    session = listed_sessions(user).get(id=session.pk)
    context = _session_context(session, user) | _quality_context(session, user)
    return render(request, "parts/relabelled.html", context | {"event": event, "kinds": kinds})


@view("GET")
def download(request: HttpRequest, user: User, sid: str) -> FileResponse:
    """Send all the session's files, for the command that restores it."""
    session = Session.objects.find(user, sid)
    return FileResponse(resuming.download(session), as_attachment=True, filename=resuming.download_name(session))


@view("GET")
def transcript(request: HttpRequest, user: User, sid: str) -> StreamingHttpResponse:
    """Send the transcript as its agent wrote it. With `subagents`, their transcripts and the side files follow."""
    session = Session.objects.find(user, sid)
    headers = {"Content-Disposition": content_disposition_header(True, resuming.transcript_name(session))}
    lines = archive.transcript(session, subagents="subagents" in request.GET)
    return StreamingHttpResponse(lines, "application/x-ndjson", headers=headers)


@view("GET", "POST")
def forget(request: HttpRequest, user: User, sid: str) -> HttpResponse:
    session = _own_session(user, sid)
    if request.method != "POST":
        consequence = (
            "Its transcript and what was learned from it are deleted, and it is never imported again. "
            "The agent's own file is left alone, but if that is gone this is the only copy."
        )
        return confirm(request, "Forget this session?", consequence, "Forget it", turn_url(session.sid))
    forget_session(session)
    report(request, "The session is forgotten.")
    return redirect("sessions")


def _subagents(session: Session) -> list[tuple[str, str, int]]:
    """Return each subagent's id, name and number of events. Subagents with the same name are numbered."""
    subagents = session.events.exclude(agent="").values("agent").annotate(first=Min("id"), size=Count("id"))
    rows = list(subagents.order_by("first"))
    briefs = dict(session.events.filter(id__in=[row["first"] for row in rows]).values_list("id", "text"))
    calls = storage.load(session.events.filter(tool_name__in=tools.SUBAGENT_TOOLS)) if rows else []
    descriptions = Counter(tools.text_of(call.tool_input, "description") for call in calls)
    names = {}
    for call in calls:  # Codex describes a subagent by its type, such as "worker", which tells none from another
        description = tools.text_of(call.tool_input, "description")
        is_telling = description and descriptions[description] == 1
        names[call.detail.get("subagent")] = description if is_telling else tools.text_of(call.tool_input, "prompt")
    used: Counter[str] = Counter()
    found = []
    for row in rows:
        name = one_line(plain(names.get(row["agent"]) or briefs[row["first"]]), 60) or row["agent"]
        used[name] += 1
        found.append((row["agent"], f"{name} ({used[name]})" if used[name] > 1 else name, row["size"]))
    return found


def _way_back(session: Session, agent: str) -> str:
    """Return the address of the call that started a subagent, or else of what came just before the subagent."""
    readable = stretches.readable(session).order_by("id")
    start = readable.filter(detail__subagent=agent).first()
    if not start and (first := readable.filter(agent=agent).first()):
        start = readable.main().filter(timestamp__lte=first.timestamp).last()
    return turn_url(session.sid, start.uuid if start else "")


def _own_session(user: User, sid: str) -> Session:
    return Session.objects.get(id=Session.objects.find(user, sid).pk, owner=user)


def _session_context(session: Session, user: User) -> dict[str, Any]:
    return {"session": session, "own": session.owner_id == user.pk, "feedback_kinds": Feedback.Kind.values}


def _quality_context(session: Session, user: User) -> dict[str, Any]:
    quality = explain(session, user)
    near = [anchor.session.pk for anchor in quality.anchors] if quality else []
    anchors = sorted(listed_sessions(user).filter(id__in=near), key=lambda one: near.index(one.pk))
    corrections = session.feedback.filter(kind=Feedback.Kind.CORRECTION).order_by("timestamp")
    return {"quality": quality, "corrections": corrections, "anchors": anchors, "labels": QualityAnchor.Label.values}


def _call_context(session: Session, event: Event) -> dict[str, Any]:
    subagent = event.detail.get("subagent")
    return {
        "event": event,
        "changes": stretches.changes(event),
        "arguments": stretches.arguments(event),
        "subagent_kept": subagent and session.events.filter(agent=subagent).exists(),
    }
