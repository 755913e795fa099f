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
DAYS_PER_UNIT = {"d": 1, "day": 1, "w": 7, "week": 7, "month": 30, "y": 365, "year": 365}
_AGO = re.compile(rf"(\d{{1,3}}|an?|last) ?({'|'.join(DAYS_PER_UNIT)})s?(?: ago)?")  # 3d, 2 weeks ago, last month

GUARD_FLAGS = (
    ("--command", "commands", "P", "watch for this command: a program and its first words, such as 'git push'"),
    ("--path", "paths", "GLOB", "watch for changes to these files, given relative to the repository"),
    ("--content", "contents", "TEXT", "watch for this text, or re:EXPRESSION, being added to a file"),
    ("--containing", "containing", "TEXT", "match the command only if its line holds this text, or re:EXPRESSION"),
    ("--unless", "unless", "P", "let a command through if it also matches this pattern, or re:EXPRESSION"),
    ("--on-branch", "on_branch", "GLOB", "apply the guard only on these branches"),
    ("--require", "require", "P", "a command ('a || b': either) that must pass before --command, or before finishing"),
    ("--require-edit", "require_edit", "GLOB", "a file that must be edited too, before --command or before finishing"),
    (
        "--in",
        "only_in",
        "GLOB",
        "the files that --content and requirements watch (default: no prose or ignored file)",
    ),
    ("--not-in", "not_in", "GLOB", "leave these files out"),
)


def past_day(text: str) -> date:
    """Returns the day that `text` names. A weekday is the latest such day; with "last", today does not count."""
    words = " ".join(text.lower().split())
    today = timezone.localdate()
    if words == "today":
        return today
    if words == "yesterday":
        return today - timedelta(days=1)
    if ago := _AGO.fullmatch(words):
        number, unit = ago.groups()
        units = int(number) if number.isdigit() else 1
        return today - timedelta(days=units * DAYS_PER_UNIT[unit])
    for weekday, name in enumerate(WEEKDAYS):
        if words.removeprefix("last ") in (name, name[:3]):
            days_ago = (today.weekday() - weekday) % 7
            if days_ago == 0 and words.startswith("last "):
                days_ago = 7
            return today - timedelta(days=days_ago)
    try:
        return date.fromisoformat(words.upper())
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a date {DAY_HELP}") from None


def fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


def row_count(text: str) -> int:
    """Returns the number of rows to show, which is at least 1."""
    return min(max(int(text), 1), 10**9)


def add_json(parser: CommandParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for a program")


def add_scope(parser: CommandParser) -> None:
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--project", metavar="SLUG", help="this project, instead of the current folder's")
    scope.add_argument("--all-projects", action="store_true", help="every project, instead of the current folder's")


def add_since(parser: CommandParser) -> None:
    parser.add_argument("--since", type=past_day, metavar="DAY", help=f"the first day that counts, {DAY_HELP}")


def add_days(parser: CommandParser) -> None:
    add_since(parser)
    parser.add_argument("--until", type=past_day, metavar="DAY", help="the last day that counts")


def add_session_filters(parser: CommandParser, limit: int) -> None:
    """Adds a flag for each field of `search.Filters`, and --limit."""
    parser.add_argument("--project", metavar="SLUG", help="only this project; . is the current folder's")
    parser.add_argument(
        "--provider", "--agent", metavar="NAME", help="only this agent's sessions: claude, codex or gemini"
    )
    parser.add_argument("--branch", metavar="NAME", help="only sessions that worked on this branch")
    add_days(parser)
    parser.add_argument(
        "--file", metavar="PATH", help="only sessions that read or changed a file with this in its path"
    )
    parser.add_argument("--label", choices=QualityAnchor.Label.values, help="only sessions with this label")
    parser.add_argument("--min-quality", type=fraction, metavar="0..1", help="the lowest quality score")
    parser.add_argument("--max-quality", type=fraction, metavar="0..1", help="the highest quality score")
    parser.add_argument(
        "--limit", type=row_count, default=limit, metavar="N", help=f"how many to show (default: {limit})"
    )


def add_guard_flags(parser: CommandParser, description: str, default_mode: str) -> None:
    """Adds the flags that describe a guard. `Description.from_dict` reads the options that they set."""
    guard = parser.add_argument_group("guard", description)
    for flag, field, metavar, meaning in GUARD_FLAGS:
        guard.add_argument(flag, dest=field, action="append", metavar=metavar, help=meaning)
    guard.add_argument("--mode", choices=Guard.Mode.values, help=f"what the guard does (default: {default_mode})")
