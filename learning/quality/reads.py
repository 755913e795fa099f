"""Quality scores, why they are what they are, and which session to label next."""

from dataclasses import dataclass

from django.db.models import F, QuerySet

from learning.models.quality import Quality
from learning.quality.behaviour import Behaviour
from sessions_app.models import Session, User


@dataclass(frozen=True)
class NearAnchor:
    session: Session
    label: str
    similarity: float  # 0 to 1


@dataclass(frozen=True)
class Explanation:
    score: float
    reasons: list[str]  # the weightiest first
    anchors: list[NearAnchor]  # the nearest first
    behaviour_alone: bool


def with_quality(sessions: QuerySet[Session]) -> QuerySet[Session]:
    """Adds `quality_label` and `quality_score`, null until known."""
    return sessions.annotate(quality_label=F("quality_anchor__label"), quality_score=F("quality__score"))


def explain(session: Session, reader: User | None = None) -> Explanation | None:
    """None until it is scored. Only anchors that `reader` may see are named; with no reader, those of its project."""
    if not (quality := Quality.objects.filter(session=session).first()):
        return None
    return Explanation(quality.score, Behaviour(**quality.behaviour).reasons(), [], True)


def next_to_label(user: User) -> Session | None:
    """The user's own session whose label would teach the most."""
    unlabelled = Session.objects.filter(owner=user, quality__isnull=False, quality_anchor=None)
    return unlabelled.select_related("project").order_by("-quality__doubt", "-ended_at").first()
