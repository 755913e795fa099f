"""Locks held to the end of a transaction. SQLite needs none, having one writer at a time."""

from django.db import connection

from sessions_app.models import User

_HISTORY = 1
_PROJECTS = 2


def lock_history(owner: User) -> None:
    """Make one user's writes take turns, since their sessions may be forks of each other. Other users do not wait."""
    _lock(_HISTORY, owner.pk)


def lock_projects() -> None:
    """Keep two new projects from getting the same slug. Take this lock after `lock_history`, never before."""
    _lock(_PROJECTS, 0)


def _lock(kind: int, number: int) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s, %s)", [kind, number])
