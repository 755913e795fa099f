"""Following the git branch through a session whose agent does not record it as it changes."""

import re

# Switched to branch 'cart'   or   On branch cart   or   [cart 1a2b3c4] Add a cart
_NAMED = re.compile(
    r"^(?:Switched to (?:a new )?branch '(\S+)'$|On branch (\S+)$|\[(\S+) (?:\(root-commit\) )?[0-9a-f]{7,12}\] )",
    re.MULTILINE,
)
_GIT = re.compile(r"\bgit (switch|checkout|status|commit)\b")  # git switch -c cart
_ELSEWHERE = re.compile(r"\b(cd|pushd|ssh) |\bgit -C")  # cd ../other && git status


def may_name_branch(arguments: dict[str, object], cwd: str) -> bool:
    """Whether a shell call runs a git command that prints its branch, in the session's own folder."""
    command = str(arguments.get("command", ""))
    return arguments.get("workdir", cwd) == cwd and bool(_GIT.search(command)) and not _ELSEWHERE.search(command)


def branch_in(output: str) -> str:
    """The branch that git's output last names, if any."""
    named = _NAMED.findall(output)
    return "".join(named[-1])[:200] if named else ""
