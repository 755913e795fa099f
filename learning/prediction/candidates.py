"""The files that may be opened next, and the features that the ranker judges each by.

The shipped weights depend on the features' order and values: after any change, run `tools/fit_files.py --write`.
Throughout, `files` is the conversation's steps, oldest first, and `latest` is its distinct files, newest first.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise, repeat
from math import log1p

import numpy as np
from numpy.typing import NDArray

from learning.prediction.file_history import File, History
from learning.prediction.mentions import CUT, FLAGS, Mention, mentions
from learning.prediction.paths import PROSE, Wording, counterpart, nearness, parts, shared_depth, wording

MAX_TRAIL = 200  # how many of a conversation's latest steps count
MAX_TEXT = 8000  # and how many of its latest characters

Column = dict[str, float]  # one feature's value by path; 0 for a path that is absent
Columns = dict[str, Column]  # by the name of the feature, which is "group.name"
_NEVER_SEEN = File()


@dataclass(frozen=True)
class Moment:
    """The state of a conversation just before its next step."""

    files: Sequence[str]  # oldest first, none twice in a row
    text: str
    branch: str = ""
    root: str = ""  # for absolute paths in the text


@dataclass(frozen=True)
class CandidateFiles:
    paths: list[str]
    names: list[str]  # of the features
    features: NDArray[np.float32]  # one row for each path
    named: dict[str, Mention]


def named_files(history: History, moment: Moment) -> dict[str, Mention]:
    return mentions(_last_text(moment), history, moment.files[-MAX_TRAIL:], moment.root)


def candidates(history: History, moment: Moment) -> CandidateFiles:
    files = moment.files[-MAX_TRAIL:]
    latest = list(dict.fromkeys(reversed(files)))
    named = named_files(history, moment)
    said = wording(_last_text(moment))
    recalled = _cue_features(history, files, latest, moment.branch, said) | _pair_features(history, latest)
    paths = _candidate_paths(history, latest, named, recalled)

    columns = recalled | _recency_features(files, latest) | _mention_features(named, latest)
    by_path: dict[str, Iterable[float]] = {
        name: map(column.get, paths, repeat(0.0)) for name, column in columns.items()
    }
    by_path |= _history_features(history, paths) | _likeness_features(paths, latest, said)
    common = _situation_features(history, files, latest, named)
    matrix = np.empty((len(paths), len(by_path) + len(common)), np.float32)
    values = np.fromiter(chain.from_iterable(by_path.values()), np.float32)
    matrix[:, : len(by_path)] = values.reshape(len(by_path), len(paths)).T
    matrix[:, len(by_path) :] = list(common.values())
    return CandidateFiles(paths, [*by_path, *common], matrix, named)


def _candidate_paths(history: History, latest: list[str], named: dict[str, Mention], recalled: Columns) -> list[str]:
    """Return the files worth ranking: recent ones, named ones, and the best of each `recalled` column."""
    pool = [*latest[:30], *named, *islice(reversed(history.files), 12)]
    for column in recalled.values():
        pool += sorted(column, key=column.__getitem__, reverse=True)[:8]
    current = latest[0] if latest else ""
    if current:  # a header and its source, a component and its styles
        pool += history.by_subject.get(parts(current).subject, [])[-4:]
    return [
        path
        for path in dict.fromkeys(pool)
        if path != current and (path in latest or not history.files.get(path, _NEVER_SEEN).missing)
    ]


def _reciprocal_ranks(paths: Iterable[str]) -> Column:
    """Return 1 for the first path, 1/2 for the second, and so on."""
    return {path: 1 / rank for rank, path in enumerate(paths, 1)}


def _last_text(moment: Moment) -> str:
    return CUT + moment.text[-MAX_TEXT:] if len(moment.text) >= MAX_TEXT else moment.text


def _recency_features(files: Sequence[str], latest: list[str]) -> Columns:
    """Return features of the order in which this conversation has opened its files."""
    fast: Column = defaultdict(float)  # visits, fading fast
    slow: Column = defaultdict(float)  # visits, fading slowly
    follows: Column = defaultdict(float)  # came right after the current file
    precedes: Column = defaultdict(float)  # came right before it
    repeats: Column = {}  # came right after the last two files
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
    visits = Counter(files)
    first_order = list(dict.fromkeys(files))
    # Files are often read in one pass and then changed in the same order.
    place = first_order.index(files[-1]) if files else 0
    return {
        "recent.opened": dict.fromkeys(latest, 1),
        "recent.rank": _reciprocal_ranks(latest[1:]),
        "recent.log_rank": {path: log1p(rank) / 3 for rank, path in enumerate(latest)},
        "recent.fast": fast,
        "recent.slow": slow,
        "recent.visits": {path: log1p(count) / 2 for path, count in visits.items()},
        "recent.once": {path: 1 for path, count in visits.items() if count == 1},
        "recent.early": _reciprocal_ranks(first_order),
        "recent.next_in_order": _reciprocal_ranks(first_order[place + 1 :]),
        "recent.follows": {path: log1p(weight) for path, weight in follows.items()},
        "recent.precedes": {path: log1p(weight) for path, weight in precedes.items()},
        "recent.repeats": repeats,
        "recent.newest": _reciprocal_ranks(reversed(first_order)),
        "recent.just_new": {path: 1 for path in files[-8:] if path not in files[:-8]},
    }


def _cue_features(history: History, files: Sequence[str], latest: list[str], branch: str, said: Wording) -> Columns:
    """Return features of what similar files, branches and words have led to in the project's history."""

    def shares(kind: str, values: Iterable[str], fading: float = 1, smoothing: float = 2) -> Column:
        """Return the sum of P(file | cue) over the cues. `smoothing` holds back a cue that was seldom seen."""
        column: Column = defaultdict(float)
        weight = 1.0
        for value in values:
            if row := history.row(kind, value):
                scale = weight / (sum(row.values()) + smoothing)
                for path, count in row.items():
                    column[path] += count * scale
            weight *= fading
        return {path: log1p(4 * share) for path, share in column.items()}

    alike: Column = defaultdict(float)
    for word in sorted(said.words & history.by_word.keys()):
        sharing = history.by_word[word]
        for path in sharing[-20:]:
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


