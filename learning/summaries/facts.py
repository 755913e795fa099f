"""What is kept of a session's work on one branch."""

from dataclasses import dataclass, field


@dataclass
class Facts:
    """What one session did on one branch, and how it left it."""

    title: str = ""
    asked: str = ""
    scripted: bool = False  # no person asked: every prompt was a script's
    last_asked: str = ""  # the last request, if it is not `asked`
    closing: str = ""  # the start of the reply that ended the last turn
    still_open: str = ""  # what that reply said was left to do
    cut_short: bool = False  # the last turn was interrupted, or never answered
    recap: str = ""  # the agent's own recap, if nothing was typed after it
    open_tasks: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)  # the latest made in the agent's dialog
    plan: str = ""  # a Markdown file that the person named
    files: list[str] = field(default_factory=list)  # changed, most edited first
    uncommitted: list[str] = field(default_factory=list)  # edited after the last commit
    commits: list[list[str]] = field(default_factory=list)  # short hash, if seen, and subject
    pushed: bool = False  # after the last commit
    pull_request: int = 0
    merges: list[str] = field(default_factory=list)  # seen to be merged: branch names, and "#12" for pull requests
    test_command: str = ""
    test_verdict: str = ""  # as printed
    test_failed: bool = False
    test_is_current: bool = False  # nothing was edited after it

    @property
    def changed_code(self) -> bool:
        return bool(self.files or self.commits)
