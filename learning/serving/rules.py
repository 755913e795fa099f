"""Which rules a session is told: at its start, and at a prompt if they have changed since."""

from collections.abc import Iterable
from dataclasses import dataclass
from zlib import crc32

from django.conf import settings

from learning.memories.memory_lists import as_seen_by
from learning.models.memories import Memory
from learning.serving.briefing import fitting
from learning.serving.briefing.fitting import Item, Rank
from learning.text.fence import fence
from learning.text.formatting import counted, listed
from sessions_app.models import Project, User

MAX_UNITS = 7000  # whatever the setting: an agent takes only so much text from a hook
LEFT_OUT = 0  # in place of a checksum: there was no room for the rule, so it is told only when relevant
NO_ROOM = "no room, so recalled only when relevant"
WORKS_AGAIN = "its command works again"

# What a session has been told of each rule, by id: a checksum of the rule's words, or LEFT_OUT. The checksum is
# negative if the session's instruction files tell it. The client keeps this and sends it back, so an answer that never
# arrived does not count.
Told = dict[int, int]


@dataclass
class FittedRules:
    """Rules, divided by whether there was room for them, and the text of those that fit."""

    sent: list[Memory]
    left_out: list[Memory]
    text: str

    @property
    def told(self) -> Told:
        return told_of(self.sent) | {rule.pk: LEFT_OUT for rule in self.left_out}


@dataclass
class RuleChanges:
    """What a running session must be told at its next prompt."""

    text: str  # fenced
    sent: list[Memory]  # the rules in the text
    told: Told  # all that the session has been told, once it has the text


def active_rules(user: User, project: Project | None) -> list[Memory]:
    """Returns the rules that apply, with their guards. Call it once for a hook, since the query is slow to build."""
    return as_seen_by(user, Memory.objects.active_for(user, project).select_related("guard"))


def in_briefing_order(rules: Iterable[Memory]) -> list[Memory]:
    """Returns the rules that are worth telling: anchors first, and in each tier the best supported first."""
    wanted = (rule for rule in rules if not rule.cause_is_gone)
    return sorted(wanted, key=lambda rule: (rule.tier != Memory.Tier.ANCHORS, -rule.score, rule.pk))


def fit_rules(rules: Iterable[Memory], heading: str = "Rules the user approved:") -> FittedRules:
    """Returns as many rules as there is room for."""
    ordered = in_briefing_order(rules)
    items = [Item(heading, f"{rule.text} {citation(rule)}", Rank.RULES, rule.pk) for rule in ordered]
    kept = fitting.fit(items, settings.RULE_TOKENS, MAX_UNITS)
    ids = {item.memory_id for item in kept}
    sent = [rule for rule in ordered if rule.pk in ids]
    left_out = [rule for rule in ordered if rule.pk not in ids]
    return FittedRules(sent, left_out, fitting.render(kept))


def rules_left_out(user: User, project: Project | None) -> list[Memory]:
    """Returns the rules that a briefing has no room for, as far as is known without the agent's instruction files."""
    return fit_rules(rule for rule in Memory.objects.active_for(user, project) if not is_left_to_file(rule)).left_out


def is_left_to_file(rule: Memory) -> bool:
    """Returns whether the instruction files of the project's latest session are enough to tell the rule."""
    return bool(rule.written_in) and not rule.had_to_be_repeated


def left_out_lines(user: User) -> list[str]:
    """Returns a line for each of the user's projects whose briefing has no room for all its rules."""
    active = list(Memory.objects.visible_to(user).filter(status=Memory.Status.ACTIVE).select_related("project"))
    if not fit_rules(active).left_out:
        return []
    scopes = sorted({rule.project for rule in active}, key=str)
    found = ((scope, describe_left_out(rules_left_out(user, scope))) for scope in scopes)
    return [f"{scope or 'Everywhere'}: {line}" for scope, line in found if line]


def describe_left_out(rules: list[Memory]) -> str:
    """Returns a sentence that names the rules that were left out, or nothing if there are none."""
    names = listed([rule.label for rule in rules], 8)
    room = f"the briefing's {settings.RULE_TOKENS:,} tokens"
    return f"No room in {room} for {counted(len(rules), 'rule')}, told only when relevant: {names}." if rules else ""


def changes_since(active: list[Memory], told: Told) -> RuleChanges:
    """Returns the rules that were approved, reworded or retired since a session was `told` them."""
    current = told_of(active)
    changed = [rule for rule in active if told.get(rule.pk) not in (current[rule.pk], -current[rule.pk], LEFT_OUT)]
    fitted = fit_rules(changed, "Rules the user approved or reworded since this session began:")
    gone = [f"m{pk}" for pk, checksum in told.items() if pk not in current and checksum != LEFT_OUT]
    parts = [fitted.text, f"No longer rules: {listed(gone, 20)}." if gone else ""]
    text = fence("\n\n".join(filter(None, parts))) if any(parts) else ""
    still_told = {pk: checksum for pk, checksum in told.items() if pk in current}
    return RuleChanges(text, fitted.sent, still_told | fitted.told)


def presumed_told(active: list[Memory]) -> Told:
    """Returns what a session that had no briefing knows: only the rules in its instruction files."""
    return {rule.pk: LEFT_OUT for rule in active} | told_by_files(filter(is_left_to_file, active))


def told_by_files(rules: Iterable[Memory]) -> Told:
    return {pk: -checksum for pk, checksum in told_of(rules).items()}


def told_of(rules: Iterable[Memory]) -> Told:
    """Returns the checksums of the rules' present words."""
    return {rule.pk: crc32(rule.text.encode()) + 1 for rule in rules}  # never LEFT_OUT


def citation(memory: Memory) -> str:
    """Returns such as "[m12, 3 sessions]". The client finds a memory in its saved briefings by this."""
    count = f", {counted(memory.session_count, 'session')}" if memory.session_count > 1 else ""
    return f"[{memory.label}{count}]"
