"""Fit the next-file ranker's shipped weights, and measure them on projects that they were not fitted on.

    python tools/fit_files.py TRANSCRIPTS [--write]

TRANSCRIPTS is laid out as Claude Code's `projects` folder. Its subfolders are kept whole in the cross-validation.
The labels are the files that the agent opened. The weights hold numbers and the features' names, and no text.
"""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from learning.prediction.candidates import Moment, candidates
from learning.prediction.conversation import KINDS, Conversation, count_event, count_mentions
from learning.prediction.file_history import History
from learning.prediction.online_learning import baselines
from learning.prediction.ranker import WEIGHTS_FILE, Array, Ranker, Weights, best
from sessions_app.common.repository import resolve
from sessions_app.transcripts.decoding import read_lines
from sessions_app.transcripts.events import Event
from sessions_app.transcripts.readers.claude import parse

FOLDS = 4
HIDDEN_UNITS = 48
EPOCHS = 10
BATCH = 64
LEARNING_RATE = 0.01
WEIGHT_DECAY = 0.002
DROPOUT = 0.05
MISSED = 5  # the rank of a file that was not among the five named
NAMES = candidates(History(), Moment([], "")).names


@dataclass
class Session:
    folder: str
    root: str
    events: list[Event] = field(default_factory=list)


@dataclass(frozen=True)
class Step:
    folder: str
    features: Array
    opened: int | None  # the row of the file that came; None if it was not a candidate
    stale: Array  # the features from an older history, as when a session has not been uploaded yet
    stale_opened: int | None
    baselines: dict[str, int]  # the rank that each gave the file; empty for a conversation's first file


def read_projects(transcripts: Path) -> list[list[Session]]:
    """Return each project's sessions, oldest first."""
    sessions: dict[str, Session] = {}
    for path in sorted(transcripts.rglob("*.jsonl"), key=lambda path: (len(path.parts), path)):
        records = read_lines(path.read_bytes()).records
        if first := next((record for record in records if record.get("cwd") and record.get("sessionId")), None):
            sid = first["sessionId"]
            folder = path.relative_to(transcripts).parts[0]
            session = sessions.setdefault(sid, Session(folder, resolve(first["cwd"])["root"]))
            session.events += parse(records, sid, session.root, datetime.now(UTC)).events
    projects = defaultdict(list)
    seen = set()  # a fork repeats its parent's events
    for session in sorted(sessions.values(), key=_started_at):
        new = {event.key: event for event in session.events if event.kind in KINDS and event.key not in seen}
        session.events = list(new.values())
        seen.update(new)
        projects[resolve(session.root)["main"]].append(session)
    return list(projects.values())


def _started_at(session: Session) -> float:
    return min((event.timestamp.timestamp() for event in session.events), default=0)


def steps_of(sessions: list[Session]) -> Iterator[Step]:
    history = History()
    past = []
    random = np.random.default_rng(0)
    for session in sessions:
        past.append(history.pack())
        older = History.unpack(past[-1 - int(random.random() ** 2 * len(past) / 2)])
        conversations: dict[str, Conversation] = {}
        for event in session.events:
            conversation = conversations.setdefault(event.agent, Conversation(session.root))
            if conversation.is_step(event):
                now = candidates(history, conversation.moment)
                then = candidates(older, replace(conversation.moment, branch=""))
                named = baselines(history, conversation.files) if conversation.files else {}
                ranks = {
                    name: paths.index(event.path) if event.path in paths else MISSED for name, paths in named.items()
                }
                rows = [found.paths.index(event.path) if event.path in found.paths else None for found in (now, then)]
                yield Step(session.folder, now.features, rows[0], then.features, rows[1], ranks)
                count_mentions(history, now.named, event.path)
            count_event(history, conversation, event)
            conversation.advance(event)


