from learning.models.llm import ModelReply
from sessions_app.models import Session


def forget_replies(session: Session) -> None:
    """Remove the answers that drew on `session` but are kept with another. Call it before the session is deleted."""
    ModelReply.objects.filter(quoted=session).delete()
