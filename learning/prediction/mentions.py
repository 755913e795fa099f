"""The files that a text names, in full or in part, opened before or not. Nothing here looks at a disk."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from learning.prediction.file_history import History
from learning.prediction.paths import join, parts
from sessions_app.common.repository import relative_path

CUT = "…\n"  # where long output was shortened; a path that comes right after it has lost its start
GUESS = 0.2  # the certainty of a bare name that matches no known file
MAX_NAMES = 100  # a listing of hundreds says little about any one
# Finding each extension and reading backwards from it is several times faster than trying every word.
# The `.py` of `cart.py`, or the `file` of `Makefile`
_ENDING = re.compile(
    r"\.(?:[a-z][a-z0-9]{0,12}+|R)(?![A-Za-z0-9_/-]|\.[A-Za-z]|\(\D)|file(?<=(?:Make|Just|Rake|Proc|cker)file)\b"
)
# The rest of the path, in the reversed text: `trac/]di[/crs` for `src/[id]/cart.py`
_BACKWARDS = re.compile(r"[\w./@+~$-]*+(?:(?<=/)[\])]+[\w.-]+[\[(]+/[\w./@+~$-]*+)*(?:(?<=/):[A-Za-z]\b)?")
# What leads a path without being part of it: "./", a diff's "a/", "@"
_PREFIX = re.compile(r"^(?:\.{1,3}/|[ab]/(?=.*/)|[@+-]|[^\0-\u2e7f]+(?=[A-Za-z]))+")
# .gitignore, .npmrc, Dockerfile
_NO_EXTENSION = re.compile(r"(ignore|rc|env|config|attributes|[A-Z]\w+file)$")
# What follows the name in "cart.py:12" or '"cart.py", line 12'
_LINE_NUMBER = re.compile(r'[:(]\d|", line \d')
# "cart.py:7: error: no such name"
_TROUBLE = re.compile(r"error|fail|undefined|cannot|conflict|unused|not used|expected|warning|panic|missing")
# What `git status` or a diff puts before a path: " M ", "new file: "
_CHANGED = re.compile(r"\s*(?:[MADU?]{1,2}|(?:both )?modified:|new file:|\+\+\+|diff --git.*)\s+$")
_COMMON_EXTENSIONS = frozenset(
    "c cc cpp cs css dart ex go h hpp html java js json jsx kt lua md mjs php proto py rb rs scala scss sh sql svelte"  # noqa: SIM905
    " swift tf toml ts tsx txt vue xml yaml yml zig".split()
)
FLAGS = ("at_line", "in_trouble", "changed", "alone", "in_prose", "leads")
_relative = lru_cache(1024)(relative_path)


@dataclass(slots=True)
class Spelling:
    """Where and how one spelling of a file's name occurs. `first` and `last` count back from the text's end."""

    first: int
    last: int = 0
    count: int = 0
    at_line: bool = False  # with a line number
    in_trouble: bool = False  # on a line that reports an error
    changed: bool = False  # in `git status` or a diff
    alone: bool = False  # on its line, as in a listing
    in_prose: bool = False  # in backticks, in bold, or after @
    leads: bool = False  # no other name comes shortly before it


class Mention(NamedTuple):
    spelling: Spelling
    certainty: float  # 1 for the whole path; less for a part that several files share, or a guess at the folder
    whole: bool  # the text gives its whole path


def mentions(text: str, history: History, files: Sequence[str], root: str) -> dict[str, Mention]:
    """Return the files that `text` names, by path, in the order last named.

    `files` are the conversation's, which `history` may not have learned yet.
    """
    own: dict[str, list[str]] = {}  # the conversation's files, by name
    for path in dict.fromkeys(files):
        own.setdefault(parts(path).name, []).append(path)
    folders = {"", *history.folders, *(parts(path).folder for path in files)}
    extensions = _COMMON_EXTENSIONS | history.extensions | {parts(name).extension for name in own}
    spellings = [item for item in _spellings(text).items() if _is_file(item[0], extensions)][-MAX_NAMES:]
    likely_folders = _folders_for_new_names([spelled for spelled, _ in spellings], history, files)

    found: dict[str, Mention] = {}
    for spelled, spelling in spellings:
        relative = _relative(spelled, root)
        name = parts(spelled).name
        namesakes = list(dict.fromkeys([*history.by_name.get(name, ()), *own.get(name, ())]))
        paths, certainty = _meant_paths(spelled, relative, namesakes, folders, likely_folders)
        for path in paths:
            mention = Mention(spelling, certainty, whole=path == relative and certainty > GUESS)
            found[path] = _combined(found.pop(path), mention) if path in found else mention
    return found


def _folders_for_new_names(names: list[str], history: History, files: Sequence[str]) -> list[str]:
    """Return where an unknown bare name may lie: with the rest of its listing, else beside the current file."""
    listed = Counter(parts(path).folder for name in names for path in history.by_name.get(name, ()))
    of_listing = [folder for folder, count in listed.most_common(1) if count > 2]
    of_current_file = [parts(path).folder for path in files[-1:]]
    return list(dict.fromkeys([*(of_listing or of_current_file), ""]))  # and at the top, in any case


def _meant_paths(
    spelled: str, relative: str, namesakes: list[str], folders: set[str], likely_folders: list[str]
) -> tuple[list[str], float]:
    """Return the paths that a spelling may stand for, and the certainty of each.

    `relative` is the spelling relative to the repository, or "" if it lies outside. `namesakes` are the known files
    with the same name, and `folders` all known folders.
    """
    if relative and relative != spelled:  # an absolute path in the repository
        return [relative], 1.0
    if ending_so := [known for known in namesakes if f"/{known}".endswith(f"/{spelled}")]:
        paths = [relative] if relative in ending_so and "/" in relative else ending_so[-6:]
        return paths, 1 / len(paths)
    if contained := [known for known in namesakes if "/" in known and spelled.endswith(f"/{known}")]:
        return [max(contained, key=len)], 0.9  # in another worktree, or behind a module's name
    if not relative:
        return [], 0
    if "/" not in relative:
        return [join(folder, relative) for folder in likely_folders], GUESS
    folder = parts(relative).folder
    if folder in folders:
        return [relative], 0.9
    if deeper := sorted(known for known in folders if known.endswith(f"/{folder}")):
        return [join(known, parts(spelled).name) for known in deeper[:2]], 0.6
    return [relative], 0.4


def _is_file(spelled: str, extensions: frozenset[str]) -> bool:
    """Return whether a dotted name is a file's, unlike `cart.total` or `example.com`."""
    found = parts(spelled)
    if not found.extension:
        return bool(_NO_EXTENSION.search(found.name))
    return found.extension in extensions or (spelled.count("/") > 1 and found.extension.isalpha())


