"""Fits the weights of the behaviour score, and measures what quality anchors add to it.

    python tools/fit_quality.py PROJECTS_FOLDER SESSION_LABELS.tsv TURN_LABELS.tsv [--scratch FOLDER]

Session labels have the columns `session` and `label`; turn labels are those of `fit_feedback.py`. The shipped feedback
classifier has seen those turns, so each is judged here by one that saw nothing of the same person.

The transcripts are imported into a throwaway data folder, or into `--scratch`, which saves the next run that wait.
Copy the weights into `learning/quality/behaviour.py`.
"""

import argparse
import csv
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from pathlib import Path
from unittest.mock import patch

import django
import fit_feedback
import numpy as np
from django.core.management import call_command
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, KFold

from learning.feedback import classifier
from learning.quality import behaviour
from learning.quality.neighbours import VALUES, Point, Score, judge
from sessions_app.transcripts.turns import Turn

# Weights are drawn towards these, so that a sign which is rare in the labelled sessions still counts the right way.
EXPECTED = dict.fromkeys(behaviour.WEIGHTS, -0.3) | {"corrections": -1, "frustration": -1, "failures": -1}
PULL = 1.5
FOLDS = 5
ANCHORS = (0, 10, 30, 100, 300)  # the numbers of anchors to measure with
DRAWS = 4


@dataclass(frozen=True)
class Example:
    project: int
    point: Point
    label: str


Choice = Callable[[list[Example]], list[Example]]  # picks the anchors among some sessions


def held_out_verdicts(projects: Path, turn_labels: Path) -> dict[str, classifier.TurnVerdict]:
    """Return each labelled turn's verdict by its uuid, from a classifier that saw nothing of the same person."""
    judged = fit_feedback.cross_validate(
        list(fit_feedback.labelled(projects, turn_labels)), list(fit_feedback.made_up())
    )
    return {example.uuid: verdict for example, verdict in judged}


def learn(projects: Path, verdicts: dict[str, classifier.TurnVerdict]) -> None:
    from learning.jobs.stages import STAGES
    from sessions_app.models import Session

    def judge_turn(turn: Turn) -> classifier.TurnVerdict:
        return verdicts.get(turn.prompt.uuid if turn.prompt else "") or classifier.judge(turn)

    call_command("import", str(projects), "--no-learn")
    with patch("learning.feedback.detection.judge", judge_turn):
        for session in Session.objects.all():
            STAGES["feedback"].reset(session)
            for name in ("feedback", "embeddings", "quality"):
                STAGES[name].run(session)


def labelled(table: Path) -> list[Example]:
    from learning.models.quality import Quality
    from learning.quality.scoring import points_of

    with table.open(encoding="utf-8") as file:
        labels = {row["session"]: row["label"] for row in csv.DictReader(file, delimiter="\t")}
    points = points_of(Quality.objects.all())
    rows = Quality.objects.order_by("session__sid").values_list("pk", "session__sid", "session__project")
    return [Example(project, points[pk], labels[sid]) for pk, sid, project in rows if sid in labels]


def fit(examples: Sequence[Example]) -> tuple[float, dict[str, float]]:
    """Return the intercept and weights of a logistic regression on the labels' values, by Newton's method."""
    rows = np.array([[1, *(one.point.behaviour.features()[name] for name in EXPECTED)] for one in examples])
    worth = np.array([VALUES[one.label] for one in examples])
    expected = np.array([0, *EXPECTED.values()])
    pull = np.diag([0, *[PULL] * len(EXPECTED)])
    weights = np.zeros(len(expected))
    for _ in range(20):
        scores = 1 / (1 + np.exp(-rows @ weights))
        slope = rows.T @ (scores - worth) + pull @ (weights - expected)
        weights -= np.linalg.solve(rows.T * scores * (1 - scores) @ rows + pull, slope)
    intercept, *rest = weights.round(2).tolist()
    return intercept, dict(zip(EXPECTED, rest, strict=True))


def verdicts_on(tested: Sequence[Example], anchors: Sequence[Example]) -> list[Score]:
    return judge([one.point for one in tested], [one.point for one in anchors], [one.label for one in anchors])


def as_suggested(unlabelled: Sequence[Example], count: int) -> list[Example]:
    """Return the anchors of a person who always labels the session that is suggested."""
    left = list(unlabelled[:100])
    anchors: list[Example] = []
    while left and len(anchors) < count:
        doubts = [verdict.doubt for verdict in verdicts_on(left, anchors)]
        anchors.append(left.pop(int(np.argmax(doubts))))
    return anchors


def measure(examples: Sequence[Example], person: Sequence[Example], choose: Choice, by_project: bool = False) -> str:
    """Return the cross-validated AUC and error, as text.

    The weights are fitted on the labels of `examples`. `person` holds the same sessions, with the labels that serve
    as anchors and as the truth.
    """
    worth = np.array([VALUES[one.label] for one in person])
    figures = []
    for seed in range(DRAWS):
        folds = GroupKFold(FOLDS) if by_project else KFold(FOLDS, shuffle=True, random_state=seed)
        scores = np.zeros(len(person))
        for train, test in folds.split(worth, groups=[one.project for one in person] if by_project else None):
            intercept, weights = fit([examples[at] for at in train])
            with patch.multiple(behaviour, INTERCEPT=intercept, WEIGHTS=weights):
                anchors = choose([person[at] for at in np.random.default_rng(seed).permutation(train)])
                scores[test] = [verdict.score for verdict in verdicts_on([person[at] for at in test], anchors)]
        figures.append((roc_auc_score(worth > 0.5, scores), np.sqrt(np.mean((scores - worth) ** 2))))
    return "AUC {:.3f}, RMS error {:.3f}".format(*np.mean(figures, axis=0))


def report(examples: Sequence[Example]) -> None:
    print("INTERCEPT = {}\nWEIGHTS = {}".format(*fit(examples)), f"\n{len(examples)} labelled sessions")
    print("No anchors, unseen projects:", measure(examples, examples, lambda _: [], by_project=True))
    # The weights come from the same labeller as the anchors, so a person of other tastes is simulated as well.
    disliked = Counter(one.project for one in examples).most_common(2)[-1][0]
    other = [replace(one, label="bad") if one.project == disliked else one for one in examples]
    choices: dict[str, Choice] = {f"{count} anchors": itemgetter(slice(count)) for count in ANCHORS}
    for name, choose in (choices | {"30 as suggested": partial(as_suggested, count=30)}).items():
        print(
            f"{name}: {measure(examples, examples, choose)}; one project disliked: {measure(examples, other, choose)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", type=Path)
    parser.add_argument("session_labels", type=Path)
    parser.add_argument("turn_labels", type=Path)
    parser.add_argument("--scratch", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(CODEX_HOME=scratch, GEMINI_CLI_HOME=scratch)
        os.environ.update(
            TOLDONCE_HOME=str(given.scratch or scratch), CLAUDE_CONFIG_DIR=scratch, TOLDONCE_DATABASE_URL=""
        )
        os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
        django.setup()
        learn(given.projects, held_out_verdicts(given.projects, given.turn_labels))
        report(labelled(given.session_labels))


if __name__ == "__main__":
    main()
