"""The files that a text names, in full or in part, opened before or not. Nothing here looks at a disk."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from learning.prediction.history import History
from learning.prediction.paths import join, parts
from sessions_app.client.repository import relative_path

MAX_NAMES = 100  # a listing of hundreds says little about any one
_PATH = re.compile(
    r"(?<![\w./@+~$-])(?:[A-Za-z]:(?=/))?[\w./@+~$-]*(?:(?<=/)[\[(]+[\w.-]+[\])]+/[\w./@+~$-]*)*"
    r"(?:\.[A-Za-z][A-Za-z0-9]{0,9}|(?<=Make|Just|Rake|Proc|cker)file)(?![A-Za-z0-9_/-]|\(\D)"
)
_PREFIX = re.compile(r"^(?:\.{1,3}/|[ab]/(?=.*/)|[@+-]|[^\0-\u2e7f]+(?=[A-Za-z]))+")
_NO_EXTENSION = re.compile(r"(ignore|rc|env|config|attributes|[A-Z]\w+file)$")
_LINE_NUMBER = re.compile(r'[:(]\d|", line \d')
_TROUBLE = re.compile(r"error|fail|undefined|cannot|conflict|unused|not used|expected|warning|panic|missing", re.I)
_CHANGED = re.compile(r"\s*(?:[MADU?]{1,2}|(?:both )?modified:|new file:|\+\+\+|diff --git.*)\s+$")
_USUAL = frozenset(
    "c cc cpp cs css dart ex go h hpp html java js json jsx kt lua md mjs php proto py rb rs scala scss sh sql svelte"  # noqa: SIM905
    " swift tf toml ts tsx txt vue xml yaml yml zig".split()
)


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
    """By path, in the order last named. `files` are the conversation's own, which `history` may lack."""
    own: dict[str, list[str]] = {}
    for path in dict.fromkeys(files):
        own.setdefault(parts(path).name, []).append(path)
    here = parts(files[-1]).folder if files else ""
    folders = {"", *history.by_folder, *(parts(path).folder for path in files)}
    extensions = _USUAL | history.extensions | {parts(name).extension for name in own}
    names = [item for item in _names(text).items() if _is_file(item[0], extensions)][-MAX_NAMES:]
    listed = Counter(parts(path).folder for spelled, _ in names for path in history.by_name.get(spelled, ()))
    homes = [folder for folder, count in listed.most_common(1) if count > 2] or [here]

    found: dict[str, Mention] = {}
    for spelled, name in names:
        path = relative_path(spelled, root)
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
            paths, certainty = [join(folder, path) for folder in dict.fromkeys([*homes, ""])], 0.2
        elif (folder := parts(path).folder) in folders:
            paths, certainty = [path], 0.9
        elif above := sorted(known for known in folders if known.endswith(f"/{folder}")):
            paths, certainty = [join(known, base) for known in above[:2]], 0.6
        else:
            paths, certainty = [path], 0.4
        for each in paths:
            earlier = found.pop(each, None)
            whole = each == path and certainty > 0.2
            if earlier:
                found[each] = Mention(_both(earlier.name, name), max(certainty, earlier.certainty), whole or earlier[2])
            else:
                found[each] = Mention(name, certainty, whole)
    return found


def _is_file(spelled: str, extensions: frozenset[str]) -> bool:
    """As against `cart.total` or `example.com`."""
    found = parts(spelled)
    if not found.extension:
        return bool(_NO_EXTENSION.search(found.name))
    return found.extension in extensions or (spelled.count("/") > 1 and found.extension.isalpha())


@lru_cache(4)
def _names(text: str) -> dict[str, Name]:
    text, names, previous = text.replace("\\", "/"), dict[str, Name](), -1000
    for match in _PATH.finditer(text):
        start, end = match.span()
        spelled = _PREFIX.sub("", match[0])
        if not 3 < len(spelled) < 300 or "//" in spelled or "..." in spelled:
            continue
        before, after = text[max(0, start - 80) : start].rpartition("\n")[2], text[end : end + 120].partition("\n")[0]
        name = names[spelled] = names.pop(spelled, None) or Name(len(text) - start, leads=start - previous > 300)
        name.last, name.count, previous = len(text) - end, name.count + 1, end
        name.at_line |= bool(_LINE_NUMBER.match(after))
        name.in_trouble = name.in_trouble or bool(_TROUBLE.search(f"{before} {after}"))
        name.changed |= bool(_CHANGED.match(before))
        name.alone |= not before.strip() and not after.strip()
        name.in_prose |= before.endswith(("`", "**")) or match[0].startswith("@")
    return names


def _both(earlier: Name, later: Name) -> Name:
    flags = ("at_line", "in_trouble", "changed", "alone", "in_prose", "leads")
    either = (getattr(earlier, flag) or getattr(later, flag) for flag in flags)
    return Name(max(earlier.first, later.first), later.last, earlier.count + later.count, *either)
