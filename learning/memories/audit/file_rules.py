"""Keeping a memory for each rule of an instruction file, and following the file as it changes.

Such a memory is `written` until a person enforces it, which makes it active. It is retired while the trunk lacks it.
"""

import re
from collections.abc import Callable
from difflib import SequenceMatcher

from django.db import transaction
from django.utils import timezone

from learning.guards.description import Description
from learning.memories.audit.plain import FoundRule, plain_rules
from learning.models.audit import InstructionFile
from learning.models.guards import Guard
from learning.models.memories import Memory
from learning.text.formatting import one_line
from sessions_app.common.repository import TRUNKS
from sessions_app.models import Project

MAX_TEXT = 300
Status = Memory.Status
# What a rewording must leave as it was: "`npm`", "never", "unless".
_ESSENTIAL = re.compile(r"`[^`]+`|n't\b|\b(?:never|not|no|avoid|always|must|may|only|unless|except|if)\b", re.I)


@transaction.atomic
def store_file(project: Project, name: str, text: str, dates: list[float] | None = None) -> None:
    """Stores a redacted file and updates its rules. Without git's `dates`, a line dates from when it was first seen."""
    file = InstructionFile.objects.select_for_update().get_or_create(project=project, name=name)[0]
    known = dict(zip(file.lines, file.dates, strict=False))
    has_changed = text != file.text
    file.text = text
    file.dates = dates or [known.get(line, timezone.now().timestamp()) for line in file.lines]
    file.save(update_fields=["text", "dates"])
    if has_changed:
        update_rules(file)


@transaction.atomic
def update_rules(file: InstructionFile) -> None:
    """Makes the file's memories agree with its text, and with a model's reading of this version if there is one."""
    file.refresh_from_db(from_queryset=InstructionFile.objects.select_for_update())
    memories = list(file.project.memories.filter(written_in=file.name).exclude(line_text="").select_related("guard"))
    lines = {memory: _line_of(memory, file.lines) for memory in memories}
    if file.is_read:
        stored = file.reading["rules"]
        found = [FoundRule(one["line"], one["text"], Description.from_dict(one["guard"])) for one in stored]
    else:
        found = list(plain_rules(file.text))
    paired = _pair(found, lines)
    lines_kept = set(lines.values())
    for rule in found:
        memory = paired.get(rule)
        if not memory and (file.is_read or rule.line not in lines_kept):
            memory = Memory(owner_id=file.project.owner_id, project=file.project, written_in=file.name)
            memory.status = Status.WRITTEN
            memory.origin = Memory.Origin.FILE
        if memory:
            # A guess never replaces what a model made of the same line.
            is_better = file.is_read or memory.line_text != file.lines[rule.line - 1].strip()
            _place(memory, file, rule.line)
            if is_better:
                _reword(memory, rule)
    for memory in set(memories) - set(paired.values()):
        line = lines[memory]
        if line and not (file.is_read and _is_untouched(memory)):
            _place(memory, file, line)
        else:
            _withdraw(memory)


def retire_removed(project: Project, branch: str | None) -> None:
    """Retires the enforced rules whose lines are gone, unless that was only seen on a side branch."""
    if not branch or branch in TRUNKS:
        project.memories.filter(status=Status.ACTIVE, line=None).exclude(line_text="").update(status=Status.RETIRED)


def merge_files(target: Project, other: Project) -> None:
    """Gives `target` the files of `other`. Where both have a file, the unenforced rules of the other's copy go."""
    in_both = list(InstructionFile.objects.filter(project=target).values_list("name", flat=True))
    other.memories.filter(status=Status.WRITTEN, written_in__in=in_both).delete()
    InstructionFile.objects.filter(project=other).exclude(name__in=in_both).update(project=target)


def _line_of(memory: Memory, lines: list[str]) -> int | None:
    """Returns the number of the memory's line, which may have moved or been slightly reworded."""
    numbered = sorted(enumerate(map(str.strip, lines), 1), key=lambda one: abs(one[0] - (memory.line or 0)))
    same = (number for number, line in numbered if line == memory.line_text)
    reworded = (number for number, line in numbered if _is_rewording(memory.line_text, line))
    return next(same, None) or next(reworded, None)


def _is_rewording(old: str, new: str) -> bool:
    """Returns whether `new` has the same code and conditions as `old`, and nearly all of its words."""
    old_words = re.findall(r"\w+", old.lower())
    new_words = re.findall(r"\w+", new.lower())
    if _ESSENTIAL.findall(old.lower()) != _ESSENTIAL.findall(new.lower()):
        return False
    return SequenceMatcher(None, old_words, new_words).ratio() > 0.9


def _pair(found: list[FoundRule], lines: dict[Memory, int | None]) -> dict[FoundRule, Memory]:
    """Returns the memory that each rule has already: one with the same guard, or else one on the same line."""
    tests: list[Callable[[FoundRule, Memory], bool]] = [
        lambda rule, memory: lines[memory] == rule.line and rule.guard == _guard_of(memory),
        lambda rule, memory: bool(rule.guard) and rule.guard == _guard_of(memory),
        lambda rule, memory: lines[memory] == rule.line,
    ]
    free = list(lines)
    paired: dict[FoundRule, Memory] = {}
    for is_same in tests:
        for rule in found:
            if rule not in paired and (memory := next((one for one in free if is_same(rule, one)), None)):
                paired[rule] = memory
                free.remove(memory)
    return paired


def _place(memory: Memory, file: InstructionFile, line: int) -> None:
    if memory.line is None and memory.status == Status.RETIRED and memory.activated_at:
        memory.status = Status.ACTIVE  # its line is back, as after a switch of branches
    memory.line = line
    memory.line_text = file.lines[line - 1].strip()
    memory.save()


def _reword(memory: Memory, rule: FoundRule) -> None:
    """Gives the memory the rule's words and guard, unless a person has decided on the ones that it has."""
    if not _is_untouched(memory):
        return
    if memory.origin == Memory.Origin.FILE:
        memory.text = one_line(rule.text, MAX_TEXT)
        memory.save(update_fields=["text"])
    if rule.guard != _guard_of(memory):
        Guard.objects.filter(memory=memory).delete()
        if rule.guard:
            Guard.objects.create(memory=memory, patterns=rule.guard.as_dict(), proposed=True, from_reader=True)


def _withdraw(memory: Memory) -> None:
    """Parts a memory from its line, which is gone. An enforced rule holds until `retire_removed` retires it."""
    if _is_untouched(memory):
        memory.delete()
    elif memory.line is not None:
        if memory.status != Status.ACTIVE:
            memory.activated_at = None  # so that the return of its line does not enforce it
        memory.line = None
        memory.save(update_fields=["activated_at", "line"])


def _is_untouched(memory: Memory) -> bool:
    has_own_guard = hasattr(memory, "guard") and not memory.guard.proposed
    return memory.status == Status.WRITTEN and not (memory.curated or memory.guard_removed or has_own_guard)


def _guard_of(memory: Memory) -> Description:
    return Description.of(memory.guard) if hasattr(memory, "guard") else Description()
