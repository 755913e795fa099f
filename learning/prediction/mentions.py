"""The files that a text names, in full or in part, opened before or not. Nothing here looks at a disk."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from learning.prediction.history import History
from learning.prediction.paths import join, parts
from sessions_app.common.repository import relative_path

CUT = "…\n"  # where long output was shortened; a path that comes right after it has lost its start
GUESS = 0.2  # the certainty of a bare name that is new
MAX_NAMES = 100  # a listing of hundreds says little about any one
# Finding each extension and reading backwards from it is several times faster than trying every word.
_ENDING = re.compile(
    r"\.(?:[a-z][a-z0-9]{0,12}+|R)(?![A-Za-z0-9_/-]|\.[A-Za-z]|\(\D)|file(?<=(?:Make|Just|Rake|Proc|cker)file)\b"
)
_BACKWARDS = re.compile(r"[\w./@+~$-]*+(?:(?<=/)[\])]+[\w.-]+[\[(]+/[\w./@+~$-]*+)*(?:(?<=/):[A-Za-z]\b)?")
# What leads a path without being part of it: "./", a diff's "a/", "@"
_PREFIX = re.compile(r"^(?:\.{1,3}/|[ab]/(?=.*/)|[@+-]|[^\0-\u2e7f]+(?=[A-Za-z]))+")
_NO_EXTENSION = re.compile(r"(ignore|rc|env|config|attributes|[A-Z]\w+file)$")
# What follows the name in "cart.py:12" or '"cart.py", line 12'
_LINE_NUMBER = re.compile(r'[:(]\d|", line \d')
_TROUBLE = re.compile(r"error|fail|undefined|cannot|conflict|unused|not used|expected|warning|panic|missing")
# What `git status` or a diff puts before a path: " M ", "new file: "
_CHANGED = re.compile(r"\s*(?:[MADU?]{1,2}|(?:both )?modified:|new file:|\+\+\+|diff --git.*)\s+$")
_USUAL = frozenset(
    "c cc cpp cs css dart ex go h hpp html java js json jsx kt lua md mjs php proto py rb rs scala scss sh sql svelte"  # noqa: SIM905
    " swift tf toml ts tsx txt vue xml yaml yml zig".split()
)
FLAGS = ("at_line", "in_trouble", "changed", "alone", "in_prose", "leads")
_relative = lru_cache(1024)(relative_path)


@dataclass(slots=True)
class Name:
    """A name as the text spells it. Places count characters back from the text's end."""

    first: int
    last: int = 0
    count: int = 0
    at_line: bool = False
    in_trouble: bool = False
    changed: bool = False
    alone: bool = False  # on its line, as in a listing
    in_prose: bool = False
    leads: bool = False  # no other name comes shortly before it


class Mention(NamedTuple):
    name: Name
    certainty: float  # 1 for the whole path; less for a part that several files share, or a guess at the folder
    whole: bool


def mentions(text: str, history: History, files: Sequence[str], root: str) -> dict[str, Mention]:
    """The files that `text` names, by path, in the order last named. `history` may lack the conversation's `files`."""
    own: dict[str, list[str]] = {}
    for path in dict.fromkeys(files):
        own.setdefault(parts(path).name, []).append(path)
    folders = {"", *history.folders, *(parts(path).folder for path in files)}
    extensions = _USUAL | history.extensions | {parts(name).extension for name in own}
    names = [item for item in _names(text).items() if _is_file(item[0], extensions)][-MAX_NAMES:]
    listed = Counter(parts(path).folder for spelled, _ in names for path in history.by_name.get(spelled, ()))
    # A bare name that is new lies where the rest of its listing does, else beside the current file, or at the top.
    homes = [folder for folder, count in listed.most_common(1) if count > 2] or [parts(p).folder for p in files[-1:]]

    found: dict[str, Mention] = {}
    for spelled, name in names:
        path = _relative(spelled, root)
        base = parts(spelled).name
        namesakes = dict.fromkeys([*history.by_name.get(base, ()), *own.get(base, ())])
        if path and path != spelled:
            paths, certainty = [path], 1.0
        elif alike := [known for known in namesakes if f"/{known}".endswith(f"/{spelled}")]:
            paths = [path] if path in alike and "/" in path else alike[-6:]
            certainty = 1 / len(paths)
        elif within := [known for known in namesakes if "/" in known and spelled.endswith(f"/{known}")]:
            paths, certainty = [max(within, key=len)], 0.9  # in another worktree, or behind a module's name
        elif not path:
            continue
        elif "/" not in path:
            paths, certainty = [join(folder, path) for folder in dict.fromkeys([*homes, ""])], GUESS
        elif (folder := parts(path).folder) in folders:
            paths, certainty = [path], 0.9
        elif above := sorted(known for known in folders if known.endswith(f"/{folder}")):
            paths, certainty = [join(known, base) for known in above[:2]], 0.6
        else:
            paths, certainty = [path], 0.4
        for each in paths:
            mention = Mention(name, certainty, whole=each == path and certainty > GUESS)
            found[each] = _both(found.pop(each), mention) if each in found else mention
    return found


def _is_file(spelled: str, extensions: frozenset[str]) -> bool:
    """Whether a dotted name is a file's, unlike `cart.total` or `example.com`."""
    found = parts(spelled)
    if not found.extension:
        return bool(_NO_EXTENSION.search(found.name))
    return found.extension in extensions or (spelled.count("/") > 1 and found.extension.isalpha())


@lru_cache(4)
def _names(text: str) -> dict[str, Name]:
    text, names, previous = text.replace("\\", "/"), dict[str, Name](), -1000
    backwards = text[::-1]
    for ending in _ENDING.finditer(text):
        head = _BACKWARDS.match(backwards, at := len(text) - ending.start(), at + 300)
        start, end = len(text) - (head.end() if head else at), ending.end()
        spelled = _PREFIX.sub("", text[start:end])
        if not 3 < len(spelled) < 300 or "//" in spelled or "..." in spelled or text.endswith(CUT, 0, start):
            continue
        before, after = text[max(0, start - 80) : start].rpartition("\n")[2], text[end : end + 120].partition("\n")[0]
        name = names[spelled] = names.pop(spelled, Name(len(text) - start, leads=start - previous > 300))
        name.last, name.count, previous = len(text) - end, name.count + 1, end
        name.at_line |= bool(_LINE_NUMBER.match(after))
        name.in_trouble = name.in_trouble or bool(_TROUBLE.search(f"{before} {after}".lower()))
        name.changed |= bool(_CHANGED.match(before))
        name.alone |= not before.strip() and not after.strip()
        name.in_prose |= before.endswith(("`", "**")) or text[start] == "@"
    return names


def _both(earlier: Mention, later: Mention) -> Mention:
    one, other = earlier.name, later.name
    either = (getattr(one, flag) or getattr(other, flag) for flag in FLAGS)
    name = Name(max(one.first, other.first), other.last, one.count + other.count, *either)
    return Mention(name, max(earlier.certainty, later.certainty), earlier.whole or later.whole)
