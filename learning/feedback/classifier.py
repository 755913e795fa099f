"""Logistic regression over a turn's features. `tools/fit_feedback.py` fits the weights."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from learning.encoders.linear import Classifier, FeatureGroup, load
from learning.feedback.features import features
from sessions_app.transcripts.turns import Turn

WEIGHTS = Path(__file__).with_name("weights.npz")
HEADS = ("correction", "approval", "decision", "frustration")


@dataclass(frozen=True)
class TurnVerdict:
    kinds: dict[str, float]  # each kind that the turn is, with its confidence
    frustration: float  # from its wording alone


def judge(turn: Turn) -> TurnVerdict:
    return verdict_of(load(WEIGHTS), features(turn))


def verdict_of(classifier: Classifier, groups: list[FeatureGroup]) -> TurnVerdict:
    probabilities = 1 / (1 + np.exp(-classifier.logits(groups)))
    chances = dict(zip(HEADS, probabilities.tolist(), strict=True))
    # A turn such as "Yes, but…" is a correction or an approval, never both. Either may also be a decision.
    stance = max("correction", "approval", key=chances.__getitem__)
    kinds = {kind: chances[kind] for kind in (stance, "decision") if chances[kind] >= 0.5}
    return TurnVerdict(kinds, chances["frustration"])
