"""Claude Code's records to events."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache

from sessions_app.common import tools
from sessions_app.common.repository import relative_path
from sessions_app.transcripts.authorship import classify, is_scripted, outcome_of, refusal_words
from sessions_app.transcripts.event_keys import event_key
from sessions_app.transcripts.events import FILE_TOOLS, Author, Event, Kind, Outcome
from sessions_app.transcripts.fields import Record, as_count, as_dict, as_name, as_text, as_time, blocks_of, text_of
from sessions_app.transcripts.noise import strip_noise
from sessions_app.transcripts.parsed import MAX_MACHINE_TEXT, MAX_TEXT, Parsed, Result, Usage, shorten, shorten_input
from sessions_app.transcripts.timestamps import dated

_relative_path = lru_cache(maxsize=2000)(relative_path)


def parse(records: Iterable[Record], session: str, root: str, clock: datetime) -> Parsed:
    """Read a run of Claude Code's records."""
    read(records, parsed := Parsed(session, root, clock, now=max(clock, datetime.now(UTC))))
    return parsed


def read(records: Iterable[Record], parsed: Parsed) -> None:
    for record in records:
        if reader := _READERS.get(as_name(record.get("type"))):
            parsed.advance(stamp := as_time(record.get("timestamp")))
            for number, event in reader(record, parsed):
                if event.uuid:
                    event.key = event_key(event.uuid, number)
                else:  # salted, or two sessions that say the same would pass for forks
                    when = "" if event.kind in (Kind.PULL_REQUEST, Kind.SNAPSHOT) else stamp or event.timestamp
                    event.key = event_key(parsed.session, when, event.kind, event.text, event.tool_input, event.detail)
                    event.uuid = f"{event.key % 2**64:016x}"
                parsed.events.append(event)
    for event in parsed.events:
        if event.kind == Kind.TOOL and (result := parsed.results.pop(event.call_id, None)):
            result.apply(event)


Numbered = Iterator[tuple[int, Event]]  # each with the number of its block


def _event(record: Record, parsed: Parsed, kind: Kind, author: Author, text: str = "") -> Event:
    branch = as_name(record.get("gitBranch"))
    return Event(
        kind,
        author,
        parsed.clock,
        as_name(record.get("uuid")),
        as_name(record.get("parentUuid") or record.get("logicalParentUuid")),
        (as_name(record.get("agentId")) or "subagent") if record.get("isSidechain") else "",
        "" if branch == "HEAD" else branch,
        shorten(text, MAX_MACHINE_TEXT if author == Author.MACHINE else MAX_TEXT),
    )


def _assistant(record: Record, parsed: Parsed) -> Numbered:
    message = as_dict(record.get("message"))
    usage = _usage(message)
    for number, block in enumerate(blocks_of(message.get("content"))):
        kind = block.get("type")
        if kind == "tool_use":
            event = _event(record, parsed, Kind.TOOL, Author.AGENT)
            event.tool_name, event.call_id = as_name(block.get("name")), as_name(block.get("id"))
            event.tool_input = given = shorten_input(as_dict(block.get("input")))
            if event.tool_name in FILE_TOOLS:
                event.path = _relative_path(tools.file_of(given), parsed.root)
        elif kind == "text":
            text = strip_noise(as_text(block.get("text")))
            if message.get("model") == "<synthetic>" or record.get("isApiErrorMessage"):
                event = _event(record, parsed, Kind.NOTICE, Author.MACHINE, text)
            else:
                event = _event(record, parsed, Kind.REPLY, Author.AGENT, text)
        else:  # kept even with no text, since it may be the only record to carry its message's usage
            event = _event(record, parsed, Kind.THINKING, Author.AGENT, as_text(block.get("thinking")))
        event.message_id = as_name(message.get("id")) or event.uuid or str(parsed.clock)
        parsed.spend(event, usage)
        yield number, event


