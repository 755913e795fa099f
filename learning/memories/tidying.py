"""Finding the rules worth tidying. Whether a file or a command is gone is judged from sessions, never from a disk."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache

from django.db.models import Q

from learning.memories.effectiveness import records
from learning.models.memories import Memory
from sessions_app.common.failure_causes import failure_of
from sessions_app.common.shell.commands import commands
from sessions_app.ingest import storage
from sessions_app.models import Event, EventQuerySet
from sessions_app.transcripts.events import Outcome

MAX_CALLS = 2000  # the latest failures and removals that are looked at, for each scope
_NAME = re.compile(r"[\w./:@-]*\w")  # scripts/build.sh, test:unit
_NO_FILE = re.compile(r"does not exist|no such file|file not found", re.I)  # "File does not exist."
_REMOVAL = r"git (rm|mv) "  # git rm old.py. What a plain `rm` deletes is often built again.


def reasons_to_tidy(rules: Sequence[Memory]) -> dict[int, list[str]]:
    """Returns why each rule is worth tidying, by its id. Rules with no reason are left out."""
    history = records(rules)
    missing = cache(_missing)
    found = {}
    for rule in rules:
        reasons = history[rule.pk].reasons_to_tidy
        if rule.cause_is_gone:
            reasons.append("its command works again")
        elif rule.kind != Memory.Kind.PITFALL:  # a pitfall is there because something is missing
            names = _gone_names(rule, missing(rule.owner_id, rule.project_id))
            reasons += [f"`{name}` is gone" for name in names]
        if reasons:
            found[rule.pk] = reasons
    return found


def _calls(owner_id: int, project_id: int | None) -> EventQuerySet:
    calls = Event.objects.own().filter(session__owner=owner_id)
    return calls.filter(session__project=project_id) if project_id else calls


def _missing(owner_id: int, project_id: int | None) -> dict[str, datetime]:
    """Returns the files and commands that a call removed or did not find, each with the last time that happened."""
    signs = Q(outcome=Outcome.FAILED) | Q(outcome=Outcome.OK, tool_input__command__regex=_REMOVAL)
    found: dict[str, datetime] = {}
    for call in storage.load(_calls(owner_id, project_id).filter(signs).order_by("-timestamp")[:MAX_CALLS]):
        if call.outcome == Outcome.OK:
            names = list(_removed_files(call.command))
        elif not call.command:
            names = [call.path] if call.path and _NO_FILE.search(call.tool_output) else []
        else:
            failure = failure_of(call.command, call.tool_output)
            names = [failure.subject] if failure and failure.cause in ("program", "subcommand") else []
        for name in names:
            found.setdefault(name, call.timestamp)
    return found


def _removed_files(line: str) -> Iterator[str]:
    for words in commands(line):
        files = [word.rstrip("/") for word in words[2:] if not word.startswith("-")]
        if words[:2] == ["git", "mv"]:
            yield from files[:-1]
        elif words[:2] == ["git", "rm"] and "--cached" not in words:
            yield from files


def _gone_names(rule: Memory, missing: dict[str, datetime]) -> Iterator[str]:
    """Yields the missing files and commands that the rule names, which calls once used and have not used since."""
    worked = _calls(rule.owner_id, rule.project_id).filter(outcome=Outcome.OK)
    for name in dict.fromkeys(word.removeprefix("./") for word in _NAME.findall(rule.text)):
        is_file = "." in name or "/" in name
        times = [at for gone, at in missing.items() if gone == name or (is_file and gone.endswith(f"/{name}"))]
        if times:
            uses = worked.filter(Q(path__endswith=name) | Q(tool_input__command__icontains=name))
            if uses.exists() and not uses.filter(timestamp__gt=max(times)).exists():
                yield name
