"""Quality scores, why they are what they are, and which session to label next."""

from dataclasses import dataclass

from django.db.models import F, QuerySet

from learning.models.quality import Quality
from learning.quality.scoring import Anchors, points_of
from sessions_app.models import Session, User

SHOWN = 3  # anchors
MIN_SIMILARITY = 0.02  # an anchor further off hardly moves a score
RECENT = 100  # sessions


@dataclass(frozen=True)
class NearAnchor:
    session: Session
    label: str
    similarity: float  # 0 to 1


@dataclass(frozen=True)
class Explanation:
    score: float
    reasons: list[str]  # the largest effect first
    anchors: list[NearAnchor]  # the nearest first
    behaviour_alone: bool  # no label and no anchor has moved the score


def with_quality(sessions: QuerySet[Session]) -> QuerySet[Session]:
    """Annotate sessions with `quality_label` and `quality_score`, which are null until known."""
    return sessions.annotate(quality_label=F("quality_anchor__label"), quality_score=F("quality__score"))


def explain(session: Session, viewer: User | None = None) -> Explanation | None:
    """Return the session's score and its reasons, or None if it has no score yet.

    Only anchors that `viewer` may see are named. With no viewer, only those of the session's project are.
    """
    points = points_of(Quality.objects.filter(session=session))
    if not points:
        return None
    anchors = Anchors.of(session.owner_id)
    verdict = anchors.judge(points)[session.pk]
    reasons = points[session.pk].behaviour.reasons()
    visible = Session.objects.visible_to(viewer) if viewer else Session.objects.filter(project=session.project_id)
    near = [(pk, similarity) for pk, similarity in verdict.nearest if similarity >= MIN_SIMILARITY]
    found = visible.select_related("project", "summary").in_bulk([pk for pk, _ in near])
    shown = [NearAnchor(found[pk], anchors.labels[pk], round(similarity, 2)) for pk, similarity in near if pk in found]
    if label := anchors.labels.get(session.pk):
        reasons.insert(0, f"Labelled {label}")
    return Explanation(verdict.score, reasons, shown[:SHOWN], behaviour_alone=not (label or near))


def next_to_label(user: User) -> Session | None:
    """Return the user's recent session whose label would teach the most."""
    unlabelled = Session.objects.filter(owner=user, quality__isnull=False, quality_anchor=None, user_messages__gt=0)
    recent = Session.objects.filter(id__in=unlabelled.order_by("-ended_at").values("id")[:RECENT])
    return recent.select_related("project", "summary").order_by("-quality__doubt", "-ended_at").first()
