"""Scoring sessions by the quality anchors nearest them, in behaviour and in subject."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from learning.quality.behaviour import Behaviour

Numbers = NDArray[np.float64]
VALUES = {"great": 1.0, "good": 0.9, "meh": 0.3, "bad": 0.1, "frustrated": 0.0}
NEIGHBOURS = 15
PRIOR = 1.0  # behaviour has the say of this many identical anchors
SUBJECT = 3.0  # weight in the distance, against behaviour's 1
UNKNOWN_COSINE = 0.5  # where either session has no vector


@dataclass(frozen=True)
class Point:
    behaviour: Behaviour
    vector: NDArray[np.float32] | None = None


@dataclass(frozen=True)
class Score:
    score: float
    doubt: float  # high where behaviour is ambiguous and no anchor is near
    nearest: list[tuple[int, float]]  # the place of an anchor among those given, and its similarity


def judge(points: Sequence[Point], anchors: Sequence[Point], labels: Sequence[str]) -> list[Score]:
    """Behaviour's own score, moved by how far behaviour misjudged the nearest anchors.

    Averaging their labels instead ranks worse: a few anchors know less than the fitted weights do.
    """
    errors = np.array([VALUES[label] - one.behaviour.score() for one, label in zip(anchors, labels, strict=True)])
    verdicts = []
    for point, similarity in zip(points, _similarities(points, anchors), strict=True):
        nearest = np.argsort(-similarity, kind="stable")[:NEIGHBOURS]
        weights = similarity[nearest]
        say = PRIOR + weights.sum()
        score = min(max(point.behaviour.score() + float(weights @ errors[nearest] / say), 0), 1)
        doubt = float(score * (1 - score) * PRIOR / say)
        verdicts.append(Score(score, doubt, list(zip(nearest.tolist(), weights.tolist(), strict=True))))
    return verdicts


def _effects(points: Sequence[Point]) -> Numbers:
    return np.array([list(point.behaviour.effects().values()) for point in points])


def _similarities(points: Sequence[Point], anchors: Sequence[Point]) -> Numbers:
    """How alike each point is to each anchor, 0 to 1. A behaviour counts by its effect on the score."""
    if not anchors:
        return np.zeros((len(points), 0))
    theirs = _effects(anchors)
    apart = np.array([np.abs(theirs - ours).sum(axis=1) for ours in _effects(points)])
    return np.asarray(np.exp(-apart - SUBJECT * np.maximum(1 - _cosines(points, anchors), 0)))


def _cosines(points: Sequence[Point], anchors: Sequence[Point]) -> Numbers:
    cosines = np.full((len(points), len(anchors)), UNKNOWN_COSINE)
    rows, columns = (
        {at: one.vector for at, one in enumerate(side) if one.vector is not None} for side in (points, anchors)
    )
    if rows and columns:
        cosines[np.ix_(list(rows), list(columns))] = np.array(list(rows.values())) @ np.array(list(columns.values())).T
    return cosines
