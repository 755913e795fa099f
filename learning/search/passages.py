"""Cutting a session into the passages that search finds and shows."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from sessions_app.common import tools
from sessions_app.common.colours import strip_colours
from sessions_app.common.shell.commands import commands
from sessions_app.common.shell.looking import only_looks
from sessions_app.transcripts.events import Author, Event, Kind, Outcome, event_key

SIZE = 1000  # characters
TEXT_START = 10_000  # of one event; past this it is a pasted log
TEXT_END = 2_000  # where the question about a paste is
MAX_SUBJECT = 300
FAILURE_ENDS = 400  # of a failed call's output, from its start and from its end
MAX_ERROR_LINES = 3  # the last in an output
MAX_ERROR_LINE = 200
# "KeyError: 'id'", "error[E0308]: mismatched types", "FAILED test_cart.py", "rg: command not found"
_ERROR_SIGN = re.compile(
    r"(?:[Ee]rror|Exception|fatal|panic)(?:\[\w+\]| TS\d+)?: \S|ERROR|ERR!|FAIL|command not found|Permission denied"
)
_PROSE_INPUTS = ("description", "plan", "message")
_TAG = re.compile(r"</?[a-z]+-[a-z-]+(?: [^<>]{0,200})?>")  # <task-notification>, </task-id>
_RELAYED = ("<teammate-message", "<task-notification")


class Role(StrEnum):
    TITLE = "title"
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"


# People remember what they said better than what the agent said, and that better than what it ran.
WEIGHTS = {Role.TITLE: 2.0, Role.USER: 2.0, Role.ASSISTANT: 1.0, Role.TOOL: 0.5}


@dataclass(slots=True)
class Excerpt:
    """A passage that is not stored yet."""

    role: Role
    uuid: str  # of the record that it starts in
    text: str
    starts: list[tuple[int, int]] = field(default_factory=list)  # the offset in `text` and the key of each event

    @property
    def key(self) -> int:
        return event_key(self.role.value, self.uuid, self.text, self.starts)


def cut(events: Iterable[Event]) -> list[Excerpt]:
    """Returns the passages of a session. Neighbouring events of one role and turn are joined, and long ones split."""
    excerpts: list[Excerpt] = []
    unfinished: dict[tuple[str, Role], Excerpt] = {}  # by subagent and role, the passage that may still grow
    for event in events:
        role, text = _role_and_text(event)
        if role == Role.USER:  # a new turn ends all passages but the subagents'
            unfinished = {(agent, its_role): excerpt for (agent, its_role), excerpt in unfinished.items() if agent}
        for piece in _pieces(unicodedata.normalize("NFC", _ends(text, TEXT_START, TEXT_END))):
            last = unfinished.get((event.agent, role))
            if last and len(last.text) + len(piece) < SIZE:
                last.starts.append((len(last.text) + 1, event.key))
                last.text += "\n" + piece
            else:
                excerpts.append(Excerpt(role, event.uuid, piece, [(0, event.key)]))
                unfinished[event.agent, role] = excerpts[-1]
    return excerpts


def _role_and_text(event: Event) -> tuple[Role, str]:
    if event.kind == Kind.TOOL:
        return Role.TOOL, _text_of_call(event)
    if event.author == Author.PERSON and event.kind != Kind.INTERRUPT:
        return Role.USER, event.text
    if event.kind in (Kind.REPLY, Kind.RECAP) or event.detail.get("plan"):
        return Role.ASSISTANT, event.text
    if event.kind in (Kind.PROMPT, Kind.PULL_REQUEST, Kind.COMPACTION) or event.text.startswith(_RELAYED):
        return Role.TOOL, _TAG.sub(" ", event.text)
    return Role.TOOL, ""


def _text_of_call(call: Event) -> str:
    """Returns a call's subject, prose and error. Its code and other output would match any query."""
    if call.tool_name.startswith(tools.OWN_PREFIX):  # or each search would find the session that made it
        return ""
    lines = [call.subject[:MAX_SUBJECT], *(call.tool_input.get(name) for name in _PROSE_INPUTS)]
    if isinstance(answers := call.detail.get("answers"), dict):
        lines += [f"{question} {answer}" for question, answer in answers.items()]
    if call.outcome == Outcome.FAILED:
        ends = _ends(strip_colours(call.tool_output), FAILURE_ENDS, FAILURE_ENDS)
        lines += [ends, *(line for line in _error_lines(call) if line not in ends)]
    elif call.tool_name in tools.SUBAGENT_TOOLS:
        lines.append(call.tool_output)
    elif call.tool_name in tools.SHELL_TOOLS and (errors := _error_lines(call)):  # a pipe hides the exit status
        is_only_reading = all(map(only_looks, commands(tools.command_of(call.tool_name, call.tool_input))))
        lines += [] if is_only_reading else errors
    return "\n".join(dict.fromkeys(line for line in lines if isinstance(line, str) and line))


def _error_lines(call: Event) -> list[str]:
    lines = (line.strip()[:MAX_ERROR_LINE] for line in strip_colours(call.tool_output).splitlines())
    return list(filter(_ERROR_SIGN.search, lines))[-MAX_ERROR_LINES:]


def _ends(text: str, start: int, end: int) -> str:
    """Returns `text`, or of a longer one its first `start` and its last `end` characters."""
    return text if len(text) <= start + end else f"{text[:start]}\n…\n{text[-end:]}"


def _pieces(text: str) -> Iterator[str]:
    """Yields `text` in pieces of at most `SIZE`, cut at a paragraph, line, sentence or word where possible."""
    while text := text.strip():
        end = len(text)
        if end > SIZE:
            breaks = (text.rfind(mark, SIZE // 2, SIZE) for mark in ("\n\n", "\n", ". ", "。", " "))
            end = next((at + 1 for at in breaks if at > 0), SIZE)
        yield text[:end].rstrip()
        text = text[end:]
