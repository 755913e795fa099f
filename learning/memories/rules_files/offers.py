"""Offering the rules of a repository's own file to the person. Nothing in a clone is trusted until they accept it.

Branches hold different versions of the file. Only the latest version seen changes or removes a rule, so switching
between branches settles at once. From an earlier version, only rules that were never seen are offered.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from learning.jobs import queue
from learning.memories import curation
from learning.memories.rules_files.exporting import PrivatePaths
from learning.memories.rules_files.file_format import BadLineError, read_rules
from learning.memories.rules_files.file_rule import FileRule
from learning.models.memories import OFFERED, Memory, MemoryQuerySet
from learning.models.serving import SeenRulesFile
from learning.text.formatting import counted
from sessions_app.client.rules_file import NAME
from sessions_app.models import Project, User

REWORDED = 0.6  # how alike the letters of a rule that left the file and of one that came are, if they are one rule
Status = Memory.Status


@dataclass(frozen=True)
class Version:
    """A repository's rules file, as a session found it."""

    text: str
    changed_at: datetime
    checkout: str  # the machine, worktree and branch

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode(errors="replace")).hexdigest()[:16]

    def is_later_than(self, seen: SeenRulesFile) -> bool:
        return seen.changed_at is None or self.changed_at > seen.changed_at or self.checkout == seen.checkout

    def is_news(self, seen: SeenRulesFile | None) -> bool:
        if seen is None:
            return True
        return self.digest != seen.digest and (self.is_later_than(seen) or self.digest not in seen.ever_seen)

    def rules(self) -> list[FileRule]:
        rules = read_rules(self.text, NAME)
        for rule in rules:
            if rule.project or rule.everywhere:
                raise BadLineError(NAME, rule.line, "A repository's rules hold only in it, so they name no scope.")
        return rules


def waiting_offers(user: User, project: Project | None) -> MemoryQuerySet:
    """Returns the additions, changes and removals that wait in a project, or with None in any."""
    offered = OFFERED & Q(status=Status.SUGGESTED)
    removed = Q(status=Status.ACTIVE, removed_from_file=True, taken_back_at__isnull=False)
    waiting = Memory.objects.filter(offered | removed, owner=user).select_related("guard", "replaces", "project")
    return (waiting.filter(project=project) if project else waiting).order_by("id")


def describe_offers(waiting: Iterable[Memory]) -> str:
    """Returns such as "2 new rules, 1 change", or nothing if none wait."""
    kinds = ["removal" if one.is_taken_back else "change" if one.replaces_id else "new rule" for one in waiting]
    return ", ".join(counted(kinds.count(kind), kind) for kind in ("new rule", "change", "removal") if kind in kinds)


def accept(memory: Memory) -> None:
    """Does what the file asks for one of `waiting_offers`."""
    if memory.is_taken_back:
        curation.retire(memory)
    else:
        curation.approve(memory)


@transaction.atomic
def offer(project: Project, version: Version, rules: list[FileRule]) -> None:
    """Turns what is new in a version of the project's file, whose `rules` are given, into offers."""
    seen = SeenRulesFile.objects.select_for_update().get_or_create(project=project)[0]
    if not version.is_news(seen):
        return
    if version.is_later_than(seen):
        seen.memories = _offer_differences(project, rules, seen.memories)
        seen.digest = version.digest
        seen.changed_at = version.changed_at
        seen.checkout = version.checkout
    else:
        texts = list(project.memories.exclude(status=Status.RETIRED).values_list("text", flat=True))
        unseen = [rule for rule in rules if rule.fingerprint not in seen.ever_seen]
        _offer_differences(project, [rule for rule in unseen if not _closest(rule.text, texts)], {})
    seen.ever_seen = sorted({*seen.ever_seen, version.digest, *(rule.fingerprint for rule in rules)})
    seen.save()
    queue.request("backtests", [project], now=True)


def _offer_differences(project: Project, rules: list[FileRule], before: dict[str, int]) -> dict[str, int]:
    """Offers what has changed since the file had the rules `before`. That and the result give ids by fingerprint."""
    after = {rule.fingerprint: before[rule.fingerprint] for rule in rules if rule.fingerprint in before}
    added = [rule for rule in rules if rule.fingerprint not in before]
    memories = project.memories.select_related("guard", "replaces")
    left = list(memories.filter(id__in=set(before.values()) - set(after.values())))
    active = list(Memory.objects.active_for(project.owner, project).select_related("guard"))
    paths = PrivatePaths(project.owner)
    standing = [*memories.filter(OFFERED), *active]
    known = {paths.removed_from(memory).fingerprint: memory for memory in standing}
    known |= {FileRule.of(memory).fingerprint: memory for memory in standing}
    after |= {rule.fingerprint: known[rule.fingerprint].pk for rule in added if rule.fingerprint in known}

    # The accepted rules that the file has dropped: at once, or by way of a change that was never accepted.
    accepted = (memory.replaces if memory.is_offered else memory for memory in left)
    dropped = {
        one.text: one for one in accepted if one and one.status == Status.ACTIVE and one.pk not in after.values()
    }
    own_rules = {paths.removed_from(one).text.casefold(): one for one in active if one.project_id == project.pk}
    new = [rule for rule in added if rule.fingerprint not in after]
    for rule in sorted(new, key=lambda rule: rule.text.casefold() not in own_rules):
        old = own_rules.get(rule.text.casefold()) or dropped.get(_closest(rule.text, dropped))
        was_dropped = bool(old and dropped.pop(old.text, None))
        if old and not was_dropped and not rule.guard:  # the person has this rule already, perhaps with a guard
            after[rule.fingerprint] = old.pk
        else:
            after[rule.fingerprint] = _suggest(project, rule, old).pk

    still_there = memories.filter(Q(id__in=after.values()) | Q(replacements__in=after.values()))
    still_there.filter(removed_from_file=True).update(removed_from_file=False, taken_back_at=None)
    removed = memories.filter(id__in=[memory.pk for memory in dropped.values()])
    removed.update(removed_from_file=True, taken_back_at=timezone.now())
    withdrawn = [memory.pk for memory in left if memory.is_offered and memory.pk not in after.values()]
    memories.filter(id__in=withdrawn, status=Status.SUGGESTED).delete()
    return after


def _suggest(project: Project, rule: FileRule, replaces: Memory | None) -> Memory:
    memory = Memory.objects.create(
        owner=project.owner,
        project=project,
        text=rule.text,
        kind=rule.kind,
        tier=rule.tier,
        origin=Memory.Origin.REPOSITORY,
        score=curation.SCORE_BY_HAND,
        curated=True,
        replaces=replaces,
    )
    rule.give_guard_to(memory)
    return memory


def _closest(text: str, texts: Iterable[str]) -> str:
    """Returns the one of `texts` that `text` may be a rewording of, if there is one."""
    return next(iter(get_close_matches(text, texts, 1, REWORDED)), "")
