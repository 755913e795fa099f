"""Logistic regression over hashed features. The scripts in `tools/` fit its weights."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class FeatureGroup:
    """The hashed features of one kind that a text has.

    Each has the value `scale`. In a `wording` group, they are weighted by rarity, and the whole has the length
    `scale`.
    """

    name: str
    keys: list[int]
    scale: float
    wording: bool


def hashed(group: str, scale: float, names: Iterable[str], wording: bool = True) -> FeatureGroup:
    return FeatureGroup(group, sorted({zlib.crc32(f"{group} {name}".encode()) for name in names}), scale, wording)


def grams(items: list[str]) -> list[str]:
    """Return the words, and each pair of neighbouring words."""
    return [*items, *map(" ".join, pairwise(items))]


def letter_runs(said: list[str]) -> list[str]:
    """Return each run of three or four characters in the start of the text."""
    letters = f" {' '.join(said)[:160]} "
    return [letters[at : at + n] for n in (3, 4) for at in range(len(letters) - n + 1)]


@dataclass(frozen=True)
class Vocabulary:
    keys: NDArray[np.uint32]  # hashes, sorted
    rarity: NDArray[np.float16]

    def encode(self, groups: list[FeatureGroup]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Return the positions of the known features, and their values."""
        positions, values = [], []
        for group in groups:
            keys = np.array(group.keys, dtype=np.uint32)
            nearest = np.searchsorted(self.keys, keys) % len(self.keys)
            known = nearest[self.keys[nearest] == keys]
            value = self.rarity[known].astype(float) if group.wording else np.ones(len(known))
            positions.append(known)
            length = np.linalg.norm(value) if group.wording else 1
            values.append(value * group.scale / (length or 1))
        return np.concatenate(positions), np.concatenate(values)


@dataclass(frozen=True)
class Classifier:
    vocabulary: Vocabulary
    weights: NDArray[np.float16]  # one row for each feature, then one for the intercept; one column for each output

    def logits(self, groups: list[FeatureGroup]) -> NDArray[np.float64]:
        positions, values = self.vocabulary.encode(groups)
        return np.asarray(values @ self.weights[positions] + self.weights[-1])

    def save(self, file: Path) -> None:
        np.savez_compressed(file, keys=self.vocabulary.keys, rarity=self.vocabulary.rarity, weights=self.weights)


@cache
def load(file: Path) -> Classifier:
    with np.load(file) as saved:
        return Classifier(Vocabulary(saved["keys"], saved["rarity"]), saved["weights"])
