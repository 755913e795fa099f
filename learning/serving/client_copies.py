"""What a client saves, so that guards, rules and remedies work with no server."""

from django.conf import settings
from django.db.models import Max, Min

from learning.guards.records import copy_for
from learning.models.memories import Memory
from learning.serving import remedies
from learning.serving.rules import active_rules, in_briefing_order
from learning.text.fence import defuse
from sessions_app.client.protocol import ProjectCopy, RefreshMark, RefreshReply, RefreshRequest, SavedRule
from sessions_app.models import Forgotten, Location, Project, Session, User
from sessions_app.projects.finding import Place, mapped_subfolder
from sessions_app.projects.ignored import addresses_of_projects
from sessions_app.transcripts import redaction


def project_copy(user: User, place: Place, project: Project | None, rules: list[Memory]) -> ProjectCopy:
    """Returns the guards, rules and pitfalls that apply in a place's project, whose active `rules` are given."""
    return ProjectCopy(
        guards=copy_for(rules),
        wrappers=settings.GUARD_WRAPPERS,
        rules=_saved_rules(rules),
        pitfalls=remedies.pitfalls_for(user, project, rules),
        subfolder=mapped_subfolder(user, place),
    )


def refresh_reply(user: User, request: RefreshRequest) -> RefreshReply:
    """Returns the guards and rules of every project on one machine, and what that machine must erase."""
    in_use = (Memory.Status.ACTIVE, Memory.Status.SUGGESTED)
    standing = Memory.objects.visible_to(user).filter(id__in=request["memories"], status__in=in_use)
    rules = _rules_by_address(user, request["machine"])
    forgotten = Forgotten.objects.filter(owner=user)
    last_forgotten = forgotten.aggregate(last=Max("id"))["last"] or 0
    newly_forgotten = forgotten.filter(id__gt=request.get("last_forgotten", 0))
    oldest_redaction = Session.objects.filter(owner=user).aggregate(
        oldest=Min("redaction_version", default=redaction.VERSION)
    )["oldest"]
    return RefreshReply(
        guards={address: copy_for(found) for address, found in rules.items()},
        rules={address: _saved_rules(found) for address, found in rules.items()},
        wrappers=settings.GUARD_WRAPPERS,
        withdrawn=sorted(set(request["memories"]) - set(standing.values_list("id", flat=True))),
        forgotten=list(newly_forgotten.values_list("sid", flat=True)),
        projects=addresses_of_projects(user, request["machine"]),
        mark=RefreshMark(last_forgotten=last_forgotten, redaction=oldest_redaction),
    )


def _rules_by_address(user: User, machine: str) -> dict[str, list[Memory]]:
    """Returns the rules of each of the user's remotes and folders on `machine`. Those for everywhere are under ""."""
    active = Memory.objects.filter(status=Memory.Status.ACTIVE)
    ruled = set(active.values_list("project", "project__remote").distinct())
    ruled_ids = {pk for pk, _ in ruled}
    ruled_remotes = {remote for _, remote in ruled if remote}  # a teammate may share it
    locations = Location.objects.filter(owner=user, machine__in=("", machine)).select_related("project")
    by_project = {
        project: [rule for rule in active_rules(user, project) if rule.project_id]
        for project in {location.project for location in locations}
        if project.pk in ruled_ids or project.remote in ruled_remotes
    }
    by_address = {location.address: by_project.get(location.project, []) for location in locations}
    return by_address | {"": active_rules(user, None)}


def _saved_rules(rules: list[Memory]) -> list[SavedRule]:
    return [
        {
            "memory": rule.pk,
            "everywhere": rule.project_id is None,
            "is_anchor": rule.tier == Memory.Tier.ANCHORS,
            "line": defuse(" ".join(f"{rule.text} [{rule.label}]".split())),
        }
        for rule in in_briefing_order(rules)
    ]
