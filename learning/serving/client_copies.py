"""What a client saves, so that guards and remedies work with no server."""

from django.db.models import Max, Min

from learning.guards.records import client_copy, copy_for
from learning.models.guards import Guard
from learning.models.memories import Memory
from learning.serving import remedies
from learning.serving.rules import told_of
from sessions_app.client.protocol import ProjectCopy, RefreshMark, RefreshReply, RefreshRequest, SavedGuard
from sessions_app.models import Forgotten, Location, Project, Session, User
from sessions_app.transcripts import redaction


def project_copy(user: User, project: Project | None, rules: list[Memory]) -> ProjectCopy:
    """Returns the guards and pitfalls that apply in a project, whose active `rules` are given."""
    return ProjectCopy(guards=copy_for(rules), pitfalls=remedies.pitfalls_for(user, project, rules))


def refresh_reply(user: User, request: RefreshRequest) -> RefreshReply:
    """Returns the guards of every project on one machine, and what that machine must erase."""
    in_use = (Memory.Status.ACTIVE, Memory.Status.SUGGESTED)
    standing = Memory.objects.visible_to(user).filter(id__in=request["memories"], status__in=in_use).only("text")
    checksums = told_of(standing)
    forgotten = Forgotten.objects.filter(owner=user)
    last_forgotten = forgotten.aggregate(last=Max("id"))["last"] or 0
    newly_forgotten = forgotten.filter(id__gt=request.get("last_forgotten", 0))
    oldest_redaction = Session.objects.filter(owner=user).aggregate(
        oldest=Min("redaction_version", default=redaction.VERSION)
    )["oldest"]
    return RefreshReply(
        guards=_guards_by_address(user, request["machine"]),
        withdrawn=sorted(set(request["memories"]) - checksums.keys()),
        checksums={str(pk): checksum for pk, checksum in checksums.items()},
        forgotten=list(newly_forgotten.values_list("sid", flat=True)),
        mark=RefreshMark(last_forgotten=last_forgotten, redaction=oldest_redaction),
    )


def _guards_by_address(user: User, machine: str) -> dict[str, list[SavedGuard]]:
    """Returns the guards of each of the user's remotes and folders on `machine`. Those for everywhere are under ""."""
    guards_on = Guard.objects.exclude(mode=Guard.Mode.OFF)
    guarded_ids = set(guards_on.values_list("memory__project", flat=True))
    guarded_remotes = set(guards_on.values_list("memory__project__remote", flat=True)) - {""}  # a teammate may share it
    locations = Location.objects.filter(owner=user, machine__in=("", machine)).select_related("project")
    by_project = {
        project: [guard for guard in client_copy(user, project) if not guard["everywhere"]]
        for project in {location.project for location in locations}
        if not project.ignored and (project.pk in guarded_ids or project.remote in guarded_remotes)
    }
    by_address = {location.address: by_project.get(location.project, []) for location in locations}
    return by_address | {"": client_copy(user, None)}
