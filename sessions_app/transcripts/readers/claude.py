"""Claude Code's records, of any version, to events."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from sessions_app.common.json_lines import Record
from sessions_app.common.tools import part_of
from sessions_app.transcripts.authorship import classify, is_scripted, outcome_of, refusal_words
from sessions_app.transcripts.events import Author, Event, Kind, Outcome, event_key, key_as_uuid
from sessions_app.transcripts.fields import as_count, as_name, as_text, as_time, blocks_of, text_in
from sessions_app.transcripts.noise import strip_noise
from sessions_app.transcripts.parsed import Parsed, Result, TokenCounts, shorten_input, shorten_text
from sessions_app.transcripts.timestamps import corrected_time

NumberedEvents = Iterator[tuple[int, Event]]  # the number tells apart the events of one record


def parse(records: Iterable[Record], session: str, root: str, clock: datetime) -> Parsed:
    """Return what a run of records holds, taken by itself."""
    parsed = Parsed(session, root, clock, now=max(clock, datetime.now(UTC)))
    read(records, parsed)
    return parsed


def read(records: Iterable[Record], parsed: Parsed) -> None:
    for record in records:
        if events_of := _EVENTS_BY_TYPE.get(as_name(record.get("type"))):
            timestamp = as_time(record.get("timestamp"))
            parsed.advance_clock(timestamp)
            for number, event in events_of(record, parsed):
                _set_key(event, number, timestamp, parsed.session)
                parsed.events.append(event)
    for event in parsed.events:
        if event.kind == Kind.TOOL and (result := parsed.results.pop(event.call_id, None)):
            result.apply(event)


def _set_key(event: Event, number: int, timestamp: datetime | None, session: str) -> None:
    """Key an event by its record's uuid or, with none, by its content."""
    if event.uuid:
        event.key = event_key(event.uuid, number)
        return
    # The same pull request or snapshot is written many times, and is one event.
    time = "" if event.kind in (Kind.PULL_REQUEST, Kind.SNAPSHOT) else timestamp or event.timestamp
    # Without the session's id, two sessions that say the same would pass for forks.
    event.key = event_key(session, time, event.kind, event.text, event.tool_input, event.detail)
    event.uuid = key_as_uuid(event.key)


def _event(record: Record, parsed: Parsed, kind: Kind, author: Author, text: str = "") -> Event:
    branch = as_name(record.get("gitBranch"))
    return Event(
        kind,
        author,
        parsed.clock,
        uuid=as_name(record.get("uuid")),
        parent_uuid=as_name(record.get("parentUuid") or record.get("logicalParentUuid")),
        agent=(as_name(record.get("agentId")) or "subagent") if record.get("isSidechain") else "",
        branch="" if branch == "HEAD" else branch,
        text=shorten_text(text, author),
    )


def _assistant(record: Record, parsed: Parsed) -> NumberedEvents:
    message = part_of(record, "message")
    usage = _usage(as_name(message.get("model")), part_of(message, "usage"))
    inner_requests = _inner_requests(message)
    for number, block in enumerate(blocks_of(message.get("content"))):
        if block.get("type") == "tool_use":
            event = _event(record, parsed, Kind.TOOL, Author.AGENT)
            name = as_name(block.get("name"))
            parsed.set_call(event, name, name, part_of(block, "input"))
            event.call_id = as_name(block.get("id"))
        elif block.get("type") == "text":
            text = strip_noise(as_text(block.get("text")))
            if message.get("model") == "<synthetic>" or record.get("isApiErrorMessage"):
                event = _event(record, parsed, Kind.NOTICE, Author.MACHINE, text)
            else:
                event = _event(record, parsed, Kind.REPLY, Author.AGENT, text)
        else:  # kept even with no text, since it may be the only record to carry its message's usage
            event = _event(record, parsed, Kind.THINKING, Author.AGENT, as_text(block.get("thinking")))
        event.message_id = as_name(message.get("id")) or event.uuid or str(parsed.clock)
        parsed.set_usage(event, usage)
        for position, inner_usage in enumerate(inner_requests):
            parsed.set_request_usage(f"{event.message_id[:190]}/{position}", event, inner_usage)
        yield number, event


def _inner_requests(message: Record) -> list[TokenCounts]:
    """Return the requests that the API made while it wrote a reply, and that the reply's own counts leave out."""
    return [
        _usage(as_name(iteration.get("model") or message.get("model")), iteration)
        for iteration in blocks_of(part_of(message, "usage").get("iterations"))
        if iteration.get("type") in ("advisor_message", "compaction")
    ]


