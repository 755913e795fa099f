"""Whether a guard's pattern matches a tool call. The hook and the backtest both ask here."""

from __future__ import annotations

from sessions_app.client import tools
from sessions_app.client.shell import SHELLS, commands, program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Their first operand says what they do: `git stash push` is no `git push`.
_HAVE_SUBCOMMANDS = {"git", "gh", "pip", "uv", "cargo", "go"}


def matches(kind: str, pattern: str, given: dict[str, Any], path: str) -> bool:
    """`given` is the tool's input, and `path` its file relative to the repository."""
    if kind == "command":
        return runs(pattern, tools.command_of(tools.SHELL, given))
    return path_matches(pattern, path) if kind == "path" else writes(pattern, given)


def runs(pattern: str, line: str) -> bool:
    return any(is_command(pattern, words) for words in commands(line, wrappers=True))


def is_command(pattern: str, words: list[str]) -> bool:
    """Whether one command is the pattern's program with the pattern's other words after it, in order."""
    name, *wanted = pattern.split()
    arguments = _arguments(name, words)
    return arguments is not None and _follow(name.lstrip("="), wanted, arguments)


def path_matches(glob: str, path: str) -> bool:
    """As in .gitignore: a name alone matches at any depth, `**` spans folders, and a folder holds its files."""
    parts = [part for part in glob.split("/") if part not in ("", ".")]
    names = path.split("/") if path else []
    reached = {0} if "/" in glob.rstrip("/") else set(range(len(names)))
    for part in parts:
        if part == "**":
            reached = set(range(min(reached, default=len(names)), len(names)))
        else:
            reached = {at + 1 for at in reached if at < len(names) and _fits(part, names[at])}
    return bool(reached - {len(names)} if glob.endswith("/") else reached)


def writes(text: str, given: dict[str, Any]) -> bool:
    """Whether a call adds `text`. An edit that only carries it along, or removes it, does not."""
    return any(_count(text, new) > _count(text, old) for old, new in tools.edits_of(given))


def _arguments(name: str, words: list[str]) -> list[str] | None:
    """What follows the program `name`, if the command runs it: by itself, as `python -m name` or as `sh name`."""
    if name.startswith("="):
        return words[1:] if words[0] == name[1:] else None
    at = next((at for at, word in enumerate(words) if at and not word.startswith("-")), 0)
    is_module = _is_version_of("python", program(words[0])) and words[at - 1] == "-m"
    is_script = program(words[0]) in SHELLS and not {"-c", "-n"} & set(words[:at])
    for start in (0, at) if is_module or is_script else (0,):
        is_path = f"/{words[start]}".endswith("/" + name.removeprefix("./").lstrip("/"))
        if is_path or _is_version_of(name, program(words[start])):
            return words[start + 1 :]
    return None


def _is_version_of(name: str, found: str) -> bool:
    return found.startswith(name) and not found[len(name) :].strip("0123456789.")


def _follow(name: str, wanted: list[str], arguments: list[str]) -> bool:
    if name in _HAVE_SUBCOMMANDS and wanted and not wanted[0].startswith("-"):
        for before, word in zip(["", *arguments], arguments, strict=False):
            if _end_of(wanted[0], [word], 0, bundles=False):
                break
            if not word.startswith(("-", "+")) and not _may_take_value(before):
                return False
    at = 0
    return all(at := _end_of(word, arguments, at, bundles=name != "find") for word in wanted)


def _end_of(choices: str, arguments: list[str], start: int, bundles: bool) -> int:
    """How many arguments it takes to meet one of `a|b`, looking from `start`; 0 if none is met."""
    missing = {choice: _letters(choice) for choice in choices.split("|")}
    for count, argument in enumerate(arguments[start:], start + 1):
        for choice, letters in missing.items():
            letters -= _letters(argument.partition(".")[0])  # -rf is also -fr, -rfv and -r -f; -i is also -i.bak
            if _same(choice, argument) or (bundles and _letters(choice) and not letters):
                return count
    return 0


def _may_take_value(word: str) -> bool:
    return word.startswith("-") and "=" not in word and not word.startswith("--no-")


def _letters(word: str) -> set[str]:
    """The options in a bundle of short ones."""
    return set(word[1:]) if word.startswith("-") and word[1:].isalpha() and len(word) <= 5 else set()


def _same(wanted: str, argument: str) -> bool:
    if wanted.startswith("--") and argument.startswith(wanted + "="):
        return True
    if "*" in wanted and wanted != "*" and len(argument.split()) == 1:  # never a quoted sentence
        return _fits(wanted, argument)
    return wanted == argument


def _fits(glob: str, name: str) -> bool:
    """Only `*` and `?` are special, so that `[id].tsx` means itself."""
    reached = {0}
    for char in glob:
        if char == "*":
            reached = set(range(min(reached, default=len(name) + 1), len(name) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(name) and char in ("?", name[at])}
    return len(name) in reached


def _count(text: str, within: str) -> int:
    """How often `text` occurs other than in the middle of a word: `pprint(` holds no `print(`."""
    before = within.split(text)[:-1]
    return sum(not (text[0].isalnum() and (part[-1:].isalnum() or part.endswith("_"))) for part in before)
