"""Scoring sessions by the quality anchors nearest them, in behaviour and in subject."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from learning.quality.behaviour import Behaviour

Numbers = NDArray[np.float64]
VALUES = {"great": 1.0, "good": 0.9, "meh": 0.3, "bad": 0.1, "frustrated": 0.0}
NEIGHBOURS = 15
PRIOR = 1.0  # the score from behaviour weighs as much as this many identical anchors
SUBJECT = 3.0  # the subject's weight in the distance between sessions; behaviour's is 1
UNKNOWN_COSINE = 0.5  # where either session has no vector


@dataclass(frozen=True)
class Point:
    """A session, as far as scoring goes: how it went, and a vector of its subject."""

    behaviour: Behaviour
    vector: NDArray[np.float32] | None = None


@dataclass(frozen=True)
class Score:
    score: float
    doubt: float  # high where behaviour is ambiguous and no anchor is near
    nearest: list[tuple[int, float]]  # the index of each near anchor among those given, and its similarity


def judge(points: Sequence[Point], anchors: Sequence[Point], labels: Sequence[str]) -> list[Score]:
    """Return each point's score from behaviour, shifted by how wrong that score was for the nearest anchors.

    Averaging the anchors' labels instead ranks worse: a few anchors know less than the fitted weights do.
    """
    errors = np.array([VALUES[label] - anchor.behaviour.score() for anchor, label in zip(anchors, labels, strict=True)])
    scores = []
    for point, similarity in zip(points, _similarities(points, anchors), strict=True):
        nearest = np.argsort(-similarity, kind="stable")[:NEIGHBOURS]
        weights = similarity[nearest]
        total_weight = PRIOR + weights.sum()
        shift = float(weights @ errors[nearest] / total_weight)
        score = min(max(point.behaviour.score() + shift, 0), 1)
        doubt = float(score * (1 - score) * PRIOR / total_weight)
        scores.append(Score(score, doubt, list(zip(nearest.tolist(), weights.tolist(), strict=True))))
    return scores


def _effects(points: Sequence[Point]) -> Numbers:
    return np.array([list(point.behaviour.effects().values()) for point in points])


def _similarities(points: Sequence[Point], anchors: Sequence[Point]) -> Numbers:
    """Return how alike each point is to each anchor, 0 to 1. Each behaviour counts by its effect on the score."""
    if not anchors:
        return np.zeros((len(points), 0))
    anchor_effects = _effects(anchors)
    behaviour_distance = np.array([np.abs(anchor_effects - effects).sum(axis=1) for effects in _effects(points)])
    subject_distance = np.maximum(1 - _cosines(points, anchors), 0)
    return np.asarray(np.exp(-behaviour_distance - SUBJECT * subject_distance))


def _cosines(points: Sequence[Point], anchors: Sequence[Point]) -> Numbers:
    cosines = np.full((len(points), len(anchors)), UNKNOWN_COSINE)
    rows = {at: point.vector for at, point in enumerate(points) if point.vector is not None}
    columns = {at: anchor.vector for at, anchor in enumerate(anchors) if anchor.vector is not None}
    if rows and columns:
        cosines[np.ix_(list(rows), list(columns))] = np.array(list(rows.values())) @ np.array(list(columns.values())).T
    return cosines
