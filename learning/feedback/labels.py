"""A person's verdict on a turn, which stands in for the classifier's."""

from learning import jobs
from learning.models.feedback import FeedbackLabel
from sessions_app.models import Session


def relabel(session: Session, uuid: str, kinds: set[str]) -> None:
    """Say what one turn is; no kinds means that it is no feedback."""
    FeedbackLabel.objects.update_or_create(session=session, uuid=uuid, defaults={"kinds": sorted(kinds)})
    jobs.request("feedback", [session], now=True)
