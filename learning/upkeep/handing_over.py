"""Giving the rules of an inactive user's shared projects to someone who can look after them."""

from django.db import transaction
from django.db.models import QuerySet

from learning.memories import curation
from learning.memories.evidence import recount
from learning.models.memories import Memory
from sessions_app.models import Membership, Project, User
from sessions_app.projects.finding import create_project


def projects_to_hand_over(owner: User) -> QuerySet[Project]:
    """Returns the owner's projects whose rules apply to other people."""
    return owner.projects.filter(memberships__accepted=True, memories__status=Memory.Status.ACTIVE).distinct()


@transaction.atomic
def hand_over(project: Project, heir: User) -> Project:
    """Moves the project's rules and guards to a new project of `heir`'s with the same members, and returns that.

    Sessions stay where they are, so nobody can read a session that they could not read before.
    """
    successor = create_project(heir, project.remote or project.name, project.name)
    successor.remote = project.remote
    successor.save(update_fields=["remote"])
    # The heir stays a member, which is what makes the rules apply in the heir's own clone.
    for member in project.memberships.all():
        Membership.objects.create(project=successor, user=member.user, accepted=member.accepted)
    for rule in project.memories.filter(status=Memory.Status.ACTIVE):
        rule.evidence.exclude(session__project=project).delete()
        rule.replacements.update(replaces=None)
        recount(rule)
        rule.owner = heir
        rule.save(update_fields=["owner"])
        curation.set_scope(rule, successor)
    return successor
