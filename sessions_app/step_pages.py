"""Reading a stored conversation a page at a time. A step is a message, an interruption or a tool call."""

from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import QuerySet

from sessions_app import models
from sessions_app.common.errors import UserError
from sessions_app.ingest import storage
from sessions_app.transcripts.events import Event, Kind
from sessions_app.transcripts.plain_text import STEP_KINDS

LOADED_AT_ONCE = 200


@dataclass(frozen=True)
class StepPage:
    steps: list[Event]
    next_uuid: str | None = None  # where the next page starts, if there is one


def steps_from(session: models.Session, start: str) -> QuerySet[models.Event]:
    """Returns the steps from the record whose uuid begins with `start`, which may be in a subagent's conversation.

    With no `start`, returns the whole main conversation.
    """
    events = session.events.order_by("id")
    if start:
        first = events.filter(uuid=start).first() or events.filter(uuid__startswith=start).first()
        if not first:
            raise UserError(f"Session {session.sid} has no step {start!r}.")
        events = events.filter(id__gte=first.pk, agent=first.agent)
    else:
        events = events.main()
    return events.filter(kind__in=STEP_KINDS).exclude(kind=Kind.REPLY, text="")


def first_page(steps: QuerySet[models.Event], room: float, size_of: Callable[[Event], int] = lambda _: 1) -> StepPage:
    """Returns the first steps, until their sizes fill `room`.

    The steps of one record share a uuid, so a page cannot start among them, and they stay together.
    """
    taken: list[Event] = []
    for offset in range(0, steps.count(), LOADED_AT_ONCE):
        for step in storage.load(steps[offset : offset + LOADED_AT_ONCE]):
            if room <= 0 and step.uuid != taken[-1].uuid:
                return StepPage(taken, step.uuid)
            taken.append(step)
            room -= size_of(step)
    return StepPage(taken)
