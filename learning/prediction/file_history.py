"""One project's counts of its files, and of what led to each being opened. Its size is bounded."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from heapq import nlargest

import orjson
import zstandard

from learning.prediction.paths import parts

MAX_FILES = 4000
MAX_CUES = 30_000
ROW_FILES = 16  # kept for one cue, when its row grows to twice as many
ROW_WEIGHT = 64  # a heavier row is halved, so that old habits fade
HEAT_HALF_LIFE = 400  # steps


@dataclass(slots=True)
class File:
    steps: int = 0  # how often a conversation moved to it from another file
    sessions: int = 0
    reads: int = 0
    edits: int = 0
    tokens: int = 0  # written by the agent in its calls on this file
    snapshots: int = 0
    named: int = 0  # steps before which the text named it
    followed: int = 0  # how many of those steps opened it
    heat: float = 0  # a count of sessions that fades with time, as it was at `step`
    step: int = 0  # the history's step when the file was last opened
    opened_at: float = 0
    missing: bool = False  # the last call on it found no such file


@dataclass
class History:
    """A project's files, and the cues that came before them, both in order of last use.

    A cue is a kind and a value, such as `after src/cart.py` or `branch main`. Its row holds a weight for each file
    that was opened after it.
    """

    step: int = 0
    clock: float = 0  # the time of the latest event learned
    calls: int = 0  # on files
    late_calls: int = 0  # those that were learned out of order
    files: dict[str, File] = field(default_factory=dict)
    cues: dict[str, dict[str, float]] = field(default_factory=dict)
    adaptation: list[float] = field(default_factory=list)  # see ranker.py

    def __post_init__(self) -> None:
        self._index_all()

    def file(self, path: str) -> File:
        """Return a file's counts, adding the file if it is new."""
        if path not in self.files:
            self.files[path] = File()
            self._index(path)
        return self.files[path]

    def open(self, path: str, at: float, first_in_session: bool) -> None:
        """Count a step to `path`."""
        self.step += 1
        file = self.file(path)
        self.files[path] = self.files.pop(path)  # moves it to the end
        file.heat = round(self.heat(file) + first_in_session, 3)
        file.sessions += first_in_session
        file.steps += 1
        file.step = self.step
        file.opened_at = max(at, file.opened_at)

    def heat(self, file: File) -> float:
        return float(file.heat * 0.5 ** ((self.step - file.step) / HEAT_HALF_LIFE))

    def link(self, kind: str, values: Iterable[str], path: str) -> None:
        """Count that each of these cues led to `path`."""
        for value in values:
            cue = f"{kind} {value}"
            row = self.cues.pop(cue, {})
            row[path] = row.pop(path, 0) + 1
            if len(row) > 2 * ROW_FILES:
                row = dict(nlargest(ROW_FILES, reversed(row.items()), key=lambda item: item[1]))
            if sum(row.values()) > ROW_WEIGHT:
                row = {other: weight / 2 for other, weight in row.items() if weight > 0.3}
            self.cues[cue] = row

    def pair(self, kind: str, others: list[str], path: str) -> None:
        """Link `path` with each of `others`, in both directions."""
        self.link(kind, others, path)
        for other in others:
            self.link(kind, [path], other)

    def row(self, kind: str, value: str) -> dict[str, float]:
        return self.cues.get(f"{kind} {value}", {})

    def pack(self) -> bytes:
        return zstandard.compress(orjson.dumps({part.name: getattr(self, part.name) for part in fields(self)}), 1)

    @classmethod
    def unpack(cls, packed: bytes) -> "History":
        stored = orjson.loads(zstandard.decompress(packed))
        stored["files"] = {path: File(**file) for path, file in stored["files"].items()}
        return cls(**stored)

    def trim(self) -> None:
        """Drop the least recently used quarter of the cues or files, if there are too many."""
        if len(self.cues) > MAX_CUES:
            self.cues = dict(list(self.cues.items())[-MAX_CUES * 3 // 4 :])
        if len(self.files) > MAX_FILES:
            opened_last = sorted(self.files.items(), key=lambda item: item[1].step)
            self.files = dict(opened_last[-MAX_FILES * 3 // 4 :])
            self._index_all()

    def _index_all(self) -> None:
        self.by_name: dict[str, list[str]] = defaultdict(list)
        self.by_subject: dict[str, list[str]] = defaultdict(list)
        self.by_word: dict[str, list[str]] = defaultdict(list)
        self.folders: set[str] = set()
        self.extensions: set[str] = set()
        for path in self.files:
            self._index(path)

    def _index(self, path: str) -> None:
        found = parts(path)
        self.by_name[found.name].append(path)
        self.by_subject[found.subject].append(path)
        self.folders.add(found.folder)
        self.extensions.add(found.extension)
        for word in found.words:
            self.by_word[word].append(path)
