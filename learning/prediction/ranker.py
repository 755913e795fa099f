"""A small network that ranks candidates. Its weights are shipped; each project adapts the last layer."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray

Array = NDArray[np.float32]
WEIGHTS_FILE = Path(__file__).with_name("weights.json")
LEARNING_RATE = 0.01
KEPT = 0.999  # the share of the adaptation kept at each step, so that it fades back to the shipped weights


@dataclass(frozen=True)
class Weights:
    hidden: Array  # one row for each feature
    bias: Array
    output: Array  # for the features, the hidden units and a constant

    def last_layer(self, features: Array) -> Array:
        hidden = np.maximum(features @ self.hidden + self.bias, 0)
        return np.concatenate([features, hidden, np.ones((len(features), 1), np.float32)], axis=1)


@cache
def shipped() -> Weights:
    stored = orjson.loads(WEIGHTS_FILE.read_bytes())
    hidden = list(stored["hidden"].values())
    bias, output = stored["rest"]
    return Weights(np.array(hidden, np.float32), np.array(bias, np.float32), np.array(output, np.float32))


class Ranker:
    def __init__(self, weights: Weights, adaptation: list[float]) -> None:
        self.weights = weights
        self.adaptation = np.array(adaptation or np.zeros_like(weights.output), np.float32)

    def scores(self, features: Array) -> Array:
        return self.weights.last_layer(features) @ (self.weights.output + self.adaptation)

    def chances(self, features: Array) -> Array:
        return _chances(self.scores(features))

    def learn(self, features: Array, opened: int | None) -> Array:
        """Take one step of gradient descent, and return the chances from before it.

        `opened` is the row of the file that was opened, or None if it was not a candidate.
        """
        last_layer = self.weights.last_layer(features)
        chances = _chances(last_layer @ (self.weights.output + self.adaptation))
        error = chances - (np.arange(len(chances)) == opened)
        self.adaptation = KEPT * self.adaptation - LEARNING_RATE * (error @ last_layer)
        return chances


def _chances(scores: Array) -> Array:
    """Return each score as a chance. They add up to less than 1: the rest is for a file that is not a candidate."""
    odds = np.exp(np.minimum(scores, 30))
    return np.asarray(odds / (odds.sum() + 1))


def best(chances: Array, limit: int) -> list[int]:
    """Return the rows with the highest chances, best first."""
    return [int(row) for row in np.argsort(-chances, kind="stable")[:limit]]
