"""What a transcript shows of its repository: the remotes that it pushed to, and the commits that it saw."""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from operator import or_
from typing import Any

from django.db import IntegrityError
from django.db.models import F, Q, QuerySet

from sessions_app.common.repository import normalise_remote, worktree_home
from sessions_app.common.shell.commands import commands
from sessions_app.common.tools import command_of
from sessions_app.models import CLAUDE_CODE, Event, Session, Sightings
from sessions_app.projects.finding import address_of, last_part
from sessions_app.transcripts.events import Kind

BATCH, MOST_COMMITS = 25, 100
_ASK_A_REMOTE = {"git push", "git pull", "git fetch", "git remote"}
# No other command shows anything or changes folder, so the rest are not loaded.
_MAY_TELL = reduce(or_, (Q(tool_input__command__icontains=word) for word in ("git", " create", "cd ", "pushd ")))
_COLUMNS = ("kind", "text", "detail", "tool_name", "tool_input", "tool_output")
_CD = re.compile(r"""\b(?:cd|pushd) +("[^"\n]*"|'[^'\n]*'|[^\s;&|)]+)""")  # cd ../docs, pushd "my shop"
# `To github.com:acme/shop.git`, `From https://github.com/acme/shop`, `origin  git@github.com:acme/shop.git (fetch)`
_REMOTE = re.compile(r"^(?:(?:To|From) (\S{1,300})|origin\s(\S{1,300}) \(fetch\))$", re.M)
# `https://github.com/acme/shop/pull/7`, `https://gitlab.com/acme/shop/-/merge_requests/7`
_PULL_REQUEST = re.compile(r"(https://[^\s\"']{1,300}?)/(?:pull|-/merge_requests)/\d")
# `1a2b3c4 Add a cart`, as `git log --oneline` prints it, and `[main 1a2b3c4] Add a cart`, as `git commit` does
_COMMIT = re.compile(r"^(?:\[\S+ )?([0-9a-f]{7})[0-9a-f]{0,33}\]? (?:\(.{1,200}?\) )?(\S.{7})", re.M)


def read_sightings(sessions: QuerySet[Session]) -> None:
    """Store the sightings of those sessions that are new or have grown.

    Only Claude Code's: other agents record their remote, or may run each command in another folder.
    """
    stale = Q(sightings=None) | ~Q(sightings__tool_calls=F("tool_calls"))
    due = list(sessions.filter(stale, provider=CLAUDE_CODE).values_list("id", "cwd", "tool_calls"))
    for start in range(0, len(due), BATCH):
        batch = due[start : start + BATCH]
        events = Event.objects.main().filter(session__in=[pk for pk, _, _ in batch])
        of_interest = events.commands().filter(_MAY_TELL) | events.filter(kind=Kind.PULL_REQUEST)
        by_session = defaultdict(list)
        for event in of_interest.order_by("session", "id").values_list("session", *_COLUMNS, named=True):
            by_session[event.session].append(event)
        rows = [Sightings(session_id=pk, tool_calls=calls, **_read(cwd, by_session[pk])) for pk, cwd, calls in batch]
        fields = ["tool_calls", "remotes", "unsure_remotes", "commits"]
        with suppress(IntegrityError):  # one of the sessions was forgotten meanwhile; the rest are read next time
            Sightings.objects.bulk_create(rows, update_conflicts=True, unique_fields=["session"], update_fields=fields)


def _read(cwd: str, events: list[Any]) -> dict[str, list[str]]:
    """A remote is sure if the shell was in the session's folder, or the folder is named for that repository."""
    sure: set[str] = set()
    unsure: set[str] = set()
    commits: dict[str, None] = {}
    names, shell, stayed = (last_part(address_of(cwd)), worktree_home(cwd)[0].lower()), cwd, True
    for event in events:
        if event.kind == Kind.PULL_REQUEST:
            urls, at_home = _PULL_REQUEST.findall(f"{event.text} {event.detail}"), stayed
        else:
            line, output = command_of(event.tool_name, event.tool_input), event.tool_output
            shown = _REMOTE.findall(output) if "git" in line else []
            opened = _PULL_REQUEST.findall(output) if " create" in line else []
            listed = _COMMIT.findall(output) if "git" in line and len(commits) < MOST_COMMITS else []
            # Parsing is what takes time, so of a line that shows nothing only the changes of folder are read.
            parsed = (
                commands(line) if shown or opened or listed else [["cd", to.strip("\"'")] for to in _CD.findall(line)]
            )
            shell, at_home, programs = _follow(parsed, shell, cwd)
            stayed = stayed and at_home and shell == cwd
            asked = programs & (_ASK_A_REMOTE if at_home else {"git push"})
            urls = [one or other for one, other in shown] if asked else []
            urls += opened if programs & {"gh pr create", "glab mr create"} else []
            if at_home and programs & {"git log", "git commit"}:
                commits |= dict.fromkeys(_fingerprint(*commit) for commit in listed)
            shell = cwd if "Shell cwd was reset to" in output else shell
        for remote in filter(None, map(normalise_remote, urls)):
            (sure if at_home or last_part(remote) in names else unsure).add(remote)
    return {"remotes": sorted(sure), "unsure_remotes": sorted(unsure - sure), "commits": [*commits][:MOST_COMMITS]}


def _fingerprint(short_hash: str, subject: str) -> str:
    """Seven digits alone would now and then be shared by unrelated commits."""
    return f"{short_hash}-{zlib.crc32(subject.encode(errors='replace')):x}"


def _follow(parsed: Iterable[list[str]], shell: str, home: str) -> tuple[str, bool, set[str]]:
    """Where the shell is after a line, whether its git commands were about `home` and its origin, and what they are."""
    at_home, programs = True, set()
    for program, *given in parsed:
        plain = [word for word in given if not word.startswith("-")]
        if program in ("cd", "pushd", "popd"):
            shell = os.path.normpath(os.path.join(shell, plain[0])) if plain else ""
        elif program in ("git", "gh", "glab"):
            programs.add(name := " ".join([program, *plain[: 1 if program == "git" else 2]]))
            elsewhere = any(word.startswith(("-C", "-R", "--repo", "--git-dir")) for word in given)
            other_remote = name in _ASK_A_REMOTE and plain[1:2] not in ([], ["origin"])
            at_home = at_home and shell == home and not elsewhere and not other_remote
    return shell, at_home, programs
