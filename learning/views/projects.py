"""Projects: what the next session is told, and mapping, merging, sharing, ignoring and forgetting them."""

from collections import Counter

from django.contrib import messages
from django.db.models import Count, Max, Q, Sum
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone

from learning.models.memories import Memory
from learning.models.summaries import Work
from learning.prediction.next_files import hot_files
from learning.search.listing import listed_sessions
from learning.serving.briefing.preview import preview
from learning.text.formatting import counted
from learning.upkeep import forgetting, merging
from learning.views.base import as_id, back, confirm, report, view, visible_project
from sessions_app.accounts.tokens import local_user
from sessions_app.client import ignoring
from sessions_app.client_state import local_state
from sessions_app.common import repository
from sessions_app.common.errors import UserError
from sessions_app.models import Project, Session, User
from sessions_app.projects.finding import project_for_folder
from sessions_app.projects.ignored import is_ignored, listed_folders, set_ignored, stop_ignoring_projects_at
from sessions_app.projects.matching import find_matches
from sessions_app.projects.moving import plan_mapping
from sessions_app.projects.sharing import invite


@view("GET")
def index(request: HttpRequest, user: User) -> HttpResponse:
    rows = Project.objects.visible_to(user).latest_first().select_related("owner")
    size = Count("sessions", filter=Q(sessions__in=Session.objects.with_content()))  # as the list of sessions has it
    rows = rows.annotate(size=size, tokens=Sum("sessions__output_tokens"))
    memories = Memory.objects.visible_to(user).order_by().values("project")
    counts = memories.annotate(
        active=Count("id", filter=Q(status=Memory.Status.ACTIVE)),
        suggested=Count("id", filter=Q(status=Memory.Status.SUGGESTED)),
    )
    by_project = {row["project"]: row for row in counts}
    is_local = user == local_user()  # the ignore list is this machine's, so nobody else sees it
    entries = ignoring.IgnoreList(local_state()).entries if is_local else []
    flagged = user.projects.filter(ignored=True)
    flagged_addresses = set(flagged.values_list("locations__address", flat=True))
    context = {
        "rows": [(project, by_project.get(project.pk, {}), is_ignored(project)) for project in rows],
        "is_local": is_local,
        "ignored_folders": [entry for entry in entries if entry.below or entry.name not in flagged_addresses],
        "ignored_projects": flagged,
        "matches": find_matches(user),
    }
    return render(request, "pages/projects.html", context)


