"""Fits the feedback classifier, and measures it on people it has not seen.

    python tools/fit_feedback.py PROJECTS_FOLDER LABELS.tsv [--write]

The labels have the columns `uuid`, `kind` (correction, failure, approval or other), `decision` (0 or 1) and
`frustration` (0 to 2).
"""

import argparse
import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix  # type: ignore[import-untyped]
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score
from sklearn.model_selection import GroupKFold

from learning.encoders.linear import Classifier, FeatureGroup, Vocabulary
from learning.feedback.classifier import HEADS, WEIGHTS, TurnVerdict, verdict_of
from learning.feedback.features import features
from sessions_app.transcripts.decoding import read_lines
from sessions_app.transcripts.events import Author, Event, Kind
from sessions_app.transcripts.readers.claude import parse
from sessions_app.transcripts.turns import Turn, split_turns

MADE_UP = "made up"
MADE_UP_WEIGHT = 0.7
FOLDS = 10
# Few turns are frustrated, so that head sees only the turn itself: given the surroundings too, it learns them by heart.
OWN_GROUPS = {"said", "opening", "letters", "phrasing", "cue", "shape"}
_HOME = re.compile(r"[/\\](?:Users|home)[/\\]([^/\\]+)")  # the `dev` of /home/dev/shop
_REPLIES = {"worked": "Done.", "asked": "Want me to?"}


@dataclass(frozen=True)
class Example:
    person: str
    groups: list[FeatureGroup]
    truth: set[str]  # of HEADS
    uuid: str = ""


def labelled_turns(projects: Path, table: Path) -> Iterator[tuple[str, Turn, dict[str, str]]]:
    """Yield the person, the turn and the row of labels for each typed turn that has one."""
    with table.open(encoding="utf-8") as file:
        rows = {row["uuid"]: row for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)}
    for path in sorted(projects.glob("*/*.jsonl")):
        records = read_lines(path.read_bytes()).records
        cwd = next((str(record["cwd"]) for record in records if record.get("cwd")), "")
        home = _HOME.search(cwd)
        person = home[1] if home else path.parent.name.rstrip("-0123456789")
        for turn in split_turns(parse(records, path.stem, cwd, datetime.now(UTC)).events):
            if turn.prompt and turn.typed and (row := rows.pop(turn.prompt.uuid, None)):
                yield person, turn, row


def labelled(projects: Path, table: Path) -> Iterator[Example]:
    for person, turn, row in labelled_turns(projects, table):
        yield Example(person, features(turn), _truth(row["kind"], row["decision"], row["frustration"]), row["uuid"])


def made_up_texts(name: str) -> Iterator[tuple[list[str], str]]:
    """Yield each text of an examples file, with the words of the heading above it."""
    heading = []
    for line in Path(__file__).with_name(name).read_text("utf-8").splitlines():
        if re.fullmatch(r"\[[\w ]+]", line):
            heading = line.strip("[]").split()
        elif line and not line.startswith("# "):
            yield from ((heading, text) for text in line.split(" | "))


def made_up() -> Iterator[Example]:
    now = datetime.now(UTC)
    for (kind, moment, decision, frustration), text in made_up_texts("feedback_examples.txt"):
        reply = _REPLIES.get(moment)
        before = Turn(None, [Event(Kind.REPLY, Author.AGENT, now, text=reply)]) if reply else None
        turn = Turn(Event(Kind.PROMPT, Author.PERSON, now, text=text), previous=before)
        yield Example(MADE_UP, features(turn), _truth(kind, decision, frustration))


def _truth(kind: str, decision: str, frustration: str) -> set[str]:
    holds = (kind in ("correction", "failure"), kind == "approval", decision != "0", frustration != "0")
    return {head for head, true in zip(HEADS, holds, strict=True) if true}


