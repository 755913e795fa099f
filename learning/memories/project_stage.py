from sessions_app.models import Project

VERSION = 0


def run(project: Project) -> None:
    """Not built yet."""
