"""Codex's records, of any version, to events."""

import re
from collections.abc import Iterable
from datetime import timedelta

from sessions_app.common import side_files
from sessions_app.common.agents import codex
from sessions_app.common.json_lines import Record
from sessions_app.common.slash_commands import is_own_command
from sessions_app.common.tools import part_of
from sessions_app.transcripts.events import INTERRUPTED, Author, Event, Kind, event_key
from sessions_app.transcripts.fields import as_count, as_name, as_text, as_time, blocks_of
from sessions_app.transcripts.noise import strip_noise
from sessions_app.transcripts.parsed import Parsed, TokenCounts
from sessions_app.transcripts.readers.codex_calls import CodexCalls

_CALL_TYPES = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call", "tool_search_call")
_OUTPUT_TYPES = ("function_call_output", "custom_tool_call_output", "tool_search_output")
_END_TYPES = ("exec_command_end", "patch_apply_end", "CommandExecution", "FileChange")
_IMPORTED_TURN = "external-import-turn-"  # starts the id of a turn that Codex copied from Claude Code
_INIT_PROMPT = "Generate a file named AGENTS.md that serves as a contributor guide"  # what `/init` sends starts so
_AFTER_EDITOR_CONTEXT = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)  # ## My request for Codex:
_TYPED_SHELL_LINE = re.compile(r"<user_shell_command>\s*<command>(.*?)</command>", re.DOTALL)  # …<command>ls</command>


def read(records: Iterable[Record], parsed: Parsed) -> None:
    reader = _CodexReader(parsed)
    for record in records:
        reader.read(record)
    parsed.events = [event for event in parsed.events if event.key not in parsed.withdrawn]


