"""Which files a session will open, and how often that has been right."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from django.db.models import Sum

from learning.models.prediction import FileHistory, FileScore
from sessions_app.models import Project

RATES = ("hit_1", "hit_3", "hit_5", "precision_5", "recall_5")
SUMS = {f"all_{name}": Sum(name) for name in ("steps", *RATES)}


@dataclass(frozen=True)
class Prediction:
    path: str
    score: float  # the chance that it is the very next file
    reason: str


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


def predict(project: Project, files: Sequence[str], text: str, branch: str = "", limit: int = 5) -> list[Prediction]:
    """The next file after `files` (oldest first), given the latest `text` of the conversation."""
    return [Prediction(path, 0, "often opened here") for path in likely_files(project, branch)[:limit]]


def confident_files(project: Project, text: str) -> list[str]:
    """Files that a prompt is very likely about, and does not spell out. Usually none."""
    return [found.path for found in predict(project, [], text) if found.score > 0.5]


def likely_files(project: Project, branch: str) -> list[str]:
    """Up to five files that a new session on `branch` is likely to open."""
    likely = FileHistory.objects.filter(project=project).values_list("likely", flat=True).first() or {}
    return list(likely.get(branch) or likely.get("", []))


def hot_files(project: Project, limit: int = 10) -> list[HotFile]:
    """The files most worked on of late; at most 50."""
    rows = FileHistory.objects.filter(project=project).values_list("hot", flat=True).first() or []
    return [HotFile(**row | {"last_at": datetime.fromisoformat(row["last_at"])}) for row in rows[:limit]]


def accuracy(projects: Iterable[Project], since: date = date.min) -> Accuracy | None:
    """Each step was predicted before it was learned from. Nothing, if there has been no step."""
    scores = FileScore.objects.filter(project__in=projects, day__gte=since)
    return accuracy_of(scores.values("method").annotate(**SUMS))


def accuracy_of(rows: Iterable[Mapping[str, Any]]) -> Accuracy | None:
    """From rows that each hold a `method` and `SUMS`."""
    rows = list(rows)

    def total(method: str, name: str) -> Any:
        return sum(row[f"all_{name}"] for row in rows if row["method"] == method)

    if not (steps := total(FileScore.Method.RANKER, "steps")):
        return None
    rates = {method: Rates(*(total(method, name) / steps for name in RATES)) for method in FileScore.Method.values}
    return Accuracy(steps, **rates)
