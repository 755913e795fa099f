"""Projects: what the next session is told, and mapping, merging, ignoring, sharing and forgetting them."""

from django.contrib import messages
from django.db.models import Count, Max, Q, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone

from learning import forgetting
from learning.models.memories import Memory
from learning.models.summaries import Work
from learning.prediction.reads import hot_files
from learning.search.listing import listed_sessions
from learning.serving.briefing.build import build_briefing
from learning.serving.briefing.start import Start
from learning.text.formatting import counted
from learning.views.base import back, confirm, number, view
from sessions_app import projects
from sessions_app.accounts.tokens import local_user
from sessions_app.installation.client_state import local_state
from sessions_app.models import Membership, Project, User


@view("GET")
def index(request: HttpRequest, user: User) -> HttpResponse:
    rows = Project.objects.visible_to(user).select_related("owner")
    rows = rows.annotate(size=Count("sessions"), last=Max("sessions__ended_at"), tokens=Sum("sessions__output_tokens"))
    memories = Memory.objects.visible_to(user).order_by().values("project")
    counts = memories.annotate(
        active=Count("id", filter=Q(status=Memory.Status.ACTIVE)),
        suggested=Count("id", filter=Q(status=Memory.Status.SUGGESTED)),
    )
    by_project = {row["project"]: row for row in counts}
    context = {
        "rows": [(project, by_project.get(project.pk, {})) for project in rows.order_by("-last")],
        # The list is this machine's, and so its first user's.
        "ignored": local_state().ignored() if user == local_user() else None,
    }
    return render(request, "pages/projects.html", context)


@view("GET")
def page(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    project, branch = Project.objects.visible_to(user).get(slug=slug), request.GET.get("branch", "")
    work = Work.objects.filter(project=project).exclude(branch="").values("branch").annotate(last=Max("ended_at"))
    with timezone.override(None):  # as the hook's is
        briefing = build_briefing(user, project, Start(branch=branch or None))
    context = {
        "project": project,
        "own": project.owner_id == user.pk,
        "size": project.sessions.count(),
        "briefing": briefing,
        "branch": branch,
        "branches": work.order_by("-last")[:20],
        "hot_files": hot_files(project, 10),
        "sessions": listed_sessions(user).filter(project=project).with_content()[:6],  # type: ignore[attr-defined]
        "folders": project.locations.exclude(machine="").order_by("address").values_list("address", flat=True),
        "others": user.projects.exclude(id=project.pk),
        "memberships": project.memberships.select_related("user"),
    }
    return render(request, "pages/project.html", context)


@view("POST")
def map_folder(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    project, folder = user.projects.get(slug=slug), _folder(request)
    moved = projects.map_folder(project, folder)
    return back(request, f"{folder} now belongs to {slug}; {counted(moved, 'session')} moved.")


@view("POST")
def ignore(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    projects.set_ignored(user.projects.get(slug=slug), "undo" not in request.POST)
    return back(request)


@view("POST")
def ignore_folder(request: HttpRequest, user: User) -> HttpResponse:
    if user != local_user():
        raise ValueError("Run `toldonce ignore` on the machine that has the folder.")
    undone = request.POST.get("undo")
    projects.set_ignored_here({undone or _folder(request)}, not undone)
    return back(request)


@view("GET", "POST")
def merge(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    project, other = user.projects.get(slug=slug), user.projects.get(slug=request.GET.get("other"))
    if request.method != "POST":
        consequence = f"Its {counted(other.sessions.count(), 'session')}, memories and folders move here for good."
        if project.memberships.exists():
            consequence += f" Those whom {project} is shared with can then read them."
        return confirm(request, f"Merge {other} into {project}?", consequence, "Merge", reverse("project", args=[slug]))
    forgetting.merge_projects(project, other)
    messages.success(request, f"Merged {other} into {project}.")
    return redirect("project", slug)


@view("GET", "POST")
def forget(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    project = user.projects.get(slug=slug)
    if request.method != "POST":
        consequence = (
            f"Its {counted(project.sessions.count(), 'session')} and its memories are deleted, and never imported "
            "again. Claude Code's own files are left alone, but where those are gone this is the only copy."
        )
        return confirm(request, f"Forget {project}?", consequence, "Forget it", reverse("project", args=[slug]))
    forgetting.forget_project(project)
    messages.success(request, f"{slug} is forgotten.")
    return redirect("projects")


@view("POST")
def share(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    project = user.projects.get(slug=slug)
    if "remove" in request.POST:
        project.memberships.filter(id=number(request.POST.get("remove"))).delete()
        return back(request)
    membership = projects.invite(project, request.POST.get("username", "").strip())
    return back(request, f"{membership.user} is invited, and can accept on their home page.")


@view("POST")
def answer_invitation(request: HttpRequest, user: User, pk: int) -> HttpResponse:
    membership = Membership.objects.get(id=pk, user=user)
    if "accept" in request.POST:
        membership.accepted = True
        membership.save()
    else:
        membership.delete()
    return redirect("home")


def _folder(request: HttpRequest) -> str:
    folder = request.POST.get("folder", "").strip().rstrip("/\\")
    if not (folder.startswith("/") or folder[1:2] == ":") or not folder.isprintable() or len(folder) > 1000:
        raise ValueError("Give the folder's whole path, such as /home/me/code/shop.")
    return folder
