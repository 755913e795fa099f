"""Choosing what earlier sessions have to tell the next one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from learning.serving.briefing import lines
from learning.serving.briefing.history import BranchWork
from learning.serving.briefing.layout import Item, Rank
from learning.serving.briefing.start import Start
from learning.summaries.facts import TRUNKS
from learning.summaries.prose import is_substantial

RELEVANT_DAYS = 21  # before the latest work; older branches are no longer recent
_TICKET = re.compile(r"(?<![^/])[A-Za-z]{2,10}-\d{2,6}(?![\d.])")  # the SHOP-12 of fix/SHOP-12-cart


@dataclass
class Notes:
    lead: BranchWork | None  # the work that this session most likely continues
    running: list[BranchWork]
    items: list[Item]


def choose_notes(works: list[BranchWork], start: Start) -> Notes:
    """The work to lead with, and the lines about it and the rest. `works` are newest first."""
    works = [work for work in works if work.sid != start.sid]
    handed = _handed_over(works, start)
    ended = [work for work in works if not work.running or (handed and work.sid == handed.sid)]
    running = list({work.sid: work for work in reversed(works) if work not in ended}.values())[::-1][:3]
    branch = start.branch if start.branch is not None else ended[0].branch if ended else ""
    leading = _may_lead(ended, start)
    here = [work for work in leading if work.branch == branch]
    lead: BranchWork | None
    if handed:
        lead, label = handed, "Before /clear"
    elif here and branch not in TRUNKS:
        lead, label = here[0], "This branch"
    else:  # on a trunk or a new branch, people carry on from whatever they did last
        lead, label = _latest(leading, start.root, branch)
    on_branch = bool(lead and lead.branch == branch)

    items = []
    if lead:
        git = start.git if on_branch and start.root in ("", lead.root) else None
        heading = lines.heading(label, lead, start.now)
        # Away from its branch a new task is likelier, and then breadth is worth more than detail.
        demotion = 3 if label.startswith("Latest") else 0
        items += [
            Item(heading, line, rank + demotion * (rank > Rank.OUTCOME)) for rank, line in lines.details(lead, git)
        ]
        if lead.facts.cut_short:
            items.append(Item(heading, "It stopped before the last turn was finished.", Rank.CONTEXT))
    items += [Item(*lines.elsewhere(work, start.root, start.now), Rank.UNFINISHED) for work in running]
    items += _earlier([work for work in ended if work is not lead], lead, start)
    return Notes(lead, running, items)


def _may_lead(ended: list[BranchWork], start: Start) -> list[BranchWork]:
    """`ended` without what would hide the person's work: a script's runs, and side questions asked since."""
    works = [work for work in ended if not work.facts.scripted] or ended

    def is_unfinished(work: BranchWork) -> bool:
        return bool(lines.loose_ends(work.facts, clean=not start.git.modified))

    def is_side_question(at: int) -> bool:
        work = works[at]
        if work.facts.changed_code or is_unfinished(work):
            return False
        # The last real work before it, on its branch. From a trunk, people ask about any.
        before = (one for one in works[at + 1 :] if work.branch in (one.branch, *TRUNKS) and one.sid != work.sid)
        last = next((one for one in before if one.facts.changed_code or is_unfinished(one)), None)
        return bool(last and is_unfinished(last) and (work.ended_at - last.ended_at).days <= RELEVANT_DAYS)

    return [work for at, work in enumerate(works) if not is_side_question(at)]


def _latest(ended: list[BranchWork], root: str, branch: str) -> tuple[BranchWork | None, str]:
    """The work to lead with, and its heading: the latest on the same ticket, else in this worktree, else anywhere.

    This worktree's is passed over if it was merged, or is a day older than the latest.
    """
    tickets = set(_TICKET.findall(branch))
    if related := [work for work in ended if tickets.intersection(_TICKET.findall(work.branch))]:
        return related[0], "Latest work on this ticket"
    latest, nearby = _main_work(ended), _main_work([work for work in ended if root and work.root == root])
    if (
        latest
        and nearby
        and nearby is not latest
        and not nearby.merged
        and not (latest.ended_at - nearby.ended_at).days
    ):
        return nearby, "Latest work in this worktree"
    return latest, "Latest work"


def _handed_over(works: list[BranchWork], start: Start) -> BranchWork | None:
    if start.cleared is None:
        return None
    theirs = (work for work in works if (work.sid == start.cleared if start.cleared else work.root == start.root))
    return _main_work(list(theirs))


def _main_work(works: list[BranchWork]) -> BranchWork | None:
    """The latest session's work, preferring a branch where it changed code to the trunk that it went back to."""
    latest = [work for work in works if work.sid == works[0].sid]
    return next((work for work in latest if work.facts.changed_code or work.branch not in TRUNKS), None) or next(
        iter(latest), None
    )


def _earlier(works: list[BranchWork], lead: BranchWork | None, start: Start) -> Iterator[Item]:
    if not lead:
        return
    worked = {work.sid for work in [lead, *works] if work.facts.changed_code}
    titles, branches = {lead.facts.title}, set[str]()
    same, others = [], []
    for work in works:
        facts, own_branch = work.facts, work.branch == lead.branch and work.branch not in TRUNKS
        in_passing = not facts.changed_code and (
            facts.scripted or work.sid in worked or not is_substantial(facts.asked)
        )
        old = (lead.ended_at - work.ended_at).days > RELEVANT_DAYS and not own_branch
        if in_passing or old or facts.title in titles or work.branch in branches:
            continue
        titles.add(facts.title)
        if own_branch:
            same.append(work)
        else:
            branches.update([] if work.branch in TRUNKS else [work.branch])
            others.append(work)
    for number, work in enumerate(same[:5]):
        yield Item("Earlier on that branch:", lines.in_brief(work, start.now, named=False), Rank.CONTEXT + 2 * number)
    for number, work in enumerate(others[:10]):
        yield Item("Other recent work:", lines.in_brief(work, start.now), Rank.CONTEXT + number)
