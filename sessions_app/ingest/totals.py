"""A session's counts, and which of its events are history copied from another."""

from django.db import connection
from django.db.models import Q

from sessions_app.common.agents import CLAUDE_CODE
from sessions_app.models import Event, Session
from sessions_app.transcripts.events import PART

# One reply is written as several records that each repeat its usage, and only the last has the full count.
# Snapshots, pull requests and recaps are written at odd times, so they do not date a session.
_RECOUNT = """
UPDATE sessions_app_session SET changed = TRUE, (
    user_messages, assistant_messages, tool_calls, input_tokens, output_tokens, started_at, ended_at
) = (
    SELECT COALESCE(SUM(typed), 0), COALESCE(SUM(replied), 0), COALESCE(SUM(calls), 0),
           COALESCE(SUM(input), 0), COALESCE(SUM(output), 0),
           COALESCE(MIN(earliest), started_at), COALESCE(MAX(latest), started_at)
    FROM (
        SELECT COUNT(*) FILTER (WHERE kind = 'prompt' AND author = 'person') AS typed,
               MAX(CASE WHEN agent = '' AND author = 'agent' THEN 1 ELSE 0 END) AS replied,
               COUNT(*) FILTER (WHERE kind = 'tool' AND call_id NOT LIKE %(part)s) AS calls,
               MAX(input_tokens) AS input, MAX(output_tokens) AS output,
               MIN("timestamp") AS earliest, MAX("timestamp") AS latest
        FROM sessions_app_event
        WHERE session_id = %(id)s AND NOT inherited AND kind NOT IN ('snapshot', 'pr', 'recap')
        GROUP BY message_id
    ) AS messages
), git_branch = COALESCE((
    SELECT branch FROM sessions_app_event WHERE session_id = %(id)s AND agent = '' AND branch != ''
    ORDER BY id DESC LIMIT 1
), '')
WHERE id = %(id)s
"""
_RELATIVES = """
SELECT DISTINCT theirs.session_id
FROM sessions_app_event ours CROSS JOIN sessions_app_event theirs CROSS JOIN sessions_app_session other
WHERE ours.session_id = %s AND ours.id > %s AND theirs.key = ours.key AND theirs.session_id != ours.session_id
  AND other.id = theirs.session_id AND other.owner_id = %s
"""


def refresh(session: Session, after: int = 0) -> None:
    """Bring totals up to date, given new events with ids above `after`. Call it inside the write transaction."""
    recount(session)
    if session.shares_history or relatives(session, after):
        mark_inherited(session)


def relatives(session: Session, after: int = 0) -> list[Session]:
    """Return the owner's other sessions that hold any of this session's events with an id above `after`."""
    with connection.cursor() as cursor:
        cursor.execute(_RELATIVES, [session.pk, after, session.owner_id])
        ids = [row[0] for row in cursor.fetchall()]
    return list(Session.objects.filter(id__in=ids)) if ids else []


def mark_inherited(session: Session) -> None:
    """Give each event that several sessions share to one of them, and mark it as inherited in the others.

    The order of arrival does not matter. Copies keep their timestamps, so of two sessions the original is the one
    that stops first or carries on first where they part.
    """
    family = _family(session)
    events = Event.objects.order_by("id").values_list(
        "id", "key", "inherited", "agent", "timestamp", "parent_uuid", named=True
    )
    rows = {pk: list(events.filter(session=pk)) for pk in family}

    def precedence(pk: int) -> tuple[object, ...]:
        # Claude Code's bookkeeping records have no parent, and a fork does not copy them as they are.
        linked = [row for row in rows[pk] if row.parent_uuid or family[pk].provider != CLAUDE_CODE]
        return [row.timestamp for row in linked if not row.agent], family[pk].sid

    taken: set[int] = set()
    for pk in sorted(family, key=precedence):
        wrongly_marked = [row.id for row in rows[pk] if row.inherited != (row.key in taken)]
        for start in range(0, len(wrongly_marked), 500):
            Event.objects.filter(id__in=wrongly_marked[start : start + 500]).update(inherited=~Q(inherited=True))
        if wrongly_marked:
            recount(family[pk])
        taken.update(row.key for row in rows[pk])
    Session.objects.filter(id__in=family).update(shares_history=len(family) > 1)


def _family(session: Session) -> dict[int, Session]:
    """Return a session, its relatives, theirs and so on, by id."""
    family = {session.pk: session}
    waiting = [session]
    while waiting:
        new = [other for other in relatives(waiting.pop()) if other.pk not in family]
        family |= {other.pk: other for other in new}
        waiting += new
    return family


def recount(session: Session) -> None:
    """Set a session's counts, times and branch from its own events."""
    with connection.cursor() as cursor:
        cursor.execute(_RECOUNT, {"id": session.pk, "part": f"%{PART}%"})
