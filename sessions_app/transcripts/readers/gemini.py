"""Gemini's records, of any version, to events. What Gemini later rewinds or patches away is kept."""

import re
from collections.abc import Iterable

from sessions_app.common import tools
from sessions_app.common.agents import gemini
from sessions_app.common.json_lines import Record
from sessions_app.common.slash_commands import is_own_command
from sessions_app.common.tools import part_of
from sessions_app.transcripts.branches import branch_in, may_name_branch
from sessions_app.transcripts.decoding import as_object
from sessions_app.transcripts.events import INTERRUPTED, Author, Event, Kind, Outcome, event_key, key_as_uuid
from sessions_app.transcripts.fields import as_count, as_name, as_text, as_time, blocks_of
from sessions_app.transcripts.noise import strip_noise
from sessions_app.transcripts.parsed import Parsed, Result, TokenCounts

_TYPED_SHELL_LINE = re.compile(r"I ran the following shell command:\s*```\w*\n(.*?)\n```", re.DOTALL)  # …```sh\nls\n```
_MACHINE = re.compile(r"System: |Please continue\.$|I ran the following shell command:|Toldonce guard")  # System: …
_FILES_ATTACHED = "--- Content from referenced files ---"
_BLOCKED = ("Tool execution blocked", "Tool execution denied by policy", "Tool execution for")
_MAX_COPIES = 5000
_RANDOM_ID_LENGTH = 32


def read(records: Iterable[Record], parsed: Parsed) -> None:
    reader = _GeminiReader(parsed)
    for record in records:
        reader.read(record)
    reader.finish()


class _GeminiReader:
    """A message is written again whenever it grows. Each part of it has its own key, and so is stored once.

    `parsed.state` holds the subagent's id as `agent`, the `branch`, and during a compression the possible `copies`.
    """

    def __init__(self, parsed: Parsed) -> None:
        self.parsed = parsed
        self.state = parsed.state
        self.events: dict[int, Event] = {}  # by key

    def read(self, record: Record) -> None:
        if "sessionId" in record:
            self.state["agent"] = as_name(record["sessionId"]) if record.get("kind") == "subagent" else ""
        self._follow_compression(record)
        for message in gemini.messages_in(record):
            self.parsed.advance_clock(as_time(message.get("timestamp")))
            if message.get("tokens") or len(self.state.get("copies", ())) > _MAX_COPIES:  # it was no compression
                self.state.pop("copies", None)
            if message.get("type") == "user":
                self._read_user(message)
            elif message.get("type") == "gemini":
                self._read_reply(message)
            elif _text(message.get("content")) == "Request cancelled.":
                self._event(message, "", Kind.INTERRUPT, Author.PERSON, INTERRUPTED)
            elif message.get("type") == "error":
                self._event(message, "", Kind.NOTICE, Author.MACHINE, _text(message.get("content")))

    def finish(self) -> None:
        self.parsed.events = [event for key, event in self.events.items() if key not in self.parsed.withdrawn]
        for event in self.parsed.events:  # a result stays in `results`, in case an earlier run has stored its call
            if event.kind == Kind.TOOL and (result := self.parsed.results.get(event.call_id)):
                result.apply(event)

    def _follow_compression(self, record: Record) -> None:
        """Withdraw the turns that a compression wrote again.

        Compression names the session anew, writes the kept turns again under new ids and without their tokens, and
        then removes the old ones. Only that last record shows that what came between were copies.
        """
        removed = part_of(record, "$patch").get("removeIds")
        if "sessionId" in part_of(record, "$set"):
            self.state["copies"] = []
        elif isinstance(removed, list):
            copies = self.state.pop("copies", [])
            self.parsed.withdrawn |= {key for message_id, key in copies if message_id not in removed}

    def _read_user(self, message: Record) -> None:
        if any("functionResponse" in part for part in blocks_of(message.get("content"))):
            return
        text = _text(message.get("displayContent")) or _text(message.get("content"))
        text = text.partition(_FILES_ATTACHED)[0].strip()
        if text and not text.startswith("<session_context>"):
            self._event(message, "", *self._classify(text))

    def _classify(self, text: str) -> tuple[Kind, Author, str]:
        """Return the kind and the author of a message in the user's role, and the words to keep."""
        if text.startswith("<") and "<state_snapshot>" in text[:10_000]:
            return Kind.COMPACTION, Author.MACHINE, text
        if shell_line := _TYPED_SHELL_LINE.match(text):
            return Kind.COMMAND, Author.PERSON, "!" + shell_line[1]
        if _MACHINE.match(text):
            return Kind.NOTICE, Author.MACHINE, text
        if self.state.get("agent"):
            return Kind.PROMPT, Author.AGENT, text
        return Kind.COMMAND if is_own_command(text) else Kind.PROMPT, Author.PERSON, text

    def _read_reply(self, message: Record) -> None:
        if thoughts := blocks_of(message.get("thoughts")):
            text = "\n\n".join(f"**{one.get('subject', '')}** {one.get('description', '')}" for one in thoughts)
            self._event(message, "thoughts", Kind.THINKING, Author.AGENT, text)
        if text := _text(message.get("content")):
            self._event(message, "", Kind.REPLY, Author.AGENT, text)
        if counts := part_of(message, "tokens"):
            event = self._event(message, "tokens", Kind.THINKING, Author.AGENT)
            if not event.output_tokens:
                self.parsed.set_usage(event, _usage(as_name(message.get("model")), counts))
        for number, call in enumerate(blocks_of(message.get("toolCalls"))):
            self._read_call(message, number, call)

    def _read_call(self, message: Record, number: int, call: Record) -> None:
        call_id = as_name(call.get("id"))
        event = self._event(message, call_id or str(number), Kind.TOOL, Author.AGENT)
        if not event.call_id:
            native_name = as_name(call.get("name"))
            [(name, arguments)] = gemini.calls(native_name, call.get("args"), self.parsed.cwd)
            self.parsed.set_call(event, native_name, name, arguments)
            event.call_id = call_id or event.uuid
        if call.get("status") in ("success", "error", "cancelled"):
            result = self.parsed.results.setdefault(event.call_id, _result(call, event))
            if event.command and may_name_branch(event.tool_input, self.parsed.cwd):
                self.state["branch"] = branch_in(result.output) or self.state.get("branch", "")

    def _event(self, message: Record, part: str, kind: Kind, author: Author, text: str = "") -> Event:
        """Return the event for one part of a message, which is added unless this run has seen that part already."""
        message_id = as_name(message.get("id")) or as_name(message.get("timestamp"))
        if len(message_id) >= _RANDOM_ID_LENGTH:  # the same message in any session, such as a resumed copy
            message_key = event_key(message_id)
        else:
            message_key = event_key(self.parsed.session, self.state.get("agent"), message_id)
        key = event_key(message_key, part)
        if key not in self.events:
            event = self.parsed.add_event(key, kind, author, text)
            event.agent = self.state.get("agent", "")
            event.branch = self.state.get("branch", "")
            event.message_id = key_as_uuid(message_key) if message.get("type") == "gemini" else ""
            self.events[key] = event
        copies = self.state.get("copies")
        if copies is not None and kind != Kind.COMPACTION and [message_id, key] not in copies[-50:]:
            copies.append([message_id, key])
        return self.events[key]


