"""Merging a rules file that the person has chosen to import."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from django.db import transaction

from learning.jobs import queue
from learning.memories import curation
from learning.memories.reach import check_reach
from learning.memories.rules_files.exporting import PrivatePaths
from learning.memories.rules_files.file_format import BadLineError
from learning.memories.rules_files.file_rule import FileRule
from learning.models.memories import Memory
from learning.text.formatting import counted
from sessions_app.models import Project, User


@dataclass
class Imported:
    added: list[Memory] = field(default_factory=list)
    changed: list[Memory] = field(default_factory=list)
    unchanged: int = 0

    def __str__(self) -> str:
        added = counted(len(self.added), "rule")
        return f"{added} added, {len(self.changed)} changed, {self.unchanged} already there."


@transaction.atomic
def import_rules(user: User, here: Project | None, rules: Sequence[FileRule], name: str, by_token: bool) -> Imported:
    """Makes each of the rules active, or none. Those that name no scope go to the project `here`.

    A memory with the same words takes the file's kind, tier and guard. No other rule changes, and no guard is removed.
    """
    by_scope: dict[Project | None, list[FileRule]] = {}
    for rule in rules:
        by_scope.setdefault(_scope(user, here, rule, name), []).append(rule)
    check_reach(*by_scope, by_token=by_token)
    paths = PrivatePaths(user)
    imported = Imported()
    for project, own_rules in by_scope.items():
        known = _by_words(user, project, paths)
        for rule in own_rules:
            same_words = known.get(rule.text.casefold(), [])
            _merge(user, project, rule, same_words, paths, imported)
    if imported.added or imported.changed:
        queue.request("backtests", user.projects.all() if None in by_scope else filter(None, by_scope), now=True)
    return imported


def _scope(user: User, here: Project | None, rule: FileRule, name: str) -> Project | None:
    if rule.everywhere:
        return None
    if rule.project:
        named = user.projects.filter(remote=rule.project).first() or user.projects.filter(slug=rule.project).first()
        if not named:
            raise BadLineError(name, rule.line, f"You have no project {rule.project}. Start a session in it first.")
        return named
    if not here or here.owner_id != user.pk:
        raise BadLineError(name, rule.line, "This rule names no project, so choose one of your own for it.")
    return here


def _by_words(user: User, project: Project | None, paths: PrivatePaths) -> dict[str, list[Memory]]:
    """Returns a scope's memories under their own words, and under those that an export gives them. Rules lead."""
    found: dict[str, list[Memory]] = {}
    memories = Memory.objects.filter(owner=user, project=project).select_related("guard")
    for memory in sorted(memories, key=lambda memory: memory.status != Memory.Status.ACTIVE):
        for text in {memory.text.casefold(), paths.removed_from(memory).text.casefold()}:
            found.setdefault(text, []).append(memory)
    return found


def _merge(
    user: User, project: Project | None, rule: FileRule, known: list[Memory], paths: PrivatePaths, imported: Imported
) -> None:
    """Makes one rule active. `known` is the memories that have its words."""
    was_a_rule = bool(known) and known[0].status == Memory.Status.ACTIVE
    if was_a_rule and any(_says_all_of(one, rule) for one in (FileRule.of(known[0]), paths.removed_from(known[0]))):
        imported.unchanged += 1
        return
    # What the repository's own file offers is taken only if it is this very rule, since its guard comes with it.
    offered = [one for one in known if one.is_offered and FileRule.of(one).fingerprint == rule.fingerprint]
    usable = offered + [one for one in known if not one.is_offered]
    memory = usable[0] if usable else Memory(owner=user, project=project, origin=Memory.Origin.PERSON)
    memory.text = rule.text
    memory.kind = rule.kind
    memory.tier = rule.tier
    memory.score = max(memory.score, curation.SCORE_BY_HAND)
    memory.curated = True
    memory.save()
    rule.give_guard_to(memory)
    curation.approve(memory)
    (imported.changed if was_a_rule else imported.added).append(memory)


def _says_all_of(known: FileRule, rule: FileRule) -> bool:
    compared = rule if rule.guard else replace(rule, guard=known.guard, mode=known.mode)
    return known.fingerprint == compared.fingerprint
