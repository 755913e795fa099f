"""What the client and its server send each other. `learning/api/` checks the same fields as they arrive."""

from typing import Any, NotRequired, TypedDict

from sessions_app.common.repository import Repository

# Raise it when a client would misread the server's answers. The server then tells older clients to upgrade.
VERSION = 2
VERSION_HEADER = "X-Toldonce-Protocol"
UPGRADE_REQUIRED = 426  # the HTTP status with which it does so
MAX_RECEIPTS = 50  # in one request
MAX_MEMORIES = 10_000  # in one refresh request, or one receipt

SavedGuard = dict[str, Any]  # see `GuardRecord.to_json`
SavedRule = dict[str, Any]  # memory, everywhere, is_anchor, and its line in a briefing
Checksums = dict[str, int]  # of the words of rules, by id. Only the server computes them.


class GitStatus(TypedDict, total=False):
    """How a worktree stands, as far as git answered in time."""

    head: str
    modified: int  # the number of changed files
    tips: dict[str, float]  # the time of each branch's last commit


class Workplace(Repository, GitStatus):
    """The folder of a session or a command."""

    cwd: str
    machine: str
    is_home: bool
    # What its repository is still known by after it moves. A folder outside git has none of these.
    clone: NotRequired[str]  # see `repository.clone_stamp`
    first_commit: NotRequired[str]
    cloned_from: NotRequired[str]  # the repository on this machine that is its origin


class Pitfall(TypedDict):
    memory: int
    cause: str  # see `failure_causes.cause_of`
    text: str  # for the model, already fenced


class ProjectCopy(TypedDict, total=False):
    """What the client saves of the project that it asked about. An ignored project has none of the lists."""

    protocol: int  # the server's `VERSION`
    guards: list[SavedGuard]
    rules: list[SavedRule]
    wrappers: list[str]  # more programs that guards look through
    pitfalls: list[Pitfall]
    subfolder: str  # if only this folder of the repository is mapped to the project


class ProjectAddresses(TypedDict):
    """What a project is known by on one machine, for that machine's ignore list."""

    ignored: bool
    folders: list[str]
    mapped: list[str]  # those of the folders that a person mapped to it
    remotes: list[str]
    clones: list[str]  # see `repository.clone_stamp`


class FoundRulesFile(TypedDict):
    text: str
    changed_at: float  # when it was committed or, if it was not, edited


class Served(TypedDict):
    """A memory that an answer tells the agent, or leaves out."""

    memory: int
    via: str
    left_out: str  # why; empty if it is told


class Receipt(TypedDict):
    """A hook printed an answer."""

    session: str
    cwd: str
    at: float
    servings: list[Served]


class HookRequest(TypedDict, total=False):
    hook_event_name: str
    provider: str
    session_id: str
    repository: Workplace
    # At the start of a session:
    source: str
    cleared: str  # the session that /clear has just ended
    instructions: dict[str, str]
    own_memory: dict[str, str]
    rules_file: FoundRulesFile
    # With a prompt:
    prompt: str
    command: str
    by_person: bool
    told: Checksums
    # Before a call that the person is asked about:
    tool_name: str
    tool_input: dict[str, Any]


class HookReply(ProjectCopy, total=False):
    """The fields of a `HookAnswer`, and the rules that the session has been told once it has that answer."""

    context: str
    notice: str
    refusal: str
    arguments: dict[str, Any]
    servings: list[Served]
    told: Checksums


class TerminalFacts(TypedDict):
    """All that a command may know of the machine that it was typed on."""

    repository: Workplace
    ignored: bool
    paused: bool
    width: int  # 0 if the output is not a terminal
    colour: bool
    files: NotRequired[dict[str, str]]  # the text of the rules files that the command names


class CommandReply(ProjectCopy):
    stdout: str
    stderr: str
    status: int


class RefreshMark(TypedDict):
    """How far the server's history had been forgotten and redacted at a refresh."""

    last_forgotten: int  # the id of the user's latest `Forgotten` row
    redaction: int  # the oldest `redaction.VERSION` that any of their sessions is stored under


class RefreshRequest(TypedDict):
    machine: str
    memories: list[int]  # the ids of the memories that the client's files quote
    last_forgotten: NotRequired[int]  # from the last refresh's mark


class RefreshReply(TypedDict):
    guards: dict[str, list[SavedGuard]]  # by remote or folder; those for everywhere are under ""
    rules: dict[str, list[SavedRule]]  # likewise
    wrappers: list[str]
    withdrawn: list[int]  # those of the request's memories that are dismissed, retired or deleted
    forgotten: list[str]  # the ids of the sessions that were forgotten since the last refresh
    projects: list[ProjectAddresses]
    mark: RefreshMark