def _usage(llm: str, counts: Record) -> TokenCounts:
    return TokenCounts(
        llm,
        input_tokens=as_count(as_count(counts.get("input")) + as_count(counts.get("tool"))),
        output_tokens=as_count(as_count(counts.get("output")) + as_count(counts.get("thoughts"))),
        cached_tokens=as_count(counts.get("cached")),
    )


def _result(call: Record, event: Event) -> Result:
    responses = [part_of(part, "functionResponse", "response") for part in blocks_of(call.get("result"))]
    text = "\n".join(tools.text_of(response, "error", "output") for response in responses)
    text = strip_noise(gemini.unwrapped(text.strip() or as_text(call.get("resultDisplay"))))
    subagent = as_name(call.get("agentId"))
    detail: Record = {"subagent": subagent} if subagent else {}
    if call["status"] == "cancelled":
        return Result(text, Outcome.REFUSED, detail)
    if call["status"] == "error":
        return Result(text, Outcome.BLOCKED if text.startswith(_BLOCKED) else Outcome.FAILED, detail)
    if event.tool_name == tools.SHELL:  # to Gemini, a command that fails is still a call that succeeded
        code, text = gemini.command_result(text)
        if code:
            return Result(f"Exit code {code}\n{text}".strip(), Outcome.FAILED, detail)
    if event.tool_name == tools.QUESTION:
        by_number = part_of(as_object(text), "answers")
        answers = {question: as_text(by_number.get(str(number))) for number, question in enumerate(event.questions)}
        if any(answers.values()):
            detail["answers"] = answers
    return Result(text, Outcome.OK, detail)


def _text(content: object) -> str:
    parts = blocks_of([content] if isinstance(content, dict) else content)
    return strip_noise("\n".join(as_text(part.get("text")) for part in parts if not part.get("thought")))
