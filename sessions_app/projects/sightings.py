"""What a transcript shows of its repository: the remotes that it pushed to, and the commits that it saw."""

import os
import re
import zlib

from django.db.models import F, Q, QuerySet

from sessions_app.client.repository import normalise_remote, worktree_home
from sessions_app.client.shell import commands
from sessions_app.ingest import storage
from sessions_app.models import CLAUDE_CODE, Session, Sightings
from sessions_app.projects.finding import address_of, last_part
from sessions_app.transcripts.events import Event, Kind

MOST_COMMITS = 100
_ASK_A_REMOTE = {"git push", "git pull", "git fetch", "git remote"}
_MOVES = re.compile(r"\b(cd|pushd|popd)\b")  # cd ../docs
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
    for session in sessions.filter(stale, provider=CLAUDE_CODE):
        of_interest = session.events.commands() | session.events.filter(kind=Kind.PULL_REQUEST)
        found = _read(session.cwd, storage.load(of_interest.main().order_by("id")))
        Sightings.objects.update_or_create(session=session, defaults=found | {"tool_calls": session.tool_calls})


def _read(cwd: str, events: list[Event]) -> dict[str, object]:
    """A remote is sure if the shell was in the session's folder, or the folder is named for that repository."""
    sure: set[str] = set()
    unsure: set[str] = set()
    commits: dict[str, None] = {}
    names, shell, stayed = (last_part(address_of(cwd)), worktree_home(cwd)[0].lower()), cwd, True
    for event in events:
        if event.kind == Kind.PULL_REQUEST:
            urls, at_home = _PULL_REQUEST.findall(f"{event.text} {event.detail}"), stayed
        else:
            line, output = event.command, event.tool_output
            shown = _REMOTE.findall(output) if "git" in line else []
            opened = _PULL_REQUEST.findall(output) if " create" in line else []
            listed = _COMMIT.findall(output) if "git" in line and len(commits) < MOST_COMMITS else []
            if not (shown or opened or listed or _MOVES.search(line)):
                continue  # most lines, and parsing them is what takes time
            shell, at_home, programs = _follow(line, shell, cwd)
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


def _follow(line: str, shell: str, home: str) -> tuple[str, bool, set[str]]:
    """Where the shell is after `line`, whether its git commands were about `home` and its origin, and what they are."""
    at_home, programs = True, set()
    for program, *given in commands(line):
        plain = [word for word in given if not word.startswith("-")]
        if program in ("cd", "pushd", "popd"):
            shell = os.path.normpath(os.path.join(shell, plain[0])) if plain else ""
        elif program in ("git", "gh", "glab"):
            programs.add(name := " ".join([program, *plain[: 1 if program == "git" else 2]]))
            elsewhere = any(word.startswith(("-C", "-R", "--repo", "--git-dir")) for word in given)
            other_remote = name in _ASK_A_REMOTE and plain[1:2] not in ([], ["origin"])
            at_home = at_home and shell == home and not elsewhere and not other_remote
    return shell, at_home, programs
