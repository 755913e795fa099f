"""Which files a session will open, and how often that has been right."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import groupby
from typing import Any

from django.db.models import Sum

from learning.models.prediction import FileHistory, FileScore
from learning.prediction.features import Moment
from learning.prediction.history import File, History
from learning.prediction.predict import Prediction, name_files
from learning.prediction.stage import VERSION
from sessions_app.common.repository import relative_path
from sessions_app.models import Project

CONFIDENT = 0.3
RATES = ("hit_1", "hit_3", "hit_5", "precision_5", "recall_5")
SUMS = {f"all_{name}": Sum(name) for name in ("steps", *RATES)}


@dataclass(frozen=True)
class HotFile:
    path: str
    sessions: int
    reads: int
    edits: int
    last_at: datetime


@dataclass(frozen=True)
class Rates:
    hit_1: float
    hit_3: float
    hit_5: float
    precision_5: float
    recall_5: float


@dataclass(frozen=True)
class Accuracy:
    """The ranker beside its two baselines, over `steps` changes of file."""

    steps: int
    ranker: Rates
    recent: Rates
    transitions: Rates


def predict(
    project: Project | None, files: Sequence[str], text: str, branch: str = "", limit: int = 5, cwd: str = ""
) -> list[Prediction]:
    """The next file after `files` (oldest first), given the latest `text` of the conversation.

    With `cwd`, paths may be absolute. With no project, the files and the text are all there is to go by.
    """
    root = _root(project, cwd)
    inside = filter(None, (relative_path(path, root) for path in files))
    return name_files(_history(project), Moment([path for path, _ in groupby(inside)], text, branch, root), limit)


def confident_files(project: Project, text: str) -> list[str]:
    """Files that a prompt is very likely about, and does not spell out. Usually none."""
    history = _history(project)

    def sure(text: str) -> list[str]:
        return [found.path for found in name_files(history, Moment([], text), 3) if found.score >= CONFIDENT]

    opened = [path for path in sure(text) if path not in text and history.files.get(path, File()).steps]
    # A small project's favourite file would otherwise be named at every prompt.
    return [path for path in opened if path not in sure("")]


def likely_files(project: Project, branch: str) -> list[str]:
    """Up to five files that a new session on `branch` is likely to open."""
    likely = FileHistory.objects.filter(project=project).values_list("likely", flat=True).first() or {}
    return list(likely.get(branch) or likely.get("", []))


def hot_files(project: Project, limit: int = 10) -> list[HotFile]:
    """The files most worked on of late; at most 50."""
    rows = FileHistory.objects.filter(project=project).values_list("hot", flat=True).first() or []
    return [HotFile(**row | {"last_at": datetime.fromisoformat(row["last_at"])}) for row in rows[:limit]]


def accuracy(projects: Iterable[Project]) -> Accuracy | None:
    """How well the next file was named, each step before it was learned from. None if there has been no step."""
    scores = FileScore.objects.filter(project__in=projects)
    return accuracy_of(scores.values("method").annotate(**SUMS))


def accuracy_of(rows: Iterable[Mapping[str, Any]]) -> Accuracy | None:
    """The accuracy that rows add up to, each of which holds a `method` and `SUMS`."""
    rows = list(rows)

    def total(method: str, name: str) -> Any:
        return sum(row[f"all_{name}"] for row in rows if row["method"] == method)

    if not (steps := total(FileScore.Method.RANKER, "steps")):
        return None
    rates = {method: Rates(*(total(method, name) / steps for name in RATES)) for method in FileScore.Method.values}
    return Accuracy(steps, **rates)


def _root(project: Project | None, cwd: str) -> str:
    """The top of the worktree that holds `cwd`, as far as the project's known folders tell."""
    folders = project.locations.values_list("address", flat=True) if project and cwd else []
    above = (folder for folder in folders if f"{cwd}/".startswith((f"{folder}/", f"{folder}\\")))
    return max(above, key=len, default=cwd)


def _history(project: Project | None) -> History:
    rows = FileHistory.objects.filter(project=project, version=VERSION)
    learned_at = rows.values_list("learned_at", flat=True).first() if project else None
    return _unpacked(project.pk, learned_at) if project and learned_at else History()


@lru_cache(3)
def _unpacked(project: int, learned_at: datetime) -> History:
    packed = FileHistory.objects.filter(project=project).values_list("packed", flat=True).first()
    return History.unpack(bytes(packed)) if packed else History()
