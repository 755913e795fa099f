"""The things that happen in a session."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any


class Author(StrEnum):
    PERSON = "person"
    AGENT = "agent"
    MACHINE = "machine"


class Kind(StrEnum):
    PROMPT = "prompt"  # a typed turn (detail: via), or the agent's brief to a subagent
    COMMAND = "command"  # a slash command or a `!` shell line
    INTERRUPT = "interrupt"
    REPLY = "reply"
    THINKING = "thinking"
    TOOL = "tool"  # a call together with its result (detail: git, answers, subagent, task)
    NOTICE = "notice"  # machine text in the conversation (detail: plan, when it hands over an approved plan)
    COMPACTION = "compaction"
    RECAP = "recap"  # the client's own note of where things stand
    PULL_REQUEST = "pr"  # detail: number, repository
    SNAPSHOT = "snapshot"  # detail: files


class Outcome(StrEnum):
    PENDING = ""
    OK = "ok"
    FAILED = "failed"
    REFUSED = "refused"  # by the person
    BLOCKED = "blocked"  # by a hook or a permission rule


READ_TOOLS = frozenset({"Read", "NotebookRead"})
WRITE_TOOLS = frozenset({"Edit", "MultiEdit", "Write", "NotebookEdit"})
FILE_TOOLS = READ_TOOLS | WRITE_TOOLS


@dataclass(slots=True)
class Event:
    kind: str
    author: str
    timestamp: datetime
    uuid: str = ""  # the transcript record's; the blocks of one record share it
    parent_uuid: str = ""
    agent: str = ""  # the subagent's id; empty in the main conversation
    branch: str = ""
    text: str = ""
    tool_name: str = ""
    tool_input: dict[str, Any] = field(default_factory=dict)
    tool_output: str = ""
    outcome: str = Outcome.PENDING
    call_id: str = ""
    path: str = ""  # a file tool's file, relative to the repository; empty if it lies outside
    message_id: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    detail: dict[str, Any] = field(default_factory=dict)
    key: int = 0  # see identity.py
    id: int = 0  # the row's, once stored
    inherited: bool = False

    @property
    def typed(self) -> bool:
        return self.kind == Kind.PROMPT and self.author == Author.PERSON

    @property
    def command(self) -> str:
        """The shell line, if this is a Bash call."""
        line = self.tool_input.get("command") if self.tool_name == "Bash" else ""
        return line if isinstance(line, str) else ""

    @property
    def subject(self) -> str:
        """What a tool call was about: its command, file, pattern or the like."""
        names = ("command", "file_path", "pattern", "url", "query", "description", "subject", "skill")
        return self.path or next((value for name in names if isinstance(value := self.tool_input.get(name), str)), "")
