"""Reading and changing an agent's settings files. What is not changed stays as the user wrote it, comments too."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sessions_app.common.commented_json import comments_in, without_comments

Json = dict[str, Any]
_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"\s*")


class Unusable(Exception):
    """A settings file cannot be read or written."""


def read_text(file: Path) -> str:
    try:
        return file.read_bytes().decode("utf-8-sig") if file.exists() else ""
    except (OSError, ValueError) as error:
        raise Unusable(f"{file} cannot be read ({error}).") from None


def write_text(file: Path, text: str, private: bool = False) -> None:
    """Replace the file in one step. A `private` one holds a token."""
    file = file.resolve()  # a link into someone's dotfiles stays a link
    draft = file.with_name(f".{file.name}.toldonce")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(0o600)
        draft.write_bytes(text.encode(errors="backslashreplace"))
        if file.exists() and not private:
            shutil.copymode(file, draft)
        draft.replace(file)
    except OSError as error:
        raise Unusable(f"{file} cannot be written ({error.strerror}).") from None


def read_json(file: Path, comments: bool = False) -> Json:
    text = without_comments(read_text(file)) if comments else read_text(file)
    try:
        value = json.loads(text.rstrip() or "{}")
    except ValueError as error:
        raise Unusable(f"{file} is not valid JSON ({error}).") from None
    if not isinstance(value, dict):
        raise Unusable(f"{file} does not hold a JSON object.")
    return value


def write_json(file: Path, value: Json, private: bool = False) -> None:
    if (text := changed_to(before := read_text(file), value)) != before:
        write_text(file, text, private)


def changed_to(text: str, value: Json) -> str:
    """JSON text, which may hold comments, edited as little as it takes to hold `value`."""
    if not without_comments(text).strip():
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    document = _Document(text)
    start = document.skip_space(0)
    edited, end = document.edit(start, value)
    return text[:start] + edited + text[end:]


@dataclass
class _Member:
    """One of an object or a list, by offsets: the space and comments before it, its key, and its value."""

    key: str | None
    value: Any
    space_at: int
    key_at: int
    value_at: int
    end: int
    comma_at: int


class _Document:
    def __init__(self, text: str) -> None:
        self.text, self.bare = text, without_comments(text)
        self.newline = "\r\n" if "\r\n" in text else "\n"

    def skip_space(self, at: int) -> int:
        found = _SPACE.match(self.bare, at)
        return found.end() if found else at

    def edit(self, start: int, new: Any) -> tuple[str, int]:
        """The text for `new` in place of the value at `start`, and where that value ends."""
        old, end = _DECODER.raw_decode(self.bare, start)
        if old == new:
            return self.text[start:end], end
        indent = self._indent_at(start)
        if type(old) is not type(new) or not isinstance(old, dict | list):
            return self._dumped(new, indent), end
        members = self._members(start)
        waiting = list(new.items()) if isinstance(new, dict) else [(None, item) for item in new]
        parts, spare = [], ""  # `spare` has the comments of removed members
        for number, member in enumerate(members):
            space = self._joined(spare, self.text[member.space_at : member.key_at])
            if (place := _successor(member, members[number + 1 :], waiting)) is None:
                inside = comments_in(self.text[member.key_at : member.comma_at])
                spare = space + "".join(comment + self.newline for comment in inside)
            else:
                value, spare = self.edit(member.value_at, waiting.pop(place)[1])[0], ""
                after = self.text[member.end : member.comma_at] if number + 1 < len(members) else ""
                parts.append(space + self.text[member.key_at : member.value_at] + value + after)
        last = members[-1].end if members else start + 1
        tail = self._joined(spare, self.text[last : end - 1])
        inner = self._indent_at(members[0].key_at) if members else indent
        inner += "  " if inner == indent else ""
        for key, value in waiting:
            name = "" if key is None else f"{json.dumps(key)}: "
            parts.append(f"{tail.rstrip()}{self.newline}{inner}{name}{self._dumped(value, inner)}")
            tail = self.newline + indent
        return self.text[start] + ",".join(parts) + (tail if parts or tail.strip() else "") + self.text[end - 1], end

    def _members(self, start: int) -> list[_Member]:
        members, space_at = [], start + 1
        while self.bare[key_at := self.skip_space(space_at)] not in "]}":
            key, value_at = None, key_at
            if self.bare[start] == "{":
                key, colon = _DECODER.raw_decode(self.bare, key_at)
                value_at = self.skip_space(self.skip_space(colon) + 1)
            value, end = _DECODER.raw_decode(self.bare, value_at)
            members.append(_Member(key, value, space_at, key_at, value_at, end, comma_at := self.skip_space(end)))
            if self.bare[comma_at] != ",":
                members[-1].comma_at = end
                break
            space_at = comma_at + 1
        return members

    def _joined(self, spare: str, space: str) -> str:
        """The comments in `spare`, then `space`. A `//` comment must still end its line."""
        return (spare.rstrip() if space.startswith(self.newline) or not spare.strip() else spare) + space

    def _indent_at(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip())]

    def _dumped(self, value: Any, indent: str) -> str:
        return json.dumps(value, indent=2, ensure_ascii=False).replace("\n", self.newline + indent)


def _successor(member: _Member, later: list[_Member], waiting: list[tuple[str | None, Any]]) -> int | None:
    """Which of the `waiting` keys and values takes a member's place; None if it is removed."""
    if member.key is not None:
        return next((place for place, (key, _) in enumerate(waiting) if key == member.key), None)
    if not waiting or type(first := waiting[0][1]) is not type(member.value):
        return None
    return 0 if first == member.value or all(first != other.value for other in later) else None
