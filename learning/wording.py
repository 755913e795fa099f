"""Small helpers for text that people and models read."""

import re
from collections.abc import Sequence
from posixpath import basename

_FENCE = re.compile(r"[<＜﹤‹](?=[\s/\\]*(?:toldonce|notes|system[-_]reminder))", re.I)
_INVISIBLE = re.compile(
    "[\0-\x08\x0e-\x1f\x7f-\x9f\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]"
)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def one_line(text: str, limit: int = 200) -> str:
    """`text` on one line of at most `limit` characters, cut between words where it can be."""
    line = " ".join(_INVISIBLE.sub("", text[: limit * 20]).split())
    if len(line) <= limit:
        return line
    cut = line[:limit].rpartition(" ")[0]
    return (cut if len(cut) > limit * 0.6 else line[: limit - 1]).rstrip(" ,;:.") + "…"


def defuse(text: str) -> str:
    """Make text safe to put inside our fence: nothing in it can open or close one."""
    return _FENCE.sub("[", _INVISIBLE.sub("", text))


def file_names(paths: list[str], most: int) -> str:
    """Without their folders, so each name once."""
    return listed(list(dict.fromkeys(map(basename, paths))), most)