def _pair_features(history: History, latest: list[str]) -> Columns:
    """Return features of being the test of a recent source file, or the source of a recent test."""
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


def _mention_features(named: dict[str, Mention], latest: list[str]) -> Columns:
    """Return features of where and how the text names each file."""
    unopened = [path for path in named if path not in latest]
    in_order = sorted(named, key=lambda path: -named[path].spelling.first)
    # Files that a search or a plan lists tend to be opened in that order.
    last_opened = next((path for path in latest[:3] if path in named), None)
    onward = in_order[in_order.index(last_opened) + 1 :] if last_opened else []
    items = named.items()
    opened_at = named[last_opened].spelling.last if last_opened else 0
    unopened_in_order = [path for path in in_order if path not in latest]
    columns: Columns = {
        "named.certainty": {path: mention.certainty for path, mention in items},
        "named.whole": {path: mention.whole for path, mention in items},
        "named.count": {path: log1p(mention.spelling.count) / 2 for path, mention in items},
        "named.near": {path: nearness(mention.spelling.last) for path, mention in items},
        "named.first": {path: nearness(mention.spelling.first) for path, mention in items},
        "named.rank": _reciprocal_ranks(reversed(named)),
        "named.new_rank": _reciprocal_ranks(reversed(unopened)),
        "named.new_first": _reciprocal_ranks(unopened_in_order),
        "named.beside": {
            path: 1 / (1 + abs(mention.spelling.last - opened_at) / 150) for path, mention in items if last_opened
        },
        "named.since": {path: mention.spelling.last < opened_at for path, mention in items},
        "named.onward": _reciprocal_ranks(onward),
        "named.new_onward": _reciprocal_ranks(path for path in onward if path not in latest),
    }
    for flag in FLAGS:
        columns[f"named.{flag}"] = {path: 1 for path, mention in items if getattr(mention.spelling, flag)}
    return columns


def _history_features(history: History, paths: list[str]) -> dict[str, list[float]]:
    """Return features of how much each file has been worked on in the project."""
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


def _likeness_features(paths: list[str], latest: list[str], said: Wording) -> dict[str, list[float]]:
    """Return features of how each path resembles the recent files and the text's words."""
    current = parts(latest[0] if latest else "/")
    each = [parts(path) for path in paths]
    folders = Counter(parts(path).folder for path in latest[:10])
    extensions = Counter(parts(path).extension for path in latest[:10])
    topic = {word for path in latest[:5] for word in parts(path).words}
    siblings = sorted(path for path in paths if latest and path > latest[0] and parts(path).folder == current.folder)
    later = _reciprocal_ranks(siblings)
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


def _situation_features(history: History, files: Sequence[str], latest: list[str], named: dict[str, Mention]) -> Column:
    """Return the features that are the same for every candidate. They tell the ranker which others to trust."""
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
        "now.last_named": max((nearness(mention.spelling.last) for mention in named.values()), default=0),
        "now.acted_on": sum(path in latest[:5] for path in islice(reversed(named), 5)) / 3,
        "now.history": min(log1p(history.step) / 6, 1.2),
        "now.followed": bool(known.steps and known.step == history.step),
    }
