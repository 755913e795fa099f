"""A project's Audit page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from learning.guards.records import sentence_of
from learning.memories.audit import breaks
from learning.memories.audit.reading import unread_files
from learning.memories.instruction_files import audit_session_files
from learning.memories.undo import check_seen, recorded
from learning.models.memories import Memory
from learning.text.formatting import compact, counted
from learning.views.base import back, report, seen_stamps, view
from learning.views.charts import Chart
from sessions_app.models import Project, User


@view("GET")
def page(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    project = Project.objects.visible_to(user).get(slug=slug)
    own = project.owner_id == user.pk
    if own:
        audit_session_files(project)
    rules = breaks.audit(user, project)
    weeks = breaks.breaks_by_week(rules)
    total = counted(sum(weeks.values()), "break")
    context = {
        "project": project,
        "checked": [rule for rule in rules if rule.guard],
        "unchecked": [rule for rule in rules if not rule.guard],
        "remarks": breaks.remarks(project) if own else [],
        "unread": unread_files(project) if own else [],
        "chart": Chart("By week", list(weeks), {"Breaks": list(weeks.values())}, compact, figure=total),
    }
    return render(request, "pages/audit.html", context)


@view("POST")
def enforce(request: HttpRequest, user: User, pk: int) -> HttpResponse:
    memory = Memory.objects.get(owner=user, id=pk)
    check_seen([memory], seen_stamps(request))
    with recorded(user, [memory]) as record:
        guard = breaks.enforce(memory, request.POST.get("mode", ""))
    report(request, f"{memory.label} is enforced. {sentence_of(guard)}", record)
    return back(request)
