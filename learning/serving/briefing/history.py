"""A project's recent work, and which of what it left unfinished has been settled since."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db.models import F, QuerySet

from learning.models.summaries import Work
from learning.serving.briefing.start import GitNow
from learning.summaries.facts import Facts
from sessions_app.common.repository import TRUNKS

QUIET = timedelta(minutes=15)  # a session with no SessionEnd counts as over after this long


@dataclass(eq=False)
class BranchWork:
    """One `Work` row, with what is known about its branch since."""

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


def load_work(rows: QuerySet[Work], now: datetime) -> list[BranchWork]:
    """Returns the rows as plain records. A summary is left out if the session has gone on since it was written."""
    values = rows.values(
        "id",
        "branch",
        "ended_at",
        "facts",
        sid=F("session__sid"),
        root=F("session__root"),
        closed_at=F("session__closed_at"),
        replies=F("session__assistant_messages"),
        replies_summarised=F("session__llm_summary__assistant_messages"),
        summary=F("session__llm_summary__text"),
    )
    return [
        BranchWork(
            id=row["id"],
            sid=row["sid"],
            root=row["root"],
            branch=row["branch"],
            ended_at=row["ended_at"],
            facts=Facts(**row["facts"]),
            running=_is_running(row["ended_at"], row["closed_at"], now),
            summary=row["summary"] if row["replies_summarised"] == row["replies"] else "",
        )
        for row in values
    ]


def _is_running(ended_at: datetime, closed_at: datetime | None, now: datetime) -> bool:
    return now - ended_at < QUIET and not (closed_at and closed_at >= ended_at)


def drop_settled_facts(works: Iterable[BranchWork], git: GitNow) -> list[BranchWork]:
    """Returns `works` newest first, without the facts that a later commit, merge or session has settled."""
    ordered = sorted(works, key=lambda work: work.ended_at, reverse=True)
    pull_requests = {work.branch: work.facts.pull_request for work in reversed(ordered) if work.facts.pull_request}
    merges: set[str] = set()
    # The branches on which later work changed code, ran tests and pushed.
    changed: set[str] = set()
    tested: set[str] = set()
    pushed: set[str] = set()
    for work in ordered:
        facts = work.facts
        branch = work.branch
        merges.update(facts.merges)
        if branch in TRUNKS:
            facts.pull_request = 0
        else:
            facts.pull_request = facts.pull_request or pull_requests.get(branch, 0)
            work.merged = bool({branch, f"#{facts.pull_request}"} & merges)
            work.gone = git.tips is not None and branch not in git.tips
        committed_since = (git.tips or {}).get(branch, 0) > work.ended_at.timestamp() + 60
        is_settled = work.merged or work.gone or committed_since or branch in changed
        test_is_settled = is_settled or branch in tested
        facts.pushed = facts.pushed or branch in pushed
        for branches, applies in ((changed, facts.changed_code), (tested, facts.test_verdict), (pushed, facts.pushed)):
            if applies:
                branches.add(branch)
        if is_settled:
            work.facts = replace(work.facts, uncommitted=[], open_tasks=[], still_open="", recap="", cut_short=False)
        if test_is_settled:
            work.facts = replace(work.facts, test_verdict="", test_failed=False)
    return ordered
