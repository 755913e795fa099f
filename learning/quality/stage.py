"""Scoring a session."""

from dataclasses import asdict

from learning.models.feedback import Feedback
from learning.models.quality import Quality
from learning.quality.behaviour import observe
from sessions_app import storage
from sessions_app.models import Session
from sessions_app.transcripts.turns import split_turns

VERSION = 1


def run(session: Session) -> None:
    feedback = Feedback.objects.filter(session=session)
    corrections = dict(feedback.filter(kind=Feedback.Kind.CORRECTION).values_list("uuid", "frustration"))
    approvals = feedback.filter(kind=Feedback.Kind.APPROVAL).count()
    behaviour = observe(split_turns(storage.timeline(session)), corrections, approvals)
    score = behaviour.score()
    Quality(session=session, score=score, doubt=score * (1 - score), behaviour=asdict(behaviour)).save()
