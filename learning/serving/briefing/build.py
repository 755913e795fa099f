"""The briefing: a plain read of what is already learned."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from django.conf import settings
from django.utils import timezone

from learning.memories.reads import for_briefing
from learning.models.memories import Memory
from learning.models.summaries import Work
from learning.prediction.reads import likely_files
from learning.serving.briefing import layout
from learning.serving.briefing.history import drop_settled_facts, load_work
from learning.serving.briefing.layout import Item, Rank
from learning.serving.briefing.notes import Notes, choose_notes
from learning.serving.briefing.start import Start
from learning.summaries.facts import TRUNKS
from learning.text.fence import UNTRUSTED, fence
from learning.text.formatting import counted, day, listed, one_line
from sessions_app.models import Project, User
from sessions_app.transcripts import tokens

RULE_TOKENS, RULE_UNITS = 400, 2400
MAX_UNITS = 8400  # with the fence, under 9,000: Claude Code cuts a hook's text at 10,000


@dataclass
class Briefing:
    text: str = ""
    notice: str = ""  # one line for the person
    session_count: int = 0
    memory_ids: list[int] = field(default_factory=list)

    @property
    def tokens(self) -> int:
        return tokens.count(self.text, tokens.CHAT)


def build_briefing(user: User, project: Project | None, start: Start | None = None, limit: int = 40) -> Briefing:
    """`limit` is how many sessions to draw on."""
    start = start or Start()
    rules, left_out = _rules(user, project)
    parts = [layout.render(rules)] if rules else []
    if left_out:
        parts.append(f"({counted(left_out, 'more rule')} did not fit in {RULE_TOKENS} tokens.)")
    notes, kept, session_count = None, [], 0
    if project and start.history:
        notes, session_count = _notes(project, start, limit)
        gap = (start.now - notes.lead.ended_at).total_seconds() / 60 if notes.lead else 0
        budget = next(most for minutes, most in settings.BRIEFING_DEPTH if gap < minutes)
        items = [*notes.items, *_learned(user, project, notes, start, deepest=budget == settings.BRIEFING_DEPTH[-1][1])]
        kept = layout.fit(items, budget, MAX_UNITS - layout.utf16_units("".join(parts)))
    if not parts and not kept:
        return Briefing()
    text = fence(
        "\n\n".join(parts),
        notes=f"{UNTRUSTED} Git and PR state may have changed.\n\n{layout.render(kept)}" if kept else "",
        after="More: toldonce MCP, search_sessions or read_session." if len(kept) > 4 else "",
        attributes=(f' project="{project.slug}"' if project else "")
        + (f' as-of="{timezone.localtime(start.now):%Y-%m-%d %H:%M}"' if kept else ""),
    )
    served = [item.memory_id for item in rules + kept if item.memory_id]
    return Briefing(text, _notice(notes if kept else None, len(rules), left_out), session_count, served)


def _rules(user: User, project: Project | None) -> tuple[list[Item], int]:
    anchors = Memory.objects.active_for(user, project).filter(tier=Memory.Tier.ANCHORS, written_in="")
    items = [Item("Rules the user approved:", _cited(memory), Rank.RULES, memory.pk) for memory in anchors]
    kept = layout.fit(items, RULE_TOKENS, RULE_UNITS)
    return kept, len(items) - len(kept)


def _notes(project: Project, start: Start, limit: int) -> tuple[Notes, int]:
    work = Work.objects.filter(project=project, ended_at__lte=start.now).order_by("-ended_at")
    works = load_work(work[: limit + 20], start.now)
    sessions = list(dict.fromkeys(stint.sid for stint in works))[:limit]
    works = [stint for stint in works if stint.sid in sessions]
    if start.branch:  # however long ago it was last worked on
        works += load_work(work.filter(branch=start.branch).exclude(id__in=[s.id for s in works])[:5], start.now)
    return choose_notes(drop_settled_facts(works, start.git), start), len(sessions)


def _learned(user: User, project: Project, notes: Notes, start: Start, deepest: bool) -> Iterator[Item]:
    branch = start.branch if start.branch is not None else notes.lead.branch if notes.lead else ""
    suggestions, decisions = for_briefing(user, project, branch)
    for memory in suggestions:
        yield Item("Recurring, not yet approved by the user:", _cited(memory, quoted=True), Rank.USEFUL, memory.pk)
    if deepest:
        for memory in decisions:
            when = f"{day(memory.last_seen_at, start.now)}: " if memory.last_seen_at else ""
            yield Item("Decisions:", when + _cited(memory, quoted=True), Rank.DECISIONS, memory.pk)
    if notes.lead and (files := likely_files(project, branch)):
        yield Item("Files likely to be needed:", listed(files[:5], 5), Rank.LIKELY_FILES)


def _cited(memory: Memory, quoted: bool = False) -> str:
    text = f'"{one_line(memory.text, 300)}"' if quoted else memory.text
    count = f", {counted(memory.session_count, 'session')}" if memory.session_count > 1 else ""
    return f"{text} [m{memory.pk}{count}]"


def _notice(notes: Notes | None, rules: int, left_out: int) -> str:
    said = []
    if notes and (lead := notes.lead):
        facts = lead.facts
        pull = f" (PR #{facts.pull_request})" if facts.pull_request else ""
        said.append(
            lead.branch + pull if lead.branch not in TRUNKS else f"last worked on “{one_line(facts.title, 50)}”"
        )
        if facts.test_failed and facts.test_is_current:
            said.append("a failing test")
        elif facts.still_open or facts.open_tasks:
            said.append("work left open")
    if rules or left_out:
        said.append(counted(rules, "rule") + (f" ({left_out} more did not fit)" if left_out else ""))
    if notes and notes.running:
        said.append(f"{counted(len(notes.running), 'other session')} active")
    return one_line(f"Toldonce: {', '.join(said) or 'briefed'}.")
