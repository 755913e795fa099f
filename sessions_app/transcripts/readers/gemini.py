"""Gemini's records, of any version, to events. What it later rewinds or patches away is kept."""

import re
from collections.abc import Iterable

from sessions_app.common import tools
from sessions_app.common.agents import gemini
from sessions_app.transcripts.branches import branch_in, may_name_branch
from sessions_app.transcripts.decoding import as_object
from sessions_app.transcripts.event_keys import event_key
from sessions_app.transcripts.events import Author, Event, Kind, Outcome
from sessions_app.transcripts.fields import Record, as_count, as_dict, as_name, as_text, as_time, blocks_of
from sessions_app.transcripts.noise import strip_noise
from sessions_app.transcripts.parsed import Parsed, Result, Usage

_OWN_SHELL_LINE = re.compile(r"I ran the following shell command:\s*```\w*\n(.*?)\n```", re.DOTALL)  # …```sh\nls\n```
_MACHINE = re.compile(r"System: |Please continue\.$|I ran the following shell command:|Toldonce guard")  # System: …
_FILES_ATTACHED = "--- Content from referenced files ---"
_BLOCKED = ("Tool execution blocked", "Tool execution denied by policy", "Tool execution for")
_MAX_COPIES = 5000


def read(records: Iterable[Record], parsed: Parsed) -> None:
    reader = _Reader(parsed)
    for record in records:
        reader.take(record)
    reader.finish()


