"""Sharing a project with other users."""

from django.db.models import Q, QuerySet

from sessions_app.common.errors import UserError
from sessions_app.models import Location, Membership, Project, User, shared_with


def with_shared(project: Project) -> QuerySet[Project]:
    """Return `project`, and the projects shared with its owner that have, or once had, one of its remotes."""
    same = Q(id=project.pk)
    if project.remote:
        ours = Location.objects.remotes().filter(project=project).values("address")
        theirs = Location.objects.remotes().filter(address__in=ours).values("project")
        same |= Q(Q(remote=project.remote) | Q(id__in=theirs), id__in=shared_with(project.owner_id))
    return Project.objects.filter(same)


def is_offered(user: User, remote: str) -> bool:
    """Return whether a project that is shared with `user` has, or once had, this remote."""
    same = Q(remote=remote) | Q(locations__machine="", locations__address=remote)
    return bool(remote) and Project.objects.filter(same, id__in=shared_with(user)).exists()


def invite(project: Project, username: str) -> Membership:
    user = User.objects.filter(username=username, is_active=True).exclude(id=project.owner_id).first()
    if user is None:
        raise UserError(f"There is no other user named {username!r}.")
    return Membership.objects.get_or_create(project=project, user=user)[0]