def fit(steps: list[Step]) -> Weights:
    """Fit the weights by Adam on the softmax loss, in which "no candidate" has the score zero."""
    cases = [
        (features, opened)
        for step in steps
        for features, opened in ((step.features, step.opened), (step.stale, step.stale_opened))
        if len(features)
    ]
    random = np.random.default_rng(0)
    width = len(NAMES)
    shapes = ((width, HIDDEN_UNITS), (HIDDEN_UNITS,), (width + HIDDEN_UNITS + 1,))
    parameters = [random.normal(0, 0.1, shape).astype(np.float32) for shape in shapes]
    weights = Weights(*parameters)
    means = [np.zeros_like(part) for part in parameters]
    squares = [np.zeros_like(part) for part in parameters]
    order = np.concatenate([random.permutation(len(cases)) for _ in range(EPOCHS)])
    for number, start in enumerate(range(0, len(order), BATCH), 1):
        batch = [cases[index] for index in order[start : start + BATCH]]
        sizes = np.array([len(features) for features, _ in batch])
        starts = np.cumsum(sizes) - sizes
        kept = (random.random((len(batch), width)) > DROPOUT).astype(np.float32) / (1 - DROPOUT)
        features = np.concatenate([features for features, _ in batch]) * np.repeat(kept, sizes, axis=0)
        last = weights.last_layer(features)
        odds = np.exp(np.minimum(last @ weights.output, 30))
        error = odds / np.repeat(np.add.reduceat(odds, starts) + 1, sizes)
        error[[first + opened for first, (_, opened) in zip(starts, batch, strict=True) if opened is not None]] -= 1
        inner = np.outer(error, weights.output[width:-1]) * (last[:, width:-1] > 0)
        gradients = (features.T @ inner, inner.sum(axis=0), error @ last)
        for part, mean, square, summed in zip(parameters, means, squares, gradients, strict=True):
            gradient = summed / BATCH + WEIGHT_DECAY * part
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            step = mean / (1 - 0.9**number) / (np.sqrt(square / (1 - 0.99**number)) + 1e-8)
            part -= LEARNING_RATE * (1 - start / len(order)) * step
    return weights


def ranks_in(project: list[Step], weights: Weights) -> Iterator[dict[str, int]]:
    """Yield, for each step, the rank at which each method put the file that came.

    The Thompson sampling that is compared draws among sets of weights which each stress one group of features.
    """
    fixed = Ranker(weights, [])
    online = Ranker(weights, [])
    random = np.random.default_rng(0)
    groups = ("", "recent.", "named.", "follows.", "together.", "hot.", "pair.", "searched.")
    arms = np.array([[1.5 if group and name.startswith(group) else 1 for name in NAMES] for group in groups], "f")
    hits, misses = np.ones(len(arms)), np.ones(len(arms))

    def rank(chances: Array, opened: int | None) -> int:
        rows = best(chances, 5)
        return rows.index(opened) if opened is not None and opened in rows else MISSED

    for step in project:
        arm = random.beta(hits, misses).argmax()
        ranks = {
            "shipped weights": rank(fixed.chances(step.features), step.opened),
            "thompson sampling": rank(fixed.chances(step.features * arms[arm]), step.opened),
            "shipped, older history": rank(fixed.chances(step.stale), step.stale_opened),
            "online learning": rank(online.learn(step.features, step.opened), step.opened),
        }
        if ranks["thompson sampling"] < MISSED:
            hits[arm] += 1
        else:
            misses[arm] += 1
        if step.baselines:
            yield ranks | step.baselines


def cross_validate(projects: list[list[Step]]) -> None:
    sizes = Counter(project[0].folder for project in projects for _ in project)
    folds: list[set[str]] = [set() for _ in range(min(FOLDS, len(sizes)))]
    for folder, _ in sizes.most_common():
        min(folds, key=lambda fold: sum(sizes[name] for name in fold)).add(folder)
    results = []
    for fold in folds:
        weights = fit([step for project in projects if project[0].folder not in fold for step in project])
        held_out = [row for project in projects if project[0].folder in fold for row in ranks_in(project, weights)]
        ours, recent = (np.mean([row[name] < 5 for row in held_out]) for name in ("online learning", "recent"))
        print(f"{len(fold)} folders, {len(held_out)} steps: Hit@5 {ours:.3f}, recent files {recent:.3f}")
        results += held_out
    for method in results[0]:
        print(f"{method:22}", *(f"Hit@{k} {np.mean([row[method] < k for row in results]):.3f}" for k in (1, 3, 5)))


def write(weights: Weights) -> None:
    def line(values: Array) -> str:
        return json.dumps([round(float(value), 3) + 0 for value in values], separators=(",", ":"))  # + 0: no -0.0

    hidden = ",\n".join(f'"{name}": {line(row)}' for name, row in zip(NAMES, weights.hidden, strict=True))
    WEIGHTS_FILE.write_text(
        f'{{"hidden": {{\n{hidden}\n}},\n"rest": [\n{line(weights.bias)},\n{line(weights.output)}\n]}}\n'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("--write", action="store_true", help="then fit on everything and replace the shipped weights")
    arguments = parser.parse_args()
    projects = [steps for sessions in read_projects(arguments.transcripts) if (steps := list(steps_of(sessions)))]
    cross_validate(projects)
    if arguments.write:
        write(fit([step for project in projects for step in project]))


if __name__ == "__main__":
    main()
