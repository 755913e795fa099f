"""A session's events to the facts of each branch it worked on."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import orjson

from learning.summaries import prose
from learning.summaries.choices import choices
from learning.summaries.facts import Facts
from learning.summaries.shell_results import ShellResults, read_results
from learning.text.formatting import file_names, one_line
from learning.text.words import count_words
from sessions_app.common import tools
from sessions_app.transcripts.events import Event, Kind, Outcome
from sessions_app.transcripts.fields import as_dict, as_text
from sessions_app.transcripts.turns import Turn, split_turns

MAX_CHOICES = 3
# "@docs/plans/cart.md"
_PLAN_FILE = re.compile(r"(?<![\w/:.~-])@?((?:[\w.-]+/)*[\w.-]+\.md)\b")
_NOT_PLANS = ("readme.md", "claude.md", "agents.md", "changelog.md", "contributing.md", "skill.md")


@dataclass
class Branch:
    facts: Facts = field(default_factory=Facts)
    ended_at: datetime | None = None
    requests: list[str] = field(default_factory=list)
    scripted: list[str] = field(default_factory=list)  # the requests that no person typed
    opening: str = ""  # the session's first request, if files were changed for it
    lead_in: str = ""  # the last real request before the session came to this branch
    plan_title: str = ""
    edits: Counter[str] = field(default_factory=Counter)


class Reader:
    def __init__(self, remote: str) -> None:
        self.remote = remote
        self.branches: dict[str, Branch] = defaultdict(Branch)
        self.current = ""
        self.last_request = ""
        self.tasks: dict[str, tuple[str, str]] = {}  # by id: its branch, and its subject while it is open

    def state(self) -> dict[str, Any]:
        """All that it knows, as JSON that `resume` takes."""
        branches = [
            vars(branch) | {"name": name, "facts": vars(branch.facts), "edits": list(branch.edits.items())}
            for name, branch in self.branches.items()
        ]
        known = {"current": self.current, "last_request": self.last_request, "tasks": list(self.tasks.items())}
        return dict(orjson.loads(orjson.dumps(known | {"branches": branches})))

    def resume(self, state: dict[str, Any]) -> None:
        self.current, self.last_request, self.tasks = state["current"], state["last_request"], dict(state["tasks"])
        for saved in state["branches"]:
            name, ended_at = saved.pop("name"), saved["ended_at"] and datetime.fromisoformat(saved["ended_at"])
            parts = {"facts": Facts(**saved["facts"]), "ended_at": ended_at, "edits": Counter(dict(saved["edits"]))}
            self.branches[name] = Branch(**saved | parts)

    def read(self, events: Sequence[Event]) -> None:
        """Add whole turns, with what subagents did during them."""
        turns = split_turns(events) or [Turn(None)]
        delegated = sorted((event for event in events if event.agent), key=lambda event: event.timestamp, reverse=True)
        for turn, following in zip(turns, [*turns[1:], None], strict=True):
            during = []
            while delegated and not (
                following and following.prompt and following.prompt.timestamp <= delegated[-1].timestamp
            ):
                during.append(delegated.pop())
            self._read_turn(turn, during)

    def finish(self) -> dict[str, tuple[datetime, Facts]]:
        """Each branch that was worked on, with when the work ended, oldest first."""
        merges = list(dict.fromkeys(name for branch in self.branches.values() for name in branch.facts.merges))
        found = {}
        for name, branch in self.branches.items():
            if branch.ended_at:
                branch.facts.merges = merges[-60:]
                tasks = [one_line(subject, 90) for on, subject in self.tasks.values() if on == name and subject]
                found[name] = (branch.ended_at, _finish(branch, tasks))
        return dict(sorted(found.items(), key=lambda item: item[1][0]))

    def _read_turn(self, turn: Turn, delegated: list[Event]) -> None:
        """Add a turn to the branch where its work was done, which is often not the one that it was typed on."""
        worked_on: Counter[str] = Counter()
        for event in sorted([*turn.events, *delegated], key=lambda event: event.timestamp):
            if not event.agent and event.kind != Kind.PULL_REQUEST:
                self.current = event.branch or self.current
            if event.kind == Kind.TOOL:
                worked_on.update(self._read_call(event))
            elif event.kind == Kind.PULL_REQUEST and self.remote.endswith(_repository(event, self.remote)):
                self._note_pull_request(int(event.detail.get("number", 0)))
        prompt, answered = turn.prompt, bool(turn.calls or turn.replies)
        if not answered and not turn.typed:
            return  # /model, /exit and the like
        if prompt and tools.is_own_command(prompt.text) and not worked_on:
            return
        if prompt and not answered:
            self.current = prompt.branch or self.current
        branch = self.branches[worked_on.most_common(1)[0][0] if worked_on else self.current]
        spoken = [event for event in (prompt, *turn.calls, *turn.replies) if event]
        branch.ended_at = max(event.timestamp for event in spoken)
        if prompt and not turn.abandoned:
            self._read_prompt(prompt, branch, changed_code=bool(worked_on))
        facts, closing = branch.facts, turn.closing
        facts.cut_short = closing is None
        facts.closing = prose.gist(closing.text) if closing else ""
        facts.still_open = prose.still_open(closing.text) if closing else ""
        facts.recap = next((one_line(e.text, 400) for e in reversed(turn.events) if e.kind == Kind.RECAP), "")

    def _read_prompt(self, prompt: Event, branch: Branch, changed_code: bool) -> None:
        if prompt.detail.get("plan"):
            branch.plan_title = branch.plan_title or prose.plan_title(prompt.text)
            request = f"Implement the plan: {prose.plan_title(prompt.text)}".rstrip(": ")
        else:
            request = prose.request_of(prompt.text)
            named = [path for path in _PLAN_FILE.findall(prompt.text[:1000]) if not path.lower().endswith(_NOT_PLANS)]
            plans = [path for path in named if re.search("(?i)plan|spec|design|todo|rfc|requirement", path)]
            branch.facts.plan = plans[0] if plans else branch.facts.plan
        if prompt.detail.get("via") == "headless":
            branch.scripted.append(request)
            return
        if changed_code and not any(one.requests for one in self.branches.values()) and count_words(request) > 2:
            branch.opening = request
        if not branch.requests:
            branch.lead_in = self.last_request
        branch.requests.append(request)
        if (prose.is_substantial(request) or request == branch.opening) and not prose.is_reaction(request):
            self.last_request = request

    def _read_call(self, call: Event) -> list[str]:
        """Returns the branches that the call changed."""
        if call.command:
            return self._apply(read_results(call, self.current), call)
        if call.outcome == Outcome.OK and call.is_edit and call.path:
            branch = self._touch(self.current, call)
            branch.edits[call.path] += 1
            branch.facts.uncommitted = list(dict.fromkeys([call.path, *branch.facts.uncommitted]))
            branch.facts.test_is_current = False
            return [self.current]
        if call.outcome == Outcome.OK and not call.agent:
            self._read_tasks(call)
            if chosen := choices(call):
                facts = self.branches[self.current].facts
                facts.choices = [*facts.choices, *chosen][-MAX_CHOICES:]
        return []

    def _apply(self, results: ShellResults, call: Event) -> list[str]:
        committed_on = []
        for shown, sha, subject in results.commits:
            committed_on.append(shown if shown and shown != "detached HEAD" else self.current)
            facts = self._touch(committed_on[-1], call).facts
            subject = one_line(subject, 100)
            facts.commits = [*(commit for commit in facts.commits if commit[1] != subject), [sha, subject]]
            facts.pushed = False
        if results.commits or results.discarded:  # edits travel with the working tree from branch to branch
            for branch in self.branches.values():
                branch.facts.uncommitted = []
        facts = self.branches[committed_on[-1] if committed_on else self.current].facts
        facts.pushed = facts.pushed or results.pushed
        facts.pull_request = results.pull_request or facts.pull_request
        facts.merges = list(dict.fromkeys(facts.merges + results.merges))
        if results.test:
            facts.test_command, facts.test_verdict, facts.test_failed = results.test
            facts.test_is_current = True
        return committed_on

    def _note_pull_request(self, number: int) -> None:
        """Give the pull request to the current branch, the first time. The client repeats it on later branches."""
        if all(branch.facts.pull_request != number for branch in self.branches.values()):
            facts = self.branches[self.current].facts
            facts.pull_request = facts.pull_request or number

    def _read_tasks(self, call: Event) -> None:
        if call.tool_name == tools.TASK_LIST:  # it gives the whole list anew
            self.tasks = {}
        self.tasks |= {id: (self.current, subject) for id, subject in call.tasks.items()}

    def _touch(self, name: str, call: Event) -> Branch:
        branch = self.branches[name]
        branch.ended_at = call.timestamp
        branch.lead_in = branch.lead_in or self.last_request
        return branch


def _finish(branch: Branch, tasks: list[str]) -> Facts:
    facts = branch.facts
    facts.scripted = bool(branch.scripted) and not branch.requests
    requests = branch.requests or branch.scripted
    worded = [request for request in requests if not prose.is_bare_command(request)]
    tasks_set = [request for request in worded if not prose.is_reaction(request)]
    real = [request for request in tasks_set if prose.is_substantial(request)]
    # These say what the work is, however short they are.
    first = [one for one in tasks_set[:1] if one.startswith(("/", "Implement the plan")) or one == branch.opening]
    lead_in = branch.lead_in if facts.commits or branch.edits else ""
    # A session can only open with what looks like a correction, such as "Don't crash on an empty cart".
    opened_with = [request for request in requests[:1] if request in worded and not branch.lead_in]
    brief = [request for request in tasks_set if request in opened_with or count_words(request) > 2]
    facts.asked = next(filter(None, [*first, *real, lead_in, *brief, *opened_with]), "")
    last = worded[-1:] if facts.cut_short else []
    facts.last_asked = next((request for request in (real + last)[-1:] if request != facts.asked), "")
    facts.files = [path for path, _ in branch.edits.most_common()]
    facts.open_tasks = tasks[:8]
    first_commit = next((subject for _, subject in facts.commits if not re.match("(?i)merge |wip|fixup", subject)), "")
    vague = facts.asked.startswith("/") and not prose.is_substantial(facts.asked)
    described = f"{facts.asked}: {facts.closing}" if vague and facts.closing else facts.asked
    titles = [facts.closing, described] if facts.scripted else [described, facts.closing]
    edited = f"Changed {file_names(facts.files, 2)}" if facts.files else ""
    facts.title = one_line(next(filter(None, [branch.plan_title, first_commit, *titles, edited, *requests]), ""), 90)
    return facts


def _repository(event: Event, remote: str) -> str:
    """The repository of a linked pull request, which may be another's. Empty if there is no remote to compare."""
    return as_text(as_dict(event.detail).get("repository")).lower() if remote else ""
