"""How work is worded. Each line says only what was seen."""

from collections.abc import Iterator
from datetime import datetime
from posixpath import commonpath, dirname

from django.utils import timezone

from learning.briefing.history import TRUNKS, Stint
from learning.briefing.start import GitNow
from learning.summaries.facts import Facts
from learning.wording import counted, file_names, listed, one_line

Ranked = tuple[int, str]  # lines of a lower rank are kept first


def day(moment: datetime, now: datetime) -> str:
    local = timezone.localtime(moment)
    return f"{local.day} {local:%b}" + (f" {local.year}" if (now - moment).days > 180 else "")


def heading(label: str, stint: Stint, now: datetime) -> str:
    when = f"{day(stint.ended_at, now)} {timezone.localtime(stint.ended_at):%H:%M}"
    name = _name(stint) + (", merge seen" if stint.merged else "")
    return f"{label}{': ' if name else ''}{name} (session {stint.sid[:8]}, {when})"


def details(stint: Stint, git: GitNow | None, now: datetime) -> Iterator[Ranked]:
    """`git` is given if this worktree is on the stint's branch."""
    facts = stint.facts
    if facts.asked:
        yield 1, f'Asked: "{facts.asked}"'
    if facts.title and not facts.asked.startswith(facts.title[:12]) and facts.title not in facts.asked:
        repeated = facts.commits and facts.commits[-1][1].startswith(facts.title[:40])
        yield from [] if repeated else [(4 if facts.asked else 1, f"Topic: {facts.title}")]
    if facts.last_asked:
        yield 2 if facts.cut_short else 4, f'Last asked: "{facts.last_asked}"'
    if facts.commits:
        sha, subject = facts.commits[-1]
        more = f", the last of {len(facts.commits)}" if len(facts.commits) > 1 else ""
        pushed = "pushed" if facts.pushed or stint.merged else "no push seen"
        yield 3, f'Last commit: {sha}{" " if sha else ""}"{subject}" ({pushed}{more})'
    clean = git is not None and git.modified == 0
    yield from ((2, line) for line in loose_ends(facts, clean))
    if facts.files and not facts.uncommitted:
        yield 6, f"Changed: {_paths(facts.files, 4)}"
    if facts.test_verdict and facts.test_is_current and not facts.test_failed:
        yield 7, f"Last test passed: `{facts.test_command}`"
    if facts.recap:
        yield 2, f'Recap: "{facts.recap}"'
    elif facts.closing and facts.closing[:40] not in facts.still_open:
        yield 4 if facts.still_open else 3, f'Agent\'s closing words: "{facts.closing}"'
    if facts.plan:
        yield 5, f"Plan: {facts.plan}"
    if git and git.head and git.modified is not None:
        still = facts.commits and facts.commits[-1][0] and git.head.startswith(facts.commits[-1][0])
        tree = f"{counted(git.modified, 'file')} modified" if git.modified else "nothing modified"
        yield 5, f"Git now: HEAD is {'still ' if still else ''}{git.head[:7]}; {tree}."


def loose_ends(facts: Facts, clean: bool = False) -> list[str]:
    """What was left unfinished. `clean`: the worktree has no changes now."""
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


def in_brief(stint: Stint, now: datetime, named: bool = True) -> str:
    facts = stint.facts
    state = ""
    if stint.merged:
        state = " Merge seen."
    elif stint.gone:
        state = " Branch deleted."
    elif facts.commits and stint.branch in TRUNKS:
        state = " Pushed." if facts.pushed else " Committed."
    elif facts.commits and named:
        state = " Pushed; no merge seen." if facts.pushed else " Committed; no push seen."
    elif facts.commits:
        state = f" {counted(len(facts.commits), 'commit')}."
    elif facts.files:
        state = f" Edited {file_names(facts.files, 2)}."
    left = f' Agent: "{one_line(facts.still_open, 160)}"' if facts.still_open else ""
    name = _name(stint) if named else ""
    return f'{day(stint.ended_at, now)}{", " if name else ""}{name}: "{facts.title}".{state}{left} [{stint.sid[:8]}]'


def elsewhere(stint: Stint, root: str, now: datetime) -> tuple[str, str]:
    """The heading and line for a session that is still running."""
    minutes = int((now - stint.ended_at).total_seconds() // 60)
    when = f"{counted(minutes, 'minute')} ago" if minutes > 0 else "just now"
    folder = stint.root.replace("\\", "/").rpartition("/")[2]
    where = " in this worktree" if root and stint.root == root else f" in worktree {folder}" if folder else ""
    editing = f"; editing {_paths(stint.facts.uncommitted, 3)}" if stint.facts.uncommitted else ""
    line = f'{stint.branch}{": " if stint.branch else ""}"{stint.facts.title}"{editing}'
    return f"Another session, active {when}{where} (its work, not this session's):", line


def _paths(paths: list[str], most: int) -> str:
    """A long folder that they share is named once."""
    folder = commonpath([dirname(path) for path in paths[:most]])
    if len(paths) < 2 or len(folder) < 12:
        return listed(paths, most)
    return f"{listed([path.removeprefix(folder + '/') for path in paths], most)} (in {folder}/)"


def _name(stint: Stint) -> str:
    return stint.branch + (f", PR #{stint.facts.pull_request}" if stint.facts.pull_request else "")
