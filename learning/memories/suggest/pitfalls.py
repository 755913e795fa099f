"""One suggestion for each cause that made commands fail in several sessions, and noticing when a cause has gone."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from math import log

from django.db.models import QuerySet

from learning.memories.extract.failures import MAX_COMMAND, sets_something_up, succeeded
from learning.memories.observations import PITFALL, Observation, count_sessions
from learning.memories.suggest.draft import Draft
from learning.models.memories import Memory
from sessions_app.common.failure_causes import CAUSES, SHELL_QUIRKS, head_of
from sessions_app.common.shell.commands import commands
from sessions_app.common.shell.words import program
from sessions_app.ingest import storage
from sessions_app.models import Event, Project, Session
from sessions_app.transcripts.events import Outcome

MIN_SESSIONS = 2
_OF_THE_MACHINE = {name for name, cause in CAUSES.items() if cause.of_the_machine}
# An error that states a rule, and so is worth telling even without a remedy: "direct deploys are not allowed".
_STATES_A_RULE = re.compile(
    r"not (allowed|permitted|supported|installed)|required|requires|must|deprecated|your own", re.I
)
# The causes that one success disproves. `make` can work in another folder, and `git push` on another branch.
_CAN_GO = ("program", "option", "subcommand", "library", "other")
MAX_CALLS = 200  # the latest, that are looked at for one pitfall


def pitfall_drafts(here: Sequence[Observation], elsewhere: Iterable[Observation]) -> list[Draft]:
    """Returns a project's pitfalls, best first. `elsewhere` holds the failures of its owner's other projects."""
    if not here:
        return []
    others = _by_key(failure for failure in elsewhere if failure.detail["cause"] in _OF_THE_MACHINE)
    by_lesson: dict[tuple[str, str], list[Observation]] = defaultdict(list)
    for key, own in _by_key(here).items():
        together = _oldest_first([*own, *others[key]])
        failures = own if _differs_by_project(together) else together
        # Two errors of one command that have one remedy have one cause. Their keys are "COMMAND: ERROR".
        command, has_error, _ = key.partition(": ")
        remedy = _remedy(failures) if has_error else ""
        by_lesson[command, remedy or key] += failures
    drafts = (_draft(_oldest_first(failures)) for failures in by_lesson.values())
    return sorted(filter(None, drafts), key=lambda draft: -draft.score)


def _by_key(failures: Iterable[Observation]) -> dict[str, list[Observation]]:
    found = defaultdict(list)
    for failure in failures:
        found[failure.key].append(failure)
    return found


def _differs_by_project(failures: Sequence[Observation]) -> bool:
    """Returns whether the failures are of a missing program that projects reach in different ways."""
    projects = {one.project_id for one in failures}
    remedies = {_remedy([one for one in failures if one.project_id == project]) for project in projects}
    return failures[0].detail["cause"] == "program" and len(remedies - {""}) > 1


def _draft(failures: Sequence[Observation]) -> Draft | None:
    remedy = _remedy(failures)
    sessions = count_sessions(failures)
    typical = _typical([one for one in failures if remedy and one.detail["remedy"] == remedy] or failures)
    cause, command, error = (typical.detail[name] for name in ("cause", "command", "error"))
    if sessions < MIN_SESSIONS or (cause == "other" and not remedy and not _STATES_A_RULE.search(error)):
        return None
    advice = CAUSES[cause].advice if cause in CAUSES else ""
    if advice:
        text = advice.format(subject=typical.detail["subject"])
    elif remedy:
        example = typical.detail["example"]
        as_in = f", as in `{example}`" if example else ""
        text = f"`{command}` fails with “{error}”; {remedy}{as_in}."
    else:
        text = f"`{command}` fails with “{error}”."
    return Draft(
        failures,
        PITFALL,
        text,
        score=(1 + log(sessions)) * (0.8 if remedy or advice else 0.4),
        everywhere=cause in SHELL_QUIRKS or len({one.project_id for one in failures}) > 1,
        key=typical.key,
        command="" if advice else command[:500],
    )


def _typical(failures: Sequence[Observation]) -> Observation:
    """Returns the latest failure with the most common command and error."""
    counts = Counter((one.detail["command"], one.detail["error"]) for one in failures)
    return max(reversed(failures), key=lambda one: counts[one.detail["command"], one.detail["error"]])


def _remedy(failures: Sequence[Observation]) -> str:
    """Returns what worked in most sessions. Unless it changes what the error names, it must have worked in two."""
    fixed_by = defaultdict(list)
    for failure in reversed(failures):
        if remedy := failure.detail["remedy"]:
            fixed_by[remedy].append(failure)
    trusted = [
        remedy
        for remedy, fixed in fixed_by.items()
        if count_sessions(fixed) > 1 or any(one.detail["fits_the_error"] for one in fixed)
    ]
    return max(trusted, key=lambda remedy: count_sessions(fixed_by[remedy]), default="")


def _oldest_first(failures: Iterable[Observation]) -> list[Observation]:
    return sorted(failures, key=lambda one: one.timestamp)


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
