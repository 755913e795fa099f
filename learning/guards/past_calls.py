"""Replaying past calls through the code that the hook uses."""

from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from sessions_app.common import tools
from sessions_app.common.guards import judge
from sessions_app.common.guards.matcher import program_of
from sessions_app.common.guards.record import GuardRecord
from sessions_app.common.shell.runners import PACKAGE_MANAGERS
from sessions_app.common.shell.steps import Surroundings
from sessions_app.common.shell.writes import SIGNS
from sessions_app.models import Event, Session
from sessions_app.transcripts.events import Kind, Outcome

Record = dict[str, Any]
_COLUMNS = ("session_id", "kind", "uuid", "timestamp", "outcome", "branch", "tool_name", "tool_input", "path", "detail")
_ROOT = "/project"  # stands in for that of a session which named no folder


@dataclass(frozen=True)
class Trip:
    """A past call that the guard would have stopped. Of a finish guard, the last edit of the turn."""

    session: str
    uuid: str
    timestamp: datetime
    outcome: str
    subject: str


class Replayed(NamedTuple):
    judged: int
    trips: list[Trip]


def replay(record: GuardRecord, sessions: QuerySet[Session]) -> Replayed:
    """How many calls the guard would have judged, or of a finish guard how many turns, and its trips."""
    guard = record.to_json()
    events = Event.objects.own().filter(session__in=sessions)
    places = {id: (sid, cwd, root) for id, sid, cwd, root in sessions.values_list("id", "sid", "cwd", "root")}
    shell, edit = Q(tool_name__in=tools.SHELL_TOOLS), Q(tool_name__in=tools.WRITE_TOOLS) & ~Q(path="")
    nothing = Q(pk__in=[])
    judged = (shell if guard["commands"] or guard["paths"] else nothing) | (
        edit if guard["paths"] or guard["contents"] else nothing
    )
    if guard["require"]:
        wanted = shell | edit | Q(kind__in=(Kind.PROMPT, Kind.INTERRUPT), agent="")
    else:  # the database passes over most lines, which saves parsing them
        wanted = judged & (edit | _mentioning(guard))
    rows = events.filter(wanted).order_by("session_id", "id").values_list(*_COLUMNS, named=True).iterator(200)
    trips, turns = list[Trip](), 0
    for id, own in groupby(rows, attrgetter("session_id")):
        session = _SessionReplay(guard, *places[id])
        for row in own:
            session.take(row)
        session.finish_turn()
        trips, turns = trips + session.trips, turns + session.turns
    trips.sort(key=attrgetter("timestamp"), reverse=True)
    return Replayed(turns if judge.is_finish_guard(guard) else events.filter(judged).count(), trips)


class _SessionReplay:
    def __init__(self, guard: Record, sid: str, cwd: str, root: str) -> None:
        self.guard, self.sid = guard, sid
        self.root = root or cwd or _ROOT
        self.around = Surroundings(cwd or self.root, self.root)
        self.progress: Record = {}
        self.last_edit: Trip | None = None
        self.trips: list[Trip] = []
        self.turns = 0  # that edited
        self.signs = [*SIGNS, *(program_of(one).lower() for one in guard["commands"] + guard["require"])]

    def take(self, row: Any) -> None:
        if row.kind == Kind.INTERRUPT:  # the turn never finished
            self.last_edit = None
        if row.kind == Kind.TOOL:
            self._judge(row)
        elif row.detail.get("via") not in ("queued", "refusal"):  # those are typed in the middle of a turn
            self.finish_turn()

    def _judge(self, row: Any) -> None:
        self.around.branch = row.branch
        line = tools.command_of(row.tool_name, row.tool_input).lower()
        if line and not any(sign in line for sign in self.signs):
            return
        call = judge.Call(row.tool_name, row.tool_input, self.around)
        if row.tool_name in tools.WRITE_TOOLS:
            call.file = f"{self.root}/{row.path}"
        match = judge.command_match(self.guard, call, self.root, self.progress.get("passed", []))
        if match := match or judge.file_match(self.guard, call, self.root):
            subject = call.line if 0 < len(call.line) <= 100 else match.subject
            self.trips.append(Trip(self.sid, row.uuid, row.timestamp, row.outcome, subject))
        if self.guard["require"] and row.outcome not in (Outcome.REFUSED, Outcome.BLOCKED):
            before, succeeded = self.progress, row.outcome != Outcome.FAILED
            self.progress = judge.progress_after(self.guard, call, self.root, succeeded, before | {"edited": False})
            if self.progress["edited"]:
                self.last_edit = Trip(self.sid, row.uuid, row.timestamp, Outcome.OK, row.path or call.line)

    def finish_turn(self) -> None:
        if self.last_edit:
            self.turns += 1
            if judge.missing_at_finish(self.guard, self.progress | {"edited": True}, self.around):
                self.trips.append(self.last_edit)
        self.last_edit = None


def _mentioning(guard: Record) -> Q:
    """Lines that hold the words of a guarded command, or a piece of a guarded path."""
    wanted = [_words_of(pattern) for pattern in guard["commands"]]
    for glob in guard["paths"]:
        # `rm -r src` and, from inside src, `tee gen/a` both reach src/gen/**
        pieces = [max(part.replace("?", "*").split("*"), key=len) for part in glob.split("/") if part.strip("*.")]
        wanted += [[piece] for piece in pieces or [""]]
    found = Q(pk__in=[])
    for words in wanted:
        found |= Q(*(("tool_input__command__icontains", word) for word in words))
    return found


def _words_of(pattern: str) -> list[str]:
    """Words that every line matching a command pattern holds. Options, and `npm install`, have other spellings."""
    program = program_of(pattern)
    return [program, *(word for word in pattern.split()[1:] if word.isalnum() and program not in PACKAGE_MANAGERS)]
