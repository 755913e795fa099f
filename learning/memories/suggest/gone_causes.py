"""Noticing that a pitfall's cause has gone: the command that kept failing has since worked, with no remedy."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import QuerySet

from learning.memories.extract.failures import MAX_COMMAND, sets_something_up, succeeded
from learning.memories.observations import Observation
from learning.models.memories import Memory
from sessions_app.common.failure_causes import head_of
from sessions_app.common.shell.commands import commands
from sessions_app.common.shell.words import program
from sessions_app.ingest import storage
from sessions_app.models import Event, Project, Session
from sessions_app.transcripts.events import Outcome

# The causes that one success disproves. `make` can work in another folder, and `git push` on another branch.
_CAN_GO = ("program", "option", "subcommand", "library", "other")
MAX_CALLS = 200  # the latest, that are looked at for one pitfall


def worked_again_at(failures: Sequence[Observation]) -> datetime | None:
    """Returns when the command last worked unaided, if it has since the last of `failures`, which are oldest first."""
    last = failures[-1]
    if last.detail["cause"] not in _CAN_GO:
        return None
    preparations = {one.detail["preparation"] for one in failures} - {""}
    later = _later_commands(last)
    for step in preparations:  # in a session that applied the remedy, success proves nothing
        later = later.exclude(
            session__in=_later_commands(last).filter(tool_input__command__icontains=step).values("session")
        )
    name = program(last.detail["words"].partition(" ")[0])
    candidates = later.filter(outcome=Outcome.OK, tool_input__command__icontains=name).order_by("-timestamp")
    for call in storage.load(candidates[:MAX_CALLS]):
        if _runs_unaided(call.command, last) and succeeded(call):
            return call.timestamp
    return None


def mark_gone_causes(project: Project, failures: Sequence[Observation]) -> None:
    """Brings `cause_gone_at` up to date, for each pitfall that last failed in `project`. `failures` are its own."""
    for pitfall in Memory.objects.in_scope(project.owner_id, project).exclude(key=""):
        own = [one for one in failures if one.key == pitfall.key]
        if own and own[-1].timestamp == pitfall.last_seen_at:
            Memory.objects.filter(id=pitfall.pk).update(cause_gone_at=worked_again_at(own))


def _later_commands(failure: Observation) -> QuerySet[Event]:
    """Returns the shell calls since a failure, in other sessions of the same project on the same machine."""
    failed_in = Session.objects.filter(id=failure.session_id)
    sessions = Session.objects.filter(
        project=failure.project_id, machine__in=failed_in.values("machine"), ended_at__gt=failure.timestamp
    )
    calls = Event.objects.own().commands().filter(timestamp__gt=failure.timestamp)
    return calls.filter(session__in=sessions.exclude(id=failure.session_id))


def _runs_unaided(line: str, failure: Observation) -> bool:
    """Returns whether a shell line runs the command that failed, with no setting to help and its errors in sight."""
    if sets_something_up(line) or "||" in line or "2>/dev/null" in line:
        return False
    return any(_is_same_command(words, failure) for words in commands(line, wrappers=True))


def _is_same_command(words: list[str], failure: Observation) -> bool:
    cause, subject, failed = (str(failure.detail[name]) for name in ("cause", "subject", "words"))
    if cause == "program" and failed.split()[0] == subject:
        return words[0] == subject
    if cause in ("option", "subcommand") and subject in words:
        return head_of(words) == head_of(failed.split())
    return " ".join(words)[:MAX_COMMAND] == failed
