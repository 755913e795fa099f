"""A guard's patterns as a person gave them: reading them, saying them in words, and checking that they can trip."""

import re
from collections.abc import Callable
from typing import Self

from learning.models.guards import Guard
from sessions_app.common.errors import UserError
from sessions_app.common.guards.judge import runs
from sessions_app.common.guards.matcher import program_of
from sessions_app.common.guards.record import Patterns, quoted
from sessions_app.common.repository import relative_path
from sessions_app.common.shell.syntax import parse
from sessions_app.transcripts.redaction import redact

FIELDS = Patterns._fields
MAX_PATTERN = 500
MAX_PATTERNS = 20  # in one field

_CHOICE_BAR = re.compile(r"(?<=[^|])\|(?=[^|])")  # the bar in `main|master`, which is no pipe
_REGEX_SYNTAX = re.compile(r"\.[*+]--?\w| \.[*+] -|\w\$$")  # git push.*--force, git push .* -f, git push$


class Description(Patterns):
    """A guard's patterns, with what only the server does to them."""

    @classmethod
    def from_dict(cls, given: object) -> Self:
        """Read a mapping in which each field is a text or a list of texts. Other keys are ignored."""
        if not isinstance(given, dict):
            raise UserError(f"A guard is an object with some of {', '.join(FIELDS)}.")
        found = {}
        for name in FIELDS:
            value = given.get(name) or []
            values = [value] if isinstance(value, str) else value
            if not isinstance(values, list | tuple) or not all(isinstance(one, str) for one in values):
                raise UserError(f"A guard's `{name}` is a list of texts.")
            found[name] = tuple(values)
        return cls(**found)

    @classmethod
    def of(cls, guard: Guard) -> Self:
        """Return the description of a stored guard."""
        return cls.from_dict(guard.patterns)

    def __bool__(self) -> bool:
        """Return whether any field has a pattern."""
        return any(self)

    def __str__(self) -> str:
        """Return words such as "the command `git commit`, on the branch `main`"."""
        if self.is_finish:
            parts = [f"finishing a turn that edited, without a successful {quoted(self.require, 'and')}"]
        else:
            parts = [self._watched_in_words()]
            if self.unless:
                parts.append(f"unless it is {quoted(self.unless)}")
            if self.require:
                parts.append(f"without a successful {quoted(self.require, 'and')} first")
        if self.on_branch:
            parts.append(f"on the branch {quoted(self.on_branch)}")
        return ", ".join(parts)

    def _watched_in_words(self) -> str:
        parts = []
        if self.commands:
            containing = f" containing {quoted(self.containing)}" if self.containing else ""
            parts.append(f"the command {quoted(self.commands)}{containing}")
        if self.paths:
            parts.append(f"the path {quoted(self.paths)}")
        if self.contents:
            parts.append(f"the content {quoted(self.contents)}")
        return ", or ".join(parts)

    def joined(self, other: Self) -> Self:
        """Return a description that has, in each field, this one's patterns and then the other's."""
        fields = [tuple(dict.fromkeys(mine + theirs)) for mine, theirs in zip(self, other, strict=True)]
        return type(self)(*fields)

    def checked(self) -> Self:
        """Return the description as it is stored. Raises UserError if it could never trip, and so fail in silence."""
        tidy = self._replace(**{name: _checked_field(name, patterns) for name, patterns in self._asdict().items()})
        tidy._check_combination()
        return tidy

    def _check_combination(self) -> None:
        """Raise UserError if the fields, each sound by itself, make no sense together."""
        if not (self.commands or self.paths or self.contents or self.require):
            raise UserError("A guard needs a command, a path or content to watch for, or a command to require.")
        if self.containing and not self.commands:
            raise UserError(
                "`containing` narrows a command, and there is none. For text written to a file, use `content`."
            )
        if self.unless and not (self.commands or self.paths):
            raise UserError("`unless` is an exception to a command or a path, and there is neither.")
        if self.require and (self.paths or self.contents):
            raise UserError("`require` goes with a command, or alone. Guard paths and content in a rule of their own.")
        for command in self.commands:
            for exception in self.unless:
                if _covers(exception, command):
                    raise UserError(
                        f"Every `{command}` is also `{exception}`, so with that exception it would never match."
                    )
            for required in self.require:
                if _covers(command, required):
                    raise UserError(f"The guard would stop `{required}` itself, so that could never succeed first.")


