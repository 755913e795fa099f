"""Putting the briefing together from what is already learned. Nothing is computed or stored here."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from learning.memories.instruction_files import Written
from learning.memories.memory_lists import waiting_for
from learning.models.memories import Memory
from learning.models.summaries import Work
from learning.prediction.next_files import likely_files
from learning.serving.briefing import fitting
from learning.serving.briefing.fitting import Item, Rank
from learning.serving.briefing.history import drop_settled_facts, load_work
from learning.serving.briefing.notes import Notes, choose_notes
from learning.serving.briefing.start import Start
from learning.serving.briefing.unapproved import recurring_pitfalls, stated_rules
from learning.serving.rules import (
    NO_ROOM,
    WORKS_AGAIN,
    FittedRules,
    Told,
    active_rules,
    citation,
    fit_rules,
    told_by_files,
)
from learning.text.fence import UNTRUSTED, fence
from learning.text.formatting import counted, listed, one_line
from sessions_app.common.repository import TRUNKS
from sessions_app.models import Project, User
from sessions_app.transcripts import llm_tokens

STATED_HEADING = "Said by the user, not yet approved:"
STATED_TOKENS = 250
PITFALLS_HEADING = "Recurring failures, not yet reviewed by the user:"
MAX_PITFALLS = 3
MORE = "More: toldonce MCP, search_sessions or read_session."
CALL_REMEMBER = "When the user states a lasting rule, or takes one back, call the toldonce MCP tool `remember`."
CLOCK_SLACK = timedelta(days=1)  # work may be dated by another machine's clock, which is ahead
MAX_UNITS = 8400  # of UTF-16. With the fence, under 9,000: Claude Code cuts a hook's text at 10,000


@dataclass
class Briefing:
    text: str = ""
    notice: str = ""  # one line for the person
    session_count: int = 0
    memory_ids: list[int] = field(default_factory=list)
    told: Told = field(default_factory=dict)
    left_out: dict[Memory, str] = field(default_factory=dict)  # the rules that it does not tell, and why

    @property
    def tokens(self) -> int:
        return llm_tokens.count(self.text, llm_tokens.CHAT)


def build_briefing(
    user: User, project: Project | None, start: Start | None = None, limit: int = 40, active: list[Memory] | None = None
) -> Briefing:
    """Returns the briefing for a session, from its project's last `limit` sessions.

    `active` is the rules that apply, if they have been read already.
    """
    start = start or Start()
    active = active_rules(user, project) if active is None else active
    in_files = _stated_in_files(active, start)
    rules = fit_rules(rule for rule in active if rule not in in_files)
    told = rules.told | told_by_files(in_files)
    left_out = {rule: WORKS_AGAIN for rule in active if rule.cause_is_gone} | dict.fromkeys(rules.left_out, NO_ROOM)
    left_out |= {rule: f"already in {name}" for rule, name in in_files.items()}
    parts = [rules.text] if rules.sent else []
    if rules.left_out:
        parts.append(f"({counted(len(rules.left_out), 'more rule')} did not fit in {settings.RULE_TOKENS} tokens.)")
    notes = None
    items: list[Item] = []
    session_count = 0
    if project and start.history:
        notes, session_count = _notes(project, start, limit)
        items = _fit_notes(user, project, notes, start, MAX_UNITS - fitting.utf16_units("".join(parts)))
    waiting = waiting_for(user, project).count() if start.history else 0
    notice = _notice(notes if items else None, rules, waiting, start.review_with)
    if not parts and not items:
        return Briefing(notice=notice if waiting else "", told=told, left_out=left_out)
    served = [rule.pk for rule in rules.sent] + [item.memory_id for item in items if item.memory_id]
    return Briefing(_fenced("\n\n".join(parts), items, project, start), notice, session_count, served, told, left_out)


def _stated_in_files(rules: list[Memory], start: Start) -> dict[Memory, str]:
    """Returns the rules that are left to the session's own instruction files, each with its file's name."""
    rules = [rule for rule in rules if not rule.had_to_be_repeated]
    is_preview = start.instructions is None and not start.sid and not start.subagent
    if is_preview:  # the files of the last session are the best guess
        return {rule: rule.written_in for rule in rules if rule.written_in}
    files = Written(start.instructions or {})
    return {rule: files.stating(rule.text) or rule.written_in for rule in rules if files.holds(rule)}


def _fenced(rules: str, items: list[Item], project: Project | None, start: Start) -> str:
    attributes = f' project="{project.slug}"' if project else ""
    notes = ""
    if items:
        attributes += f' as-of="{timezone.localtime(start.now):%Y-%m-%d %H:%M}"'
        notes = f"{UNTRUSTED} Git and PR state may have changed.\n\n{fitting.render(items)}"
    closing = f"{CALL_REMEMBER} {MORE}" if len(items) > 4 else CALL_REMEMBER
    return fence(rules, notes=notes, after="" if start.subagent else closing, attributes=attributes)


def _fit_notes(user: User, project: Project, notes: Notes, start: Start, units: int) -> list[Item]:
    """Returns the notes that fit. Stated rules have room of their own, so that even a short briefing holds them."""
    written = Written((start.instructions or {}) | start.own_memory)
    stated = [
        Item(STATED_HEADING, f'"{one_line(rule.quote, 300)}" {citation(rule.memory)}', Rank.TASK, rule.memory.pk)
        for rule in stated_rules(user, project, start.now)
        if not written.stating(rule.memory.text)
    ]
    kept = fitting.fit(stated, STATED_TOKENS, units)
    minutes_away = (start.now - notes.lead.ended_at).total_seconds() / 60 if notes.lead else 0
    budget = next(most_tokens for minutes, most_tokens in settings.BRIEFING_DEPTH if minutes_away < minutes)
    items = [*notes.items, *_learned(user, project, notes, start, written)]
    return kept + fitting.fit(items, budget, units - fitting.utf16_units(fitting.render(kept)))


def _notes(project: Project, start: Start, limit: int) -> tuple[Notes, int]:
    """Returns the notes from the project's last `limit` sessions, and how many sessions there were."""
    rows = Work.objects.filter(project=project, ended_at__lte=start.now + CLOCK_SLACK).order_by("-ended_at")
    works = load_work(rows[: limit + 20], start.now)  # a session has a row for each branch
    sessions = list(dict.fromkeys(work.sid for work in works))[:limit]
    works = [work for work in works if work.sid in sessions]
    if start.branch:  # however long ago it was last worked on
        older = rows.filter(branch=start.branch).exclude(id__in=[work.id for work in works])
        works += load_work(older[:5], start.now)
    return choose_notes(drop_settled_facts(works, start.git), start), len(sessions)


