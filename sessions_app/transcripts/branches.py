"""Following the git branch through a session whose agent does not record it as it changes."""

import os
import re

from sessions_app.common.shell.folders import Surroundings
from sessions_app.common.shell.steps import steps
from sessions_app.common.tools import text_of

# Switched to branch 'cart'   or   On branch cart   or   [cart 1a2b3c4] Add a cart
_BRANCH_IN_OUTPUT = re.compile(
    r"^(?:Switched to (?:a new )?branch '(\S+)'$|On branch (\S+)$|\[(\S+) (?:\(root-commit\) )?[0-9a-f]{7,12}\] )",
    re.MULTILINE,
)
_PRINTS_BRANCH = re.compile(r"\bgit (switch|checkout|status|commit)\b")  # git switch -c cart


def may_name_branch(arguments: dict[str, object], cwd: str) -> bool:
    """Return whether a shell call runs a git command that prints its branch, and stays in the session's folder."""
    line = text_of(arguments, "command")
    if not _PRINTS_BRANCH.search(line):
        return False
    folder = os.path.normpath(cwd or "/")
    found = steps(line, Surroundings(folder), text_of(arguments, "workdir"))
    return all(step.folder == folder and step.command.words[:1] != ["ssh"] for step in found)


def branch_in(output: str) -> str:
    """Return the branch that git's output last names, if any."""
    named = _BRANCH_IN_OUTPUT.findall(output)
    return "".join(named[-1])[:200] if named else ""
