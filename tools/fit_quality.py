"""Fits the weights of the behaviour score, and measures what quality anchors add to it.

    python tools/fit_quality.py PROJECTS_FOLDER LABELS.tsv [--home FOLDER]

The labels have the columns `session` and `label`. The transcripts are imported and learned from in a throwaway data
folder, or in `--home`, which saves the next run that wait. Copy the weights into `learning/quality/behaviour.py`.
"""

import argparse
import csv
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest.mock import patch

import django
import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, KFold

from learning.quality import behaviour
from learning.quality.neighbours import VALUES, Numbers, Point, judge

# Weights are drawn towards these, so that a sign which is rare in the labelled sessions still counts the right way.
EXPECTED = dict.fromkeys(behaviour.WEIGHTS, -0.3) | {
    "corrections": -1,
    "frustration": -1,
    "failures": -1,
    "approvals": 0.3,
}
PULL = 1.5
FOLDS, ANCHORS, DRAWS = 5, (0, 10, 30, 100, 300), 4


@dataclass(frozen=True)
class Example:
    project: int
    point: Point
    label: str


def labelled(projects: Path, table: Path) -> list[Example]:
    from django.core.management import call_command

    from learning.models.quality import Quality
    from learning.quality.scoring import points_of

    call_command("import", str(projects))
    with table.open(encoding="utf-8") as file:
        labels = {row["session"]: row["label"] for row in csv.DictReader(file, delimiter="\t")}
    points = points_of(Quality.objects.all())
    rows = Quality.objects.order_by("session__sid").values_list("pk", "session__sid", "session__project")
    return [Example(project, points[pk], labels[sid]) for pk, sid, project in rows if sid in labels]


def fit(examples: Sequence[Example]) -> tuple[float, dict[str, float]]:
    """Logistic regression on what each label is worth, by Newton's method."""
    rows = np.array([[1, *(one.point.behaviour.features()[name] for name in EXPECTED)] for one in examples])
    worth = np.array([VALUES[one.label] for one in examples])
    expected, pull = np.array([0, *EXPECTED.values()]), np.diag([0, *[PULL] * len(EXPECTED)])
    weights = np.zeros(len(expected))
    for _ in range(20):
        scores = 1 / (1 + np.exp(-rows @ weights))
        slope = rows.T @ (scores - worth) + pull @ (weights - expected)
        weights -= np.linalg.solve(rows.T * scores * (1 - scores) @ rows + pull, slope)
    intercept, *rest = weights.round(2).tolist()
    return intercept, dict(zip(EXPECTED, rest, strict=True))


def scores_of(tested: Sequence[Example], anchors: Sequence[Example]) -> Numbers:
    verdicts = judge([one.point for one in tested], [one.point for one in anchors], [one.label for one in anchors])
    return np.array([verdict.score for verdict in verdicts])


def cross_validate(examples: Sequence[Example], anchors: int, seed: int, by_project: bool = False) -> Numbers:
    """Each session's score, from weights and anchors of other folds."""
    folds = GroupKFold(FOLDS) if by_project else KFold(FOLDS, shuffle=True, random_state=seed)
    scores = np.zeros(len(examples))
    for train, test in folds.split(examples, groups=[one.project for one in examples] if by_project else None):
        known = [examples[at] for at in np.random.default_rng(seed).permutation(train)]
        intercept, weights = fit(known)
        with patch.multiple(behaviour, INTERCEPT=intercept, WEIGHTS=weights):
            scores[test] = scores_of([examples[at] for at in test], known[:anchors])
    return scores


def report(name: str, examples: Sequence[Example], score: Callable[[int], Numbers]) -> None:
    worth = np.array([VALUES[one.label] for one in examples])
    draws = [score(seed) for seed in range(DRAWS)]
    auc, error = np.mean([(roc_auc_score(worth > 0.5, one), np.abs(one - worth).mean()) for one in draws], axis=0)
    print(f"{name:28} AUC {auc:.3f}  mean error {error:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--home", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(TOLDONCE_HOME=str(given.home or scratch), CLAUDE_CONFIG_DIR=scratch, TOLDONCE_DATABASE_URL="")
        os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
        django.setup()
        examples = labelled(given.projects, given.labels)
    print("INTERCEPT = {}\nWEIGHTS = {}".format(*fit(examples)), f"\n{len(examples)} labelled sessions")
    report("unseen projects", examples, lambda seed: cross_validate(examples, 0, seed, by_project=True))
    for count in ANCHORS:
        report(f"{count} anchors", examples, partial(cross_validate, examples, count))


if __name__ == "__main__":
    main()
