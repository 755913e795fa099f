"""The best candidates, each with the reason that counts most for it."""

from dataclasses import dataclass

import numpy as np

from learning.prediction.candidates import Moment, candidates
from learning.prediction.file_history import History
from learning.prediction.paths import parts
from learning.prediction.ranker import Array, Ranker, best, shipped

# A reason is true of a file that has its feature. The one given is that whose group of features adds most to the score.
REASONS = {
    "named.certainty": "named in the conversation",
    "recent.opened": "opened earlier in this session",
    "pair.known": "test and source pair with a file of this session",
    "pair.guessed": "would be the test or source of a file of this session",
    "follows.current": "has followed {current}",
    "follows.near": "has been opened along with this session's files",
    "together.changed": "has been changed together with this session's files",
    "searched.symbols": "has been edited or searched for names that the conversation uses",
    "words.name": "its name matches words in the conversation",
    "words.asked": "has been opened after similar requests",
    "branch.share": "worked on in this branch",
    "folder.same": "in the same folder as {current}",
}


@dataclass(frozen=True)
class Prediction:
    path: str
    score: float  # the chance that it is the very next file
    reason: str


def name_files(history: History, moment: Moment, limit: int) -> list[Prediction]:
    """Return the `limit` files most likely to be opened next, best first."""
    found = candidates(history, moment)
    ranker = Ranker(shipped(), history.adaptation)
    chances = ranker.chances(found.features)
    current = parts(moment.files[-1]).name if moment.files else "the current file"
    predictions = []
    for row in best(chances, limit):
        reason = _reason(ranker, found.names, found.features[row]).format(current=current)
        predictions.append(Prediction(found.paths[row], round(float(chances[row]), 4), reason))
    return predictions


def _reason(ranker: Ranker, names: list[str], features: Array) -> str:
    """Return the true reason for one file without whose group of features its score would be lowest."""
    true = [name for name in REASONS if features[names.index(name)]]
    if not true:
        return "opened in earlier sessions" if features[names.index("hot.sessions")] else "named before"
    groups = np.array([_group(name) for name in names])
    score_without = {group: ranker.scores((features * (groups != group))[np.newaxis])[0] for group in map(_group, true)}
    return REASONS[min(true, key=lambda name: score_without[_group(name)])]


def _group(feature: str) -> str:
    return feature.partition(".")[0]
