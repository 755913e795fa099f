"""Taking out of a transcript what its session did in an ignored folder. Such a call keeps its name and its outcome.

The three agents' records are read alike: a call or a result is any object with the keys below, however deep it lies.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from sessions_app.common import pieces
from sessions_app.common.agents import AGENTS
from sessions_app.common.json_lines import Record
from sessions_app.common.shell.folders import absolute_path
from sessions_app.common.shell.words import with_previous
from sessions_app.common.side_files import SideFile

NOTE = "[not kept: in an ignored folder]"

_ID_KEYS = ("tool_use_id", "call_id", "toolUseID", "id")
_ARGUMENT_KEYS = ("input", "arguments", "args", "action", "command", "changes", "invocation")
_RESULT_KEYS = ("output", "aggregated_output", "result", "response")
_KEPT_KEYS = (*_ID_KEYS, "type", "name", "namespace", "status", "timestamp", "agentId")
_FOLDER_KEYS = ("cwd", "workdir", "working_directory", "dir_path", "directory")
_PROSE_KEYS = ("content", "old_string", "new_string", "edits", "todos", "plan", "questions", "description")
_QUOTED = re.compile(r"\"([^\"\n]+)\"|'([^'\n]+)'|File: (.+)")  # "my notes.md", or a patch's `Add File: my notes.md`
_WORD = re.compile(r"(?:\\ |[^\s\"'`;&|<>()=,:\\])+")  # cat, ../client/a.md, my\ notes.md
_LISTED_FILE = re.compile(r"^(?:File: )?([^\s:]*/[^\s:]+)", re.M)  # client/a.md:3:text, as grep prints it
# How a later call asks for more of an output: `running with session ID 4711`, `saved to: …/tool-results/b7x2k9q.txt`
_HANDLE = re.compile(r"(?:\bID:? |session_id\W+|tool-results/)([\w-]+)")
_HANDLE_USED = re.compile(r"(?:_id\W+|tool-results/|tasks/)([\w-]+)")  # "session_id": 4711, …/tasks/b7x2k9q.output
_MAX_PATH = 1000  # characters

IsIgnored = Callable[[str], bool]  # given a file or a folder, in full


def read_pieces(
    path: str, cwd: str, is_ignored: IsIgnored | None, offset: int, fingerprint: int
) -> Iterator[pieces.Piece]:
    """Yield a transcript's pieces without what was done in ignored folders. Their cursors are still the file's."""
    withholder = None
    for piece in pieces.read_pieces(path, offset, fingerprint):
        if is_ignored and not withholder:
            withholder = Withholder(cwd, is_ignored)
            for earlier in pieces.read_pieces(path, 0, 0):  # a result may be for a call before the cursor
                if earlier.offset >= piece.offset:
                    break
                withholder.apply(earlier.data[: piece.offset - earlier.offset])
        if withholder:
            piece.data = withholder.apply(piece.data)
        yield piece


def side_files(provider: str, path: str, cwd: str, is_ignored: IsIgnored | None) -> list[SideFile]:
    """Return a transcript's side files, without the saved outputs of calls in ignored folders."""
    found = AGENTS[provider].side_files(path)
    if not (is_ignored and found):
        return found
    withheld: set[str] = set()
    for transcript in (path, *AGENTS[provider].companions(path)):
        withholder = Withholder(cwd, is_ignored)
        for piece in pieces.read_pieces(transcript, 0, 0):
            withholder.apply(piece.data)
        withheld |= withholder.call_ids | withholder.handles
    return [file for file in found if withheld.isdisjoint(re.split(r"[/.]", file.name))]


def touches(arguments: object, cwd: str, is_ignored: IsIgnored) -> bool:
    """Return whether a call that is made in `cwd` runs in an ignored folder, or names a path in one."""
    texts = list(_texts(arguments))
    folders = [cwd, *(absolute_path(text, cwd) for key, text in texts if key in _FOLDER_KEYS)]
    paths = set(folders)
    for _, text in texts:
        words = [word.replace("\\ ", " ") for word in _WORD.findall(text)]
        for previous, word in with_previous(words):
            paths.update(absolute_path(word, folder) for folder in folders[-3:])
            if previous in ("cd", "pushd", "-C"):
                folders.append(absolute_path(word, folders[-1]))
        with_spaces = [text, *("".join(groups) for groups in _QUOTED.findall(text))]
        paths.update(absolute_path(path, folders[-1]) for path in with_spaces)
    return any(is_ignored(path) for path in paths if 0 < len(path) < _MAX_PATH)


