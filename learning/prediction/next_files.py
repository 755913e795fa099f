"""Which files a session is likely to open, each with the reason that counts most for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import groupby

import numpy as np
from django.db.models import Count

from learning.models.prediction import FileHistory
from learning.models.search import TouchedFile
from learning.prediction.candidates import Moment, candidates
from learning.prediction.file_history import File, History
from learning.prediction.paths import parts
from learning.prediction.ranker import Array, Ranker, best, shipped
from learning.prediction.stage import VERSION
from sessions_app.common.repository import relative_path
from sessions_app.models import Project

CONFIDENT = 0.3  # the least chance at which a file is named unasked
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


@dataclass(frozen=True)
class HotFile:
    path: str
    sessions: int  # as many as the list of sessions has for this file
    edits: int


def predict(
    project: Project | None, files: Sequence[str], text: str, branch: str = "", limit: int = 5, cwd: str = ""
) -> list[Prediction]:
    """Return the likely next files after `files` (oldest first), given the latest `text` of the conversation.

    With `cwd`, paths may be absolute. With no project, only the files and the text are used.
    """
    root = _root(project, cwd)
    inside = filter(None, (relative_path(path, root) for path in files))
    steps = [path for path, _ in groupby(inside)]
    return name_files(_history(project), Moment(steps, text, branch, root), limit)


def confident_files(project: Project, text: str) -> list[str]:
    """Return the files that a prompt is very likely about but does not name. Usually there are none."""
    history = _history(project)

    def sure(text: str) -> list[str]:
        return [found.path for found in name_files(history, Moment([], text), 3) if found.score >= CONFIDENT]

    opened = [path for path in sure(text) if path not in text and history.files.get(path, File()).steps]
    # A small project's favourite file would otherwise be named at every prompt.
    return [path for path in opened if path not in sure("")]


def likely_files(project: Project, branch: str) -> list[str]:
    """Return up to five files that a new session on `branch` is likely to open."""
    likely = FileHistory.objects.filter(project=project).values_list("likely", flat=True).first() or {}
    return list(likely.get(branch) or likely.get("", []))


def hot_files(project: Project, limit: int = 10) -> list[HotFile]:
    """Return the files most worked on lately, at most 50."""
    rows = FileHistory.objects.filter(project=project).values_list("hot", flat=True).first() or []
    edits = {row["path"]: row["edits"] for row in rows[:limit]}
    touched = TouchedFile.objects.filter(session__in=project.sessions.with_content(), path__in=edits)
    sessions = dict(touched.values_list("path").annotate(Count("session", distinct=True)))
    return [HotFile(path, sessions.get(path, 0), count) for path, count in edits.items()]


def _root(project: Project | None, cwd: str) -> str:
    """Return the top of the worktree that holds `cwd`, as far as the project's known folders tell."""
    folders = project.locations.values_list("address", flat=True) if project and cwd else []
    above = (folder for folder in folders if f"{cwd}/".startswith((f"{folder}/", f"{folder}\\")))
    return max(above, key=len, default=cwd)


def _history(project: Project | None) -> History:
    rows = FileHistory.objects.filter(project=project, version=VERSION)
    learned_at = rows.values_list("learned_at", flat=True).first() if project else None
    return _unpacked(project.pk, learned_at) if project and learned_at else History()


@lru_cache(3)
def _unpacked(project: int, learned_at: datetime) -> History:
    """Load a project's history. `learned_at` is only there to make the cache miss once the history has changed."""
    packed = FileHistory.objects.filter(project=project).values_list("packed", flat=True).first()
    return History.unpack(bytes(packed)) if packed else History()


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
