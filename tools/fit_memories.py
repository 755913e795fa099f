"""Fits what is suggested without an LLM, and measures it on projects that it has not seen.

    python tools/fit_memories.py PROJECTS_FOLDER LABELS.tsv [--write]

The labels are those of `fit_feedback.py`, with the further column `rule` (0 or 1). Beside them is `memory-key.tsv`, a
row for each thing worth remembering: `grade` (2 clear, 1 optional), `pattern` (matches any fair wording) and `said`
(the uuids of its turns). `--write` saves the rule score's weights; the judge's are printed, for `suggest/judge.py`.
"""

# ruff: noqa: E402
import csv
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import django
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

SCRATCH = tempfile.TemporaryDirectory()  # the settings make a data folder, though nothing is stored in it
os.environ.update(DJANGO_SETTINGS_MODULE="config.settings", TOLDONCE_HOME=SCRATCH.name)
django.setup()  # before the models are imported

from fit_feedback import MADE_UP, Example, arguments, labelled_turns, made_up_texts, matrix, vocabulary_of

from learning.encoders import embeddings
from learning.encoders.linear import Classifier
from learning.feedback import classifier
from learning.memories.extract import observing, rules
from learning.memories.extract.statements import statements
from learning.memories.observations import Observation
from learning.memories.suggest import judge, said
from learning.memories.suggest.draft import Draft
from learning.models.feedback import Feedback
from sessions_app.transcripts.events import Event

FOLDS = 4
REAL_RULE, REAL_OTHER, MADE_UP_WEIGHT = 2, 0.5, 0.7  # how much each kind of example counts


@dataclass(frozen=True, eq=False)
class KeyRow:
    clear: bool
    pattern: str
    said: frozenset[str]

    def fits(self, text: str, uuids: Iterable[str]) -> bool:
        return not self.said.isdisjoint(uuids) and bool(re.search(self.pattern, text, re.I))


@dataclass(frozen=True)
class Typed:
    folder: str
    session: int
    prompt: Event
    feedback: dict[str, Feedback]
    is_rule: bool


def read_key(table: Path) -> list[KeyRow]:
    with table.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [KeyRow(row["grade"] == "2", row["pattern"], frozenset(row["said"].split())) for row in rows]


def read_turns(projects: Path, table: Path) -> Iterator[Typed]:
    files = {path.stem: (path.parent.name, number) for number, path in enumerate(sorted(projects.glob("*/*.jsonl")))}
    for _, turn, row in labelled_turns(projects, table):
        if turn.prompt and row["session"] in files:
            feedback = {kind: Feedback() for kind in classifier.judge(turn).kinds}
            yield Typed(*files[row["session"]], turn.prompt, feedback, row["rule"] == "1")


def examples(turns: list[Typed], key: list[KeyRow]) -> Iterator[Example]:
    """The statements of `turns`, and the made-up ones. One that is in the key only because it recurs is left out."""
    for turn in turns:
        for text in filter(rules.is_quotable, statements(turn.prompt.text)):
            wanted = any(row.fits(text, [turn.prompt.uuid]) for row in key)
            if not wanted or turn.is_rule or rules.is_put_as_a_rule(text):
                yield Example(turn.folder, rules.features(text), {"rule"} if wanted else set())
    for (kind,), turn_text in made_up_texts("lasting_examples.txt"):
        for text in filter(rules.is_quotable, statements(turn_text)):
            yield Example(MADE_UP, rules.features(text), {"rule"} if kind == "lasting" else set())


def fit_rule_score(found: list[Example]) -> Classifier:
    vocabulary = vocabulary_of(found)
    weights = [MADE_UP_WEIGHT if one.person == MADE_UP else REAL_RULE if one.truth else REAL_OTHER for one in found]
    model = LogisticRegression(solver="liblinear", random_state=0)
    model.fit(matrix(vocabulary, [one.groups for one in found]), [bool(one.truth) for one in found], weights)
    return Classifier(vocabulary, np.append(model.coef_[0], model.intercept_).astype(np.float16)[:, None])