class _Reader:
    """A message is written again whenever it grows. Each part of it has its own key, and so is stored once."""

    def __init__(self, parsed: Parsed) -> None:
        self.parsed, self.state = parsed, parsed.state
        self.events: dict[int, Event] = {}

    def take(self, record: Record) -> None:
        if "sessionId" in record:
            self.state["agent"] = as_name(record["sessionId"]) if record.get("kind") == "subagent" else ""
        # Compression names the session anew, writes the kept turns again under new ids and without their tokens,
        # and then removes the old ones. Only that last record shows that what came between were copies.
        if "sessionId" in as_dict(record.get("$set")):
            self.state["copies"] = []
        elif isinstance(removed := as_dict(record.get("$patch")).get("removeIds"), list):
            self.parsed.withdrawn |= {key for name, key in self.state.pop("copies", []) if name not in removed}
        for message in gemini.messages_in(record):
            self.parsed.advance(as_time(message.get("timestamp")))
            if message.get("tokens") or len(self.state.get("copies", ())) > _MAX_COPIES:
                self.state.pop("copies", None)
            if message.get("type") == "user":
                self._user(message)
            elif message.get("type") == "gemini":
                self._reply(message)
            elif (text := _text(message.get("content"))) == "Request cancelled.":
                self._event(message, "", Kind.INTERRUPT, Author.PERSON, "[Request interrupted by user]")
            elif message.get("type") == "error":
                self._event(message, "", Kind.NOTICE, Author.MACHINE, text)

    def finish(self) -> None:
        self.parsed.events = [event for key, event in self.events.items() if key not in self.parsed.withdrawn]
        for event in self.parsed.events:  # the result stays listed, for a call that an earlier run has stored
            if event.kind == Kind.TOOL and (result := self.parsed.results.get(event.call_id)):
                result.apply(event)

    def _user(self, message: Record) -> None:
        if any("functionResponse" in part for part in blocks_of(message.get("content"))):
            return
        text = _text(message.get("displayContent")) or _text(message.get("content"))
        text = text.partition(_FILES_ATTACHED)[0].strip()
        if not text or text.startswith("<session_context>"):
            return
        if "<state_snapshot>" in text[:10_000] and text.startswith("<"):
            kind, author = Kind.COMPACTION, Author.MACHINE
        elif line := _OWN_SHELL_LINE.match(text):
            kind, author, text = Kind.COMMAND, Author.PERSON, "!" + line[1]
        elif _MACHINE.match(text):
            kind, author = Kind.NOTICE, Author.MACHINE
        elif self.state.get("agent"):
            kind, author = Kind.PROMPT, Author.AGENT
        else:
            kind, author = Kind.COMMAND if tools.is_own_command(text) else Kind.PROMPT, Author.PERSON
        self._event(message, "", kind, author, text)

    def _reply(self, message: Record) -> None:
        thoughts = blocks_of(message.get("thoughts"))
        thought = "\n\n".join(f"**{one.get('subject', '')}** {one.get('description', '')}" for one in thoughts)
        if thought:
            self._event(message, "thoughts", Kind.THINKING, Author.AGENT, thought)
        if text := _text(message.get("content")):
            self._event(message, "", Kind.REPLY, Author.AGENT, text)
        if tokens := as_dict(message.get("tokens")):
            read, written = (
                as_count(as_count(tokens.get(first)) + as_count(tokens.get(second)))
                for first, second in (("input", "tool"), ("output", "thoughts"))
            )
            if (event := self._event(message, "tokens", Kind.THINKING, Author.AGENT)).output_tokens == 0:
                self.parsed.spend(
                    event, Usage(as_name(message.get("model")), read, written, as_count(tokens.get("cached")))
                )
        for number, call in enumerate(blocks_of(message.get("toolCalls"))):
            native = as_name(call.get("name"))
            event = self._event(message, as_name(call.get("id")) or str(number), Kind.TOOL, Author.AGENT)
            if not event.call_id:
                self.parsed.set_call(event, native, *gemini.calls(native, call.get("args"), self.parsed.cwd)[0])
                event.call_id = as_name(call.get("id")) or event.uuid
            if call.get("status") in ("success", "error", "cancelled"):
                result = self.parsed.results.setdefault(event.call_id, _result(call, event))
                if event.command and may_name_branch(event.tool_input, self.parsed.cwd):
                    self.state["branch"] = branch_in(result.output) or self.state.get("branch", "")

    def _event(self, message: Record, part: str, kind: Kind, author: Author, text: str = "") -> Event:
        """The event for one part of a message: the first that was made for it, if this run has made one."""
        name = as_name(message.get("id")) or as_name(message.get("timestamp"))
        # A random id is the same message in any session, as in one that was resumed under another name.
        whole = event_key(name) if len(name) >= 32 else event_key(self.parsed.session, self.state.get("agent"), name)
        if (key := event_key(whole, part)) not in self.events:
            event = self.events[key] = self.parsed.add(key, kind, author, text)
            event.agent, event.branch = self.state.get("agent", ""), self.state.get("branch", "")
            event.message_id = f"{whole % 2**64:016x}" if message.get("type") == "gemini" else ""
        if "copies" in self.state and kind != Kind.COMPACTION and [name, key] not in self.state["copies"][-50:]:
            self.state["copies"].append([name, key])
        return self.events[key]


def _result(call: Record, event: Event) -> Result:
    responses = [tools.part_of(part, "functionResponse", "response") for part in blocks_of(call.get("result"))]
    text = "\n".join(tools.text_of(response, "error", "output") for response in responses)
    text = strip_noise(gemini.unwrapped(text.strip() or as_text(call.get("resultDisplay"))))
    detail: Record = {"subagent": child} if (child := as_name(call.get("agentId"))) else {}
    if call["status"] == "cancelled":
        return Result(text, Outcome.REFUSED, detail)
    if call["status"] == "error":
        return Result(text, Outcome.BLOCKED if text.startswith(_BLOCKED) else Outcome.FAILED, detail)
    if event.tool_name == tools.SHELL:  # a command that fails is still a call that succeeded
        code, text = gemini.command_result(text)
        if code:
            return Result(f"Exit code {code}\n{text}".strip(), Outcome.FAILED, detail)
    if event.tool_name == tools.QUESTION:
        given = as_dict(as_object(text).get("answers"))
        answers = {question: as_text(given.get(str(number))) for number, question in enumerate(event.questions)}
        detail |= {"answers": answers} if any(answers.values()) else {}
    return Result(text, Outcome.OK, detail)


def _text(content: object) -> str:
    parts = blocks_of([content] if isinstance(content, dict) else content)
    return strip_noise("\n".join(as_text(part.get("text")) for part in parts if not part.get("thought")))
