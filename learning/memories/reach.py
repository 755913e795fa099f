"""Which rules a device's token may change."""

from learning.memories.memory_lists import reaches_others
from sessions_app.common.errors import NotAllowedError
from sessions_app.models import Project


def check_reach(*projects: Project | None, by_token: bool) -> None:
    """Raises NotAllowedError if a token, not a signed-in person, would change the rules of a shared project."""
    for project in projects:
        if by_token and reaches_others(project):
            raise NotAllowedError(f"{project} is shared, so nothing was changed. Sign in to the dashboard to do that.")
