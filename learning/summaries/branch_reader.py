"""Reading a session's events into the facts of each branch that it worked on."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import orjson

from learning.summaries import prose
from learning.summaries.facts import Facts
from learning.summaries.shell_results import ShellResults, read_results
from learning.text.formatting import file_names, one_line
from learning.text.wording import count_words
from sessions_app.common import tools
from sessions_app.common.slash_commands import is_own_command
from sessions_app.transcripts.events import Event, Kind, Outcome
from sessions_app.transcripts.fields import as_text
from sessions_app.transcripts.turns import Turn, split_turns

MAX_CHOICES = 3
# "@docs/plans/cart.md"
_PLAN_FILE = re.compile(r"(?<![\w/:.~-])@?((?:[\w.-]+/)*[\w.-]+\.md)\b")
_PLAN_WORD = re.compile("plan|spec|design|todo|rfc|requirement", re.I)  # "docs/cart-spec.md"
_ROUTINE_COMMIT = re.compile("merge |wip|fixup", re.I)  # "Merge branch 'main'"
_NOT_PLANS = ("readme.md", "claude.md", "agents.md", "changelog.md", "contributing.md", "skill.md")


@dataclass
class Branch:
    """What has been gathered about one branch so far."""

    facts: Facts = field(default_factory=Facts)
    ended_at: datetime | None = None
    requests: list[str] = field(default_factory=list)
    scripted: list[str] = field(default_factory=list)  # the requests that no person typed
    opening: str = ""  # the session's first request, if files were changed for it
    lead_in: str = ""  # the last real request before the session came to this branch
    plan_title: str = ""
    edits: Counter[str] = field(default_factory=Counter)


class BranchReader:
    """Reads a session a turn at a time. `finish` gives the facts."""

    def __init__(self, remote: str) -> None:
        self.remote = remote
        self.branches: dict[str, Branch] = defaultdict(Branch)
        self.current = ""  # the branch that is checked out
        self.last_request = ""
        self.tasks: dict[str, tuple[str, str]] = {}  # by id: its branch, and its subject while it is open

    def state(self) -> dict[str, Any]:
        """Returns all that has been gathered, as JSON for `resume`. Pairs are lists, as PostgreSQL reorders keys."""
        branches = [
            vars(branch) | {"name": name, "facts": vars(branch.facts), "edits": list(branch.edits.items())}
            for name, branch in self.branches.items()
        ]
        known = {"current": self.current, "last_request": self.last_request, "tasks": list(self.tasks.items())}
        return dict(orjson.loads(orjson.dumps(known | {"branches": branches})))

    def resume(self, state: dict[str, Any]) -> None:
        self.current = state["current"]
        self.last_request = state["last_request"]
        self.tasks = dict(state["tasks"])
        for saved in state["branches"]:
            name = saved.pop("name")
            saved["facts"] = Facts(**saved["facts"])
            saved["ended_at"] = datetime.fromisoformat(saved["ended_at"]) if saved["ended_at"] else None
            saved["edits"] = Counter(dict(saved["edits"]))
            self.branches[name] = Branch(**saved)

    def read(self, events: Sequence[Event]) -> None:
        """Adds whole turns, with what subagents did during them."""
        turns = split_turns(events) or [Turn(None)]
        delegated = sorted((event for event in events if event.agent), key=lambda event: event.timestamp, reverse=True)
        for turn, following in zip(turns, [*turns[1:], None], strict=True):
            next_prompt = following.prompt if following else None
            during = []
            while delegated and (not next_prompt or delegated[-1].timestamp < next_prompt.timestamp):
                during.append(delegated.pop())
            self._read_turn(turn, during)

    def finish(self) -> dict[str, tuple[datetime, Facts]]:
        """Returns when the work ended and its facts, for each branch that was worked on, oldest first."""
        merges = list(dict.fromkeys(name for branch in self.branches.values() for name in branch.facts.merges))
        found = {}
        for name, branch in self.branches.items():
            if branch.ended_at:
                branch.facts.merges = merges[-60:]
                tasks = [one_line(subject, 90) for on, subject in self.tasks.values() if on == name and subject]
                found[name] = (branch.ended_at, _completed_facts(branch, tasks))
        return dict(sorted(found.items(), key=lambda item: item[1][0]))

    def _read_turn(self, turn: Turn, delegated: list[Event]) -> None:
        """Adds a turn to the branch where its work was done, which is often not the branch that it was typed on."""
        worked_on: Counter[str] = Counter()
        for event in sorted([*turn.events, *delegated], key=lambda event: event.timestamp):
            if not event.agent and event.kind != Kind.PULL_REQUEST:
                self.current = event.branch or self.current
            if event.kind == Kind.TOOL:
                worked_on.update(self._read_call(event))
            elif event.kind == Kind.PULL_REQUEST:
                self._note_pull_request(event)
        prompt = turn.prompt
        answered = bool(turn.calls or turn.replies)
        if not answered and not turn.typed:
            return  # /model, /exit and the like
        if prompt and is_own_command(prompt.text) and not worked_on:
            return
        if prompt and not answered:
            self.current = prompt.branch or self.current
        branch = self.branches[worked_on.most_common(1)[0][0] if worked_on else self.current]
        spoken = [event for event in (prompt, *turn.calls, *turn.replies) if event]
        branch.ended_at = max(event.timestamp for event in spoken)
        if prompt and not turn.abandoned:
            self._read_prompt(prompt, branch, changed_code=bool(worked_on))
        facts = branch.facts
        closing = turn.closing
        facts.cut_short = closing is None
        facts.closing = prose.gist(closing.text) if closing else ""
        facts.still_open = prose.still_open(closing.text) if closing else ""
        recaps = [event.text for event in turn.events if event.kind == Kind.RECAP]
        facts.recap = one_line(recaps[-1], 400) if recaps else ""

    def _read_prompt(self, prompt: Event, branch: Branch, changed_code: bool) -> None:
        if prompt.detail.get("plan"):
            branch.plan_title = branch.plan_title or prose.plan_title(prompt.text)
            request = f"Implement the plan: {prose.plan_title(prompt.text)}".rstrip(": ")
        else:
            request = prose.request_of(prompt.text)
            named = [path for path in _PLAN_FILE.findall(prompt.text[:1000]) if not path.lower().endswith(_NOT_PLANS)]
            plans = [path for path in named if _PLAN_WORD.search(path)]
            branch.facts.plan = plans[0] if plans else branch.facts.plan
        if prompt.detail.get("via") == "headless":
            branch.scripted.append(request)
            return
        is_first = not any(other.requests for other in self.branches.values())
        if is_first and changed_code and count_words(request) > 2:
            branch.opening = request
        if not branch.requests:
            branch.lead_in = self.last_request
        branch.requests.append(request)
        if (prose.is_substantial(request) or request == branch.opening) and not prose.is_reaction(request):
            self.last_request = request

    def _read_call(self, call: Event) -> list[str]:
        """Notes what a tool call did, and returns the branches that it changed."""
        if call.command:
            return self._read_shell_results(read_results(call, self.current), call)
        if call.outcome == Outcome.OK and call.is_edit and call.path:
            branch = self._touch(self.current, call)
            branch.edits[call.path] += 1
            branch.facts.uncommitted = list(dict.fromkeys([call.path, *branch.facts.uncommitted]))
            branch.facts.test_is_current = False
            return [self.current]
        if call.outcome == Outcome.OK and not call.agent:
            self._read_tasks(call)
            if chosen := prose.choices(call):
                facts = self.branches[self.current].facts
                facts.choices = [*facts.choices, *chosen][-MAX_CHOICES:]
        return []

    def _read_shell_results(self, results: ShellResults, call: Event) -> list[str]:
        """Notes what a shell command did, and returns the branches that it committed to."""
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

    def _note_pull_request(self, event: Event) -> None:
        """Gives a pull request to the branch where it is first seen. The agent repeats it on later branches."""
        if self.remote and not self.remote.endswith(as_text(event.detail.get("repository")).lower()):
            return  # it is another repository's
        number = int(event.detail.get("number", 0))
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


def _completed_facts(branch: Branch, tasks: list[str]) -> Facts:
    facts = branch.facts
    facts.scripted = bool(branch.scripted) and not branch.requests
    facts.asked, facts.last_asked = _main_and_last_request(branch)
    facts.files = [path for path, _ in branch.edits.most_common()]
    facts.open_tasks = tasks[:8]
    facts.title = one_line(_title(branch), 90)
    return facts


def _main_and_last_request(branch: Branch) -> tuple[str, str]:
    """Returns the request that best says what the work is, and the last request if that is another."""
    requests = branch.requests or branch.scripted
    worded = [request for request in requests if not prose.is_bare_command(request)]
    tasks = [request for request in worded if not prose.is_reaction(request)]
    substantial = [request for request in tasks if prose.is_substantial(request)]
    # These say what the work is, however short they are.
    explicit = [task for task in tasks[:1] if task.startswith(("/", "Implement the plan")) or task == branch.opening]
    lead_in = branch.lead_in if branch.facts.commits or branch.edits else ""
    # A session's first request is a task even if it looks like a correction, such as "Don't crash on an empty cart".
    opened_with = [request for request in requests[:1] if request in worded and not branch.lead_in]
    brief = [task for task in tasks if task in opened_with or count_words(task) > 2]
    main = _first_text(*explicit, *substantial, lead_in, *brief, *opened_with)
    candidates = worded if branch.facts.cut_short else substantial
    last = candidates[-1] if candidates else ""
    return main, "" if last == main else last


def _title(branch: Branch) -> str:
    facts = branch.facts
    commit = _first_text(*(subject for _, subject in facts.commits if not _ROUTINE_COMMIT.match(subject)))
    is_vague = facts.asked.startswith("/") and not prose.is_substantial(facts.asked)
    described = f"{facts.asked}: {facts.closing}" if is_vague and facts.closing else facts.asked
    said = [facts.closing, described] if facts.scripted else [described, facts.closing]
    edited = f"Changed {file_names(facts.files, 2)}" if facts.files else ""
    return _first_text(branch.plan_title, commit, *said, edited, *(branch.requests or branch.scripted))


def _first_text(*texts: str) -> str:
    return next((text for text in texts if text), "")
