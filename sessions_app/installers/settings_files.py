"""Reading and writing an agent's settings files."""

import json
import re
import stat
from collections import defaultdict
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from sessions_app.common.commented_json import COMMENT, STRING, without_comments
from sessions_app.common.errors import UserError
from sessions_app.common.files import write_atomically

Json = dict[str, Any]
_TOKEN = re.compile(rf"{STRING}|(?P<comment>{COMMENT})|[\w.+-]+|[{{}}\[\]]")  # "key", // note, -1.5, true, {


class SettingsFileError(UserError):
    """An agent's settings file cannot be read or written."""


def read_text(file: Path) -> str:
    """Returns the file's text, or "" if there is no such file."""
    try:
        return file.read_bytes().decode("utf-8-sig") if file.exists() else ""
    except (OSError, ValueError) as error:
        raise SettingsFileError(f"{file} cannot be read ({error}).") from None


def write_text(file: Path, text: str, private: bool = False) -> None:
    """Replaces the file in one step. It keeps its permissions, unless it is `private` because it holds a token."""
    file = file.resolve()  # a link into someone's dotfiles stays a link
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        mode = stat.S_IMODE(file.stat().st_mode) if file.exists() and not private else 0o600
        write_atomically(file, text.encode(errors="backslashreplace"), mode=mode)
    except OSError as error:
        raise SettingsFileError(f"{file} cannot be written ({error.strerror}).") from None


def read_json(file: Path, allow_comments: bool = False) -> Json:
    text = read_text(file)
    if allow_comments:
        text = without_comments(text)
    try:
        value = json.loads(text.rstrip() or "{}")
    except ValueError as error:
        raise SettingsFileError(f"{file} is not valid JSON ({error}).") from None
    if not isinstance(value, dict):
        raise SettingsFileError(f"{file} does not hold a JSON object.")
    return value


def write_json(file: Path, value: Json, private: bool = False) -> None:
    """Saves `value`, indented as the agents do it and with the file's comments. An unchanged file is not touched."""
    if value != read_json(file, allow_comments=True):
        text = json.dumps(value, indent=2, ensure_ascii=False)
        write_text(file, copy_comments(read_text(file), text) + "\n", private)


def copy_comments(old: str, new: str) -> str:
    """Returns the JSON text `new` with the comments of `old`, each on a line above the value that it was about."""
    old_tokens, comments = _tokens_and_comments(old)
    if not comments:
        return new
    lines = new.split("\n")
    new_tokens, line_of_token = [], []
    for number, line in enumerate(lines):
        for token in _TOKEN.finditer(line):
            new_tokens.append(token[0])
            line_of_token.append(number)
    line_of_token.append(len(lines))  # for comments after the last token

    matches = SequenceMatcher(None, old_tokens, new_tokens, autojunk=False).get_matching_blocks()
    comments_above = defaultdict(list)
    for position, comment in comments:
        # If its token is gone, a comment goes with the next token that remains.
        match = next((match for match in matches if position < match.a + match.size), matches[-1])
        comments_above[line_of_token[match.b + max(0, position - match.a)]].append(comment)

    result = []
    for number, line in enumerate(lines):
        indent = line.removesuffix(line.lstrip())
        result += [indent + comment for comment in comments_above[number]]
        result.append(line)
    return "\n".join(result + comments_above[len(lines)])


def _tokens_and_comments(text: str) -> tuple[list[str], list[tuple[int, str]]]:
    """Returns the JSON's tokens, and each comment with the position of the token that it is about.

    That is the token before the comment if the two share a line, and otherwise the token after it.
    """
    tokens: list[str] = []
    comments = []
    token_end = 0
    for found in _TOKEN.finditer(text):
        if not found["comment"]:
            tokens.append(found[0])
            token_end = found.end()
        elif tokens and "\n" not in text[token_end : found.start()]:
            comments.append((len(tokens) - 1, found[0]))
        else:
            comments.append((len(tokens), found[0]))
    return tokens, comments
