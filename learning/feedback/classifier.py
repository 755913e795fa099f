"""Logistic regression over a turn's features. `tools/fit_feedback.py` fits the weights."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from learning.feedback.features import Group, features
from sessions_app.transcripts.turns import Turn

WEIGHTS = Path(__file__).with_name("weights.npz")
HEADS = ("correction", "approval", "decision", "frustration")


@dataclass(frozen=True)
class Verdict:
    kinds: dict[str, float]  # each kind that the turn is, with its confidence
    frustration: float  # from its wording alone


@dataclass(frozen=True)
class Vocabulary:
    keys: NDArray[np.uint32]  # hashes, sorted
    rarity: NDArray[np.float16]

    def encode(self, groups: list[Group]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The positions of the known features, and their values."""
        positions, values = [], []
        for group in groups:
            keys = np.array(group.keys, dtype=np.uint32)
            nearest = np.searchsorted(self.keys, keys) % len(self.keys)
            known = nearest[self.keys[nearest] == keys]
            value = self.rarity[known].astype(float) if group.wording else np.ones(len(known))
            positions.append(known)
            values.append(value * group.scale / (np.linalg.norm(value) or 1 if group.wording else 1))
        return np.concatenate(positions), np.concatenate(values)


@dataclass(frozen=True)
class Classifier:
    vocabulary: Vocabulary
    weights: NDArray[np.float16]  # a row a feature and a last for the intercept; a column a head

    def logits(self, groups: list[Group]) -> NDArray[np.float64]:
        positions, values = self.vocabulary.encode(groups)
        return np.asarray(values @ self.weights[positions] + self.weights[-1])

    def judge(self, groups: list[Group]) -> Verdict:
        chances = dict(zip(HEADS, (1 / (1 + np.exp(-self.logits(groups)))).tolist(), strict=True))
        # "Yes, but…" is one or the other. Either may settle a choice as well.
        stance = max("correction", "approval", key=chances.__getitem__)
        kinds = {kind: chances[kind] for kind in (stance, "decision") if chances[kind] >= 0.5}
        return Verdict(kinds, chances["frustration"])

    def save(self, file: Path) -> None:
        np.savez_compressed(file, keys=self.vocabulary.keys, rarity=self.vocabulary.rarity, weights=self.weights)


def judge(turn: Turn) -> Verdict:
    return load(WEIGHTS).judge(features(turn))


@cache
def load(file: Path) -> Classifier:
    with np.load(file) as saved:
        return Classifier(Vocabulary(saved["keys"], saved["rarity"]), saved["weights"])
