"""How the terminal names a session, and says how to get back to it."""

import shlex
from collections import Counter
from collections.abc import Sequence

from django.db.models.functions import Left

from learning.text.formatting import one_line
from sessions_app import resuming
from sessions_app.models import Session, User

SHORT_ID = 8  # characters


def short_ids(user: User, sessions: Sequence[Session]) -> dict[int, str]:
    """Returns each session's short id by primary key, or its whole id if another session's starts the same."""
    starts = Session.objects.visible_to(user).annotate(start=Left("sid", SHORT_ID))
    uses = Counter(starts.filter(start__in={one.sid[:SHORT_ID] for one in sessions}).values_list("start", flat=True))
    return {one.pk: one.sid[:SHORT_ID] if uses[one.sid[:SHORT_ID]] == 1 else one.sid for one in sessions}


def read_command(session: Session, sid: str, uuid: str = "") -> str:
    """Returns the command that shows a session, from the record `uuid` on if one is given."""
    words = ["toldonce", "show", sid]
    if uuid:
        short = uuid[:SHORT_ID]
        first_match = (
            session.events.filter(uuid__startswith=short).order_by("id").values_list("uuid", flat=True).first()
        )
        words += ["--at", short if first_match == uuid else uuid]
    return one_line(shlex.join(words), 500)


def resume_command(user: User, session: Session) -> str:
    """Returns the command that resumes a session. It is empty for a teammate's session or an unknown agent."""
    return one_line(resuming.resume_command(session), 1000) if session.owner_id == user.pk else ""
