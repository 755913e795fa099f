"""Keeping stored quality scores in step with their owner's anchors."""

from dataclasses import dataclass

from django.db import connection, transaction
from django.db.models import QuerySet

from learning.encoders import embeddings
from learning.encoders.vectors import FULL, unpack
from learning.models.quality import Quality
from learning.models.search import SessionVector
from learning.quality.behaviour import Behaviour
from learning.quality.neighbours import VALUES, Point, Score, judge

_BATCH = 500


@dataclass(frozen=True)
class Anchors:
    """One owner's, by session id."""

    points: dict[int, Point]
    labels: dict[int, str]

    @classmethod
    def of(cls, owner_id: int) -> "Anchors":
        rows = Quality.objects.filter(session__owner=owner_id, session__quality_anchor__isnull=False)
        labels = dict(rows.values_list("session", "session__quality_anchor__label"))
        return cls(points_of(Quality.objects.filter(session__in=labels)), labels)

    def judge(self, points: dict[int, Point]) -> dict[int, Score]:
        """Each point's score; an anchor's is what its label is worth. `nearest` holds session ids."""
        ids = list(self.points)
        verdicts = judge(list(points.values()), list(self.points.values()), [self.labels[pk] for pk in ids])
        judged = {}
        for pk, verdict in zip(points, verdicts, strict=True):
            nearest = [(ids[at], similarity) for at, similarity in verdict.nearest if ids[at] != pk]
            score, doubt = (VALUES[self.labels[pk]], 0.0) if pk in self.labels else (verdict.score, verdict.doubt)
            judged[pk] = Score(round(score, 4), round(doubt, 4), nearest)
        return judged


def points_of(rows: QuerySet[Quality]) -> dict[int, Point]:
    return with_vectors({pk: Behaviour(**stored) for pk, stored in rows.order_by("pk").values_list("pk", "behaviour")})


def with_vectors(behaviours: dict[int, Behaviour]) -> dict[int, Point]:
    rows = SessionVector.objects.filter(session__in=behaviours, model=embeddings.embedder_name())
    vectors = {pk: unpack([blob], FULL)[0] for pk, blob in rows.values_list("session", "vector")}
    return {pk: Point(behaviour, vectors.get(pk)) for pk, behaviour in behaviours.items()}


def rescore(owner_id: int) -> None:
    """Score all of an owner's sessions again, as is due when their anchors change."""
    anchors = Anchors.of(owner_id)
    rows = Quality.objects.filter(session__owner=owner_id).order_by("pk").values_list("pk", "score", "doubt")
    after = 0
    while before := {pk: (score, doubt) for pk, score, doubt in rows.filter(pk__gt=after)[:_BATCH]}:
        verdicts = anchors.judge(points_of(Quality.objects.filter(pk__in=before)))
        changed = [(one.score, one.doubt, pk) for pk, one in verdicts.items() if (one.score, one.doubt) != before[pk]]
        with transaction.atomic(), connection.cursor() as cursor:  # bulk_update takes ten times as long
            cursor.executemany("UPDATE learning_quality SET score = %s, doubt = %s WHERE session_id = %s", changed)
        after = max(before)
