"""How far a token's changes may reach."""

from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request

from learning.memories.reads import reaches_others
from sessions_app.models import Project


def check_reach(request: Request, *projects: Project | None) -> None:
    """Refuse a token that would change the rules of a shared project."""
    if request.auth and (shared := next(filter(reaches_others, projects), None)):
        raise PermissionDenied(f"{shared} is shared, so changing its rules needs a signed-in person, not a token.")
