"""What a guard checks, as plain data, and whether it could ever trip."""

import re
from dataclasses import asdict, dataclass, fields, replace
from typing import Self

from learning.models.guards import Guard
from sessions_app.common.errors import UserError
from sessions_app.common.guards.judge import runs
from sessions_app.common.guards.matcher import program_of
from sessions_app.common.repository import relative_path
from sessions_app.common.shell.syntax import simple_commands
from sessions_app.transcripts.redaction import redact

MAX_PATTERN = 500
MAX_PATTERNS = 20  # in one field
# The field that a stored guard's `kind` and `pattern` are the first entry of.
FIELD_OF_KIND = {"command": "commands", "path": "paths", "content": "contents", "finish": "require"}


@dataclass(frozen=True)
class Description:
    """A whole guard but for its mode. Any one of `commands`, `paths` and `contents` trips it; the rest narrow that."""

    commands: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    contents: tuple[str, ...] = ()
    containing: tuple[str, ...] = ()  # a command matches only if its line holds one of these, in any case
    unless: tuple[str, ...] = ()  # a command that also matches one of these passes
    on_branch: tuple[str, ...] = ()
    require: tuple[str, ...] = ()  # all must have succeeded since the last edit: before `commands`, or the finish

    @classmethod
    def from_dict(cls, given: object) -> Self:
        """Take the fields of a mapping, each a text or a list of texts. Other keys are passed over."""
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
    def single(cls, kind: str, pattern: str) -> Self:
        if kind not in FIELD_OF_KIND:
            raise UserError(f"A guard's kind is one of {', '.join(FIELD_OF_KIND)}.")
        return cls(**{FIELD_OF_KIND[kind]: (pattern,)})

    @classmethod
    def of(cls, guard: Guard) -> Self:
        name = FIELD_OF_KIND[guard.kind]
        return cls.from_dict(guard.more | {name: [guard.pattern, *guard.more.get(name, [])]})

    def __bool__(self) -> bool:
        return any(asdict(self).values())

    def __str__(self) -> str:
        """Such as "the command `git commit`, on the branch `main`"."""
        if self.is_finish:
            parts = [f"finishing a turn that edited, without a successful {_quoted(self.require, 'and')}"]
        else:
            holding = f" containing {_quoted(self.containing)}" if self.containing else ""
            watched = [
                self.commands and f"the command {_quoted(self.commands)}{holding}",
                self.paths and f"the path {_quoted(self.paths)}",
                self.contents and f"the content {_quoted(self.contents)}",
            ]
            parts = [", or ".join(part for part in watched if part)]
            parts += [f"unless it is {_quoted(self.unless)}"] if self.unless else []
            parts += [f"without a successful {_quoted(self.require, 'and')} first"] if self.require else []
        return ", ".join(parts + ([f"on the branch {_quoted(self.on_branch)}"] if self.on_branch else []))

    @property
    def is_finish(self) -> bool:
        return bool(self.require) and not self.commands

    def as_dict(self) -> dict[str, list[str]]:
        return {name: list(values) for name, values in asdict(self).items()}

    def as_stored(self) -> dict[str, object]:
        """A `Guard`'s `kind`, `pattern` and `more`."""
        more = self.as_dict()
        kind = next(kind for kind, name in FIELD_OF_KIND.items() if more[name])
        pattern = more[FIELD_OF_KIND[kind]].pop(0)
        return {"kind": kind, "pattern": pattern, "more": {name: values for name, values in more.items() if values}}

    def joined(self, other: Self) -> Self:
        """With the other's entries after its own."""
        both = {name: (*getattr(self, name), *getattr(other, name)) for name in FIELDS}
        return replace(self, **{name: tuple(dict.fromkeys(values)) for name, values in both.items()})

    def checked(self) -> Self:
        """The description as it is stored. Raises UserError if it could never trip, since it would fail in silence."""
        tidy = replace(self, **{name: _entries(name, getattr(self, name)) for name in FIELDS})
        if reason := tidy._contradiction():
            raise UserError(reason)
        return tidy

    def _contradiction(self) -> str:
        if not (self.commands or self.paths or self.contents or self.require):
            return "A guard needs a command, a path or content to watch for, or a command to require."
        if self.containing and not self.commands:
            return "`containing` narrows a command, and there is none. For text written to a file, use `content`."
        if self.unless and not (self.commands or self.paths):
            return "`unless` is an exception to a command or a path, and there is neither."
        if self.require and (self.paths or self.contents):
            return "`require` goes with a command, or alone. Guard paths and content in a rule of their own."
        for command in self.commands:
            lines = _lines_matching(command)
            for wider in (one for one in self.unless if all(runs(one, line) for line in lines)):
                return f"Every `{command}` is also `{wider}`, so with that exception it would never match."
        for required in self.require:
            if any(all(runs(command, line) for line in _lines_matching(required)) for command in self.commands):
                return f"The guard would stop `{required}` itself, so that could never succeed first."
        return ""


