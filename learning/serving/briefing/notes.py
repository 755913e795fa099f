"""Choosing what earlier sessions have to tell the next one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from learning.memories.extract.forms import is_question
from learning.serving.briefing import lines
from learning.serving.briefing.fitting import Item, Rank
from learning.serving.briefing.history import BranchWork
from learning.serving.briefing.start import Start
from learning.summaries.prose import is_substantial
from sessions_app.common.repository import TRUNKS

RELEVANT_DAYS = 21  # before the latest work; older branches are no longer recent
MAX_RUNNING = 3
MAX_LISTED = 5  # lines in each list of earlier work
_TICKET = re.compile(r"(?<![^/])[A-Za-z]{2,10}-\d{2,6}(?![\d.])")  # the SHOP-12 of fix/SHOP-12-cart


@dataclass
class Notes:
    lead: BranchWork | None  # the work that this session most likely continues
    running: list[BranchWork]
    items: list[Item]


def choose_notes(works: list[BranchWork], start: Start) -> Notes:
    """Returns the work to lead with, and the lines about it and about the rest. `works` are newest first."""
    works = [work for work in works if work.sid != start.sid]
    cleared = _cleared_work(works, start)
    ended = [work for work in works if not work.running or (cleared and work.sid == cleared.sid)]
    latest_by_session: dict[str, BranchWork] = {}
    for work in works:
        if work not in ended:
            latest_by_session.setdefault(work.sid, work)
    running = list(latest_by_session.values())[:MAX_RUNNING]

    may_lead = _may_lead(ended, start)
    branch = start.branch
    if branch is None:
        branch = may_lead[0].branch if may_lead else ""
    on_this_branch = [work for work in may_lead if work.branch == branch]
    lead: BranchWork | None
    if cleared:
        lead, label = cleared, "Before /clear"
    elif on_this_branch and branch not in TRUNKS:
        lead, label = on_this_branch[0], "This branch"
    else:  # on a trunk or a new branch, people carry on from whatever they did last
        lead, label = _latest(may_lead, start.root, branch)

    items = _lead_items(lead, label, branch, start) if lead else []
    items += [Item(*lines.running_session(work, start.root, start.now), Rank.UNFINISHED) for work in running]
    if lead:
        items += _earlier([work for work in ended if work is not lead], lead, start)
    return Notes(lead, running, items)


def _lead_items(lead: BranchWork, label: str, branch: str, start: Start) -> list[Item]:
    is_checked_out = lead.branch == branch and start.root in ("", lead.root)
    heading = lines.heading(label, lead, start.now)
    items = []
    for rank, line in lines.details(lead, start.git if is_checked_out else None):
        # Away from the lead's branch a new task is likelier, and then breadth is worth more than detail.
        demoted = label.startswith("Latest") and rank > Rank.OUTCOME
        items.append(Item(heading, line, rank + 3 if demoted else rank))
    if lead.facts.cut_short:
        items.append(Item(heading, "It stopped before the last turn was finished.", Rank.CONTEXT))
    return items


def _may_lead(ended: list[BranchWork], start: Start) -> list[BranchWork]:
    """Returns `ended` without what would hide the person's work: a script's runs, and side questions."""
    works = [work for work in ended if not work.facts.scripted] or ended
    works = [work for work in works if not _is_side_question(work)] or works

    def is_unfinished(work: BranchWork) -> bool:
        return bool(lines.loose_ends(work.facts, clean=not start.git.modified))

    def hides_unfinished_work(at: int) -> bool:
        work = works[at]
        if work.facts.changed_code or is_unfinished(work):
            return False
        # Look at the last real work before it: on its branch, or from a trunk on any.
        before = (one for one in works[at + 1 :] if work.branch in (one.branch, *TRUNKS) and one.sid != work.sid)
        last = next((one for one in before if one.facts.changed_code or is_unfinished(one)), None)
        return bool(last and is_unfinished(last) and (work.ended_at - last.ended_at).days <= RELEVANT_DAYS)

    return [work for at, work in enumerate(works) if not hides_unfinished_work(at)]


def _is_side_question(work: BranchWork) -> bool:
    """Returns whether the session only asked something: it changed no code, and set no task or plan."""
    facts = work.facts
    return is_question(facts.asked) and not (facts.changed_code or facts.open_tasks or facts.plan)


def _latest(ended: list[BranchWork], root: str, branch: str) -> tuple[BranchWork | None, str]:
    """Returns the work to lead with and its label: the latest on this ticket, else in this worktree, else anywhere.

    This worktree's work is passed over if it was merged, or is a day older than the latest.
    """
    tickets = set(_TICKET.findall(branch))
    if related := [work for work in ended if tickets.intersection(_TICKET.findall(work.branch))]:
        return related[0], "Latest work on this ticket"
    latest = _main_work(ended)
    nearby = _main_work([work for work in ended if root and work.root == root])
    if latest and nearby and nearby is not latest:
        is_as_recent = latest.ended_at - nearby.ended_at < timedelta(days=1)
        if is_as_recent and not nearby.merged:
            return nearby, "Latest work in this worktree"
    return latest, "Latest work"


def _cleared_work(works: list[BranchWork], start: Start) -> BranchWork | None:
    """Returns the work of the session that /clear ended, if that is how this one began."""
    if start.cleared is None:
        return None
    if start.cleared:
        return _main_work([work for work in works if work.sid == start.cleared])
    return _main_work([work for work in works if work.root == start.root])


def _main_work(works: list[BranchWork]) -> BranchWork | None:
    """Returns the latest session's work. A branch that it worked on goes before the trunk that it went back to."""
    latest = [work for work in works if work.sid == works[0].sid]
    real = [work for work in latest if work.facts.changed_code or work.branch not in TRUNKS]
    return next(iter(real or latest), None)


def _earlier(works: list[BranchWork], lead: BranchWork, start: Start) -> Iterator[Item]:
    """Yields a line for earlier work on the lead's branch, and for recent work on others that are still open."""
    changed_code = {work.sid for work in [lead, *works] if work.facts.changed_code}
    titles = {lead.facts.title}
    branches: set[str] = set()
    same_branch = []
    others = []
    for work in works:
        facts = work.facts
        is_minor = facts.scripted or work.sid in changed_code or not is_substantial(facts.asked)
        if (is_minor and not facts.changed_code) or facts.title in titles or work.branch in branches:
            continue
        titles.add(facts.title)
        if work.branch == lead.branch and work.branch not in TRUNKS:
            same_branch.append(work)
        elif not (work.merged or work.gone) and (lead.ended_at - work.ended_at).days <= RELEVANT_DAYS:
            others.append(work)
        if work.branch not in (lead.branch, *TRUNKS):
            branches.add(work.branch)
    for number, work in enumerate(same_branch[:MAX_LISTED]):
        yield Item("Earlier on that branch:", lines.in_brief(work, start.now, named=False), Rank.CONTEXT + 2 * number)
    for number, work in enumerate(sorted(others, key=_is_side_question)[:MAX_LISTED]):
        yield Item("Other recent work:", lines.in_brief(work, start.now), Rank.CONTEXT + number)
