"""The files that may come next, and the numbers that the ranker judges each by."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise, repeat
from math import log1p

import numpy as np
from numpy.typing import NDArray

from learning.prediction.history import File, History
from learning.prediction.mentions import CUT, FLAGS, Mention, mentions
from learning.prediction.paths import PROSE, Wording, counterpart, nearness, parts, shared_depth, wording

MAX_TRAIL = 200  # files of the conversation that count
MAX_TEXT = 8000

Column = dict[str, float]  # by path; zero for the rest
Columns = dict[str, Column]  # by "group.name"
_NEVER_SEEN = File()


@dataclass(frozen=True)
class Moment:
    """Where a conversation stands."""

    files: Sequence[str]  # oldest first, none twice in a row
    text: str
    branch: str = ""
    root: str = ""  # for absolute paths in the text


@dataclass(frozen=True)
class Candidates:
    paths: list[str]
    names: list[str]  # of the features
    features: NDArray[np.float32]  # a row a path
    named: dict[str, Mention]


def named_files(history: History, moment: Moment) -> dict[str, Mention]:
    return mentions(_last_text(moment), history, moment.files[-MAX_TRAIL:], moment.root)


def candidates(history: History, moment: Moment) -> Candidates:
    files = moment.files[-MAX_TRAIL:]
    latest = list(dict.fromkeys(reversed(files)))
    named, said = named_files(history, moment), wording(_last_text(moment))
    recalled = _cues(history, files, latest, moment.branch, said) | _pairs(history, latest)

    pool = dict.fromkeys([*latest[:30], *named, *islice(reversed(history.files), 12)])
    for column in recalled.values():
        pool.update(dict.fromkeys(sorted(column, key=column.__getitem__, reverse=True)[:8]))
    if latest:  # a header and its source, a component and its styles
        pool.update(dict.fromkeys(history.by_subject.get(parts(latest[0]).subject, [])[-4:]))
    pool.pop(files[-1] if files else "", None)
    paths = [path for path in pool if not history.files.get(path, _NEVER_SEEN).missing or path in latest]

    columns = recalled | _trail(files, latest) | _named(named, latest)
    dense: dict[str, Iterable[float]] = {name: map(column.get, paths, repeat(0.0)) for name, column in columns.items()}
    dense |= _project(history, paths) | _likeness(paths, latest, said)
    situation = _situation(history, files, latest, named)
    matrix = np.empty((len(paths), len(dense) + len(situation)), np.float32)
    values = np.fromiter(chain.from_iterable(dense.values()), np.float32)
    matrix[:, : len(dense)] = values.reshape(len(dense), len(paths)).T
    matrix[:, len(dense) :] = list(situation.values())
    return Candidates(paths, [*dense, *situation], matrix, named)


def _last_text(moment: Moment) -> str:
    return CUT + moment.text[-MAX_TEXT:] if len(moment.text) >= MAX_TEXT else moment.text


def _trail(files: Sequence[str], latest: list[str]) -> Columns:
    fast, slow, follows, precedes, repeats = (defaultdict[str, float](float) for _ in range(5))
    for age, path in enumerate(reversed(files)):
        fast[path] += 0.7**age
        slow[path] += 0.93**age / 2
    for age, (after, before) in enumerate(pairwise(reversed(files))):
        if before == files[-1]:
            follows[after] += 0.97**age
            if age + 3 <= len(files) and files[-age - 3] == files[-2]:
                repeats[after] = 1
        if after == files[-1]:
            precedes[before] += 0.97**age
    visits, first_order = Counter(files), list(dict.fromkeys(files))
    # Files are often read in one pass and then changed in the same order.
    place = first_order.index(files[-1]) if files else 0
    return {
        "recent.opened": dict.fromkeys(latest, 1),
        "recent.rank": {path: 1 / rank for rank, path in enumerate(latest[1:], 1)},
        "recent.log_rank": {path: log1p(rank) / 3 for rank, path in enumerate(latest)},
        "recent.fast": fast,
        "recent.slow": slow,
        "recent.visits": {path: log1p(count) / 2 for path, count in visits.items()},
        "recent.once": {path: 1 for path, count in visits.items() if count == 1},
        "recent.early": {path: 1 / rank for rank, path in enumerate(first_order, 1)},
        "recent.next_in_order": {path: 1 / rank for rank, path in enumerate(first_order[place + 1 :], 1)},
        "recent.follows": {path: log1p(weight) for path, weight in follows.items()},
        "recent.precedes": {path: log1p(weight) for path, weight in precedes.items()},
        "recent.repeats": repeats,
        "recent.newest": {path: 1 / rank for rank, path in enumerate(reversed(first_order), 1)},
        "recent.just_new": {path: 1 for path in files[-8:] if path not in files[:-8]},
    }


def _cues(history: History, files: Sequence[str], latest: list[str], branch: str, said: Wording) -> Columns:
    def shares(kind: str, values: Iterable[str], fading: float = 1, doubt: float = 2) -> Column:
        """The sum of P(file | cue), each held back while its cue has been seen little."""
        column, weight = defaultdict[str, float](float), 1.0
        for value in values:
            if row := history.row(kind, value):
                scale = weight / (sum(row.values()) + doubt)
                for path, count in row.items():
                    column[path] += count * scale
            weight *= fading
        return {path: log1p(4 * share) for path, share in column.items()}

    alike = defaultdict[str, float](float)
    for word in sorted(said.words & history.by_word.keys()):
        for path in (sharing := history.by_word[word])[-20:]:
            alike[path] += 1 / len(sharing) / len(parts(path).words)
    return {
        "follows.current": shares("after", files[-1:]),
        "follows.near": shares("near", latest[:6], 0.7),
        "together.changed": shares("with", latest[:8], 0.8),
        "branch.share": shares("branch", [branch] if branch else []),
        "hot.share": shares("branch", [""]),
        "hot.opening": shares("opening", [""]),
        "searched.symbols": shares("symbol", said.symbols, 0.97, 1),
        "searched.latest": shares("symbol", said.latest_symbols, 1, 1),
        "words.asked": shares("word", sorted(said.words), 1, 6),
        "words.rare": alike,
    }


def _pairs(history: History, latest: list[str]) -> Columns:
    pairs: Column = {}
    guessed: Column = {}
    for rank, path in reversed(list(enumerate(latest[:8], 1))):
        own = parts(path)
        for other in [*history.by_subject.get(own.subject, ())[-20:], *latest[:30]]:
            if parts(other).subject == own.subject and parts(other).is_test != own.is_test:
                pairs[other] = (1 if parts(other).folder == own.folder else 0.7) / rank
        if rank <= 3 and (other := counterpart(path)):
            guessed[other] = 1 / rank
    return {"pair.known": pairs, "pair.guessed": guessed}


def _named(named: dict[str, Mention], latest: list[str]) -> Columns:
    unopened = [path for path in named if path not in latest]
    in_order = sorted(named, key=lambda path: -named[path].name.first)
    # Files that a search or a plan lists tend to be opened in that order.
    last_opened = next((path for path in latest[:3] if path in named), None)
    onward = in_order[in_order.index(last_opened) + 1 :] if last_opened else []
    items, opened_at = named.items(), named[last_opened].name.last if last_opened else 0
    unopened_in_order = [path for path in in_order if path not in latest]
    columns: Columns = {
        "named.certainty": {path: mention.certainty for path, mention in items},
        "named.whole": {path: mention.whole for path, mention in items},
        "named.count": {path: log1p(mention.name.count) / 2 for path, mention in items},
        "named.near": {path: nearness(mention.name.last) for path, mention in items},
        "named.first": {path: nearness(mention.name.first) for path, mention in items},
        "named.rank": {path: 1 / rank for rank, path in enumerate(reversed(named), 1)},
        "named.new_rank": {path: 1 / rank for rank, path in enumerate(reversed(unopened), 1)},
        "named.new_first": {path: 1 / rank for rank, path in enumerate(unopened_in_order, 1)},
        "named.beside": {
            path: 1 / (1 + abs(mention.name.last - opened_at) / 150) for path, mention in items if last_opened
        },
        "named.since": {path: mention.name.last < opened_at for path, mention in items},
        "named.onward": {path: 1 / rank for rank, path in enumerate(onward, 1)},
        "named.new_onward": {path: 1 / n for n, path in enumerate((p for p in onward if p not in latest), 1)},
    }
    for flag in FLAGS:
        columns[f"named.{flag}"] = {path: 1 for path, mention in items if getattr(mention.name, flag)}
    return columns


def _project(history: History, paths: list[str]) -> dict[str, list[float]]:
    files = [history.files.get(path, _NEVER_SEEN) for path in paths]
    return {
        "hot.known": [file is not _NEVER_SEEN for file in files],
        "hot.sessions": [log1p(file.sessions) / 2 for file in files],
        "hot.heat": [log1p(history.heat(file)) for file in files],
        "hot.fresh": [file.steps and 1 / (1 + log1p((history.step - file.step) / 10)) for file in files],
        "hot.returns": [log1p(file.steps / (file.sessions + 1)) for file in files],
        "hot.edited": [file.edits / (file.edits + file.reads + 1) for file in files],
        "hot.tokens": [log1p(file.tokens / (file.steps + 1) / 100) / 2 for file in files],
        "hot.snapshots": [log1p(file.snapshots) / 3 for file in files],
        "hot.passed_over": [log1p(file.named / (file.followed + 1)) / 3 for file in files],
    }


def _likeness(paths: list[str], latest: list[str], said: Wording) -> dict[str, list[float]]:
    current, each = parts(latest[0] if latest else "/"), [parts(path) for path in paths]
    folders, extensions = (Counter(parts(path)[field] for path in latest[:10]) for field in (0, 2))
    topic = {word for path in latest[:5] for word in parts(path).words}
    siblings = sorted(p for p in paths if latest and p > latest[0] and parts(p).folder == current.folder)
    later = {path: 1 / rank for rank, path in enumerate(siblings, 1)}
    return {
        "folder.same": [found.folder == current.folder for found in each],
        "folder.depth": [shared_depth(current.folder, found.folder) for found in each],
        "folder.share": [folders.get(found.folder, 0) / 5 for found in each],
        "folder.next": [later.get(path, 0) for path in paths],
        "folder.spelled": [said.spells(found.folder.rpartition("/")[2]) for found in each],
        "folder.top": [not found.folder for found in each],
        "kind.same": [found.extension == current.extension for found in each],
        "kind.share": [extensions.get(found.extension, 0) / 10 for found in each],
        "kind.test": [found.is_test for found in each],
        "kind.prose": [found.extension in PROSE for found in each],
        "alike.name": [found.subject == current.subject for found in each],
        "alike.words": [len(found.words & current.words) / (len(found.words) or 1) for found in each],
        "alike.topic": [len(found.words & topic) / (len(found.words) or 1) for found in each],
        "words.name": [len(found.words & said.words) / (len(found.words) or 1) for found in each],
        "words.spelled": [said.spells(found.subject) for found in each],
    }


def _situation(history: History, files: Sequence[str], latest: list[str], named: dict[str, Mention]) -> Column:
    """The features that are the same for every candidate. They tell the ranker which others to trust."""
    current = parts(latest[0] if latest else "/")
    new = [files[place] not in files[:place] for place in range(len(files))[-5:]]
    known = history.files.get(latest[0], _NEVER_SEEN) if latest else _NEVER_SEEN
    return {
        "now.start": not files,
        "now.steps": log1p(len(files)) / 3,
        "now.files": log1p(len(latest)) / 3,
        "now.new": bool(new and new[-1]),
        "now.exploring": sum(new) / 5,
        "now.test": current.is_test,
        "now.prose": current.extension in PROSE,
        "now.named": bool(latest and latest[0] in named),
        "now.names": log1p(len(named)) / 3,
        "now.last_named": max((nearness(mention.name.last) for mention in named.values()), default=0),
        "now.acted_on": sum(path in latest[:5] for path in islice(reversed(named), 5)) / 3,
        "now.history": min(log1p(history.step) / 6, 1.2),
        "now.followed": bool(known.steps and known.step == history.step),
    }
