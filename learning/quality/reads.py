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
    reasons: list[str]  # the weightiest first
    anchors: list[NearAnchor]  # the nearest first
    behaviour_alone: bool


def with_quality(sessions: QuerySet[Session]) -> QuerySet[Session]:
    """Adds `quality_label` and `quality_score`, null until known."""
    return sessions.annotate(quality_label=F("quality_anchor__label"), quality_score=F("quality__score"))


def explain(session: Session, reader: User | None = None) -> Explanation | None:
    """The session's score and its reasons; None until it is scored.

    Only anchors that `reader` may see are named; with no reader, those of its project.
    """
    if not (points := points_of(Quality.objects.filter(session=session))):
        return None
    anchors = Anchors.of(session.owner_id)
    verdict, reasons = anchors.judge(points)[session.pk], points[session.pk].behaviour.reasons()
    visible = Session.objects.visible_to(reader) if reader else Session.objects.filter(project=session.project_id)
    near = [(pk, similarity) for pk, similarity in verdict.nearest if similarity >= MIN_SIMILARITY]
    found = visible.select_related("project", "summary").in_bulk([pk for pk, _ in near])
    shown = [NearAnchor(found[pk], anchors.labels[pk], round(similarity, 2)) for pk, similarity in near if pk in found]
    if label := anchors.labels.get(session.pk):
        reasons.insert(0, f"Labelled {label}")
    return Explanation(verdict.score, reasons, shown[:SHOWN], behaviour_alone=not (label or near))


def next_to_label(user: User) -> Session | None:
    """Of the user's own sessions that are recent enough to remember, the one whose label would teach the most."""
    unlabelled = Session.objects.filter(owner=user, quality__isnull=False, quality_anchor=None, user_messages__gt=0)
    recent = Session.objects.filter(id__in=unlabelled.order_by("-ended_at").values("id")[:RECENT])
    return recent.select_related("project", "summary").order_by("-quality__doubt", "-ended_at").first()
