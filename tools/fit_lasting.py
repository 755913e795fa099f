"""Fits the model of how a lasting instruction is worded, and measures it on people it has not seen.

    python tools/fit_lasting.py PROJECTS_FOLDER LABELS.tsv [--write]

The labels are those of `fit_feedback.py`, with the further columns `rule` (0 or 1) and `rule_text`.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from fit_feedback import MADE_UP, Example, arguments, labelled_turns, made_up_texts, matrix, vocabulary_of
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold

from learning.encoders.linear import Classifier
from learning.memories.extract import rule_score
from learning.memories.extract.clauses import clauses
from learning.text.similarity import share_of_words
from learning.text.words import terms_of

FOLDS = 6
# Against a made-up clause's 1. Rules were flagged strictly, so some of the others are rules too.
REAL_RULE, REAL_OTHER = 3, 0.3


@dataclass(frozen=True)
class Candidate(Example):
    cues: float = 0


def labelled(projects: Path, table: Path) -> Iterator[Candidate]:
    """Of a turn that states a rule, the clause nearest the rule's wording; of any other turn, every clause."""
    for person, turn, row in labelled_turns(projects, table):
        text, rule = turn.prompt.text if turn.prompt else "", terms_of(row["rule_text"])
        found = sorted(clauses(text), key=lambda clause: -share_of_words(terms_of(clause.text), rule))
        for clause in found[:1] if row["rule"] == "1" else found:
            cues = rule_score.cue_points(clause, text, row["kind"] == "correction")
            truth = {"rule"} if row["rule"] == "1" else set()
            yield Candidate(person, rule_score.wording(clause.text), truth, row["uuid"], cues)


def made_up() -> Iterator[Candidate]:
    for number, ((kind,), text) in enumerate(made_up_texts("lasting_examples.txt")):
        for clause in clauses(text):
            truth, cues = {"rule"} if kind == "lasting" else set(), rule_score.cue_points(clause, text, corrects=False)
            yield Candidate(MADE_UP, rule_score.wording(clause.text), truth, str(number), cues)


def fit(examples: list[Candidate]) -> Classifier:
    vocabulary, truth = vocabulary_of(list(examples)), [bool(one.truth) for one in examples]
    weights = [1 if one.person == MADE_UP else REAL_RULE if one.truth else REAL_OTHER for one in examples]
    model = LogisticRegression(C=2, solver="liblinear", random_state=0)
    model.fit(matrix(vocabulary, [one.groups for one in examples]), truth, weights)
    return Classifier(vocabulary, np.append(model.coef_[0], model.intercept_).astype(np.float16)[:, None])


def held_out(tested: list[Candidate], groups: list[str], extra: list[Candidate]) -> list[float]:
    """Each one's logit from a model that saw nothing of its group."""
    logits = np.zeros(len(tested))
    for seen, unseen in GroupKFold(FOLDS).split(tested, groups=groups):
        model = fit([tested[at] for at in seen] + extra)
        logits[unseen] = [model.logits(tested[at].groups)[0] for at in unseen]
    return logits.tolist()


def report(name: str, tested: list[Candidate], logits: list[float]) -> None:
    """A turn counts as its best clause."""
    by_turn = defaultdict(list)
    for one, logit in zip(tested, logits, strict=True):
        by_turn[one.uuid].append((bool(one.truth), one.cues, logit, rule_score.chance(one.cues, logit)))
    truth, *scores = np.array([np.max(rows, axis=0) for rows in by_turn.values()]).T
    cues, wording, both = (roc_auc_score(truth, one) for one in scores)
    print(f"{name}, {sum(truth):.0f} rules in {len(truth)} turns")
    print(f"  AUC by cues {cues:.2f}, wording {wording:.2f}, both {both:.2f}")


def main() -> None:
    given = arguments(__doc__)
    real, extra = list(labelled(given.projects, given.labels)), list(made_up())
    report("Real", real, held_out(real, [one.person for one in real], extra))
    report("Made up", extra, held_out(extra, [one.uuid for one in extra], real))
    if given.write:
        fit(real + extra).save(rule_score.WEIGHTS)


if __name__ == "__main__":
    main()
