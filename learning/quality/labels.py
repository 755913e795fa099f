"""A person's verdict on a session."""

from django.utils import timezone

from learning.models.quality import QualityAnchor
from learning.quality import stage
from learning.quality.scoring import rescore
from sessions_app.models import Session


def set_label(session: Session, label: str | None) -> None:
    """Make `session` a quality anchor, or with None no longer one, and score its owner's sessions again."""
    if label is None:
        QualityAnchor.objects.filter(session=session).delete()
        rescore(session.owner_id)
    else:
        QualityAnchor(session=session, label=QualityAnchor.Label(label), labelled_at=timezone.now()).save()
        stage.run(session)  # which also serves a session that has not been scored yet