@lru_cache(4)
def _spellings(text: str) -> dict[str, Spelling]:
    """Return all that looks like a file's name or path in `text`, in the order last named."""
    text = text.replace("\\", "/")
    backwards = text[::-1]
    found: dict[str, Spelling] = {}
    previous_end = -1000
    for ending in _ENDING.finditer(text):
        from_end = len(text) - ending.start()
        head = _BACKWARDS.match(backwards, from_end, from_end + 300)
        start = len(text) - (head.end() if head else from_end)
        end = ending.end()
        spelled = _PREFIX.sub("", text[start:end])
        if not 3 < len(spelled) < 300 or "//" in spelled or "..." in spelled or text.endswith(CUT, 0, start):
            continue
        before = text[max(0, start - 80) : start].rpartition("\n")[2]
        after = text[end : end + 120].partition("\n")[0]
        spelling = found.pop(spelled, Spelling(first=len(text) - start, leads=start - previous_end > 300))
        spelling.last = len(text) - end
        spelling.count += 1
        spelling.at_line |= bool(_LINE_NUMBER.match(after))
        spelling.in_trouble = spelling.in_trouble or bool(_TROUBLE.search(f"{before} {after}".lower()))
        spelling.changed |= bool(_CHANGED.match(before))
        spelling.alone |= not before.strip() and not after.strip()
        spelling.in_prose |= before.endswith(("`", "**")) or text[start] == "@"
        found[spelled] = spelling
        previous_end = end
    return found


def _combined(earlier: Mention, later: Mention) -> Mention:
    """Return one mention for a file that the text spells in two ways."""
    one, other = earlier.spelling, later.spelling
    flags = {flag: getattr(one, flag) or getattr(other, flag) for flag in FLAGS}
    spelling = Spelling(max(one.first, other.first), other.last, one.count + other.count, **flags)
    return Mention(spelling, max(earlier.certainty, later.certainty), earlier.whole or later.whole)