def _covers(wide: str, narrow: str) -> bool:
    """Return whether the command pattern `wide` matches the plainest lines that `narrow` does.

    `git push -f|--force` has two such lines, one for each choice.
    """
    choices_by_word = [word.split("|") for word in narrow.lstrip("=").split()]
    for number in range(max(map(len, choices_by_word))):
        line = " ".join(choices[min(number, len(choices) - 1)] for choices in choices_by_word)
        if not runs(wide, line):
            return False
    return True


def _checked_field(name: str, patterns: tuple[str, ...]) -> tuple[str, ...]:
    """Return one field's patterns, tidied and without repeats. Raises UserError for a pattern that cannot work."""
    if len(patterns) > MAX_PATTERNS:
        raise UserError(f"A guard's `{name}` holds at most {MAX_PATTERNS} patterns.")
    for pattern in patterns:
        if not pattern.strip() or len(pattern) > MAX_PATTERN or not pattern.replace("\t", "").isprintable():
            raise UserError(f"A pattern is one line of 1 to {MAX_PATTERN} characters.")
        if redact(pattern) != pattern:
            raise UserError("That pattern holds what looks like a secret, and secrets are never stored.")
    return tuple(dict.fromkeys(map(_CHECK_BY_FIELD[name], patterns)))


def _checked_command(pattern: str) -> str:
    words = pattern.split()
    plain = [_CHOICE_BAR.sub("", word) for word in words]
    if [command.words for command in parse(" ".join(plain))] != [plain]:
        raise UserError(
            f"`{pattern}`: a command pattern is one program and the words that follow it, such as `git push --force`, "
            "with no quotes, operators, redirections or variable prefixes."
        )
    if not program_of(pattern) or words[0].startswith("-") or set(words[0]) & set("*?^$[|"):
        raise UserError(f"`{pattern}`: a command pattern starts with the name of one program, written out.")
    if _REGEX_SYNTAX.search(pattern):
        raise UserError(
            f"`{pattern}`: a pattern is no regular expression. Give just the words; others may come between them."
        )
    return " ".join(words)


def _checked_path(pattern: str) -> str:
    glob = pattern.strip()
    if glob.startswith(("/", "~", "!", "$")) or "\\" in glob or ".." in glob.split("/") or not glob.strip("./"):
        raise UserError(f"`{glob}`: a path pattern is relative to the repository, such as `src/gen/**` or `*.lock`.")
    if ("{" in glob and "," in glob) or "|" in glob or glob.startswith("^") or glob.endswith("$"):
        raise UserError(f"`{glob}`: a path pattern knows only `*`, `?` and `**`. Give several patterns for a choice.")
    # `relative_path` drops a prefix such as `.claude/worktrees/NAME`, so no path that is judged starts with one.
    first_folder = glob.removeprefix("./").partition("/")[0]
    if not relative_path(f"{glob}/x", "/").startswith(first_folder):
        raise UserError(f"`{glob}`: a worktree's files are judged by their paths inside that worktree.")
    return glob


def _checked_branch(pattern: str) -> str:
    glob = pattern.strip().removeprefix("refs/heads/")
    if not glob or set(glob) & set(" \t~^:[\\|,{") or glob.startswith(("-", "!")):
        raise UserError(f"`{pattern}`: a branch pattern is one name, with `*` and `?`, such as `main` or `release/*`.")
    return glob


# For each field, the function that checks and tidies one of its patterns. Literal text is kept as it is.
_CHECK_BY_FIELD: dict[str, Callable[[str], str]] = {
    "commands": _checked_command,
    "paths": _checked_path,
    "contents": str,
    "containing": str,
    "unless": _checked_command,
    "on_branch": _checked_branch,
    "require": _checked_command,
    "require_edit": _checked_path,
    "only_in": _checked_path,
    "not_in": _checked_path,
}
