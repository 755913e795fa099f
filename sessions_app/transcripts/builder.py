"""A conversation as plain text for a model to read, within token budgets."""

from collections.abc import Iterable

from sessions_app.transcripts import tokens
from sessions_app.transcripts.events import Event, Kind, Outcome
from sessions_app.transcripts.turns import split_turns

OMITTED = "[… {} messages left out …]"


def build_transcript(
    events: Iterable[Event], encoding: tokens.Encoding, per_message: int = 1000, per_session: int = 8000
) -> str:
    """Too long a conversation keeps its first message, which says what was wanted, and its end."""
    turns = [turn for turn in split_turns(events) if not turn.abandoned]
    lines = [line for turn in turns for event in (turn.prompt, *turn.events) if event and (line := _line(event))]
    room = per_session - tokens.count(OMITTED.format(len(lines)), encoding)
    kept: list[str] = []
    for line in lines[:1] + lines[:0:-1]:
        cut = tokens.head_and_tail(line, min(per_message, per_session // 2), encoding)
        room -= tokens.count(cut, encoding) + 1
        if room < 0:
            break
        kept.append(cut)
    gap = [OMITTED.format(len(lines) - len(kept))] if len(kept) < len(lines) else []
    return "\n".join(kept[:1] + gap + kept[:0:-1])


def _line(event: Event) -> str:
    if event.typed or event.kind == Kind.COMMAND:
        return f"User: {event.text}"
    if event.kind == Kind.REPLY and event.text:
        return f"Agent: {event.text}"
    if event.kind == Kind.TOOL:
        call = f"Tool {event.tool_name}: {event.subject[:200]}"
        if event.outcome == Outcome.FAILED:
            return f"{call} (failed: {event.tool_output[:300]})"
        return f"{call} ({event.outcome})" if event.outcome in (Outcome.REFUSED, Outcome.BLOCKED) else call
    return ""
