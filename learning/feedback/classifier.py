"""Logistic regression over a turn's features. `tools/fit_feedback.py` fits the weights."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from learning.feedback.features import features
from sessions_app.transcripts.turns import Turn

WEIGHTS = Path(__file__).with_name("weights.npz")
HEADS = ("correction", "approval", "decision")


def judge(turn: Turn) -> dict[str, float]:
    """The kinds of feedback that a typed turn is, each with its confidence."""
    found, weights = features(turn), _weights()
    logits = np.array(list(found.values())) @ weights[list(found)] + weights[-1]
    return {head: float(1 / (1 + np.exp(-logit))) for head, logit in zip(HEADS, logits, strict=True) if logit > 0}


@cache
def _weights() -> NDArray[np.float16]:
    with np.load(WEIGHTS) as saved:
        return np.asarray(saved["words"])