def vocabulary_of(examples: list[Example]) -> Vocabulary:
    """Return the features to keep. What only one person ever wrote is left out: it is private, and would not
    generalise.
    """
    counts: Counter[int] = Counter()
    people = defaultdict(set)
    for example in examples:
        for key in {key for group in example.groups for key in group.keys}:
            counts[key] += 1
            people[key].add(example.person)
    keys = sorted(key for key, who in people.items() if len(who) > 1 or MADE_UP in who)
    rarity = [1 + np.log(len(examples) / (1 + counts[key])) for key in keys]
    return Vocabulary(np.array(keys, dtype=np.uint32), np.array(rarity, dtype=np.float16))


def fit(examples: list[Example]) -> Classifier:
    vocabulary = vocabulary_of(examples)
    columns = []
    whole = matrix(vocabulary, [example.groups for example in examples])
    own = matrix(vocabulary, [[one for one in example.groups if one.name in OWN_GROUPS] for example in examples])
    weights = [MADE_UP_WEIGHT if example.person == MADE_UP else 1 for example in examples]
    for head in HEADS:
        model = LogisticRegression(class_weight="balanced", solver="liblinear", dual=True, tol=0.01, random_state=0)
        model.fit(own if head == "frustration" else whole, [head in example.truth for example in examples], weights)
        columns.append(np.append(model.coef_[0], model.intercept_))
    return Classifier(vocabulary, np.array(columns, dtype=np.float16).T)


def matrix(vocabulary: Vocabulary, turns: list[list[FeatureGroup]]) -> csr_matrix:
    positions, values = zip(*map(vocabulary.encode, turns), strict=True)
    starts = np.cumsum([0, *map(len, positions)])
    return csr_matrix((np.concatenate(values), np.concatenate(positions), starts), (len(turns), len(vocabulary.keys)))


def cross_validate(real: list[Example], extra: list[Example]) -> list[tuple[Example, TurnVerdict]]:
    """Return each turn's verdict from a classifier that saw no turn of the same person."""
    judged = []
    for seen, unseen in GroupKFold(FOLDS).split(real, groups=[example.person for example in real]):
        classifier = fit([real[at] for at in seen] + extra)
        judged += [(real[at], verdict_of(classifier, real[at].groups)) for at in unseen]
    return judged


def report(judged: list[tuple[Example, TurnVerdict]]) -> None:
    print(f"{len(judged)} turns of {len({example.person for example, _ in judged})} people, {FOLDS} folds by person")
    for kind in HEADS[:3]:
        print("{}: F1 {:.3f}, precision {:.3f}, recall {:.3f}".format(kind, *_scores(judged, kind)))
    for person, turns in Counter(example.person for example, _ in judged).most_common(5):
        theirs = [(example, verdict) for example, verdict in judged if example.person == person]
        print(f"one person, {turns} turns: F1", *(f"{_scores(theirs, kind)[0]:.2f}" for kind in HEADS[:3]))
    moods = [
        ("frustration" in example.truth, verdict.frustration)
        for example, verdict in judged
        if "correction" in example.truth
    ]
    print(f"frustration from wording, among corrections: AUC {roc_auc_score(*zip(*moods, strict=True)):.3f}")


def _scores(judged: list[tuple[Example, TurnVerdict]], kind: str) -> tuple[float, float, float]:
    """Return the F1, the precision and the recall for one kind of feedback."""
    true, found = zip(*((kind in example.truth, kind in verdict.kinds) for example, verdict in judged), strict=True)
    precision, recall, f1, _ = precision_recall_fscore_support(true, found, average="binary", zero_division=0)
    return f1, precision, recall


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the shipped weights with a fit on everything")
    return parser.parse_args()


def main() -> None:
    given = arguments(__doc__)
    real = list(labelled(given.projects, given.labels))
    extra = list(made_up())
    report(cross_validate(real, extra))
    if given.write:
        fit(real + extra).save(WEIGHTS)


if __name__ == "__main__":
    main()