def _usage(message: Record) -> Usage:
    count = as_dict(message.get("usage")).get
    cached, stored = as_count(count("cache_read_input_tokens")), as_count(count("cache_creation_input_tokens"))
    read = as_count(as_count(count("input_tokens")) + cached + stored)
    for_an_hour = as_count(as_dict(count("cache_creation")).get("ephemeral_1h_input_tokens"))
    return Usage(as_name(message.get("model")), read, as_count(count("output_tokens")), cached, stored, for_an_hour)


def _user(record: Record, parsed: Parsed) -> Numbered:
    blocks = blocks_of(as_dict(record.get("message")).get("content"))
    for number, block in enumerate(blocks):
        if block.get("type") != "tool_result":
            continue
        output = strip_noise(text_of(block.get("content")))
        outcome = outcome_of(output, block, record)
        detail = _result_detail(as_dict(record.get("toolUseResult")))
        parsed.results.setdefault(as_name(block.get("tool_use_id")), Result(output, outcome, detail))
        if outcome == Outcome.REFUSED and (said := refusal_words(output, record)):
            event = _event(record, parsed, Kind.PROMPT, Author.PERSON, said)
            event.detail = {"via": "refusal"}
            yield number + 1, event
    if text := strip_noise(text_of(blocks)):
        event = _event(record, parsed, *classify(text, record))
        if text.startswith("Implement the following plan:"):
            event.detail = {"plan": True}
        if event.author == Author.PERSON and is_scripted(record):
            event.detail = {"via": "headless"}
            parsed.headless = True
        yield 0, event


def _result_detail(result: Record) -> Record:
    if result.keys().isdisjoint(("gitOperation", "answers", "agentId", "task")):  # as most are
        return {}
    found = {
        "git": as_dict(result.get("gitOperation")),
        "answers": as_dict(result.get("answers")),
        "subagent": as_name(result.get("agentId")),
        "task": as_name(as_dict(result.get("task")).get("id")),
    }
    return {name: shorten_input(value) for name, value in found.items() if value}


def _attachment(record: Record, parsed: Parsed) -> Numbered:
    attachment = as_dict(record.get("attachment"))
    queued = attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt"
    if queued and (text := strip_noise(text_of(attachment.get("prompt")))):
        event = _event(record, parsed, *classify(text, record | attachment))
        event.detail = {"via": "queued"}
        yield 0, event


def _system(record: Record, parsed: Parsed) -> Numbered:
    text = strip_noise(as_text(record.get("content")))
    if record.get("subtype") == "away_summary":
        recap = text.partition("(disable recaps")[0].strip()
        yield 0, _event(record, parsed, Kind.RECAP, Author.MACHINE, recap)
    elif record.get("subtype") == "local_command" and text.startswith("<command-"):
        yield 0, _event(record, parsed, *classify(text, record))


def _pull_request(record: Record, parsed: Parsed) -> Numbered:
    event = _event(record, parsed, Kind.PULL_REQUEST, Author.MACHINE, as_text(record.get("prUrl")))
    event.detail = {"number": as_count(record.get("prNumber")), "repository": as_name(record.get("prRepository"))}
    yield 0, event


def _snapshot(record: Record, parsed: Parsed) -> Numbered:
    snapshot = as_dict(record.get("snapshot"))
    paths = (_relative_path(path, parsed.root) for path in as_dict(snapshot.get("trackedFileBackups")))
    if files := sorted(filter(None, paths)):
        event = _event(record, parsed, Kind.SNAPSHOT, Author.MACHINE)
        event.timestamp = dated(as_time(snapshot.get("timestamp")), parsed.clock, parsed.now)
        event.detail = {"files": files}
        yield 0, event


def _title(record: Record, parsed: Parsed) -> Numbered:
    parsed.custom_title = as_name(record.get("customTitle")) or parsed.custom_title
    parsed.title = as_name(record.get("aiTitle")) or parsed.title
    if leaf := as_name(record.get("leafUuid")):
        parsed.leaf_titles[leaf] = as_name(record.get("summary"))
    return iter(())


_READERS = {
    "assistant": _assistant,
    "user": _user,
    "attachment": _attachment,
    "system": _system,
    "pr-link": _pull_request,
    "file-history-snapshot": _snapshot,
    "custom-title": _title,
    "ai-title": _title,
    "summary": _title,
}
