"""One suggestion for each cause that made commands fail in several sessions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import log

from learning.memories.observations import PITFALL, Observation
from learning.memories.suggest.draft import Draft
from sessions_app.common.failure_causes import SHELL_QUIRKS

# Causes whose remedy is always the same, and is not one that a later call shows.
_ADVICE = {
    "glob": "zsh stops with “no matches found” when an unquoted `*`, `?` or `[` matches no file. "
    "Quote patterns and URLs, and use `find` for files that may not exist.",
    "equals": "zsh expands a word that starts with `=`, so `echo ===` fails with “== not found”. Quote it.",
    "reserved": "`status` is a read-only variable in zsh. Give the variable another name.",
    "bang": "`!` in a command reaches the program as `\\!`, which breaks `!=` in inline scripts and filters. "
    "Avoid it, or put the script in a file.",
    "directory": "`cd` to a relative path fails when the working directory is not the expected one, "
    "as after an earlier `cd`. Use absolute paths.",
    "folder": "`{subject}` is a directory, so `cat` fails on it. List the files inside instead.",
    "ignored": "`{subject}` is ignored by git, so `git add` fails on it. Leave it out of commits.",
    "protected": "Pushing straight to a protected branch is rejected here. Push a new branch and open a pull request.",
    "unmanaged": "`pip install` fails with “externally-managed-environment”. Use a virtual environment.",
}
_OF_THE_MACHINE = (*SHELL_QUIRKS, "directory", "program", "option", "unmanaged")
# An error that states a rule, and so helps with no remedy: "direct deploys are not allowed".
_STATES_A_RULE = re.compile(
    r"not (allowed|permitted|supported|installed)|required|requires|must|deprecated|your own", re.I
)


def pitfall_drafts(here: Sequence[Observation], elsewhere: Iterable[Observation]) -> list[Draft]:
    """Returns a project's pitfalls, best first. `elsewhere` holds the failures of its owner's other projects."""
    others = _by_key(seen for seen in (elsewhere if here else ()) if seen.detail.get("cause") in _OF_THE_MACHINE)
    by_lesson: dict[tuple[str, str], list[Observation]] = defaultdict(list)
    for key, members in _by_key(here).items():
        together = sorted([*members, *others[key]], key=lambda seen: seen.timestamp)
        projects = {seen.project_id for seen in together}
        remedies = {_remedy([seen for seen in together if seen.project_id == one]) for one in projects}
        # A program that each project reaches in its own way is each project's pitfall.
        if members[0].detail["cause"] != "program" or len(remedies - {""}) < 2:
            members = together
        # Two errors of one command that have one remedy have one cause.
        command, other, _ = key.partition(": ")
        by_lesson[command, (other and _remedy(members)) or key] += members
    found = (_draft(sorted(members, key=lambda seen: seen.timestamp)) for members in by_lesson.values())
    return sorted(filter(None, found), key=lambda draft: -draft.score)


def _by_key(failures: Iterable[Observation]) -> dict[str, list[Observation]]:
    found = defaultdict(list)
    for seen in failures:
        if "cause" in seen.detail:  # else an earlier release stored it, and its session is about to be read again
            found[seen.key].append(seen)
    return found


def _draft(members: Sequence[Observation]) -> Draft | None:
    remedy, sessions = _remedy(members), _sessions(members)
    shown = [seen for seen in members if seen.detail.get("remedy") == remedy] or members
    wordings = Counter((seen.detail["command"], seen.detail["error"]) for seen in shown)
    example = max(reversed(shown), key=lambda seen: wordings[seen.detail["command"], seen.detail["error"]])
    cause, command, error = (example.detail[name] for name in ("cause", "command", "error"))
    if sessions < 2 or (cause == "other" and not remedy and not _STATES_A_RULE.search(error)):
        return None
    as_in = f", as in `{shown_by}`" if remedy and (shown_by := example.detail.get("example")) else ""
    text = f"`{command}` fails with “{error}”{remedy and '; '}{remedy}{as_in}."
    if cause in _ADVICE:
        text, command = _ADVICE[cause].format(subject=example.detail["subject"]), ""
    score = (1 + log(sessions)) * (0.8 if remedy or cause in _ADVICE else 0.4)
    everywhere = cause in SHELL_QUIRKS or len({seen.project_id for seen in members}) > 1
    return Draft(members, PITFALL, text, score, everywhere=everywhere, key=example.key, command=command[:500])


def _remedy(members: Sequence[Observation]) -> str:
    """Returns what worked in most sessions. Unless it changes what the error names, it must have worked in two."""
    worked = defaultdict(list)
    for seen in reversed(members):
        if remedy := seen.detail.get("remedy"):
            worked[remedy].append(seen)
    trusted = [text for text, some in worked.items() if _sessions(some) > 1 or any(one.detail["fits"] for one in some)]
    return max(trusted, key=lambda text: _sessions(worked[text]), default="")


def _sessions(members: Iterable[Observation]) -> int:
    return len({seen.session_id for seen in members})
