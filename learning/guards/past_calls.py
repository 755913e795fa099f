"""Replaying past calls through the code that the hook uses."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cache, partial
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Q, QuerySet

from sessions_app.common import tools
from sessions_app.common.guards import judge
from sessions_app.common.guards.matcher import program_of
from sessions_app.common.guards.record import GuardRecord, Patterns, alternatives
from sessions_app.common.shell.folders import Surroundings
from sessions_app.common.shell.outcome import ending_of, outcome_of
from sessions_app.common.shell.runners import PACKAGE_MANAGERS
from sessions_app.common.shell.writes import SIGNS_OF_CHANGE
from sessions_app.models import Event, Session
from sessions_app.transcripts.events import Kind, Outcome

# The `/.worktrees/fix` of `/shop/.worktrees/fix/src`, and the `-worktrees/fix` of `/shop-worktrees/fix`.
_WORKTREE = re.compile(r"(/\.claude/|/\.?|[-.])worktrees/[^/]+")
_COLUMNS = (
    "session_id",
    "kind",
    "uuid",
    "timestamp",
    "outcome",
    "branch",
    "tool_name",
    "tool_input",
    "path",
    "detail",
    "tool_output",
)
_UNKNOWN_ROOT = "/project"  # stands in for the root of a session that named no folder
_MAX_WHOLE_LINE = 100  # a longer line is shown from the command that matched
_QUOTING = r"""[\s'"\\]*"""  # what parsing takes out of a command, and the spaces between its words

NEVER_RAN = (Outcome.REFUSED, Outcome.BLOCKED)

_NOTHING = Q(pk__in=[])
_SHELL_CALLS = Q(tool_name__in=tools.SHELL_TOOLS)
_EDIT_CALLS = Q(tool_name__in=tools.WRITE_TOOLS) & ~Q(path="")
_CALLS_AND_TURN_ENDS = _SHELL_CALLS | _EDIT_CALLS | Q(kind__in=(Kind.PROMPT, Kind.INTERRUPT), agent="")


class PastPlaces(Surroundings):
    """The surroundings of a past session, whose project is known to have had worktrees at `roots`.

    The folders may be gone, so the worktree that a call worked in is told from its paths alone.
    """

    def __init__(self, cwd: str, root: str, roots: Iterable[str], everywhere: bool) -> None:
        super().__init__(cwd.replace("\\", "/"), root.replace("\\", "/"), wrappers=settings.GUARD_WRAPPERS)
        self.everywhere = everywhere  # the guard acts outside the project too
        self._roots = sorted({self.root, *(one.replace("\\", "/") for one in roots if one)}, key=len, reverse=True)

    def known_worktree(self, folder: str) -> str:
        """Return the top of the project's worktree that holds `folder`, or "" if it seems to be in none."""
        folder = folder.replace("\\", "/")
        for root in self._roots:
            if folder.startswith(root) and (named := _WORKTREE.match(folder, len(root))):
                return folder[: named.end()]
            if f"{folder}/".startswith(f"{root}/"):
                return root
        # Where an earlier call left the shell is not recorded, so `cd ..` may have led back into the worktree.
        return self.root if folder == self.cwd or self.root.startswith(f"{folder}/") else ""

    def worktree(self, folder: str) -> str:
        return self.known_worktree(folder) or folder

    def judged_in(self, folder: str) -> str:
        """Return the worktree in which the guard judges what is done in `folder`, or "" if it does not act there."""
        return self.known_worktree(folder) or (self.root if self.everywhere else "")

    def belongs_to(self, root: str, folder: str) -> bool:
        return self.judged_in(folder) == root


_Parse = Callable[[PastPlaces], tuple[judge.ParsedCall, list[str]]]  # `_parsed`, for one row


class PastTrip(NamedTuple):
    """A past call that would have tripped the guard. For a finish guard, this is the last edit of the turn."""

    session: str
    uuid: str
    timestamp: datetime
    outcome: str
    subject: str
    is_line: bool = False  # a shell line, and no call of an edit tool


class Replayed(NamedTuple):
    judged: int  # how many calls that ran the guard would have judged; for a finish guard, how many turns that edited
    trips: list[PastTrip]  # newest first, with those that never ran


def replay(guard: GuardRecord, sessions: QuerySet[Session]) -> Replayed:
    """Return what the guard would have done in these sessions."""
    patterns = guard.patterns
    judged = _calls_judged_by(patterns)
    if patterns.has_requirements:
        to_load = _CALLS_AND_TURN_ENDS
    else:  # the database passes over most lines, which saves parsing them
        to_load = (judged & _EDIT_CALLS) | (_SHELL_CALLS & _lines_that_may_match(patterns))
    [(editing_turns, trips)] = _replay([guard], sessions, to_load)
    if patterns.is_finish:
        return Replayed(editing_turns, trips)
    calls = Event.objects.own().filter(judged, session__in=sessions).exclude(outcome__in=NEVER_RAN).count()
    if not (patterns.commands or patterns.paths):  # a line that wrote the text is an edit too
        calls += sum(trip.is_line and trip.outcome not in NEVER_RAN for trip in trips)
    return Replayed(calls, trips)


def trips_of(guards: list[GuardRecord], sessions: QuerySet[Session]) -> list[list[PastTrip]]:
    """Return each guard's trips, newest first. The sessions are read, and each call is parsed, once for them all.

    These are to be held against the agent, so a required command that may have passed counts as passed.
    """
    return [one.trips for one in _replay(guards, sessions, _CALLS_AND_TURN_ENDS, lenient=True)] if guards else []


def _replay(
    guards: list[GuardRecord], sessions: QuerySet[Session], to_load: Q, lenient: bool = False
) -> list[Replayed]:
    """Return for each guard how many turns edited, if it is a finish guard, and its trips."""
    places = {pk: (sid, cwd, root) for pk, sid, cwd, root in sessions.values_list("id", "sid", "cwd", "root")}
    roots = {root for _, _, root in places.values()}
    events = Event.objects.own().filter(to_load, session__in=sessions)
    rows = events.order_by("session_id", "id").values_list(*_COLUMNS, named=True).iterator(200)
    trips: list[list[PastTrip]] = [[] for _ in guards]
    editing_turns = [0] * len(guards)
    for session_id, session_rows in groupby(rows, attrgetter("session_id")):
        sid, cwd, root = places[session_id]
        root = root or cwd or _UNKNOWN_ROOT
        around = {everywhere: PastPlaces(cwd or root, root, roots, everywhere) for everywhere in (False, True)}
        replays = [_SessionReplay(guard, sid, around[guard.everywhere], lenient) for guard in guards]
        for row in session_rows:
            parse = cache(partial(_parsed, row))
            for one in replays:
                one.add_event(row, parse)
        for index, one in enumerate(replays):
            one.finish_turn()
            trips[index] += one.trips
            editing_turns[index] += one.editing_turns
    for found in trips:
        found.sort(key=attrgetter("timestamp"), reverse=True)
    return list(map(Replayed, editing_turns, trips))


def _parsed(row: Any, around: PastPlaces) -> tuple[judge.ParsedCall, list[str]]:
    """Return a row's call, and the worktrees in which it is judged."""
    call = judge.ParsedCall(row.tool_name, row.tool_input, around)
    if row.tool_name in tools.WRITE_TOOLS and not around.known_worktree(call.file):
        call.file = f"{around.root}/{row.path}"  # the project has been moved, or its paths are not POSIX
    folders = [*call.folders, *(os.path.dirname(change.file) for change in call.changes)]
    return call, sorted(set(map(around.judged_in, folders)) - {""})


class _SessionReplay:
    """Judges one session's events, in order. Each `row` is a named tuple of `_COLUMNS`."""

    def __init__(self, guard: GuardRecord, sid: str, around: PastPlaces, lenient: bool) -> None:
        self.lenient = lenient
        self.guard = guard
        self.sid = sid
        self.around = around
        self.progress: dict[str, judge.Progress] = defaultdict(judge.Progress)  # by worktree
        self.last_edits: dict[str, PastTrip] = {}  # of the current turn, by worktree
        self.trips: list[PastTrip] = []
        self.editing_turns = 0
        # A line that holds none of these texts cannot concern the guard, and is not parsed.
        required = [pattern for one in guard.patterns.require for pattern in alternatives(one)]
        programs = map(program_of, [*guard.patterns.commands, *required])
        self.signs = [*SIGNS_OF_CHANGE, *map(str.lower, programs)]

    def add_event(self, row: Any, parse: _Parse) -> None:
        if row.kind == Kind.TOOL:
            self._add_call(row, parse)
        elif row.kind == Kind.INTERRUPT:  # the turn never finished
            self.last_edits = {}
        elif row.detail.get("via") not in ("queued", "refusal"):  # such prompts are typed in the middle of a turn
            self.finish_turn()

    def finish_turn(self) -> None:
        if not self.guard.patterns.is_finish:
            return
        self.editing_turns += bool(self.last_edits)
        for root, edit in self.last_edits.items():
            there = Surroundings(root, self.around.root, self.around.branch)
            if judge.missing_at_finish(self.guard, self.progress[root]._replace(edited=True), there):
                self.trips.append(edit)
                break
        self.last_edits = {}
        for root, progress in self.progress.items():
            self.progress[root] = judge.started_afresh(progress)

    def _add_call(self, row: Any, parse: _Parse) -> None:
        self.around.branch = row.branch
        line = tools.command_of(row.tool_name, row.tool_input).lower()
        if line and not any(sign in line for sign in self.signs):
            return
        call, roots = parse(self.around)
        if match := next(filter(None, (self._match(call, root) for root in roots)), None):
            subject = _as_typed(call.line, match)
            self.trips.append(PastTrip(self.sid, row.uuid, row.timestamp, row.outcome, subject, bool(call.line)))
        if self.guard.patterns.has_requirements and row.outcome not in NEVER_RAN:
            for root in roots:
                self._note_progress(row, call, root)

    def _match(self, call: judge.ParsedCall, root: str) -> judge.GuardMatch | None:
        match = judge.command_match(self.guard, call, root, self.progress[root])
        return match or judge.file_match(self.guard, call, root)

    def _note_progress(self, row: Any, call: judge.ParsedCall, root: str) -> None:
        ending = ending_of(row.outcome != Outcome.FAILED, call.is_background, row.tool_output)
        if row.outcome == Outcome.PENDING and call.line:
            ending = "unfinished"
        before = self.progress[root]._replace(why_not_passed={})
        after = judge.progress_after(self.guard, call, root, ending, row.tool_output, before)
        if self.lenient and after.why_not_passed and row.outcome == Outcome.OK:
            outcomes = (outcome_of(call.steps, index, ending, row.tool_output) for index in range(len(call.steps)))
            if all(outcome.result != "failed" for outcome in outcomes):
                after = after._replace(passed=sorted({*after.passed, *after.why_not_passed}))
        self.progress[root] = after
        if judge.edits_watched_file(self.guard, call, root, ending):
            self.last_edits[root] = PastTrip(self.sid, row.uuid, row.timestamp, Outcome.OK, row.path or call.line)


def _as_typed(line: str, match: judge.GuardMatch) -> str:
    """Returns what to show of a call. The match's own subject has lost its quotes, so it is looked up in the line."""
    if 0 < len(line) <= _MAX_WHOLE_LINE:
        return line
    if match.kind != "command":
        return match.subject
    for words in (match.subject.split(), match.subject.split()[:2]):  # a redirection may stand among the rest
        characters = re.sub(_QUOTING, "", "".join(words))[:_MAX_WHOLE_LINE]
        if found := re.search(_QUOTING.join(map(re.escape, characters)), line):
            return line[found.start() :]
    return line


def _calls_judged_by(patterns: Patterns) -> Q:
    calls = _NOTHING
    if patterns.commands or patterns.paths:
        calls |= _SHELL_CALLS
    if patterns.paths or patterns.contents:
        calls |= _EDIT_CALLS
    return calls


def _lines_that_may_match(patterns: Patterns) -> Q:
    """Return a filter for the lines that hold a guarded command's words or a piece of a guarded path, or write text."""
    lines = _NOTHING
    for pattern in patterns.commands:
        lines |= _lines_holding(*_words_in_every_match(pattern))
    if patterns.contents:
        lines |= _lines_holding("<<") | _lines_holding("echo") | _lines_holding("printf")
    for glob in patterns.paths:
        # Any one part will do: `rm -r src` and, from inside src, `tee gen/a` both reach src/gen/**.
        pieces = [_longest_literal(part) for part in glob.split("/") if part.strip("*.")]
        for piece in pieces or [""]:
            lines |= _lines_holding(piece)
    return lines


def _lines_holding(*texts: str) -> Q:
    return Q(*(("tool_input__command__icontains", text) for text in texts))


def _longest_literal(glob: str) -> str:
    """Return the longest piece of a glob that has no wildcard: `.lock` for `*.lock`."""
    return max(glob.replace("?", "*").split("*"), key=len)


def _words_in_every_match(pattern: str) -> list[str]:
    """Return the words of a command pattern that have only one spelling."""
    program = program_of(pattern)
    if program in PACKAGE_MANAGERS:  # `npm install` is also `npm i`
        return [program]
    if pattern.split()[:2] == ["git", "push"]:  # a push need not name its branch
        return [program, "push"]
    return [program, *(word for word in pattern.split()[1:] if word.isalnum())]
