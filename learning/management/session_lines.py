"""How the terminal names a session, and says how to get back to it."""

import shlex
from collections import Counter
from collections.abc import Sequence

from django.db.models.functions import Left

from learning.text.formatting import one_line
from sessions_app import resuming
from sessions_app.models import Session, User

SHORT = 8  # characters of an id


def short_ids(user: User, sessions: Sequence[Session]) -> dict[int, str]:
    """By primary key, the start of each session's id; or all of it, where another starts the same."""
    starts = Session.objects.visible_to(user).annotate(start=Left("sid", SHORT))
    uses = Counter(starts.filter(start__in={one.sid[:SHORT] for one in sessions}).values_list("start", flat=True))
    return {one.pk: one.sid[:SHORT] if uses[one.sid[:SHORT]] == 1 else one.sid for one in sessions}


def read_command(session: Session, sid: str, uuid: str = "") -> str:
    """The command that shows a session, from the record `uuid` on if one is given."""
    first = session.events.filter(uuid__startswith=uuid[:SHORT]).order_by("id").values_list("uuid", flat=True)
    at = ["--at", uuid[:SHORT] if first.first() == uuid else uuid] if uuid else []
    return one_line(shlex.join(["toldonce", "show", sid, *at]), 500)


def resume_command(user: User, session: Session) -> str:
    """The command that takes the session up again in its agent. Nothing for a teammate's, or an unknown agent's."""
    return one_line(resuming.resume_command(session), 1000) if session.owner_id == user.pk else ""
