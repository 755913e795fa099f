"""Judging the turns of one session."""

from django.db import transaction

from learning.feedback.classifier import judge
from learning.models.feedback import Feedback, FeedbackLabel
from sessions_app import storage
from sessions_app.models import Session
from sessions_app.transcripts.turns import split_turns

VERSION = 1


def run(session: Session) -> None:
    labels = dict(FeedbackLabel.objects.filter(session=session).values_list("uuid", "kinds"))
    rows = {}
    for turn in split_turns(storage.timeline(session)):
        if not (prompt := turn.prompt) or not turn.typed or prompt.detail.get("via") == "headless":
            continue
        calls = turn.previous.calls[-3:] if turn.previous else []
        kinds = dict.fromkeys(labels[prompt.uuid], 1.0) if prompt.uuid in labels else judge(turn)
        for kind, confidence in kinds.items():
            rows[prompt.uuid, kind] = Feedback(
                session=session,
                uuid=prompt.uuid,
                kind=kind,
                timestamp=prompt.timestamp,
                text=prompt.text[:4000],
                actions=[{"uuid": call.uuid, "tool": call.tool_name, "subject": call.subject[:200]} for call in calls],
                confidence=confidence,
                labelled=prompt.uuid in labels,
            )
    with transaction.atomic():
        Feedback.objects.filter(session=session).delete()
        Feedback.objects.bulk_create(rows.values())
