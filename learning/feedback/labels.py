"""A person's label on a turn, which overrides the classifier."""

from django.db.models import Q

from learning.feedback import stage
from learning.jobs import queue
from learning.models.feedback import Feedback, FeedbackLabel
from sessions_app.common.errors import UserError
from sessions_app.models import Event, Session
from sessions_app.transcripts.events import Author, Kind


def relabel(session: Session, uuid: str, kinds: set[str]) -> None:
    """Set the kinds of feedback that a turn is; with none, it is not feedback. Its rows change at once.

    Raises `Event.DoesNotExist` for a turn that the session lacks, and `UserError` for kinds that the turn cannot
    have.
    """
    said = Q(kind=Kind.PROMPT, author=Author.PERSON) | Q(kind=Kind.REPLY)
    events = session.events.own().main().filter(said).order_by("id")
    event = None if "\0" in uuid else events.filter(uuid=uuid).last()
    if not event:
        raise Event.DoesNotExist(f"Session {session} has no turn or reply of its own with the uuid {uuid!r}.")
    possible = Feedback.Kind.values if event.author == Author.PERSON else [Feedback.Kind.DECISION.value]
    if not kinds.issubset(possible):
        raise UserError(f"What the {event.author} said can only be labelled: {', '.join(possible)}.")
    FeedbackLabel.objects.update_or_create(session=session, uuid=uuid, defaults={"kinds": sorted(kinds)})
    stage.judge_again(session, uuid, event.pk)
    queue.request("feedback", [session], now=True)
