"""Setting and removing guards. Callers make sure that a person is asking."""

import re

from learning.guards.backtest import backtest
from learning.models.guards import Guard
from learning.models.memories import Memory
from sessions_app.client.guarding import program_of
from sessions_app.client.shell_syntax import simple_commands
from sessions_app.transcripts.redaction import redact

MAX_PATTERN = 500


def set_guard(memory: Memory, kind: str, pattern: str, mode: str) -> Guard:
    """Backtest a guard and store it. A ValueError says what is wrong with it."""
    if mode not in Guard.Mode.values:
        raise ValueError(f"A guard's mode is one of {', '.join(Guard.Mode.values)}.")
    pattern = checked_pattern(kind, pattern)
    fields = {"kind": kind, "pattern": pattern, "mode": mode, "backtest": backtest(memory, kind, pattern)}
    memory.guard = Guard.objects.update_or_create(memory=memory, defaults=fields | {"proposed": False})[0]
    return memory.guard


def remove_guard(memory: Memory) -> None:
    Guard.objects.filter(memory=memory).delete()
    memory.refresh_from_db(fields=["guard"])


def checked_pattern(kind: str, pattern: str) -> str:
    """The pattern as it is stored. One that could never match is refused, since it would fail in silence."""
    if kind not in Guard.Kind.values:
        raise ValueError(f"A guard's kind is one of {', '.join(Guard.Kind.values)}.")
    if not pattern.strip() or len(pattern) > MAX_PATTERN or not pattern.replace("\t", "").isprintable():
        raise ValueError(f"A pattern is one line of 1 to {MAX_PATTERN} characters.")
    if redact(pattern) != pattern:
        raise ValueError("That pattern holds what looks like a secret, and secrets are never stored.")
    if kind == Guard.Kind.COMMAND:
        return _command(pattern)
    return _glob(pattern.strip()) if kind == Guard.Kind.PATH else pattern


def _command(pattern: str) -> str:
    words = pattern.split()
    plain = [re.sub(r"(?<=[^|])\|(?=[^|])", "", word) for word in words]  # `a|b` is a choice, not a pipe
    if simple_commands(" ".join(plain)) != [plain]:
        raise ValueError(
            "A command pattern is a program and the words that follow it, such as `git push --force`, "
            "with no quotes, operators, redirections or variable prefixes."
        )
    if not program_of(pattern) or words[0].startswith("-") or set(words[0]) & set("*?^$[|"):
        raise ValueError("A command pattern starts with the name of a program, written out.")
    return " ".join(words)


def _glob(glob: str) -> str:
    if glob.startswith(("/", "~", "!")) or "\\" in glob or ".." in glob.split("/") or not glob.strip("./"):
        raise ValueError("A path pattern is relative to the repository, such as `src/gen/**` or `*.lock`.")
    if "{" in glob and "," in glob:
        raise ValueError("A path pattern knows `*`, `?` and `**`, but no `{a,b}`.")
    return glob
