"""A person's label on a session."""

from django.utils import timezone

from learning.models.quality import QualityAnchor
from learning.quality import stage
from learning.quality.scoring import rescore
from sessions_app.common.errors import UserError
from sessions_app.models import Session


def set_label(session: Session, label: str | None) -> None:
    """Label a session, which makes it a quality anchor, and rescore its owner's sessions. None removes the label."""
    if label is None:
        QualityAnchor.objects.filter(session=session).delete()
        rescore(session.owner_id)
    elif label not in QualityAnchor.Label.values:
        raise UserError(f"The label must be one of: {', '.join(QualityAnchor.Label.values)}.")
    else:
        QualityAnchor(session=session, label=label, labelled_at=timezone.now()).save()
        stage.run(session)  # scores this session, in case it has no score yet, and then the owner's others
