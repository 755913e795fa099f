"""Codex's records, of any version, to events. The archive keeps what this passes over."""

import re
from collections.abc import Iterable
from datetime import timedelta

from sessions_app.common import tools
from sessions_app.common.agents import codex
from sessions_app.transcripts.event_keys import event_key
from sessions_app.transcripts.events import Author, Event, Kind
from sessions_app.transcripts.fields import Record, as_count, as_dict, as_name, as_text, as_time, blocks_of
from sessions_app.transcripts.noise import strip_noise
from sessions_app.transcripts.parsed import Parsed, Usage
from sessions_app.transcripts.readers.codex_calls import Calls

_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call", "tool_search_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output", "tool_search_output")
_ENDS = ("exec_command_end", "patch_apply_end", "CommandExecution", "FileChange")
_INIT = "Generate a file named AGENTS.md that serves as a contributor guide"  # how the prompt behind `/init` starts
_AFTER_EDITOR_CONTEXT = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)  # ## My request for Codex:
_OWN_SHELL_LINE = re.compile(r"<user_shell_command>\s*<command>(.*?)</command>", re.DOTALL)  # …<command>ls</command>


def read(records: Iterable[Record], parsed: Parsed) -> None:
    reader = _Reader(parsed)
    for record in records:
        reader.take(record)