def _learned(user: User, project: Project, notes: Notes, start: Start, written: Written) -> Iterator[Item]:
    """Yields the pitfalls that recur, and the files that the session is likely to need."""
    pitfalls = [one for one in recurring_pitfalls(user, project, start.now) if not written.stating(one.text)]
    for pitfall in pitfalls[:MAX_PITFALLS]:
        yield Item(PITFALLS_HEADING, f"{one_line(pitfall.text, 300)} {citation(pitfall)}", Rank.USEFUL, pitfall.pk)
    if notes.lead:
        branch = notes.lead.branch if start.branch is None else start.branch
        if files := likely_files(project, branch):
            yield Item("Files likely to be needed:", listed(files[:5], 5), Rank.LIKELY_FILES)


def _notice(notes: Notes | None, rules: FittedRules, waiting: int, review_with: str) -> str:
    """Returns the one line that the person sees."""
    said = []
    if notes and notes.lead:
        lead = notes.lead
        facts = lead.facts
        pull = f" (PR #{facts.pull_request})" if facts.pull_request else ""
        said.append(
            lead.branch + pull if lead.branch not in TRUNKS else f"last worked on “{one_line(facts.title, 50)}”"
        )
        if facts.test_failed and facts.test_is_current:
            said.append("a failing test")
        elif facts.still_open or facts.open_tasks:
            said.append("work left open")
    if rules.sent or rules.left_out:
        more = f" ({len(rules.left_out)} more did not fit)" if rules.left_out else ""
        said.append(counted(len(rules.sent), "rule") + more)
    if notes and notes.running:
        said.append(f"{counted(len(notes.running), 'other session')} active")
    if waiting:
        said.append(f"{counted(waiting, 'suggestion')} to review with {review_with}")
    return one_line(f"Toldonce: {', '.join(said) or 'briefed'}.")
