"""Guards and their hits as plain data, which is how they pass between the server and a client."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self, TypedDict

MAX_HITS = 200  # in one request
MAX_SUBJECT = 4000  # characters in a hit's subject
ALLOWED = "allowed"  # a hit's mode if the person let the call through with `/allow`
REGEX_PREFIX = "re:"  # starts a regular expression in `contents`, `containing` or `unless`


class Patterns(NamedTuple):
    """What a guard checks. Any one of `commands`, `paths` and `contents` trips it, and the other fields narrow that.

    This is the one list of a guard's fields: the database, the API and the client's copy all follow it.
    A field that a stored guard lacks is empty, so adding a field needs no migration.
    """

    commands: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    contents: tuple[str, ...] = ()
    containing: tuple[str, ...] = ()  # a command matches only if its line holds one of these texts, in any case
    unless: tuple[str, ...] = ()  # a command that also matches one of these patterns passes
    on_branch: tuple[str, ...] = ()  # the guard acts only on a branch that matches one of these globs
    require: tuple[str, ...] = ()  # commands that must all have succeeded since the last edit; `a || b` is either
    require_edit: tuple[str, ...] = ()  # for each of these globs, a file must have been edited too
    # The files that `contents` watches, and whose edits make a requirement due. By default, those are all files
    # but prose and what git ignores.
    only_in: tuple[str, ...] = ()
    not_in: tuple[str, ...] = ()  # files that are left out of those, and of `paths`

    @property
    def has_requirements(self) -> bool:
        """Whether the guard depends on what has been edited and run before."""
        return bool(self.require or self.require_edit)

    @property
    def is_finish(self) -> bool:
        """Whether the guard is checked when a turn ends, rather than before a call."""
        return self.has_requirements and not self.commands

    def as_dict(self) -> dict[str, list[str]]:
        return {name: list(values) for name, values in self._asdict().items()}


class GuardRecord(NamedTuple):
    """A guard's patterns, with what the hook and the backtest need of its memory to judge a call and explain why."""

    patterns: Patterns
    memory: int = 0  # the memory's id
    mode: str = "off"
    text: str = ""  # the rule, as the agent is told it
    everywhere: bool = False

    def to_json(self) -> dict[str, Any]:
        """Return one flat object, in which the fields of `patterns` stand beside the others."""
        fields = self._asdict()
        del fields["patterns"]
        fields |= self.patterns._asdict()
        return {name: list(value) if isinstance(value, tuple) else value for name, value in fields.items()}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        """Return the record that `to_json` wrote. Unknown keys are passed over, and missing ones take their default."""
        return cls(Patterns(**_pick(saved, Patterns._fields)), **_pick(saved, cls._fields))


class Hit(TypedDict):
    """A guard tripped in a session."""

    memory: int
    mode: str
    session: str
    call_id: str
    subject: str  # the line or the file, redacted
    cwd: str  # so that the hit can be dropped if its project turns out to be ignored
    at: float  # seconds since 1970


def alternatives(required: str) -> list[str]:
    """Return the command patterns in one value of `require`, such as the two of `make test || pytest`."""
    return [pattern.strip() for pattern in required.split("||")]


def quoted(patterns: Iterable[str], conjunction: str = "or") -> str:
    """Return patterns as they stand in a sentence, such as "`npm install` or `yarn`"."""
    return f" {conjunction} ".join(f"`{pattern}`" for pattern in patterns)


def _pick(saved: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """Return the named values, with lists turned into tuples."""
    return {name: tuple(value) if isinstance(value, list) else value for name, value in saved.items() if name in names}