def _usage(llm: str, counts: Record) -> TokenCounts:
    cache_reads = as_count(counts.get("cache_read_input_tokens"))
    cache_writes = as_count(counts.get("cache_creation_input_tokens"))
    return TokenCounts(
        llm,
        input_tokens=as_count(as_count(counts.get("input_tokens")) + cache_reads + cache_writes),
        output_tokens=as_count(counts.get("output_tokens")),
        cached_tokens=cache_reads,
        cache_write_tokens=cache_writes,
        hour_cache_write_tokens=as_count(part_of(counts, "cache_creation").get("ephemeral_1h_input_tokens")),
    )


def _user(record: Record, parsed: Parsed) -> NumberedEvents:
    """A `user` record holds tools' results, text, or both."""
    blocks = blocks_of(part_of(record, "message").get("content"))
    for number, block in enumerate(blocks, 1):
        if block.get("type") != "tool_result":
            continue
        output = strip_noise(text_in(block.get("content")))
        outcome = outcome_of(output, block, record)
        detail = _result_detail(part_of(record, "toolUseResult"))
        parsed.results.setdefault(as_name(block.get("tool_use_id")), Result(output, outcome, detail))
        if outcome == Outcome.REFUSED and (words := refusal_words(output, record)):
            event = _event(record, parsed, Kind.PROMPT, Author.PERSON, words)
            event.detail = {"via": "refusal"}
            yield number, event
    if text := strip_noise(text_in(blocks)):
        event = _event(record, parsed, *classify(text, record))
        if text.startswith("Implement the following plan:"):
            event.detail = {"plan": True}
        if event.author == Author.PERSON and is_scripted(record):
            event.detail = {"via": "headless"}
            parsed.headless = True
        yield 0, event


def _result_detail(result: Record) -> Record:
    """Return what a call's event keeps of the client's own record of the result."""
    detail = {
        "git": part_of(result, "gitOperation"),
        "answers": part_of(result, "answers"),
        "subagent": as_name(result.get("agentId")),
        "task": as_name(part_of(result, "task").get("id")),
    }
    return {name: shorten_input(value) for name, value in detail.items() if value}


def _attachment(record: Record, parsed: Parsed) -> NumberedEvents:
    """Of all attachments, only a prompt that was typed while the agent worked is an event."""
    attachment = part_of(record, "attachment")
    is_prompt = attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt"
    if is_prompt and (text := strip_noise(text_in(attachment.get("prompt")))):
        event = _event(record, parsed, *classify(text, record | attachment))
        event.detail = {"via": "queued"}
        yield 0, event


def _system(record: Record, parsed: Parsed) -> NumberedEvents:
    text = strip_noise(as_text(record.get("content")))
    if record.get("subtype") == "away_summary":
        recap = text.partition("(disable recaps")[0].strip()
        yield 0, _event(record, parsed, Kind.RECAP, Author.MACHINE, recap)
    elif record.get("subtype") == "local_command" and text.startswith("<command-"):
        yield 0, _event(record, parsed, *classify(text, record))


def _pull_request(record: Record, parsed: Parsed) -> NumberedEvents:
    event = _event(record, parsed, Kind.PULL_REQUEST, Author.MACHINE, as_text(record.get("prUrl")))
    event.detail = {"number": as_count(record.get("prNumber")), "repository": as_name(record.get("prRepository"))}
    yield 0, event


def _snapshot(record: Record, parsed: Parsed) -> NumberedEvents:
    snapshot = part_of(record, "snapshot")
    paths = map(parsed.relative_path, part_of(snapshot, "trackedFileBackups"))
    if files := sorted(filter(None, paths)):
        event = _event(record, parsed, Kind.SNAPSHOT, Author.MACHINE)
        event.timestamp = corrected_time(as_time(snapshot.get("timestamp")), parsed.clock, parsed.now)
        event.detail = {"files": files}
        yield 0, event


def _title(record: Record, parsed: Parsed) -> NumberedEvents:
    """A title is no event. Old clients say which session it is for only by the uuid of that session's last record."""
    parsed.custom_title = as_name(record.get("customTitle")) or parsed.custom_title
    parsed.title = as_name(record.get("aiTitle")) or parsed.title
    if leaf := as_name(record.get("leafUuid")):
        parsed.leaf_titles[leaf] = as_name(record.get("summary"))
    return iter(())


_EVENTS_BY_TYPE = {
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