def observe(turns: list[Typed], rule_score: Classifier) -> dict[str, list[Observation]]:
    """Each folder's observations."""
    found, embedder = defaultdict(list), embeddings.embedder()
    with patch.object(rules, "load", lambda _: rule_score):
        for turn in turns:
            for one in observing.in_turn(turn.prompt, turn.feedback):
                one.session_id, one.vector = turn.session, embedder.embed([one.text])[0] if embedder else None
                found[turn.folder].append(one)
    return found


def fit_judge(folders: Iterable[list[Observation]], key: list[KeyRow]) -> dict[str, float]:
    found = [one for here in folders for one in said.candidates(here) if not one.source.practices]
    signs = [judge.signs(one.source, one.members) for one in found]
    truth = [any(row.fits(one.source.text, (member.uuid for member in one.members)) for row in key) for one in found]
    model = LogisticRegression(C=3, fit_intercept=False).fit([list(one.values()) for one in signs], truth)
    return dict(zip(signs[0], model.coef_[0].round(2).tolist(), strict=True))


def pair_off(drafts: Iterable[Draft], key: list[KeyRow]) -> dict[Draft, KeyRow]:
    """The row that each draft cites and is worded like. A row is taken once."""
    pairs: dict[Draft, KeyRow] = {}
    for draft in drafts:
        cited = {one.uuid for one in draft.members}
        if fitting := [row for row in key if row not in pairs.values() and row.fits(draft.text, cited)]:
            pairs[draft] = min(fitting, key=lambda row: len(row.said ^ cited))
    return pairs


def report(drafts: list[list[Draft]], key: list[KeyRow], session_of: dict[str, int]) -> str:
    every = [draft for some in drafts for draft in some]
    pairs = pair_off(every, key)
    recurring = [row for row in key if len(set(map(session_of.get, row.said))) > 2]
    figures = {
        "first ten right": [draft in pairs for some in drafts for draft in some[:10]],
        "all right": [draft in pairs for draft in every],
        "clear found": [row in pairs.values() for row in key if row.clear],
        "recurring found": [row in pairs.values() for row in recurring],
    }
    return f"{len(every)} suggestions; " + ", ".join(f"{name} {mean(flags):.2f}" for name, flags in figures.items())


def repeats_covered(folders: Iterable[list[Observation]], key: list[KeyRow], turns: list[Typed]) -> float:
    """The share of repeats in each folder's later sessions that were suggested from the first half of its sessions."""
    session_of, past = {turn.prompt.uuid: turn.session for turn in turns}, set()
    for folder in {turn.folder for turn in turns}:
        in_order = list(dict.fromkeys(turn.session for turn in turns if turn.folder == folder))
        past.update(in_order[: len(in_order) // 2])
    early = ([one for one in here if one.session_id in past] for here in folders)
    known = pair_off((draft for here in early for draft in said.said_drafts(here, [])), key).values()
    sessions = {row: set(map(session_of.get, row.said)) for row in key}
    return mean(row in known for row in key if sessions[row] & past for _ in sessions[row] - past)


def main() -> None:
    given = arguments(__doc__)
    key = read_key(given.labels.with_name("memory-key.tsv"))
    turns = sorted(read_turns(given.projects, given.labels), key=lambda turn: turn.prompt.timestamp)
    found, held_out = list(examples(turns, key)), {}
    for _, unseen in GroupKFold(FOLDS).split(turns, groups=[turn.folder for turn in turns]):
        folders = {turns[at].folder for at in unseen}
        rule_score = fit_rule_score([one for one in found if one.person not in folders])
        held_out |= observe([turns[at] for at in unseen], rule_score)
    weights = {name: fit_judge((held_out[one] for one in held_out if one != name), key) for name in held_out}
    for least in (0.4, 0.5, 0.6):
        drafts = []
        for name, here in held_out.items():
            with patch.multiple(judge, WEIGHTS=weights[name], MIN_CHANCE=least):
                drafts.append(said.said_drafts(here, []))
        print(f"MIN_CHANCE {least}: {report(drafts, key, {turn.prompt.uuid: turn.session for turn in turns})}")
    print(f"Repeats covered beforehand: {repeats_covered(held_out.values(), key, turns):.2f}")
    print(f"WEIGHTS = {fit_judge(held_out.values(), key)}")
    if given.write:
        fit_rule_score(found).save(rules.WEIGHTS)


if __name__ == "__main__":
    main()
