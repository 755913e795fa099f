"""Narrowing a search to some of the sessions that a user may see."""

from dataclasses import dataclass
from datetime import date

from django.db.models import Q, QuerySet
from django.db.models.functions import TruncDate

from learning.models.search import TouchedFile
from learning.models.summaries import Work
from sessions_app.models import Session, User
from sessions_app.projects.finding import named_project


@dataclass(frozen=True)
class Filters:
    project: str = ""  # a slug
    provider: str = ""
    branch: str = ""  # any that the session worked on
    since: date | None = None  # both days are included, in the user's time zone
    until: date | None = None
    file: str = ""  # a file that was read or changed: its full path, or any part of its path in the repository
    label: str = ""  # of a quality anchor
    min_quality: float | None = None
    max_quality: float | None = None


def matching_sessions(user: User, filters: Filters) -> QuerySet[Session]:
    sessions = Session.objects.visible_to(user).alias(
        first_day=TruncDate("started_at", tzinfo=user.zone), last_day=TruncDate("ended_at", tzinfo=user.zone)
    )
    if filters.project:
        sessions = sessions.filter(project=named_project(user, filters.project))
    if filters.branch:
        worked = Work.objects.filter(branch=filters.branch).values("session")
        sessions = sessions.filter(Q(git_branch=filters.branch) | Q(id__in=worked))
    if filters.file:
        sessions = sessions.filter(id__in=_touched(filters.file).values("session"))
    lookups = {
        "provider": filters.provider,
        "last_day__gte": filters.since,
        "first_day__lte": filters.until,
        "quality_anchor__label": filters.label,
        "quality__score__gte": filters.min_quality,
        "quality__score__lte": filters.max_quality,
    }
    return sessions.filter(**{lookup: value for lookup, value in lookups.items() if value not in ("", None)})


def _touched(path: str) -> QuerySet[TouchedFile]:
    """Returns the files that `path` names. In double quotes, it names only the file with exactly that path.

    A stored full path matches only at its ends. Otherwise a project's name would match all of its files.
    """
    if path.startswith('"') and path.endswith('"'):
        return TouchedFile.objects.filter(path=path[1:-1])
    path = path.removeprefix("./").removeprefix("~")
    within = Q(path__icontains=path) & ~Q(path__startswith="/")
    return TouchedFile.objects.filter(within | Q(path__iendswith=path) | Q(path__istartswith=path))