class _Reader:
    """All that it remembers from one record to the next is in `parsed.state`."""

    def __init__(self, parsed: Parsed) -> None:
        self.parsed, self.state = parsed, parsed.state
        self.state.setdefault("cwd", parsed.cwd)
        self.calls = Calls(parsed, self._event)

    def take(self, record: Record) -> None:
        item = as_dict(record.get("payload", record))
        kind = as_name(record.get("type"))
        if header := codex.header(record):
            self._header(header, record)
        elif self._is_copied(record, item):
            return
        if "copied_at" not in self.state and (stamp := as_time(record.get("timestamp"))):
            self.parsed.advance(stamp)
            if (name := stamp.isoformat()) != self.state.get("stamp"):
                self.state |= {"stamp": name, "alike": {}}
        if kind == "turn_context":
            self._settings(item)
        elif kind == "event_msg":
            self._note(as_dict(item.get("item")) if item.get("type") == "item_completed" else item)
        elif kind == "compacted":
            self._event(Kind.COMPACTION, Author.MACHINE, as_text(item.get("message")) or "The context was compacted.")
        elif kind == "response_item" or "payload" not in record:
            self._item(item, bare="payload" not in record)

    def _header(self, header: Record, record: Record) -> None:
        thread = as_name(header.get("id"))
        if "thread" not in self.state:
            self.state |= {"thread": thread, "agent": thread if codex.is_subagent(header) else ""}
            self.state["headless"] = header.get("source") == "exec"
            self.state["own_from"] = as_count(header.get("subagent_history_start_ordinal"))
            self.state["notes_ends"] = "ordinal" in record
        if thread != self.state["thread"]:
            self.state["copied_at"] = as_name(record.get("timestamp"))
        else:
            self._settings(header)
            self.state["branch"] = as_name(as_dict(header.get("git")).get("branch"))

    def _is_copied(self, record: Record, item: Record) -> bool:
        """Whether a record is history that a fork, a subagent or a resumed copy took over. It counts where it began.

        The copy starts at the other session's header. It ends at the stated ordinal, else at the first turn begun
        after this file (ids start with the time), else, in files without turns, after the second that copying took.
        """
        if own_from := self.state.get("own_from"):
            copied = as_count(record.get("ordinal")) < own_from and "ordinal" in record
        elif "copied_at" not in self.state:
            return False
        elif item.get("type") == "task_started" and item.get("turn_id"):
            self.state["has_turns"] = True
            copied = as_text(item["turn_id"]) < self.state["thread"]
        else:
            began, stamp = as_time(self.state["copied_at"]), as_time(record.get("timestamp"))
            copied = "has_turns" in self.state or not began or not stamp or stamp - began <= timedelta(seconds=1)
        if not copied:
            self.state.pop("copied_at", None)
        elif item.get("type") == "token_count" and item.get("info"):
            self.state["spent"] = _total(item)
        elif record.get("type") == "turn_context":
            self._settings(item)
        return copied

    def _settings(self, given: Record) -> None:
        self.state |= {name: text[:600] for name in ("cwd", "model") if (text := as_text(given.get(name)))}

    def _note(self, item: Record) -> None:
        """Take one of Codex's notes of what happened. Most only repeat an item of the conversation."""
        kind = item.get("type")
        if kind in ("user_message", "UserMessage"):
            self._prompt(as_text(item.get("message")) or _text(item.get("content")))
        elif kind == "token_count":
            self._usage(item)
        elif kind in _ENDS:
            self.calls.end(item)
        elif kind == "turn_aborted" and item.get("reason") == "interrupted" and not self.state.get("agent"):
            self._event(Kind.INTERRUPT, Author.PERSON, "[Request interrupted by user]")
        elif kind in ("entered_review_mode", "EnteredReviewMode"):
            self._event(Kind.COMMAND, Author.PERSON, f"/review {as_text(item.get('user_facing_hint'))}".strip())
            self.state["reviewing"] = True
        elif kind in ("exited_review_mode", "ExitedReviewMode"):
            self.state["reviewing"] = False
        elif kind == "thread_settings_applied":
            self._settings(as_dict(item.get("thread_settings")))
        elif kind == "thread_name_updated" and not self.state.get("agent"):
            self.parsed.title = as_name(item.get("thread_name"))
        elif kind == "error":
            self._event(Kind.NOTICE, Author.MACHINE, as_text(item.get("message")))

    def _item(self, item: Record, bare: bool) -> None:
        """Take an item of the conversation. Developer messages, which carry what hooks said, are passed over."""
        kind, role = item.get("type"), item.get("role")
        if kind in _CALLS:
            self.calls.start(item)
        elif kind in _OUTPUTS:
            self.calls.answer(item)
            self.state["answered"] = True
        elif kind == "reasoning":
            if text := _text(item.get("summary")) or _text(item.get("content")):
                self._event(Kind.THINKING, Author.AGENT, text)
        elif kind == "agent_message":  # between an agent and its subagent
            self._event(Kind.NOTICE, Author.MACHINE, strip_noise(_text(item.get("content"))))
        elif role == "assistant":
            self._event(Kind.REPLY, Author.AGENT, strip_noise(_text(item.get("content"))))
        elif role == "user":
            text = _text(item.get("content"))
            self._settings({"cwd": codex.cwd_in(text)})
            if line := _OWN_SHELL_LINE.match(text):
                self._event(Kind.COMMAND, Author.PERSON, "!" + line[1].strip())
            elif bare:  # later formats note what was typed, and much else comes in this role
                self._prompt(text)

    def _prompt(self, text: str) -> None:
        text = strip_noise(_AFTER_EDITOR_CONTEXT.split(text, 1)[-1] if text.lstrip().startswith("#") else text)
        self.state["answered"] = True
        if not text or text.startswith(codex.MACHINE_TEXT):
            return
        if self.state.get("reviewing"):
            self._event(Kind.NOTICE, Author.MACHINE, text)
        elif self.state.get("agent"):
            self._event(Kind.PROMPT, Author.AGENT, text)
        else:
            text = "/init" if text.startswith(_INIT) else text
            event = self._event(Kind.COMMAND if tools.is_own_command(text) else Kind.PROMPT, Author.PERSON, text)
            if self.state.get("headless"):
                event.detail, self.parsed.headless = {"via": "headless"}, True

    def _usage(self, item: Record) -> None:
        """Codex repeats its count of tokens, so only one whose total has moved stands for a request."""
        if not item.get("info") or _total(item) == self.state.get("spent"):
            return
        self.state["spent"] = _total(item)
        last = tools.part_of(item, "info", "last_token_usage")
        read, cached, stored, written = (
            as_count(last.get(f"{name}_tokens")) for name in ("input", "cached_input", "cache_write_input", "output")
        )
        if read or written:
            self.state["answered"] = False  # it belongs to the reply so far, though that reply's calls have ended
            event = self._event(Kind.THINKING, Author.AGENT)
            self.parsed.spend(event, Usage(self.state.get("model", "")[:200], read, written, cached, stored))
            self.state["reply"] = ""

    def _event(self, kind: Kind, author: Author, text: str = "") -> Event:
        """Records have no ids, so an event is known by its time and its place among those of its kind and time."""
        alike = self.state.setdefault("alike", {})
        alike[kind.value] = alike.get(kind.value, 0) + 1
        thread = self.state.get("thread") or self.parsed.session
        event = self.parsed.add(event_key(thread, self.state.get("stamp"), kind, alike[kind.value]), kind, author, text)
        event.agent, event.branch = self.state.get("agent", ""), self.state.get("branch", "")
        if author == Author.AGENT and kind != Kind.PROMPT:
            if self.state.pop("answered", False) or not self.state.get("reply"):
                self.state["reply"] = event.uuid
            event.message_id = self.state["reply"]
        return event


def _text(content: object) -> str:
    return "\n".join(text for block in blocks_of(content) if (text := as_text(block.get("text"))))


def _total(token_count: Record) -> list[int]:
    total = tools.part_of(token_count, "info", "total_token_usage")
    return [count for _, count in sorted(total.items())[:10] if type(count) is int]
