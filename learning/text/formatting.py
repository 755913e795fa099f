"""Formatting counts, lists, dates and single lines, for people and agents to read."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from posixpath import basename

from django.utils import timezone

# Control characters, zero-width marks and tag characters, which can hide text from a person.
INVISIBLE = re.compile(
    "[\0-\x08\x0e-\x1f\x7f-\x9f\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]"
)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def one_line(text: str, limit: int = 200) -> str:
    """Returns `text` on one line of at most `limit` characters, cut between words where it can be."""
    line = " ".join(INVISIBLE.sub("", text[: limit * 20]).split())
    if len(line) <= limit:
        return line
    cut = line[:limit].rpartition(" ")[0]
    return (cut if len(cut) > limit * 0.6 else line[: limit - 1]).rstrip(" ,;:.") + "…"


def file_names(paths: list[str], most: int) -> str:
    """Returns a short list of the files' names, without their folders and each once."""
    return listed(list(dict.fromkeys(map(basename, paths))), most)


def compact(number: float) -> str:
    """Returns a number in at most four characters and a unit: 12.3k."""
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{letter}"
    return f"{number:.3g}"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


def day(when: date, now: datetime | None = None) -> str:
    """Returns `1 Mar`, in the current time zone. The year is added if it is over half a year from `now`."""
    local = timezone.localdate(when) if isinstance(when, datetime) else when
    distant = abs((timezone.localdate(now) - local).days) > 180
    return f"{local.day} {local:%b}" + (f" {local.year}" if distant else "")


def moment(when: datetime, now: datetime | None = None) -> str:
    """Returns `1 Mar 09:05`, in the current time zone."""
    return f"{day(when, now)} {timezone.localtime(when):%H:%M}"


def monday_of(when: datetime) -> date:
    """Returns the first day of the week, in the current time zone."""
    local = timezone.localdate(when)
    return local - timedelta(days=local.weekday())
