"""What a transcript shows of its repository: the remotes that it pushed to, and the commits that it saw."""

import re
import zlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from django.db import IntegrityError
from django.db.models import F, Q, QuerySet

from sessions_app.common.agents import CLAUDE_CODE
from sessions_app.common.remotes import normalise_remote
from sessions_app.common.repository import worktree_hint
from sessions_app.common.shell.commands import unwrap
from sessions_app.common.shell.folders import FolderTracker
from sessions_app.common.tools import command_of
from sessions_app.models import Event, GitEvidence, Session
from sessions_app.projects.finding import address_of, last_part
from sessions_app.transcripts.events import Kind

_BATCH = 25  # sessions whose events are loaded at once
_MAX_COMMITS = 100  # kept for each session
_REMOTE_COMMANDS = {"git push", "git pull", "git fetch", "git remote"}
# Only commands with one of these words show evidence or change folder, so the rest are not loaded.
_RELEVANT = (
    Q(tool_input__command__icontains="git")
    | Q(tool_input__command__icontains=" create")
    | Q(tool_input__command__icontains="cd ")
    | Q(tool_input__command__icontains="pushd ")
)
_COLUMNS = ("kind", "text", "detail", "tool_name", "tool_input", "tool_output")
# `To github.com:acme/shop.git`, `From https://github.com/acme/shop`, `origin  git@github.com:acme/shop.git (fetch)`
_REMOTE = re.compile(r"^(?:(?:To|From) (\S{1,300})|origin\s(\S{1,300}) \(fetch\))$", re.M)
# `https://github.com/acme/shop/pull/7`, `https://gitlab.com/acme/shop/-/merge_requests/7`
_PULL_REQUEST = re.compile(r"(https://[^\s\"']{1,300}?)/(?:pull|-/merge_requests)/\d")
# `1a2b3c4 Add a cart`, as `git log --oneline` prints it, and `[main 1a2b3c4] Add a cart`, as `git commit` does
_COMMIT = re.compile(r"^(?:\[\S+ )?([0-9a-f]{7})[0-9a-f]{0,33}\]? (?:\(.{1,200}?\) )?(\S.{7})", re.M)


def store_git_evidence(sessions: QuerySet[Session]) -> None:
    """Store the evidence of the sessions that are new or have grown.

    Only Claude Code's sessions are read: other agents record their remote, or may run each command in another folder.
    """
    stale = Q(git_evidence=None) | ~Q(git_evidence__tool_calls=F("tool_calls"))
    due = list(sessions.filter(stale, provider=CLAUDE_CODE).only("cwd", "tool_calls"))
    for start in range(0, len(due), _BATCH):
        batch = due[start : start + _BATCH]
        events = Event.objects.main().filter(session__in=batch)
        relevant = events.commands().filter(_RELEVANT) | events.filter(kind=Kind.PULL_REQUEST)
        by_session = defaultdict(list)
        for event in relevant.order_by("session", "id").values_list("session", *_COLUMNS, named=True):
            by_session[event.session].append(event)
        rows = [_evidence_of(session, by_session[session.pk]) for session in batch]
        fields = ["tool_calls", "remotes", "unsure_remotes", "commits"]
        with suppress(IntegrityError):  # one of the sessions was forgotten meanwhile; the rest are read next time
            GitEvidence.objects.bulk_create(
                rows, update_conflicts=True, unique_fields=["session"], update_fields=fields
            )


def _evidence_of(session: Session, events: list[Any]) -> GitEvidence:
    collector = _Collector(session.cwd, shell=session.cwd)
    for event in events:
        if event.kind == Kind.PULL_REQUEST:
            collector.add_remotes(_PULL_REQUEST.findall(f"{event.text} {event.detail}"), collector.never_left)
        else:
            collector.add_command(command_of(event.tool_name, event.tool_input), event.tool_output)
    return GitEvidence(
        session=session,
        tool_calls=session.tool_calls,
        remotes=sorted(collector.remotes),
        unsure_remotes=sorted(collector.unsure_remotes - collector.remotes),
        commits=list(collector.commits)[:_MAX_COMMITS],
    )


@dataclass
class _Collector:
    """Gathers one session's evidence from its commands, in order."""

    cwd: str  # where the session began
    shell: str  # where its shell is now
    never_left: bool = True  # no command so far has worked in another folder or repository
    remotes: set[str] = field(default_factory=set)
    unsure_remotes: set[str] = field(default_factory=set)
    commits: dict[str, None] = field(default_factory=dict)  # an ordered set

    def add_command(self, line: str, output: str) -> None:
        shown_remotes = _REMOTE.findall(output) if "git" in line else []
        pull_requests = _PULL_REQUEST.findall(output) if " create" in line else []
        commits = _COMMIT.findall(output) if "git" in line and len(self.commits) < _MAX_COMMITS else []
        may_change_folder = "cd " in line or "pushd " in line
        if not (shown_remotes or pull_requests or commits or may_change_folder):
            line = ""  # it tells nothing, so it is not worth parsing
        self.shell, in_own_repository, programs = _follow(line, self.shell, self.cwd)
        if not in_own_repository or self.shell != self.cwd:
            self.never_left = False
        if "git push" in programs or (in_own_repository and programs & _REMOTE_COMMANDS):
            self.add_remotes([exchanged or listed for exchanged, listed in shown_remotes], in_own_repository)
        if programs & {"gh pr create", "glab mr create"}:
            self.add_remotes(pull_requests, in_own_repository)
        if in_own_repository and programs & {"git log", "git commit"}:
            self.commits |= dict.fromkeys(_fingerprint(*commit) for commit in commits)
        if "Shell cwd was reset to" in output:
            self.shell = self.cwd

    def add_remotes(self, urls: list[str], in_own_repository: bool) -> None:
        """Add remotes. One is sure if it was seen in the session's repository, or the folder is named for it."""
        folder_names = (last_part(address_of(self.cwd)), worktree_hint(self.cwd).repository_name.lower())
        for remote in filter(None, map(normalise_remote, urls)):
            if in_own_repository or last_part(remote) in folder_names:
                self.remotes.add(remote)
            else:
                self.unsure_remotes.add(remote)


def _fingerprint(short_hash: str, subject: str) -> str:
    """Return an id for a commit. It includes the subject, since unrelated commits can share seven digits."""
    return f"{short_hash}-{zlib.crc32(subject.encode(errors='replace')):x}"


def _follow(line: str, shell: str, cwd: str) -> tuple[str, bool, set[str]]:
    """Follow one line's commands, for a session that began in `cwd`.

    Return the shell's folder afterwards, whether all git commands were about the session's own repository and its
    origin, and the names of those commands, such as `git push`.
    """
    in_own_repository = True
    programs = set()
    folders = FolderTracker(shell)
    for command, _, wraps_others in unwrap(line, into_runners=False):
        if wraps_others or not command.words:
            continue
        folder = folders.follow(command)
        program, *arguments = command.words
        positional = [word for word in arguments if not word.startswith("-")]
        if program in ("git", "gh", "glab"):
            name = " ".join([program, *positional[: 1 if program == "git" else 2]])
            programs.add(name)
            other_repository = any(word.startswith(("-C", "-R", "--repo", "--git-dir")) for word in arguments)
            other_remote = name in _REMOTE_COMMANDS and positional[1:2] not in ([], ["origin"])
            if folder != cwd or other_repository or other_remote:
                in_own_repository = False
    return folders.current, in_own_repository, programs
