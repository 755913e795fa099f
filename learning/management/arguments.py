"""Flags that several commands share."""

import re
from argparse import ArgumentTypeError
from datetime import date, timedelta

from django.core.management import CommandParser
from django.utils import timezone

from learning.models.guards import Guard
from learning.models.quality import QualityAnchor

DAY_HELP = "such as yesterday, monday, 3d, 2w or 2026-03-01"
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAYS_IN = {"d": 1, "day": 1, "w": 7, "week": 7, "month": 30, "y": 365, "year": 365}
_AGO = re.compile(rf"(\d{{1,3}}|an?|last) ?({'|'.join(DAYS_IN)})s?(?: ago)?")  # 3d, 2 weeks ago, last month

GUARD_FLAGS = (
    ("--command", "commands", "P", "a program and the words that follow it"),
    ("--path", "paths", "GLOB", "files being changed, relative to the repository"),
    ("--content", "contents", "TEXT", "text being written"),
    ("--containing", "containing", "TEXT", "the command matches only if its line holds this text"),
    ("--unless", "unless", "P", "the command does not match if it also matches this"),
    ("--on-branch", "on_branch", "GLOB", "only on these branches"),
    ("--require", "require", "P", "must succeed after the last edit: before the command, or with none, the finish"),
)


def past_day(text: str) -> date:
    """The day that `text` names. A weekday is the latest such day, today included."""
    words, today = " ".join(text.lower().split()), timezone.localdate()
    if words in ("today", "yesterday"):
        return today - timedelta(words == "yesterday")
    if ago := _AGO.fullmatch(words):
        return today - timedelta((int(ago[1]) if ago[1].isdigit() else 1) * DAYS_IN[ago[2]])
    for number, name in enumerate(WEEKDAYS):
        if words.removeprefix("last ") in (name, name[:3]):
            return today - timedelta((today.weekday() - number) % 7 or 7 * words.startswith("last "))
    try:
        return date.fromisoformat(words.upper())
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a date {DAY_HELP}") from None


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


def count(text: str) -> int:
    """A whole number of rows to show, at least 1."""
    return min(max(int(text), 1), 10**9)


def add_json(parser: CommandParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for a program")


def add_scope(parser: CommandParser) -> None:
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--project", metavar="SLUG", help="instead of the current folder's")
    scope.add_argument("--all-projects", action="store_true", help="instead of the current folder's")


def add_days(parser: CommandParser) -> None:
    parser.add_argument("--since", type=past_day, metavar="DAY", help=DAY_HELP)
    parser.add_argument("--until", type=past_day, metavar="DAY", help="the last day that counts")


def add_session_filters(parser: CommandParser, limit: int) -> None:
    """One flag for each field of `search.Filters`, and --limit."""
    parser.add_argument("--project", metavar="SLUG", help="only this project; . is the current folder's")
    parser.add_argument("--provider", "--agent", metavar="NAME", help="only this agent's: claude, codex or gemini")
    parser.add_argument("--branch", metavar="NAME", help="only sessions that worked on this branch")
    add_days(parser)
    parser.add_argument("--file", metavar="PATH", help="part of the path of a file that was read or changed")
    parser.add_argument("--label", choices=QualityAnchor.Label.values, help="only sessions labelled so")
    parser.add_argument("--min-quality", type=share, metavar="0..1", help="the lowest quality score")
    parser.add_argument("--max-quality", type=share, metavar="0..1", help="the highest quality score")
    parser.add_argument("--limit", type=count, default=limit, metavar="N", help=f"how many to show (default: {limit})")


def add_guard_flags(parser: CommandParser, description: str, default_mode: str) -> None:
    """`Description.from_dict` takes the options that these give."""
    guard = parser.add_argument_group("guard", description)
    for flag, field, metavar, meaning in GUARD_FLAGS:
        guard.add_argument(flag, dest=field, action="append", metavar=metavar, help=meaning)
    guard.add_argument("--mode", choices=Guard.Mode.values, help=f"what the guard does (default: {default_mode})")