@view("GET")
def page(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    project = visible_project(user, slug)
    if project.slug != slug:  # it was merged into this one
        return redirect(reverse("project", args=[project.slug], query=request.GET))
    branch = request.GET.get("branch", "")
    work = Work.objects.filter(project=project).exclude(branch="").values("branch").annotate(last=Max("ended_at"))
    with timezone.override(None):  # the server's time zone, which the hook's briefing has too
        briefing = preview(user, project, branch or None)
    context = {
        "project": project,
        "own": project.owner_id == user.pk,
        "size": project.sessions.with_content().count(),
        "ignored": is_ignored(project),
        "listed_as": sorted(set(listed_folders(project).values())) if project.owner_id == user.pk else [],
        "kept_out": _kept_out_count(user, project),
        "other_remotes": project.locations.remotes().exclude(address=project.remote) if project.remote else [],
        "briefing": briefing,
        "branch": branch,
        "branches": work.order_by("-last"),
        "hot_files": hot_files(project, 10),
        "sessions": listed_sessions(user).filter(project=project).with_content()[:6],  # type: ignore[attr-defined]
        "folders": project.locations.exclude(machine="").order_by("address"),
        "others": user.projects.exclude(id=project.pk),
        "memberships": project.memberships.select_related("user"),
    }
    return render(request, "pages/project.html", context)


@view("GET", "POST")
def map_folder(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    """Show what would move, and move it once that is confirmed."""
    project = user.projects.get(slug=slug)
    if request.method == "POST":
        folder = _folder(request.POST)
        moves = merging.map_folder(project, folder, request.POST.getlist("also"))
        moved = counted(sum(move.size for move in moves), "session")
        report(request, f"{folder} now belongs to {slug}; {moved} moved.")
        return redirect("project", slug)
    try:
        folder = _folder(request.GET)
    except UserError as error:
        messages.error(request, str(error))
        return redirect("project", slug)
    planned = [(move, _rule_count(move.source)) for move in plan_mapping(project, folder)]
    context = {"project": project, "folder": folder, "moves": planned, "members": _members(project)}
    context["ignored"] = is_ignored(project)
    return render(request, "pages/map_folder.html", context)


@view("GET", "POST")
def separate(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    project = user.projects.get(slug=slug)
    folder = project.locations.exclude(machine="").get(id=as_id(request.GET.get("folder"))).address
    if request.method != "POST":
        consequence = f"The sessions begun in {folder} move to a new project, as will later ones. Rules stay here."
        return confirm(request, "Separate this folder?", consequence, "Separate", reverse("project", args=[slug]))
    return redirect("project", merging.separate_folder(project, folder).slug)


@view("POST")
def unmap(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    mapping = user.projects.get(slug=slug).locations.get(id=as_id(request.POST.get("folder")), mapped=True)
    moved = counted(merging.unmap_folder(mapping), "session")
    return back(request, f"{mapping} is not mapped any more; {moved} moved back.")


@view("POST")
def ignore(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    stopping = "undo" in request.POST
    set_ignored(user.projects.get(slug=slug), not stopping)
    return back(request, "Its new sessions are kept. Those made while it was ignored stay out." if stopping else "")


@view("POST")
def ignore_folder(request: HttpRequest, user: User) -> HttpResponse:
    if user != local_user():
        raise UserError("Run `toldonce ignore` on the machine that has the folder.")
    undone = request.POST.get("undo")
    if not undone:
        folder = _folder(request.POST)
        with ignoring.editing(local_state()) as listed:
            listed.add(ignoring.Entry(folder))
        return back(request)
    place = repository.resolve(undone)
    with ignoring.editing(local_state()) as listed:
        removed = listed.stop(undone, place)
    stop_ignoring_projects_at(removed)
    if above := listed.covering(undone, place):
        messages.warning(request, f"{undone} stays ignored because all of {above[0].name} is.")
    return back(request)


@view("GET", "POST")
def merge(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    project = user.projects.get(slug=slug)
    other = user.projects.get(slug=request.GET.get("other"))
    members = _members(project)
    leaving = [member for member in _members(other) if member not in members]
    if request.method != "POST":
        size = other.sessions.with_content().count()
        context = {"project": project, "other": other, "size": size, "rules": _rule_count(other)}
        return render(request, "pages/merge_projects.html", context | {"members": members, "leaving": leaving})
    keep_members = request.POST.get("members") == "keep"
    merging.merge_projects(project, other, keep_members)
    lost = f" It is no longer shared with {', '.join(leaving)}." if leaving and not keep_members else ""
    report(request, f"Merged {other} into {project}.{lost}")
    return redirect("project", slug)


@view("POST")
def keep_apart(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    user.projects.get(slug=slug).kept_apart.add(user.projects.get(slug=request.POST.get("other")))
    return back(request)


@view("GET", "POST")
def forget(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    project = user.projects.get(slug=slug)
    if request.method != "POST":
        size = project.sessions.with_content().count()
        consequence = (
            f"Its {counted(size, 'session')} and its memories are deleted, and never imported "
            "again. The agents' own files are left alone, but where those are gone this is the only copy."
        )
        return confirm(request, f"Forget {project}?", consequence, "Forget it", reverse("project", args=[slug]))
    forgetting.forget_project(project)
    report(request, f"{slug} is forgotten.")
    return redirect("projects")


@view("POST")
def share(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    project = user.projects.get(slug=slug)
    if "remove" in request.POST:
        project.memberships.filter(id=as_id(request.POST.get("remove"))).delete()
        return back(request)
    membership = invite(project, request.POST.get("username", "").strip())
    if membership.accepted:
        return back(request, f"{membership.user} is a member already.")
    return back(request, f"{membership.user} is invited, and can accept on their home page.")


@view("GET", "POST")
def leave(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    membership = user.memberships.get(project__slug=slug, accepted=True)
    if request.method != "POST":
        consequence = (
            "You can no longer read its sessions, and its rules and guards stop applying on your machines. "
            f"Only {membership.project.owner} can invite you again."
        )
        return confirm(request, f"Leave {slug}?", consequence, "Leave", reverse("project", args=[slug]))
    membership.delete()
    report(request, f"You have left {slug}.")
    return redirect("projects")


@view("POST")
def answer_invitation(request: HttpRequest, user: User, pk: int) -> HttpResponse:
    membership = user.memberships.get(id=pk)
    if "accept" in request.POST:
        membership.accepted = True
        membership.save()
    else:
        membership.delete()
    return redirect("home")


def _kept_out_count(user: User, project: Project) -> int:
    """Return how many of the project's sessions this machine has kept out for good."""
    folders = Counter(ignoring.kept_out(local_state()).values() if user == local_user() else ())
    return sum(count for cwd, count in folders.items() if cwd and project_for_folder(user, cwd) == project)


def _members(project: Project) -> list[str]:
    return list(project.memberships.order_by("user__username").values_list("user__username", flat=True))


def _rule_count(project: Project) -> int:
    return project.memories.filter(status=Memory.Status.ACTIVE).count()


def _folder(given: QueryDict) -> str:
    folder = given.get("folder", "").strip().rstrip("/\\")
    if not (folder.startswith("/") or folder[1:2] == ":") or not folder.isprintable() or len(folder) > 600:
        raise UserError("Give the folder's whole path, such as /home/me/code/shop.")
    return folder
