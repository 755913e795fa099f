"""The wording of the lines about earlier work. Each line says only what was seen."""

from collections.abc import Iterator
from datetime import datetime
from posixpath import commonpath, dirname

from learning.serving.briefing.fitting import Rank
from learning.serving.briefing.history import BranchWork
from learning.serving.briefing.start import GitNow
from learning.summaries.facts import Facts
from learning.text.formatting import counted, day, file_names, listed, moment, one_line
from sessions_app.common.repository import TRUNKS

Ranked = tuple[int, str]  # lines of a lower rank are kept first


def heading(label: str, work: BranchWork, now: datetime) -> str:
    when = moment(work.ended_at, now)
    name = _name(work) + (", merge seen" if work.merged else "")
    return f"{label}{': ' if name else ''}{name} (session {work.sid[:8]}, {when})"


def details(work: BranchWork, git: GitNow | None) -> Iterator[Ranked]:
    """Yields the lines about the leading work, each with its rank. `git` is given if this worktree is on its branch."""
    facts = work.facts
    if facts.asked:
        yield Rank.TASK, f'{"A script asked" if facts.scripted else "Asked"}: "{facts.asked}"'
    if facts.title and not facts.asked.startswith(facts.title[:12]) and facts.title not in facts.asked:
        repeated = facts.commits and facts.commits[-1][1].startswith(facts.title[:40])
        if not repeated:
            yield Rank.USEFUL if facts.asked else Rank.TASK, f"Topic: {facts.title}"
    if facts.last_asked:
        yield Rank.UNFINISHED if facts.cut_short else Rank.USEFUL, f'Last asked: "{facts.last_asked}"'
    if facts.commits:
        sha, subject = facts.commits[-1]
        more = f", the last of {len(facts.commits)}" if len(facts.commits) > 1 else ""
        pushed = "pushed" if facts.pushed or work.merged else "no push seen"
        yield Rank.OUTCOME, f'Last commit: {sha}{" " if sha else ""}"{subject}" ({pushed}{more})'
    clean = git is not None and git.modified == 0
    yield from ((Rank.UNFINISHED, line) for line in loose_ends(facts, clean))
    if facts.files and not facts.uncommitted:
        yield Rank.CHANGED_FILES, f"Changed: {_paths(facts.files, 4)}"
    if facts.test_verdict and facts.test_is_current and not facts.test_failed:
        yield Rank.PASSED_TEST, f"Last test passed: `{facts.test_command}`"
    if work.summary:
        yield Rank.OUTCOME, f'In short: "{one_line(work.summary, 450)}"'
    elif facts.recap:
        yield Rank.UNFINISHED, f'Recap: "{facts.recap}"'
    elif facts.closing and facts.closing[:40] not in facts.still_open:
        yield Rank.USEFUL if facts.still_open else Rank.OUTCOME, f'Agent\'s closing words: "{facts.closing}"'
    yield from ((Rank.DECISIONS, f'The user chose: "{choice}"') for choice in facts.choices)
    if facts.plan:
        yield Rank.CONTEXT, f"Plan: {facts.plan}"
    if git and git.head and git.modified is not None:
        still = facts.commits and facts.commits[-1][0] and git.head.startswith(facts.commits[-1][0])
        tree = f"{counted(git.modified, 'file')} modified" if git.modified else "nothing modified"
        yield Rank.CONTEXT, f"Git now: HEAD is {'still ' if still else ''}{git.head[:7]}; {tree}."


def loose_ends(facts: Facts, clean: bool = False) -> list[str]:
    """Returns a line for each thing left unfinished. `clean` says that the worktree has no changes now."""
    lines = []
    if facts.uncommitted and not clean:
        label = "Edited after the last commit" if facts.commits else "Edited, no commit seen"
        lines.append(f"{label}: {_paths(facts.uncommitted, 4)}")
    if facts.test_failed and facts.test_is_current:
        lines.append(f'Last test failed: `{facts.test_command}` printed "{facts.test_verdict}"')
    if facts.still_open:
        lines.append(f'Agent left open: "{facts.still_open}"')
    if facts.open_tasks:
        lines.append("Tasks not ticked off: " + listed([f'"{task}"' for task in facts.open_tasks], 3))
    return lines


def in_brief(work: BranchWork, now: datetime, named: bool = True) -> str:
    """Returns one line about earlier work. With `named`, the line names the branch."""
    facts = work.facts
    state = ""
    if work.merged:
        state = " Merge seen."
    elif work.gone:
        state = " Branch deleted."
    elif facts.commits and work.branch in TRUNKS:
        state = " Pushed." if facts.pushed else " Committed."
    elif facts.commits and named:
        state = " Pushed; no merge seen." if facts.pushed else " Committed; no push seen."
    elif facts.commits:
        state = f" {counted(len(facts.commits), 'commit')}."
    elif facts.files:
        state = f" Edited {file_names(facts.files, 2)}."
    left = f' Agent: "{one_line(facts.still_open, 160)}"' if facts.still_open else ""
    name = _name(work) if named else ""
    return f'{day(work.ended_at, now)}{", " if name else ""}{name}: "{facts.title}".{state}{left} [{work.sid[:8]}]'


def running_session(work: BranchWork, root: str, now: datetime) -> tuple[str, str]:
    """Returns the heading and line for a session that is still running."""
    minutes = int((now - work.ended_at).total_seconds() // 60)
    when = f"{counted(minutes, 'minute')} ago" if minutes > 0 else "just now"
    folder = work.root.replace("\\", "/").rpartition("/")[2]
    where = " in this worktree" if root and work.root == root else f" in worktree {folder}" if folder else ""
    editing = f"; editing {_paths(work.facts.uncommitted, 3)}" if work.facts.uncommitted else ""
    line = f'{work.branch}{": " if work.branch else ""}"{work.facts.title}"{editing}'
    return f"Another session, active {when}{where} (its work, not this session's):", line


def _paths(paths: list[str], most: int) -> str:
    """Returns a short list of paths, in which a long folder that they share is named once."""
    folder = commonpath([dirname(path) for path in paths[:most]])
    if len(paths) < 2 or len(folder) < 12:
        return listed(paths, most)
    return f"{listed([path.removeprefix(folder + '/') for path in paths], most)} (in {folder}/)"


def _name(work: BranchWork) -> str:
    return work.branch + (f", PR #{work.facts.pull_request}" if work.facts.pull_request else "")
