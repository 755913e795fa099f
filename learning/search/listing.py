"""Sessions together with what was learned of them."""

from django.db.models import QuerySet

from learning.models.feedback import Feedback
from learning.quality.explanations import with_quality
from learning.summaries.current import with_summary
from sessions_app.models import Session, User


def listed_sessions(user: User) -> QuerySet[Session]:
    """Newest first, each with `summary_title`, `summary_text`, `quality_label` and `quality_score`."""
    sessions = Session.objects.visible_to(user).select_related("project").order_by("-started_at", "-id")
    return with_quality(with_summary(sessions))


def listed_feedback(user: User) -> QuerySet[Feedback]:
    """Returns the feedback in the sessions that `user` may see, newest first."""
    feedback = Feedback.objects.filter(session__in=Session.objects.visible_to(user))
    return feedback.select_related("session__project").order_by("-timestamp", "session", "uuid", "kind")
