"""Locks held to the end of a transaction. SQLite needs none, having one writer at a time."""

from django.db import connection

from sessions_app.models import User

_HISTORY, _PROJECTS = 1, 2


def lock_history(owner: User) -> None:
    """One user's sessions may be forks of each other, so their writes take turns. Other users' do not wait."""
    _lock(_HISTORY, owner.pk)


def lock_projects() -> None:
    """So that no slug is given out twice. Take it after `lock_history`, never before."""
    _lock(_PROJECTS, 0)


def _lock(kind: int, number: int) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s, %s)", [kind, number])
