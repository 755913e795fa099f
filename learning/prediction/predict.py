"""The best candidates, each with the reason that counts most for it."""

from dataclasses import dataclass

import numpy as np

from learning.prediction.features import Moment, candidates
from learning.prediction.history import History
from learning.prediction.paths import parts
from learning.prediction.ranker import Ranker, best, shipped

# Each reason is true of a file that has its feature. It weighs as much as the file's score owes to that group.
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
    found, ranker = candidates(history, moment), Ranker(shipped(), history.adaptation)
    chances = ranker.chances(found.features)
    groups = [feature.partition(".")[0] for feature in REASONS]
    without = np.array([[not name.startswith(f"{group}.") for name in found.names] for group in groups], np.float32)
    witnesses = [found.names.index(feature) for feature in REASONS]
    current = parts(moment.files[-1]).name if moment.files else "the current file"

    def reason(row: int) -> str:
        features = found.features[row]
        left = zip(ranker.scores(features * without), features[witnesses], REASONS.values(), strict=True)
        true = [(score, words) for score, holds, words in left if holds]
        otherwise = "opened in earlier sessions" if features[found.names.index("hot.sessions")] else "named before"
        return min(true, key=lambda item: item[0])[1].format(current=current) if true else otherwise

    return [Prediction(found.paths[row], round(float(chances[row]), 4), reason(row)) for row in best(chances, limit)]
