"""What every reader fills in from an agent's records. The archive keeps whatever a reader passes over."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from sessions_app.common import tools
from sessions_app.common.json_lines import Record
from sessions_app.common.repository import relative_path
from sessions_app.transcripts.events import FILE_TOOLS, Author, Event, Kind, Outcome, key_as_uuid
from sessions_app.transcripts.fields import as_name
from sessions_app.transcripts.timestamps import corrected_time

PARSER_VERSION = 4  # raising it has every stored session read again from its archive

# The characters that an event keeps of each thing. The archive has the rest.
MAX_TEXT = 50_000
MAX_MACHINE_TEXT = 6000
MAX_INPUT = 20_000
MAX_OUTPUT = 4000
MAX_FILE_OUTPUT = 300  # a file tool's output only repeats the file

_MAX_INPUT_DEPTH = 8
_GAP = "\n…\n"
_relative_path = lru_cache(maxsize=2000)(relative_path)  # each snapshot lists the same files again


@dataclass(slots=True)
class Result:
    """How a tool call ended, or with a pending outcome, what it has printed so far."""

    output: str
    outcome: Outcome
    detail: Record
    continues: bool = False  # the output adds to what the call printed before

    def apply(self, call: Event) -> None:
        call.outcome = self.outcome
        call.detail = call.detail | self.detail
        if call.tool_name.startswith(tools.OWN_PREFIX):  # our own words are never learned from
            return
        repeats_file = call.tool_name in FILE_TOOLS and self.outcome == Outcome.OK
        output = _joined(call.tool_output, self.output) if self.continues else self.output
        call.tool_output = shorten(output, MAX_FILE_OUTPUT if repeats_file else MAX_OUTPUT)


@dataclass(slots=True)
class TokenCounts:
    """The tokens of one request to an LLM."""

    llm: str
    input_tokens: int  # includes the tokens read from the cache and written to it
    output_tokens: int
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    hour_cache_write_tokens: int = 0  # the cache writes that are kept for an hour, at a higher price


@dataclass
class Parsed:
    """What one run of records holds. `clock` and `state` carry over to the next, so a file may be cut at any line."""

    session: str
    root: str  # the top of the session's worktree
    clock: datetime  # the time of the latest record, which also dates a record with no timestamp
    cwd: str = ""
    state: Record = field(default_factory=dict)  # the reader's own, as JSON; `agent` is set in a subagent's file
    now: datetime = field(default_factory=lambda: datetime.now(UTC))

    events: list[Event] = field(default_factory=list)
    results: dict[str, Result] = field(default_factory=dict)  # by call id, for calls of an earlier run
    usage: dict[str, tuple[Event, TokenCounts]] = field(default_factory=dict)  # by request, with one event of its reply
    withdrawn: set[int] = field(default_factory=set)  # the keys of events that turned out to be copies
    title: str = ""  # the client's
    custom_title: str = ""  # the person's
    leaf_titles: dict[str, str] = field(default_factory=dict)  # by the uuid of a record, which may be another session's
    headless: bool | None = None  # whether a program, not a person, runs the session; None if this run does not say

    def advance_clock(self, timestamp: datetime | None) -> None:
        self.clock = corrected_time(timestamp, self.clock, self.now)

    def add_event(self, key: int, kind: Kind, author: Author, text: str = "") -> Event:
        """Add and return an event for a record that has no uuid."""
        event = Event(kind, author, self.clock, key_as_uuid(key), text=shorten_text(text, author), key=key)
        self.events.append(event)
        return event

    def set_call(self, event: Event, native_name: str, name: str, arguments: Record) -> None:
        """Make `event` a call of the tool `name`, which its agent knows as `native_name`."""
        event.tool_name = as_name(name)
        event.tool_input = shorten_input(arguments)
        event.detail = {"tool": as_name(native_name)} if native_name != name else {}
        if name in FILE_TOOLS:
            event.path = self.relative_path(tools.file_of(event.tool_input))

    def set_result(self, call_id: str, result: Result) -> None:
        """Give a call its result, or keep the result for storing if an earlier run made the call."""
        for call in reversed(self.events):
            if call.call_id == call_id:
                result.apply(call)
                return
        if result.continues and (before := self.results.get(call_id)):
            result = Result(_joined(before.output, result.output), result.outcome, result.detail, before.continues)
        self.results[call_id] = result

    def set_usage(self, event: Event, usage: TokenCounts) -> None:
        """Note the tokens of the request that produced `event`."""
        event.input_tokens = usage.input_tokens
        event.output_tokens = usage.output_tokens
        self.set_request_usage(event.message_id, event, usage)

    def set_request_usage(self, request: str, event: Event, usage: TokenCounts) -> None:
        """Note the tokens of one request behind `event`. Of several counts for one request, the highest wins."""
        before = self.usage.get(request)
        is_highest = not before or usage.output_tokens >= before[1].output_tokens
        if is_highest and (usage.input_tokens or usage.output_tokens):
            self.usage[request] = event, usage

    def relative_path(self, path: str) -> str:
        """Return `path` relative to the session's repository, or "" if it lies outside."""
        return _relative_path(path, self.root)


def shorten(text: str, limit: int) -> str:
    """Return `text` within `limit` characters. It keeps the start, and the end, where a command's verdict is."""
    if len(text) <= limit:
        return text
    return text[: limit * 2 // 3] + _GAP + text[-(limit // 3 - len(_GAP)) :]


def shorten_text(text: str, author: Author) -> str:
    """Return as much of a message as its event keeps."""
    return shorten(text, MAX_MACHINE_TEXT if author == Author.MACHINE else MAX_TEXT)


def was_shortened(text: str) -> bool:
    """Return whether the middle was taken out of an event's text or output."""
    limits = (MAX_TEXT, MAX_MACHINE_TEXT, MAX_OUTPUT, MAX_FILE_OUTPUT)
    return any(text.startswith(_GAP, limit * 2 // 3) for limit in limits)


def shorten_input(value: Any, depth: int = 0) -> Any:
    """Return a tool's arguments with long strings cut, and without what is nested very deeply."""
    if isinstance(value, str):
        return value[:MAX_INPUT]
    if isinstance(value, dict):
        return {key: shorten_input(item, depth + 1) for key, item in value.items()} if depth < _MAX_INPUT_DEPTH else {}
    if isinstance(value, list):
        return [shorten_input(item, depth + 1) for item in value] if depth < _MAX_INPUT_DEPTH else []
    return value


def _joined(first: str, second: str) -> str:
    return f"{first}\n{second}".strip() if second else first
