"""The things that happen in a session, and the keys by which they are known again."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from hashlib import sha256
from typing import Any

from sessions_app.common import tools
from sessions_app.transcripts.fields import blocks_of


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
    TOOL = "tool"  # a call together with its result (detail: git, answers, subagent, task, the agent's own `tool`)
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


FILE_TOOLS = frozenset(tools.READ_TOOLS + tools.WRITE_TOOLS)
# One call may give several events, such as one for each file of a patch. From the second on, `call_id` ends in #1, #2…
PART = "#"
INTERRUPTED = "[Request interrupted by user]"  # the text of an interruption, as Claude Code words it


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
    key: int = 0  # see `event_key`
    id: int = 0  # the row's, once stored
    inherited: bool = False  # a fork copied it from another session

    @property
    def typed(self) -> bool:
        return self.kind == Kind.PROMPT and self.author == Author.PERSON

    @property
    def command(self) -> str:
        """The shell line, if this call ran one."""
        return tools.command_of(self.tool_name, self.tool_input)

    @property
    def is_edit(self) -> bool:
        return self.tool_name in tools.WRITE_TOOLS

    @property
    def edits(self) -> list[tuple[str, str]]:
        """The old and the new text of each change, if this call changed a file."""
        return tools.edits_of(self.tool_input) if self.is_edit else []

    @property
    def search_pattern(self) -> str:
        """What this call searched files or their names for."""
        return tools.text_of(self.tool_input, "pattern") if self.tool_name in tools.SEARCH_TOOLS else ""

    @property
    def questions(self) -> list[str]:
        """What this call asked the person."""
        return [tools.text_of(one, "question") for one in blocks_of(self.tool_input.get("questions"))]

    @property
    def plan(self) -> str:
        """The plan that this call put to the person."""
        return tools.text_of(self.tool_input, "plan")

    @property
    def tasks(self) -> dict[str, str]:
        """The subject of each task that this call opened, by id. A task that it closed has an empty one."""
        arguments = self.tool_input
        if self.tool_name == tools.TASK_LIST:
            todos = [todo for todo in blocks_of(arguments.get("todos")) if todo.get("status") != "completed"]
            return {str(number): tools.text_of(todo, "content") for number, todo in enumerate(todos)}
        if self.tool_name == tools.TASK_CREATE and (created := re.search(r"#(\w+)", self.tool_output)):
            return {created[1]: tools.text_of(arguments, "subject")}
        if self.tool_name == tools.TASK_UPDATE and arguments.get("status") in ("completed", "deleted"):
            return {str(arguments.get("taskId")): ""}
        return {}

    @property
    def file_is_missing(self) -> bool:
        """Whether this call failed because its file is not there, or is a folder."""
        signs = ("does not exist", "EISDIR", "File not found", "Failed to read file to update")
        return self.outcome == Outcome.FAILED and any(sign in self.tool_output for sign in signs)

    @property
    def subject(self) -> str:
        """What a tool call was about: its command, file, pattern or the like."""
        names = ("command", "file_path", "pattern", "url", "query", "description", "subject", "skill")
        values = (self.tool_input.get(name) for name in names)
        return self.path or next((value for value in values if isinstance(value, str)), "")


def event_key(*parts: object) -> int:
    """Return the key by which an event is known again when its record is read twice, or is copied into a fork.

    It is the first 64 bits of a SHA-256 of `parts`: enough within a session, and a quarter of the index size.
    """
    return int.from_bytes(sha256("\0".join(map(str, parts)).encode()).digest()[:8], signed=True)


def key_as_uuid(key: int) -> str:
    """Return a key in hex, which stands in for the uuid of a record that has none."""
    return f"{key % 2**64:016x}"
