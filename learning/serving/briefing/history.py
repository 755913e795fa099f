"""A project's recent work, and which of what it left unfinished has been settled since."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import QuerySet

from learning.models.summaries import Work
from learning.serving.briefing.start import GitNow
from learning.summaries.facts import TRUNKS, Facts

QUIET = timedelta(minutes=15)  # a session that never said goodbye counts as over after this long


@dataclass(eq=False)
class BranchWork:
    """One `Work` row, in the light of what came after it."""

    id: int
    sid: str
    root: str
    branch: str
    ended_at: datetime
    facts: Facts
    running: bool
    summary: str = ""  # the LLM's, of the whole session
    merged: bool = False
    gone: bool = False  # its branch was deleted
    superseded: bool = False  # a later commit or session moved the branch on


def load_work(rows: QuerySet[Work], now: datetime) -> list[BranchWork]:
    columns = ["id", "session__sid", "session__root", "branch", "ended_at", "facts", "session__closed_at"]
    columns += ["session__assistant_messages"]
    columns += ["session__llm_summary__assistant_messages", "session__llm_summary__text"]
    works = []
    for pk, sid, root, branch, ended_at, facts, closed, replies, summarised, summary in rows.values_list(*columns):
        running, current = _is_running(ended_at, closed, now), summary if summarised == replies else ""
        works.append(BranchWork(pk, sid, root, branch, ended_at, Facts(**facts), running, current))
    return works


def _is_running(ended_at: datetime, closed_at: datetime | None, now: datetime) -> bool:
    return now - ended_at < QUIET and not (closed_at and closed_at >= ended_at)


def drop_settled_facts(works: Iterable[BranchWork], git: GitNow) -> list[BranchWork]:
    """`works` newest first, without the facts that a later commit, merge or session has settled."""
    ordered = sorted(works, key=lambda work: work.ended_at, reverse=True)
    pulls = {work.branch: work.facts.pull_request for work in reversed(ordered) if work.facts.pull_request}
    merges: set[str] = set()
    moved_on: set[str] = set()
    tested: set[str] = set()
    pushed: set[str] = set()
    for work in ordered:
        facts, branch, trunk = work.facts, work.branch, work.branch in TRUNKS
        merges.update(facts.merges)
        facts.pull_request = 0 if trunk else facts.pull_request or pulls.get(branch, 0)
        work.merged = not trunk and bool({branch, f"#{facts.pull_request}"} & merges)
        work.gone = not trunk and git.tips is not None and branch not in git.tips
        committed_since = (git.tips or {}).get(branch, 0) > work.ended_at.timestamp() + 60
        work.superseded = branch in moved_on or committed_since
        facts.pushed = facts.pushed or branch in pushed
        is_settled = work.merged or work.gone or work.superseded
        test_is_settled = is_settled or branch in tested
        for branches, applies in ((moved_on, facts.changed_code), (tested, facts.test_verdict), (pushed, facts.pushed)):
            if applies:
                branches.add(branch)
        if is_settled:
            facts.uncommitted, facts.open_tasks, facts.still_open, facts.recap, facts.cut_short = [], [], "", "", False
        if test_is_settled:
            facts.test_verdict, facts.test_failed = "", False
    return ordered
