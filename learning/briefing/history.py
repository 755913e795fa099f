"""A project's recent work, and which of what it left unfinished has been settled since."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db.models import QuerySet

from learning.briefing.start import GitNow
from learning.models.summaries import Work
from learning.summaries.facts import Facts

QUIET = timedelta(minutes=15)  # a session that never said goodbye counts as over after this long
TRUNKS = ("", "main", "master", "trunk", "develop")


@dataclass(eq=False)
class Stint:
    """One `Work` row, in the light of what came after it."""

    id: int
    sid: str
    root: str
    branch: str
    ended_at: datetime
    facts: Facts
    running: bool
    merged: bool = False
    gone: bool = False  # its branch was deleted
    superseded: bool = False  # a later commit or session moved the branch on


def load_stints(rows: QuerySet[Work], now: datetime) -> list[Stint]:
    columns = ("id", "session__sid", "session__root", "branch", "ended_at", "facts", "session__closed_at")
    return [
        Stint(
            pk,
            sid,
            root,
            branch,
            ended_at,
            Facts(**facts),
            now - ended_at < QUIET and not (closed and closed >= ended_at),
        )
        for pk, sid, root, branch, ended_at, facts, closed in rows.values_list(*columns)
    ]


def settle(stints: Iterable[Stint], git: GitNow) -> list[Stint]:
    """Newest first, with whatever a later commit, merge or session settled taken out of the facts."""
    ordered = sorted(stints, key=lambda stint: stint.ended_at, reverse=True)
    pulls = {stint.branch: stint.facts.pull_request for stint in reversed(ordered) if stint.facts.pull_request}
    merges: set[str] = set()
    moved_on: set[str] = set()
    tested: set[str] = set()
    pushed: set[str] = set()
    revisited: set[str] = set()
    for stint in ordered:
        facts, branch, trunk = stint.facts, stint.branch, stint.branch in TRUNKS
        merges.update(facts.merges)
        facts.pull_request = 0 if trunk else facts.pull_request or pulls.get(branch, 0)
        stint.merged = not trunk and bool({branch, f"#{facts.pull_request}"} & merges)
        stint.gone = not trunk and git.tips is not None and branch not in git.tips
        committed_since = (git.tips or {}).get(branch, 0) > stint.ended_at.timestamp() + 60
        stint.superseded = branch in moved_on or committed_since
        facts.pushed = facts.pushed or branch in pushed
        if stint.merged or stint.gone or stint.superseded:
            facts = replace(facts, uncommitted=[], test_verdict="", test_failed=False)
        if stint.merged or stint.gone or stint.superseded or branch in revisited:
            facts = replace(facts, still_open="", open_tasks=[], recap="", cut_short=False)
        if branch in tested:
            facts = replace(facts, test_verdict="", test_failed=False)
        for branches, applies in (
            (moved_on, stint.facts.changed_code),
            (tested, stint.facts.test_verdict),
            (pushed, stint.facts.pushed),
            (revisited, trunk and not stint.running),  # a trunk's sessions are separate tasks
        ):
            if applies:
                branches.add(branch)
        stint.facts = facts
    return ordered