class Withholder:
    """Rewrites the lines of one transcript, which must be given in order."""

    def __init__(self, cwd: str, is_ignored: IsIgnored) -> None:
        self.cwd = cwd
        self.is_ignored = is_ignored
        self.call_ids: set[str] = set()
        self.handles: set[str] = set()  # of the withheld calls' running processes and saved outputs

    def apply(self, data: bytes) -> bytes:
        """Return as many lines as `data` has. A line with nothing to withhold is unchanged."""
        return b"\n".join(map(self._line, data.split(b"\n")))

    def _line(self, line: bytes) -> bytes:
        text = line.decode("utf-8-sig", "replace")
        try:
            record = json.loads(text, strict=False)
            if isinstance(record, dict):
                return json.dumps(record).encode() if self._withhold_record(record) else line
        except (ValueError, RecursionError):
            pass
        # A damaged line is archived as it is, so one that may hold such a call is left out.
        is_suspect = any(call_id in text for call_id in self.call_ids) or touches(text, self.cwd, self.is_ignored)
        return b"" if is_suspect else line

    def _withhold_record(self, record: Record) -> bool:
        """Change a record in place, and return whether there was anything to withhold."""
        settings = record.get("payload") if record.get("type") == "turn_context" else record
        if isinstance(settings, dict) and isinstance(settings.get("cwd"), str):
            self.cwd = settings["cwd"]
        changed = self._withhold_calls(record)
        # Claude Code's own copies: of a result, of a running call's progress, and of the files that it looked at.
        if changed or str(record.get("parentToolUseID")) in self.call_ids:
            record.pop("toolUseResult", None)
            record.pop("data", None)
            changed = True
        for key in ("attachment", "snapshot"):
            part = record.get(key)
            is_copy = isinstance(part, dict) and part.get("type") != "queued_command"
            if is_copy and touches(part, self.cwd, self.is_ignored):
                record[key] = {}
                changed = True
        return changed

    def _withhold_calls(self, value: object) -> bool:
        if isinstance(value, dict) and self._is_withheld(value):
            self.handles.update(_HANDLE.findall(json.dumps(value)))
            value.update({key: _blank(key, item) for key, item in value.items() if key not in _KEPT_KEYS})
            return True
        children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        return sum(map(self._withhold_calls, children)) > 0

    def _is_withheld(self, item: Record) -> bool:
        call_id = next((item[key] for key in _ID_KEYS if isinstance(item.get(key), str)), "")
        if "uuid" in item or not (call_id or "name" in item):  # a whole record, or no call at all
            return False
        if call_id in self.call_ids:
            return True
        arguments = {key: item[key] for key in (*_ARGUMENT_KEYS, "cwd") if key in item}
        with suppress(KeyError, TypeError, ValueError):
            arguments["arguments"] = json.loads(arguments["arguments"])  # Codex gives them as JSON text
        continues_one = self.handles and self.handles & set(_HANDLE_USED.findall(json.dumps(arguments)))
        if continues_one or (arguments and touches(arguments, self.cwd, self.is_ignored)) or self._lists_one(item):
            self.call_ids |= {call_id} - {""}
            return True
        return False

    def _lists_one(self, result: Record) -> bool:
        """Return whether a result lists an ignored file, as a search from a folder above may."""
        keys = ("content",) if "tool_use_id" in result else _RESULT_KEYS
        texts = (text for _, text in _texts([result.get(key) for key in keys]))
        paths = {absolute_path(path, self.cwd) for text in texts for path in _LISTED_FILE.findall(text)}
        return any(self.is_ignored(path) for path in paths if 0 < len(path) < _MAX_PATH)


def _texts(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Yield each text that may name a path, with its key. What is written to a file or said to a person does not."""
    if isinstance(value, str):
        yield key, value.removeprefix("file://")
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, key)
    elif isinstance(value, dict):
        for name, item in value.items():
            if "/" in name:  # changes are keyed by their files
                yield "", name
            if name not in _PROSE_KEYS:
                yield from _texts(item, name)


def _blank(key: str, value: Any) -> Any:
    if key in ("content", "output", "resultDisplay"):
        return NOTE
    return type(value)() if isinstance(value, str | list | dict) else value
