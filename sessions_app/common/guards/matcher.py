"""Whether one pattern matches a command, a path or an edit."""

from __future__ import annotations

from sessions_app.common import tools
from sessions_app.common.shell.commands import SHELLS, program
from sessions_app.common.shell.runners import PACKAGE_COMMANDS, PACKAGE_MANAGERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Their first operand says what they do: `git stash push` is no `git push`.
_HAVE_SUBCOMMANDS = {"git", "gh", "pip", "uv", "cargo", "go", "poetry", "brew", "apt", "apt-get", *PACKAGE_MANAGERS}
_SHORT_SUBCOMMANDS = {"i": "install", "t": "test", "un": "uninstall", "run-script": "run"}  # of package managers
_FORCE, _RECURSIVE = {"--force": "f"}, {"--recursive": "r", "-R": "r"}
# By program, or program and subcommand: the short options that other spellings stand for.
_SPELLINGS = {
    "rm": _FORCE | _RECURSIVE,
    "cp": _FORCE | _RECURSIVE,
    "mv": _FORCE,
    "chmod": {"--recursive": "R"},
    "chown": {"--recursive": "R"},
    "grep": _RECURSIVE,
    "sed": {"--in-place": "i"},
    "curl": {"--insecure": "k", "--request": "X"},
    "git add": _FORCE | {"--all": "A", "--update": "u", "--patch": "p"},
    "git branch": _FORCE | {"--delete": "d", "-D": "df"},
    "git checkout": _FORCE,
    "git clean": _FORCE,
    "git commit": {"--no-verify": "n", "--all": "a", "--message": "m", "--signoff": "s"},
    "git push": _FORCE | {"--delete": "d", "--set-upstream": "u"},
    "git rebase": {"--interactive": "i"},
    "git tag": _FORCE | {"--delete": "d"},
    "git worktree": _FORCE,
    "docker": _FORCE | {"--volumes": "v", "--all": "a", "--detach": "d"},
    "docker-compose": {"--volumes": "v", "--detach": "d"},
    "kubectl": {"--namespace": "n", "--all-namespaces": "A"},
    "pip": {"--upgrade": "U", "--editable": "e", "--requirement": "r"},
    **{name: _FORCE | {"--global": "g", "--save-dev": "D"} for name in PACKAGE_MANAGERS},
}


def program_of(pattern: str) -> str:
    """Text that every line matching a command pattern holds."""
    return pattern.split()[0].lstrip("=").rpartition("/")[2]


def is_command(pattern: str, words: list[str]) -> bool:
    """Whether one command is the pattern's program with the pattern's other words after it, in order."""
    name, *wanted = pattern.split()
    if (arguments := _arguments(name, words)) is None:
        return False
    name = program_of(name)
    if name in PACKAGE_MANAGERS:
        wanted, arguments = _in_full(wanted), arguments if wanted == ["run"] else _in_full(arguments)
    if (
        name in _HAVE_SUBCOMMANDS
        and wanted
        and not wanted[0].startswith("-")
        and not _is_subcommand(wanted[0], arguments)
    ):
        return False
    keys = [*(f"{name} {word}" for word in arguments), name]
    spellings = next((_SPELLINGS[key] for key in keys if key in _SPELLINGS), {})
    start = end = 0
    for word in wanted:
        is_option = word.startswith("-")  # options that stand together may come in any order
        if not (found := _end_of(word, arguments, start if is_option else end, None if name == "find" else spellings)):
            return False
        start, end = start if is_option else found, max(end, found)
    return True


def path_matches(glob: str, path: str) -> bool:
    """As in .gitignore: a name alone matches at any depth, `**` spans folders, and a folder holds its files."""
    parts = [part for part in glob.split("/") if part not in ("", ".")]
    names = path.split("/") if path else []
    reached = {0} if "/" in glob.rstrip("/") else set(range(len(names)))
    for part in parts:
        if part == "**":
            reached = set(range(min(reached, default=len(names)), len(names)))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fits(part, names[at])}
    return bool(reached - {len(names)} if glob.endswith("/") else reached)


def holds_matches(glob: str, folder: str) -> bool:
    """Whether what a glob names lies inside `folder`, as `src/gen/**` does in `src`."""
    parts, names = [part for part in glob.split("/") if part not in ("", ".")], folder.split("/")
    leading = parts[: len(names)]
    is_anchored = "/" in glob.rstrip("/") and "**" not in leading
    return is_anchored and len(parts) > len(names) and all(map(fits, leading, names)) and leading[0] != "*"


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


def _in_full(words: list[str]) -> list[str]:
    """A package manager's arguments in one spelling: `i` is `install`, and `run build` is `build`."""
    at = next((at for at, word in enumerate(words) if not word.startswith("-")), 0)
    rest = words[at:]
    rest = rest[2:] if rest[:1] == ["workspace"] else rest[1:] if rest[:1] == ["global"] else rest  # yarn's
    rest = [_SHORT_SUBCOMMANDS.get(word, word) for word in rest[:1]] + rest[1:]
    if "run" in rest[:-1] and rest[(run := rest.index("run")) + 1] not in PACKAGE_COMMANDS:
        return words[:at] + rest[:run] + rest[run + 1 :]
    return words[:at] + rest


def _is_subcommand(choices: str, arguments: list[str]) -> bool:
    for before, word in zip(["", *arguments], arguments, strict=False):
        if any(_same(choice, word) for choice in choices.split("|")):
            return True
        if word in ("--", "run", "exec") or not (word.startswith(("-", "+")) or _may_take_value(before)):
            break
    return False


def _end_of(choices: str, arguments: list[str], start: int, spellings: dict[str, str] | None) -> int:
    """How many arguments it takes to meet one of `a|b`, looking from `start`; 0 if none is met."""
    missing = {choice: _letters(choice, spellings) for choice in choices.split("|")}
    for count, argument in enumerate(arguments[start:], start + 1):
        # -rf is also -fr, -rfv and -r -f; -i is also -i.bak
        given = _letters(argument.partition(".")[0].partition("=")[0], spellings)
        for choice, letters in missing.items():
            if _same(choice, argument) or (letters and letters <= given):
                return count
            letters -= given
    return 0


def _may_take_value(word: str) -> bool:
    return word.startswith("-") and "=" not in word and not word.startswith("--no-")


def _letters(word: str, spellings: dict[str, str] | None) -> set[str]:
    """The short options that a word stands for. None for `spellings`: the program does not bundle options."""
    if spellings is None:
        return set()
    if word.startswith("-") and word[1:].isalpha() and len(word) <= 5:
        return set("".join(spellings.get(f"-{letter}", letter) for letter in word[1:]))
    return set(spellings.get(word, ""))


def _same(wanted: str, argument: str) -> bool:
    if wanted.startswith("--") and argument.startswith(wanted + "="):
        return True
    if "*" in wanted and wanted != "*" and len(argument.split()) == 1:  # never a quoted sentence
        return fits(wanted, argument)
    return wanted == argument


def fits(glob: str, name: str) -> bool:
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