FIELDS = tuple(field.name for field in fields(Description))


def _entries(name: str, patterns: tuple[str, ...]) -> tuple[str, ...]:
    if len(patterns) > MAX_PATTERNS:
        raise UserError(f"A guard's `{name}` holds at most {MAX_PATTERNS} patterns.")
    for pattern in patterns:
        if not pattern.strip() or len(pattern) > MAX_PATTERN or not pattern.replace("\t", "").isprintable():
            raise UserError(f"A pattern is one line of 1 to {MAX_PATTERN} characters.")
        if redact(pattern) != pattern:
            raise UserError("That pattern holds what looks like a secret, and secrets are never stored.")
    if name not in ("contents", "containing"):  # those are literal text
        patterns = tuple(map({"paths": _glob, "on_branch": _branch}.get(name, _command), patterns))
    return tuple(dict.fromkeys(patterns))


def _command(pattern: str) -> str:
    words = pattern.split()
    plain = [re.sub(r"(?<=[^|])\|(?=[^|])", "", word) for word in words]  # `a|b` is a choice, not a pipe
    if simple_commands(" ".join(plain)) != [plain]:
        raise UserError(
            f"`{pattern}`: a command pattern is one program and the words that follow it, such as `git push --force`, "
            "with no quotes, operators, redirections or variable prefixes."
        )
    if not program_of(pattern) or words[0].startswith("-") or set(words[0]) & set("*?^$[|"):
        raise UserError(f"`{pattern}`: a command pattern starts with the name of one program, written out.")
    if re.search(r"\.[*+]--?\w| \.[*+] -|\w\$$", pattern):  # git push.*--force, git push .* -f, git push$
        raise UserError(f"`{pattern}`: a pattern is no regular expression. Other words may come between its own.")
    return " ".join(words)


def _glob(pattern: str) -> str:
    glob = pattern.strip()
    if glob.startswith(("/", "~", "!", "$")) or "\\" in glob or ".." in glob.split("/") or not glob.strip("./"):
        raise UserError(f"`{glob}`: a path pattern is relative to the repository, such as `src/gen/**` or `*.lock`.")
    if ("{" in glob and "," in glob) or "|" in glob or glob.startswith("^") or glob.endswith("$"):
        raise UserError(f"`{glob}`: a path pattern knows only `*`, `?` and `**`. Give several patterns for a choice.")
    if not relative_path(f"{glob}/x", "/").startswith(glob.removeprefix("./").partition("/")[0]):
        raise UserError(f"`{glob}`: a worktree's files are judged by their paths inside that worktree.")
    return glob


def _branch(pattern: str) -> str:
    glob = pattern.strip().removeprefix("refs/heads/")
    if not glob or set(glob) & set(" \t~^:[\\|,{") or glob.startswith(("-", "!")):
        raise UserError(f"`{pattern}`: a branch pattern is one name, with `*` and `?`, such as `main` or `release/*`.")
    return glob


def _lines_matching(pattern: str) -> list[str]:
    """The plainest lines that a command pattern matches: `git push -f|--force` gives one for each choice."""
    choices = [word.split("|") for word in pattern.lstrip("=").split()]
    return [" ".join(one[min(at, len(one) - 1)] for one in choices) for at in range(max(map(len, choices)))]


def _quoted(patterns: tuple[str, ...], joint: str = "or") -> str:
    return f" {joint} ".join(f"`{pattern}`" for pattern in patterns)
