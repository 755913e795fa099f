"""Choosing what earlier sessions have to tell the next one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from learning.briefing import lines
from learning.briefing.history import TRUNKS, Stint
from learning.briefing.layout import Item
from learning.briefing.start import Start
from learning.summaries.prose import is_substantial

RELEVANT_DAYS = 21  # before the latest work; older branches are no longer recent
_TICKET = re.compile(r"(?<![^/])[A-Za-z]{2,10}-\d{2,6}(?![\d.])")


@dataclass
class Notes:
    lead: Stint | None  # the work that this session most likely continues
    running: list[Stint]
    items: list[Item]


def choose_notes(stints: list[Stint], start: Start) -> Notes:
    """`stints` are settled, newest first."""
    stints = [stint for stint in stints if stint.sid != start.sid]
    handed = _handed_over(stints, start)
    ended = [stint for stint in stints if not stint.running or (handed and stint.sid == handed.sid)]
    running = list({stint.sid: stint for stint in reversed(stints) if stint not in ended}.values())[::-1][:3]
    branch = start.branch if start.branch is not None else ended[0].branch if ended else ""
    here = [stint for stint in ended if stint.branch == branch]
    lead: Stint | None
    if handed:
        lead, label = handed, "Before /clear"
    elif here and branch not in TRUNKS:
        lead, label = here[0], "This branch"
    else:  # on a trunk or a new branch, people carry on from whatever they did last
        lead, label = _latest(ended, start.root, branch)
    on_branch = bool(lead and lead.branch == branch)

    items = []
    if lead:
        git = start.git if on_branch and start.root in ("", lead.root) else None
        heading = lines.heading(label, lead, start.now)
        # Away from its branch a new task is likelier, and then breadth is worth more than detail.
        aside = 3 if label.startswith("Latest") else 0
        items += [Item(heading, line, rank + aside * (rank > 3)) for rank, line in lines.details(lead, git, start.now)]
        if lead.facts.cut_short:
            items.append(Item(heading, "It stopped before the last turn was finished.", 5))
    items += [Item(*lines.elsewhere(stint, start.root, start.now), 2) for stint in running]
    items += _earlier([stint for stint in ended if stint is not lead], lead, start)
    return Notes(lead, running, items)


def _latest(ended: list[Stint], root: str, branch: str) -> tuple[Stint | None, str]:
    """On the same ticket, else in this worktree, unless that was merged or has lain for a day longer than the rest."""
    tickets = set(_TICKET.findall(branch))
    if related := [stint for stint in ended if tickets.intersection(_TICKET.findall(stint.branch))]:
        return related[0], "Latest work on this ticket"
    latest, nearby = _most_telling(ended), _most_telling([stint for stint in ended if root and stint.root == root])
    if (
        latest
        and nearby
        and nearby is not latest
        and not nearby.merged
        and not (latest.ended_at - nearby.ended_at).days
    ):
        return nearby, "Latest work in this worktree"
    return latest, "Latest work"


def _handed_over(stints: list[Stint], start: Start) -> Stint | None:
    if start.cleared is None:
        return None
    theirs = (stint for stint in stints if (stint.sid == start.cleared if start.cleared else stint.root == start.root))
    return _most_telling(list(theirs))


def _most_telling(stints: list[Stint]) -> Stint | None:
    """The latest session's, preferring where it changed code to the trunk that it went back to."""
    latest = [stint for stint in stints if stint.sid == stints[0].sid]
    return next((stint for stint in latest if stint.facts.changed_code or stint.branch not in TRUNKS), None) or next(
        iter(latest), None
    )


def _earlier(stints: list[Stint], lead: Stint | None, start: Start) -> Iterator[Item]:
    if not lead:
        return
    worked = {stint.sid for stint in [lead, *stints] if stint.facts.changed_code}
    titles, branches = {lead.facts.title}, set[str]()
    same, others = [], []
    for stint in stints:
        facts, own_branch = stint.facts, stint.branch == lead.branch and stint.branch not in TRUNKS
        in_passing = not facts.changed_code and (stint.sid in worked or not is_substantial(facts.asked))
        old = (lead.ended_at - stint.ended_at).days > RELEVANT_DAYS and not own_branch
        if in_passing or old or facts.title in titles or stint.branch in branches:
            continue
        titles.add(facts.title)
        if own_branch:
            same.append(stint)
        else:
            branches.update([] if stint.branch in TRUNKS else [stint.branch])
            others.append(stint)
    for number, stint in enumerate(same[:5]):
        yield Item("Earlier on that branch:", lines.in_brief(stint, start.now, named=False), 5 + 2 * number)
    for number, stint in enumerate(others[:10]):
        yield Item("Other recent work:", lines.in_brief(stint, start.now), 5 + number)
