"""Noting how a session went, and scoring it."""

from dataclasses import asdict

from django.db.models import Count, Q

from learning.models.feedback import Feedback
from learning.models.quality import Quality, QualityAnchor
from learning.quality.behaviour import Behaviour, Correction, observe
from learning.quality.scoring import Anchors, rescore, with_vectors
from sessions_app.common import tools
from sessions_app.models import Session
from sessions_app.transcripts.events import Event, Kind, Outcome
from sessions_app.transcripts.turns import split_turns

VERSION = 1
_COLUMNS = ("kind", "author", "timestamp", "uuid", "tool_name", "outcome", "path")  # none of the long ones


def run(session: Session) -> None:
    behaviour, anchor = _behaviour(session), QualityAnchor.objects.filter(session=session).exists()
    if behaviour.turns or behaviour.calls or anchor:
        verdict = Anchors.of(session.owner_id).judge(with_vectors({session.pk: behaviour}))[session.pk]
        Quality(session=session, score=verdict.score, doubt=verdict.doubt, behaviour=asdict(behaviour)).save()
    else:
        Quality.objects.filter(session=session).delete()
    if anchor:
        rescore(session.owner_id)


def _behaviour(session: Session) -> Behaviour:
    events = session.events.own().main()
    # Most calls need only be counted.
    counts = events.filter(kind=Kind.TOOL).aggregate(
        calls=Count("id"), failures=Count("id", filter=Q(outcome=Outcome.FAILED))
    )
    said = Q(kind__in=(Kind.PROMPT, Kind.COMMAND, Kind.INTERRUPT))
    rows = events.filter(said | Q(tool_name__in=tools.WRITE_TOOLS) | Q(outcome=Outcome.REFUSED))
    turns = split_turns(Event(**row) for row in rows.order_by("id").values(*_COLUMNS))
    feedback = Feedback.objects.filter(session=session, kind=Feedback.Kind.CORRECTION)
    corrections = feedback.values_list("uuid", "confidence", "frustration")
    return observe(turns, {uuid: Correction(*rest) for uuid, *rest in corrections}, **counts)
