"""What every reader fills in, and the reader of Claude Code's records. The archive keeps what this passes over."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from sessions_app.common import tools
from sessions_app.common.repository import relative_path
from sessions_app.transcripts.events import FILE_TOOLS, Author, Event, Kind, Outcome
from sessions_app.transcripts.fields import Record, as_name
from sessions_app.transcripts.timestamps import dated

PARSER_VERSION = 3

# Characters that an event keeps of each thing. The archive has all of it.
MAX_TEXT = 50_000
MAX_MACHINE_TEXT = 6000
MAX_INPUT = 20_000
MAX_OUTPUT = 4000
MAX_FILE_OUTPUT = 300  # a file tool's output only repeats the file

_relative_path = lru_cache(maxsize=2000)(relative_path)  # each snapshot lists the same files again


@dataclass(slots=True)
class Result:
    output: str
    outcome: Outcome
    detail: Record
    continues: bool = False  # it adds to what the call has printed so far

    def apply(self, call: Event) -> None:
        call.outcome, call.detail = self.outcome, call.detail | self.detail
        if not call.tool_name.startswith(tools.OWN_PREFIX):  # our own words are never learned from
            repeats_file = call.tool_name in FILE_TOOLS and self.outcome == Outcome.OK
            output = _joined(call.tool_output, self.output) if self.continues else self.output
            call.tool_output = shorten(output, MAX_FILE_OUTPUT if repeats_file else MAX_OUTPUT)


@dataclass(slots=True)
class Usage:
    """The tokens of one request to an LLM."""

    llm: str
    input_tokens: int  # those read from the cache and written to it included
    output_tokens: int
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    hour_cache_write_tokens: int = 0  # the part of those that is kept for an hour, at a higher price


@dataclass
class Parsed:
    """What one run of records holds. `clock` and `state` carry over to the next, so a file may be cut at any line."""

    session: str
    root: str
    clock: datetime  # stands in for a missing timestamp
    events: list[Event] = field(default_factory=list)
    results: dict[str, Result] = field(default_factory=dict)  # by call id, for calls of an earlier run
    custom_title: str = ""
    title: str = ""
    leaf_titles: dict[str, str] = field(default_factory=dict)  # old clients name a title's session by a uuid in it
    headless: bool = False
    cwd: str = ""
    state: Record = field(default_factory=dict)  # the reader's own, as JSON; `agent` names a subagent's file
    usage: dict[str, tuple[Event, Usage]] = field(default_factory=dict)  # by message id, with an event of it
    withdrawn: set[int] = field(default_factory=set)  # the keys of events that turned out to be copies
    now: datetime = field(default_factory=lambda: datetime.now(UTC))

    def advance(self, stamp: datetime | None) -> None:
        self.clock = dated(stamp, self.clock, self.now)

    def add(self, key: int, kind: Kind, author: Author, text: str = "") -> Event:
        """Make and keep an event for a record that has no uuid."""
        text = shorten(text, MAX_MACHINE_TEXT if author == Author.MACHINE else MAX_TEXT)
        self.events.append(Event(kind, author, self.clock, f"{key % 2**64:016x}", text=text, key=key))
        return self.events[-1]

    def set_call(self, event: Event, native: str, name: str, arguments: Record) -> None:
        """Make `event` a call of the tool `name`, which its agent knows as `native`."""
        event.tool_name, event.tool_input = as_name(name), shorten_input(arguments)
        event.detail = {"tool": as_name(native)} if native != name else {}
        if name in FILE_TOOLS:
            event.path = _relative_path(tools.file_of(arguments), self.root)

    def settle(self, call_id: str, result: Result) -> None:
        """Give a call its result, or with a pending one, its output so far."""
        for call in reversed(self.events):
            if call.call_id == call_id:
                result.apply(call)
                return
        if result.continues and (before := self.results.get(call_id)):
            result = Result(_joined(before.output, result.output), result.outcome, result.detail, before.continues)
        self.results[call_id] = result

    def spend(self, event: Event, usage: Usage) -> None:
        """Note what the request behind `event` used. Of several counts for one reply, the highest is the whole."""
        event.input_tokens, event.output_tokens = usage.input_tokens, usage.output_tokens
        before = self.usage.get(event.message_id)
        if (usage.input_tokens or usage.output_tokens) and not (
            before and before[1].output_tokens > usage.output_tokens
        ):
            self.usage[event.message_id] = event, usage


def shorten(text: str, limit: int) -> str:
    """Keep the start and the end, where commands print their verdicts."""
    if len(text) <= limit:
        return text
    return f"{text[: limit * 2 // 3]}\n…\n{text[-(limit // 3 - 3) :]}"


def was_shortened(text: str) -> bool:
    """Whether `shorten` took the middle out of `text`."""
    limits = (MAX_TEXT, MAX_MACHINE_TEXT, MAX_OUTPUT, MAX_FILE_OUTPUT)
    return any(text.startswith("\n…\n", limit * 2 // 3) for limit in limits)


def _joined(first: str, second: str) -> str:
    return f"{first}\n{second}".strip() if second else first


def shorten_input(value: Any, depth: int = 0) -> Any:
    if isinstance(value, str):
        return value[:MAX_INPUT]
    if isinstance(value, dict):
        return {key: shorten_input(item, depth + 1) for key, item in value.items()} if depth < 8 else {}
    if isinstance(value, list):
        return [shorten_input(item, depth + 1) for item in value] if depth < 8 else []
    return value
