"""A conversation as plain text, for an LLM, for an agent and for the terminal."""

from collections.abc import Iterable

from sessions_app.transcripts import llm_tokens
from sessions_app.transcripts.events import Author, Event, Kind, Outcome
from sessions_app.transcripts.parsed import shorten
from sessions_app.transcripts.turns import split_turns

STEP_KINDS = (Kind.PROMPT, Kind.COMMAND, Kind.INTERRUPT, Kind.REPLY, Kind.TOOL)  # the events that a reader is shown
SPEAKERS: dict[str, str] = {Author.PERSON: "User", Author.AGENT: "Agent", Author.MACHINE: "Script"}
INTERRUPTED = "Interrupted."
OMITTED = "[… {} messages left out …]"
MAX_CALL = 300  # characters
MAX_OUTPUT = 400


def went_wrong(call: Event) -> bool:
    """Returns whether a tool call failed, or was refused or blocked."""
    return call.outcome not in (Outcome.OK, Outcome.PENDING)


def subject_of(call: Event) -> str:
    """Returns what a tool call was about. For an unknown tool, that is the first text in its input."""
    texts = (value for value in call.tool_input.values() if isinstance(value, str))
    return call.subject or next(texts, "")


def describe_call(call: Event) -> str:
    """Returns a tool call's name, outcome and subject, such as `Bash (failed): make test`."""
    name = f"{call.tool_name} ({call.outcome})" if went_wrong(call) else call.tool_name
    subject = subject_of(call)
    return f"{name}: {subject}" if subject else name


def step_text(event: Event, with_output: bool) -> str:
    """Returns a message after its speaker, or a tool call on one line and then, if wanted, its shortened output."""
    if event.kind == Kind.INTERRUPT:
        return INTERRUPTED
    if event.kind != Kind.TOOL:
        return f"{SPEAKERS[event.author]}: {event.text}"
    call = " ".join(describe_call(event)[:MAX_CALL].split())
    output = shorten(event.tool_output, MAX_OUTPUT) if with_output else ""
    return f"Tool {call}\n{output}".rstrip()


def conversation_text(
    events: Iterable[Event], encoding: llm_tokens.Encoding, per_message: int = 1000, per_session: int = 8000
) -> str:
    """Returns the main conversation within budgets of tokens, without the turns that the person rewound past.

    A conversation that is too long keeps its first message, which says what was wanted, and its end.
    """
    turns = [turn for turn in split_turns(events) if not turn.abandoned]
    steps = [event for turn in turns for event in (turn.prompt, *turn.events) if event and _is_step(event)]
    room = per_session - llm_tokens.count(OMITTED.format(len(steps)), encoding)
    first_then_newest = [*steps[:1], *reversed(steps[1:])]
    kept: list[str] = []
    for step in first_then_newest:
        text = step_text(step, with_output=step.outcome == Outcome.FAILED)
        text = llm_tokens.head_and_tail(text, min(per_message, per_session // 2), encoding)
        room -= llm_tokens.count(text, encoding) + 1
        if room < 0:
            break
        kept.append(text)
    left_out = len(steps) - len(kept)
    gap = [OMITTED.format(left_out)] if left_out else []
    return "\n".join([*kept[:1], *gap, *reversed(kept[1:])])


def _is_step(event: Event) -> bool:
    is_empty_reply = event.kind == Kind.REPLY and not event.text
    return event.kind in STEP_KINDS and not is_empty_reply
