from django.db.models import CharField, FloatField, QuerySet, Value

from sessions_app.models import Session


def with_quality(sessions: QuerySet[Session]) -> QuerySet[Session]:
    """Adds `quality_label` and `quality_score`, null until known."""
    return sessions.annotate(quality_label=Value(None, CharField()), quality_score=Value(None, FloatField()))