class _CodexReader:
    """Everything that is remembered between records is in `parsed.state`, which is stored with the file's cursor:

    - `thread`, `agent`, `headless`, `cwd`, `model`, `branch`: what the header and later settings say
    - `notes_ends`: this version of Codex notes how each command of a script ended
    - `own_from`, `copied_at`, `has_turns`: where copied history ends; see `_is_copied`
    - `stamp`, `alike`: the latest timestamp, and how many events of each kind have had it
    - `reply`, `answered`: the id of the agent's current reply, and whether a prompt or an output has ended that reply
    - `spent`: the total of tokens so far
    - `automation`: a schedule started the thread; `prompted`: it has had its first prompt
    - `importing`: the current turn is one that Codex imported from another agent
    - `reviewing`: a `/review` is running
    """

    def __init__(self, parsed: Parsed) -> None:
        self.parsed = parsed
        self.state = parsed.state
        self.state.setdefault("cwd", parsed.cwd)
        self.calls = CodexCalls(parsed, self._add_event)

    def read(self, record: Record) -> None:
        if record.get("type") == side_files.RECORD_TYPE and record.get("name") == codex.THREAD_NAME:
            self.parsed.custom_title = as_name(record.get("text"))
            return
        item = part_of(record.get("payload", record))
        if header := codex.header(record):
            self._read_header(header, record)
        elif self._is_copied(record, item):
            self._read_copied(record, item)
            return
        else:
            self.state.pop("copied_at", None)
        if "copied_at" not in self.state:
            self._advance_clock(record)
        kind = record.get("type")
        if kind == "turn_context":
            self._read_settings(item)
        elif kind == "event_msg":
            self._read_note(part_of(item, "item") if item.get("type") == "item_completed" else item)
        elif kind == "compacted":
            summary = as_text(item.get("message")) or "The context was compacted."
            self._add_event(Kind.COMPACTION, Author.MACHINE, summary)
        elif kind == "response_item" or "payload" not in record:
            self._read_item(item, has_envelope="payload" in record)

    def _advance_clock(self, record: Record) -> None:
        if timestamp := as_time(record.get("timestamp")):
            self.parsed.advance_clock(timestamp)
            if timestamp.isoformat() != self.state.get("stamp"):
                self.state |= {"stamp": timestamp.isoformat(), "alike": {}}

    def _read_header(self, header: Record, record: Record) -> None:
        """The first header is the file's own. That of another thread starts history that was copied from it."""
        thread = as_name(header.get("id"))
        if "thread" not in self.state:
            self.state |= {
                "thread": thread,
                "agent": thread if codex.is_subagent(header) else "",
                "headless": header.get("source") == "exec",
                "automation": header.get("thread_source") == "automation",
                "own_from": as_count(header.get("subagent_history_start_ordinal")),
                "notes_ends": "ordinal" in record,
            }
        if thread == self.state["thread"]:
            self._read_settings(header)
            self.state["branch"] = as_name(part_of(header, "git").get("branch"))
        else:
            self.state["copied_at"] = as_name(record.get("timestamp"))

    def _is_copied(self, record: Record, item: Record) -> bool:
        """Return whether a record is history that a fork, a subagent or a resumed copy took from another thread.

        The copy starts at the other thread's header. It ends at the ordinal that the file states, else at the first
        turn that began after the file did, else, in a file without turns, after the second that copying took.
        """
        if own_from := self.state.get("own_from"):
            return "ordinal" in record and as_count(record["ordinal"]) < own_from
        if "copied_at" not in self.state:
            return False
        if item.get("type") == "task_started" and item.get("turn_id"):
            self.state["has_turns"] = True
            return as_text(item["turn_id"]) < as_text(self.state["thread"])  # both ids start with their time
        copied_at = as_time(self.state["copied_at"])
        timestamp = as_time(record.get("timestamp"))
        if "has_turns" in self.state or not copied_at or not timestamp:
            return True
        return timestamp - copied_at <= timedelta(seconds=1)

    def _read_copied(self, record: Record, item: Record) -> None:
        """Copied history counts in the thread where it began. Only its settings and its total of tokens carry on."""
        if item.get("type") == "token_count" and item.get("info"):
            self.state["spent"] = _total_tokens(item)
        elif record.get("type") == "turn_context":
            self._read_settings(item)

    def _read_settings(self, settings: Record) -> None:
        for name in ("cwd", "model"):
            if value := as_text(settings.get(name)):
                self.state[name] = value[:600]

    def _read_note(self, note: Record) -> None:
        """Read one of Codex's notes of what happened. Most only repeat an item of the conversation."""
        kind = note.get("type")
        if kind in ("user_message", "UserMessage"):
            self._read_prompt(as_text(note.get("message")) or _text(note.get("content")))
        elif kind == "task_started":
            self.state["importing"] = as_text(note.get("turn_id")).startswith(_IMPORTED_TURN)
        elif kind == "token_count":
            self._read_usage(note)
        elif kind in _END_TYPES:
            self.calls.read_end(note)
        elif kind == "turn_aborted" and note.get("reason") == "interrupted" and not self.state.get("agent"):
            self._add_event(Kind.INTERRUPT, Author.PERSON, INTERRUPTED)
        elif kind in ("entered_review_mode", "EnteredReviewMode"):
            self._add_event(Kind.COMMAND, Author.PERSON, f"/review {as_text(note.get('user_facing_hint'))}".strip())
            self.state["reviewing"] = True
        elif kind in ("exited_review_mode", "ExitedReviewMode"):
            self.state["reviewing"] = False
        elif kind == "thread_settings_applied":
            self._read_settings(part_of(note, "thread_settings"))
        elif kind == "thread_name_updated" and not self.state.get("agent"):
            self.parsed.title = as_name(note.get("thread_name"))
        elif kind == "error":
            self._add_event(Kind.NOTICE, Author.MACHINE, as_text(note.get("message")))

    def _read_item(self, item: Record, has_envelope: bool) -> None:
        """Read an item of the conversation. Developer messages, which carry what hooks said, are passed over."""
        kind = item.get("type")
        if kind in _CALL_TYPES:
            self.calls.read_call(item)
        elif kind in _OUTPUT_TYPES:
            self.calls.read_output(item)
            self.state["answered"] = True
        elif kind == "reasoning":
            if text := _text(item.get("summary")) or _text(item.get("content")):
                self._add_event(Kind.THINKING, Author.AGENT, text)
        elif kind == "agent_message":  # between an agent and its subagent
            self._add_event(Kind.NOTICE, Author.MACHINE, strip_noise(_text(item.get("content"))))
        elif item.get("role") == "assistant":
            self._add_event(Kind.REPLY, Author.AGENT, strip_noise(_text(item.get("content"))))
        elif item.get("role") == "user":
            text = _text(item.get("content"))
            self._read_settings({"cwd": codex.cwd_in(text)})
            if shell_line := _TYPED_SHELL_LINE.match(text):
                self._add_event(Kind.COMMAND, Author.PERSON, "!" + shell_line[1].strip())
            elif not has_envelope:  # later formats note what was typed, and send much else in this role
                self._read_prompt(text)

    def _read_prompt(self, text: str) -> None:
        if text.lstrip().startswith("#"):
            text = _AFTER_EDITOR_CONTEXT.split(text, maxsplit=1)[-1]
        text = strip_noise(text)
        self.state["answered"] = True
        if not text or text.startswith(codex.MACHINE_TEXT):
            return
        if self.state.get("reviewing"):
            self._add_event(Kind.NOTICE, Author.MACHINE, text)
        elif self.state.get("agent"):
            self._add_event(Kind.PROMPT, Author.AGENT, text)
        else:
            text = "/init" if text.startswith(_INIT_PROMPT) else text
            event = self._add_event(Kind.COMMAND if is_own_command(text) else Kind.PROMPT, Author.PERSON, text)
            self._mark_if_not_typed(event)

    def _mark_if_not_typed(self, prompt: Event) -> None:
        """Mark a prompt that a schedule or a script sent, and its session if no person has joined it."""
        is_first = not self.state.get("prompted")
        self.state["prompted"] = True
        if codex.is_scheduled(prompt.text) or (is_first and self.state.get("automation")):
            prompt.kind = Kind.NOTICE  # it keeps a prompt's key, so it replaces a stored event that took it for one
            prompt.author = Author.MACHINE
            if is_first:
                self.state["automation"] = True
                self.parsed.headless = True
        elif self.state.get("headless"):
            prompt.detail = {"via": "headless"}
            self.parsed.headless = True
        elif self.state.get("automation"):
            self.parsed.headless = False

    def _read_usage(self, note: Record) -> None:
        """Codex repeats its count of tokens, so only a count whose total has moved stands for a request."""
        if not note.get("info") or _total_tokens(note) == self.state.get("spent"):
            return
        self.state["spent"] = _total_tokens(note)
        counts = part_of(note, "info", "last_token_usage")
        usage = TokenCounts(
            as_name(self.state.get("model")),
            input_tokens=as_count(counts.get("input_tokens")),
            output_tokens=as_count(counts.get("output_tokens")),
            cached_tokens=as_count(counts.get("cached_input_tokens")),
            cache_write_tokens=as_count(counts.get("cache_write_input_tokens")),
        )
        if usage.input_tokens or usage.output_tokens:
            self.state["answered"] = False  # the count is for the current reply, though its calls have been answered
            self.parsed.set_usage(self._add_event(Kind.THINKING, Author.AGENT), usage)
            self.state["reply"] = ""

    def _add_event(self, kind: Kind, author: Author, text: str = "") -> Event:
        """Records have no ids, so an event is known by its time and its place among those of its kind and time."""
        alike = self.state.setdefault("alike", {})
        alike[kind.value] = alike.get(kind.value, 0) + 1
        thread = self.state.get("thread") or self.parsed.session
        key = event_key(thread, self.state.get("stamp"), kind, alike[kind.value])
        event = self.parsed.add_event(key, kind, author, text)
        if self.state.get("importing"):  # it counts in the session that it was copied from
            self.parsed.withdrawn.add(key)
        event.agent = self.state.get("agent", "")
        event.branch = self.state.get("branch", "")
        if author == Author.AGENT and kind != Kind.PROMPT:
            if self.state.pop("answered", False) or not self.state.get("reply"):
                self.state["reply"] = event.uuid
            event.message_id = self.state["reply"]
        return event


def _text(content: object) -> str:
    texts = (as_text(block.get("text")) for block in blocks_of(content))
    return "\n".join(filter(None, texts))


def _total_tokens(token_count: Record) -> list[int]:
    """Return a thread's running totals, in a form that is small enough to store and compare."""
    totals = part_of(token_count, "info", "total_token_usage")
    return [count for _, count in sorted(totals.items())[:10] if type(count) is int]
