from sessions_app.models import Session

VERSION = 0


def run(session: Session) -> None:
    """Not built yet."""
