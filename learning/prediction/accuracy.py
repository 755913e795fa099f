"""How often the next file was predicted correctly."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import Sum

from learning.models.prediction import FileScore
from sessions_app.models import Project

RATES = ("hit_1", "hit_3", "hit_5", "precision_5", "recall_5")
FIGURES = ("steps", *RATES)  # the columns of `FileScore` that are sums
SUMS = {f"all_{name}": Sum(name) for name in FIGURES}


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


def accuracy(projects: Iterable[Project]) -> Accuracy | None:
    """Return the accuracy over all steps, each predicted before it was learned. Return None if there are none."""
    scores = FileScore.objects.filter(project__in=projects)
    return accuracy_of(scores.values("method").annotate(**SUMS))


def accuracy_of(rows: Iterable[Mapping[str, Any]]) -> Accuracy | None:
    """Add up rows of `FileScore` that are grouped by `method` and annotated with `SUMS`."""
    rows = list(rows)

    def total(method: str, name: str) -> Any:
        return sum(row[f"all_{name}"] for row in rows if row["method"] == method)

    steps = total(FileScore.Method.RANKER, "steps")
    if not steps:
        return None
    rates = {method: Rates(*(total(method, name) / steps for name in RATES)) for method in FileScore.Method.values}
    return Accuracy(steps, **rates)
