"""The briefing as the project page shows it."""

from learning.serving.briefing.build import Briefing, build_briefing
from learning.serving.briefing.start import Start
from sessions_app.models import Project, User
from sessions_app.projects.sharing import with_shared


def preview(user: User, project: Project, branch: str | None) -> Briefing:
    """Returns what the user's next session in `project`'s repository is told.

    A member's sessions belong to a project of their own, so they get the shared rules and only their own history.
    """
    if project.owner_id == user.pk:
        return build_briefing(user, project, Start(branch=branch))
    if not project.remote:  # no clone of the member's can be matched to it
        return Briefing()
    theirs = user.projects.filter(locations__address__in=project.locations.remotes().values("address"))
    if own := next((one for one in theirs if project in with_shared(one)), None):
        return build_briefing(user, own)
    return build_briefing(user, project, Start(history=False))
