"""Which rules a session is told: at its start, and at a prompt if they have changed since."""

from collections.abc import Iterable
from dataclasses import dataclass
from zlib import crc32

from django.conf import settings

from learning.models.memories import Memory
from learning.serving.briefing import layout
from learning.serving.briefing.layout import Item, Rank
from learning.text.fence import fence
from learning.text.formatting import counted, listed
from sessions_app.models import Project, User

MAX_UNITS = 7000  # whatever the setting: an agent takes only so much text from a hook
LEFT_OUT = 0

# What a session knows of each rule, by id: a checksum of the words that it has, or LEFT_OUT. The client keeps it and
# sends it back, so an answer that never arrived does not count.
Told = dict[int, int]


@dataclass
class Rules:
    sent: list[Memory]
    left_out: list[Memory]
    text: str

    @property
    def told(self) -> Told:
        return told_of(self.sent) | {rule.pk: LEFT_OUT for rule in self.left_out}


def active_rules(user: User, project: Project | None) -> list[Memory]:
    """The rules that apply, with their guards. A hook reads them once: the query is slow to build."""
    return list(Memory.objects.active_for(user, project).select_related("guard"))


def fit_rules(rules: Iterable[Memory], heading: str = "Rules the user approved:") -> Rules:
    """As many as there is room for: anchors first, and the best supported of each tier."""
    ordered = sorted(rules, key=lambda rule: (rule.tier != Memory.Tier.ANCHORS, -rule.score, rule.pk))
    items = [Item(heading, f"{rule.text} {citation(rule)}", Rank.RULES, rule.pk) for rule in ordered]
    kept = layout.fit(items, settings.RULE_TOKENS, MAX_UNITS)
    ids = {item.memory_id for item in kept}
    sent, left_out = ([rule for rule in ordered if (rule.pk in ids) == fits] for fits in (True, False))
    return Rules(sent, left_out, layout.render(kept))


def rules_left_out(user: User, project: Project | None) -> list[Memory]:
    """The rules that a briefing has no room for, as far as is known without the agent's instruction files."""
    return fit_rules(Memory.objects.active_for(user, project).filter(written_in="")).left_out


def left_out_lines(user: User) -> list[str]:
    """A line for each of the user's projects whose briefing has no room for all its rules."""
    active = list(Memory.objects.visible_to(user).filter(status=Memory.Status.ACTIVE).select_related("project"))
    if not fit_rules(active).left_out:
        return []
    scopes = sorted({rule.project for rule in active}, key=str)
    found = ((scope, describe_left_out(rules_left_out(user, scope))) for scope in scopes)
    return [f"{scope or 'Everywhere'}: {line}" for scope, line in found if line]


def describe_left_out(rules: list[Memory]) -> str:
    """A sentence that names them, or nothing."""
    names = listed([rule.label for rule in rules], 8)
    room = f"the briefing's {settings.RULE_TOKENS:,} tokens"
    return f"No room in {room} for {counted(len(rules), 'rule')}, told only when relevant: {names}." if rules else ""


def changes_since(active: list[Memory], told: Told) -> tuple[str, list[Memory], Told]:
    """For a running session: fenced text of what changed, the rules in it, and what the session then knows."""
    now = told_of(active)
    changed = [rule for rule in active if told.get(rule.pk) not in (now[rule.pk], LEFT_OUT)]
    rules = fit_rules(changed, "Rules the user approved or reworded since this session began:")
    gone = [f"m{pk}" for pk, words in told.items() if pk not in now and words != LEFT_OUT]
    parts = [rules.text, f"No longer rules: {listed(gone, 20)}." if gone else ""]
    text = fence("\n\n".join(filter(None, parts))) if any(parts) else ""
    return text, rules.sent, {pk: words for pk, words in told.items() if pk in now} | rules.told


def told_of(rules: Iterable[Memory]) -> Told:
    return {rule.pk: crc32(rule.text.encode()) + 1 for rule in rules}


def citation(memory: Memory) -> str:
    """Such as "[m12, 3 sessions]". The client finds a memory in its saved briefings by this."""
    count = f", {counted(memory.session_count, 'session')}" if memory.session_count > 1 else ""
    return f"[{memory.label}{count}]"
