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
    """One owner's quality anchors, by session id."""

    points: dict[int, Point]
    labels: dict[int, str]

    @classmethod
    def of(cls, owner_id: int) -> "Anchors":
        rows = Quality.objects.filter(session__owner=owner_id, session__quality_anchor__isnull=False)
        labels = dict(rows.values_list("session", "session__quality_anchor__label"))
        return cls(points_of(Quality.objects.filter(session__in=labels)), labels)

    def judge(self, points: dict[int, Point]) -> dict[int, Score]:
        """Return the score of each session. An anchor's is the value of its label. `nearest` holds session ids."""
        ids = list(self.points)
        verdicts = judge(list(points.values()), list(self.points.values()), [self.labels[pk] for pk in ids])
        judged = {}
        for pk, verdict in zip(points, verdicts, strict=True):
            nearest = [(ids[at], similarity) for at, similarity in verdict.nearest if ids[at] != pk]
            if pk in self.labels:
                judged[pk] = Score(VALUES[self.labels[pk]], doubt=0.0, nearest=nearest)
            else:
                judged[pk] = Score(round(verdict.score, 4), round(verdict.doubt, 4), nearest)
        return judged


def points_of(rows: QuerySet[Quality]) -> dict[int, Point]:
    return with_vectors({pk: Behaviour(**stored) for pk, stored in rows.order_by("pk").values_list("pk", "behaviour")})


def with_vectors(behaviours: dict[int, Behaviour]) -> dict[int, Point]:
    rows = SessionVector.objects.filter(session__in=behaviours, model=embeddings.embedder_name())
    vectors = {pk: unpack([blob], FULL)[0] for pk, blob in rows.values_list("session", "vector")}
    return {pk: Point(behaviour, vectors.get(pk)) for pk, behaviour in behaviours.items()}


def rescore(owner_id: int) -> None:
    """Score all of an owner's sessions again. Call it when their anchors change."""
    anchors = Anchors.of(owner_id)
    rows = Quality.objects.filter(session__owner=owner_id).order_by("pk").values_list("pk", "score", "doubt")
    stored = {pk: (score, doubt) for pk, score, doubt in rows}
    ids = list(stored)
    for start in range(0, len(ids), _BATCH):
        scores = anchors.judge(points_of(Quality.objects.filter(pk__in=ids[start : start + _BATCH])))
        changed = [(new.score, new.doubt, pk) for pk, new in scores.items() if (new.score, new.doubt) != stored[pk]]
        with transaction.atomic(), connection.cursor() as cursor:  # bulk_update takes ten times as long
            cursor.executemany("UPDATE learning_quality SET score = %s, doubt = %s WHERE session_id = %s", changed)
