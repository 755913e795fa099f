"""A guard's patterns as a person gave them: reading them, and checking that they can trip."""

import re
from collections.abc import Callable
from math import prod
from typing import Self

from learning.guards.expressions import checked_text
from learning.models.guards import Guard
from sessions_app.common.errors import UserError
from sessions_app.common.guards.judge import runs
from sessions_app.common.guards.matcher import path_matches, program_of
from sessions_app.common.guards.record import REGEX_PREFIX, Patterns, alternatives
from sessions_app.common.repository import relative_path
from sessions_app.common.shell.syntax import parse
from sessions_app.transcripts.redaction import MARK, redact

FIELDS = Patterns._fields
MAX_PATTERN = 500
MAX_CHOICES = 200  # commands that the `a|b` of one pattern may stand for, since the hook tries each
MAX_PATTERNS = 20  # in one field

_CHOICE_BAR = re.compile(r"(?<=[^|])\|(?=[^|])")  # the bar in `main|master`, which is no pipe
_CHOICE_OF_PROGRAMS = re.compile(r"(?P<exact>=?)(?P<programs>[\w./-]+(\|[\w./-]+)+)(?P<rest> .+)")
_REGEX_SYNTAX = re.compile(r"\.[*+]--?\w| \.[*+] -|\w\$$")  # git push.*--force, git push .* -f, git push$
# mcp__github__create_issue, WebFetch, /review
_AGENTS_OWN = re.compile(r"mcp__.*|Web(Fetch|Search)|Bash|Read|Edit|Write|Grep|Glob|Task|Agent|Skill|/[\w:-]+")
_DATA_FILE = re.compile(r".*\.(mdx?|rst|txt|json|toml|ya?ml|lock|xml|html|css|sql)|CHANGELOG|README|.*/")  # NEWS.md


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
        return cls.from_dict(guard.patterns)

    def __bool__(self) -> bool:
        """Return whether any field has a pattern."""
        return any(self)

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
        if not (self.commands or self.paths or self.contents or self.has_requirements):
            raise UserError("A guard needs a command, a path or content to watch for, or something to require.")
        if self.containing and not self.commands:
            raise UserError(
                "`containing` narrows a command, and there is none. For text written to a file, use `content`."
            )
        if self.unless and not (self.commands or self.paths):
            raise UserError("`unless` is an exception to a command or a path, and there is neither.")
        if self.has_requirements and (self.paths or self.contents):
            raise UserError("`require` goes with a command, or alone. Guard paths and content in a rule of their own.")
        if (self.only_in and not self._watches_files) or (self.not_in and not (self._watches_files or self.paths)):
            raise UserError(
                "`in` and `not in` choose the files that content or a requirement is about, and there is neither."
            )
        for globs in (self.only_in, self.paths):
            if globs and all(_is_left_out(glob, self.not_in) for glob in globs):
                raise UserError(f"`not in` leaves out all of `{globs[0]}`, so the guard would never match.")
        for command in self.commands:
            self._check_command_can_trip(command)

    @property
    def _watches_files(self) -> bool:
        return bool(self.contents) or self.has_requirements

    def _check_command_can_trip(self, command: str) -> None:
        for exception in self.unless:
            if not exception.startswith(REGEX_PREFIX) and _covers(exception, command):
                raise UserError(f"Every `{command}` is also `{exception}`, so the guard would never match.")
        for required in self.require:
            stopped = [one for one in alternatives(required) if _covers(command, one) and not self._excepts(one)]
            if stopped == alternatives(required):
                raise UserError(f"The guard would stop `{required}` itself, so that could never succeed first.")

    def _excepts(self, command: str) -> bool:
        return any(one.startswith(REGEX_PREFIX) or _covers(one, command) for one in self.unless)


def _is_left_out(glob: str, not_in: tuple[str, ...]) -> bool:
    """Return whether `not_in` takes in every file of a glob, as `src/` does those of `src/api/*.py`."""
    any_file = glob.replace("**", "\0/\0")
    return glob in not_in or ("/" in glob and any(path_matches(other, any_file) for other in not_in))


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
    if name in ("commands", "unless"):
        patterns = tuple(one for pattern in patterns for one in _for_each_program(pattern))
    if len(patterns) > MAX_PATTERNS:
        raise UserError(f"A guard's `{name}` holds at most {MAX_PATTERNS} patterns.")
    for pattern in patterns:
        if not pattern.strip() or len(pattern) > MAX_PATTERN or not pattern.replace("\t", "").isprintable():
            raise UserError(f"A pattern is one line of 1 to {MAX_PATTERN} characters.")
        if MARK in redact(pattern):  # a laptop has redacted it already
            raise UserError("That pattern holds what looks like a secret, and secrets are never stored.")
    return tuple(dict.fromkeys(map(_CHECK_BY_FIELD[name], patterns)))


def _for_each_program(pattern: str) -> list[str]:
    """Return `npm|yarn install` as two patterns. A bare `curl|sh` may mean a pipe, so it is left to be refused."""
    if not (choice := _CHOICE_OF_PROGRAMS.fullmatch(pattern.strip())):
        return [pattern]
    return [f"{choice['exact']}{program}{choice['rest']}" for program in choice["programs"].split("|")]


def _checked_command(pattern: str) -> str:
    words = pattern.split()
    if pattern.startswith(REGEX_PREFIX):
        raise UserError(f"`{pattern}`: only `content`, `containing` and `unless` take a regular expression.")
    if prod(word.count("|") + 1 for word in words) > MAX_CHOICES:
        raise UserError(f"`{pattern}` stands for more than {MAX_CHOICES} commands. Split it into several patterns.")
    if _AGENTS_OWN.fullmatch(words[0].partition("(")[0]):
        raise UserError(
            f"`{words[0]}` is one of the agent's tools or commands, and a guard sees only shell commands and edits. "
            "Use the agent's own permissions for it."
        )
    if _DATA_FILE.fullmatch(words[0]):
        raise UserError(
            f"`{words[0]}` is a file, and no command. Guard it with --path, or demand an edit with --require-edit."
        )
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


def _checked_requirement(pattern: str) -> str:
    if not all(alternatives(pattern)):
        raise UserError(f"`{pattern}`: give a command on each side of `||`.")
    return " || ".join(_checked_command(one) for either in alternatives(pattern) for one in _for_each_program(either))


def _checked_exception(pattern: str) -> str:
    return checked_text(pattern) if pattern.startswith(REGEX_PREFIX) else _checked_command(pattern)


def _checked_path(pattern: str) -> str:
    glob = pattern.strip()
    if glob.startswith(("/", "~", "!", "$")) or "\\" in glob or ".." in glob.split("/") or not glob.strip("./"):
        raise UserError(f"`{glob}`: a path pattern is relative to the repository, as in `src/gen/**` or `./go.mod`.")
    if ("{" in glob and "," in glob) or "|" in glob or glob.startswith(("^", REGEX_PREFIX)) or glob.endswith("$"):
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


# For each field, the function that checks and tidies one of its patterns.
_CHECK_BY_FIELD: dict[str, Callable[[str], str]] = {
    "commands": _checked_command,
    "paths": _checked_path,
    "contents": checked_text,
    "containing": checked_text,
    "unless": _checked_exception,
    "on_branch": _checked_branch,
    "require": _checked_requirement,
    "require_edit": _checked_path,
    "only_in": _checked_path,
    "not_in": _checked_path,
}
