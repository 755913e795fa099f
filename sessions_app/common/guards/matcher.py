"""Whether one pattern matches a command or a path."""

from fnmatch import fnmatchcase

from sessions_app.common.shell.runners import PACKAGE_COMMANDS, PACKAGE_MANAGERS
from sessions_app.common.shell.words import program, with_previous
from sessions_app.common.shell.wrappers import SHELLS

# The first operand of these programs says what they do: `git stash push` is no `git push`.
_HAVE_SUBCOMMANDS = {"git", "gh", "pip", "uv", "cargo", "go", "poetry", "brew", "apt", "apt-get", *PACKAGE_MANAGERS}
_PACKAGE_COMMAND_ALIASES = {"i": "install", "t": "test", "un": "uninstall", "run-script": "run"}
_MAX_BUNDLED = 4  # short options in one word, as in `-rfv`. A longer word, such as `-version`, is one option.
_FORCE = {"--force": "f"}
_RECURSIVE = {"--recursive": "r", "-R": "r"}
# For a program, or a program and its subcommand: the short options that each other spelling stands for.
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
    """Return the name of a command pattern's program. Every line that matches the pattern holds that name."""
    return pattern.split()[0].lstrip("=").rpartition("/")[2]


def command_matches(pattern: str, words: list[str]) -> bool:
    """Return whether one command runs the pattern's program, with the pattern's other words after it in order."""
    wanted_program, *wanted = pattern.split()
    arguments = _arguments_of(wanted_program, words)
    if arguments is None:
        return False
    name = program_of(pattern)
    if name in PACKAGE_MANAGERS:
        if wanted != ["run"]:  # the usual spelling has no `run` left to find
            arguments = _usual_spelling(arguments)
        wanted = _usual_spelling(wanted)
    names_subcommand = name in _HAVE_SUBCOMMANDS and wanted and not wanted[0].startswith("-")
    if names_subcommand and not _has_subcommand(wanted[0], arguments):
        return False
    return _has_in_order(wanted, arguments, _spellings_for(name, arguments))


def path_matches(glob: str, path: str) -> bool:
    """Return whether a relative path matches a glob.

    As in .gitignore, a name alone matches at any depth, `**` spans folders, and a folder's glob matches its files.
    """
    names = path.split("/") if path else []
    # Each number of the path's leading names that the parts so far can stand for.
    reached = {0} if _is_anchored(glob) else set(range(len(names)))
    for part in _parts_of(glob):
        if part == "**":
            reached = set(range(min(reached, default=len(names)), len(names)))
        else:
            reached = {count + 1 for count in reached if count < len(names) and name_matches(part, names[count])}
    if glob.endswith("/"):  # only a folder matches, so some of the path must be left
        reached.discard(len(names))
    return bool(reached)


def folder_holds_matches(glob: str, folder: str) -> bool:
    """Return whether the files that a glob names lie inside `folder`, as those of `src/gen/**` do in `src`."""
    parts = _parts_of(glob)
    names = folder.split("/")
    leading = parts[: len(names)]
    if not _is_anchored(glob) or len(parts) <= len(names) or "**" in leading or leading[0] == "*":
        return False
    return all(map(name_matches, leading, names))


def name_matches(glob: str, name: str) -> bool:
    """Return whether a name matches a glob in which only `*` and `?` are special, so `[id].tsx` means itself."""
    if "*" not in glob and "?" not in glob:  # fnmatch would compile an expression for each of hundreds of guards
        return glob == name
    return fnmatchcase(name, glob.replace("[", "[[]"))


def _parts_of(glob: str) -> list[str]:
    return [part for part in glob.split("/") if part not in ("", ".")]


def _is_anchored(glob: str) -> bool:
    """Return whether a glob starts at the top of the repository, as `src/gen` does and `gen/` does not."""
    return "/" in glob.rstrip("/")


def _arguments_of(name: str, words: list[str]) -> list[str] | None:
    """Return the arguments that a command gives the program `name`, or None if it does not run that program.

    The program may run by itself, as `python -m name` or as `sh name`. `=name` must be exactly the first word.
    """
    if name.startswith("="):
        return words[1:] if words[0] == name[1:] else None
    if _names_program(words[0], name):
        return words[1:]
    operand = next((index for index in range(1, len(words)) if not words[index].startswith("-")), None)
    if operand is None:
        return None
    is_module = _names_program(words[0], "python") and words[operand - 1] == "-m"
    is_script = program(words[0]) in SHELLS and not {"-c", "-n"} & set(words[:operand])
    return words[operand + 1 :] if (is_module or is_script) and _names_program(words[operand], name) else None


def _names_program(word: str, name: str) -> bool:
    """Return whether `word` is the program `name`, in any folder and with any version: `bin/pip3` is `pip`."""
    if f"/{word}".endswith("/" + name.removeprefix("./").lstrip("/")):
        return True
    found = program(word)
    return found.startswith(name) and not found.removeprefix(name).strip("0123456789.")


def _usual_spelling(arguments: list[str]) -> list[str]:
    """Return a package manager's arguments in one spelling: `i` becomes `install`, and `run build` `build`."""
    first_operand = next((index for index, word in enumerate(arguments) if not word.startswith("-")), 0)
    options = arguments[:first_operand]
    rest = arguments[first_operand:]
    if rest[:1] == ["workspace"]:  # yarn workspace NAME add
        rest = rest[2:]
    elif rest[:1] == ["global"]:  # yarn global add
        rest = rest[1:]
    if rest:
        rest[0] = _PACKAGE_COMMAND_ALIASES.get(rest[0], rest[0])
    if "run" in rest[:-1] and rest[rest.index("run") + 1] not in PACKAGE_COMMANDS:
        rest.remove("run")
    return options + rest


def _has_subcommand(choices: str, arguments: list[str]) -> bool:
    """Return whether one of `a|b` comes before any argument that is surely another subcommand."""
    for previous, word in with_previous(arguments):
        if any(_word_matches(choice, word) for choice in choices.split("|")):
            return True
        may_be_value = previous.startswith("-") and "=" not in previous and not previous.startswith("--no-")
        if word in ("--", "run", "exec") or not (word.startswith(("-", "+")) or may_be_value):
            break
    return False


def _spellings_for(name: str, arguments: list[str]) -> dict[str, str] | None:
    """Return the command's entry in `_SPELLINGS`, or None for a program whose options are never bundled."""
    if name == "find":
        return None
    keys = [*(f"{name} {word}" for word in arguments), name]
    return next((_SPELLINGS[key] for key in keys if key in _SPELLINGS), {})


def _has_in_order(wanted: list[str], arguments: list[str], spellings: dict[str, str] | None) -> bool:
    """Return whether the wanted words are among the arguments, in order. Options side by side may have any order."""
    after_last_operand = 0
    after_last_match = 0
    for word in wanted:
        is_option = word.startswith("-")
        end = _end_of_match(word, arguments, after_last_operand if is_option else after_last_match, spellings)
        if end is None:
            return False
        after_last_match = max(after_last_match, end)
        if not is_option:
            after_last_operand = end
    return True


def _end_of_match(choices: str, arguments: list[str], start: int, spellings: dict[str, str] | None) -> int | None:
    """Return the index after the argument that completes one of `a|b`, looking from `start`; None if none does.

    `-rf` is completed by `-fr`, by `-rfv`, and by the second of `-r -f`. `-i` is completed by `-i.bak`.
    """
    missing_letters = {choice: _short_options(choice, spellings) for choice in choices.split("|")}
    for end, argument in enumerate(arguments[start:], start + 1):
        given = _short_options(argument.partition(".")[0].partition("=")[0], spellings)
        for choice, missing in missing_letters.items():
            if _word_matches(choice, argument) or (missing and missing <= given):
                return end
            missing.difference_update(given)
    return None


def _short_options(word: str, spellings: dict[str, str] | None) -> set[str]:
    """Return the letters of the short options that a word stands for."""
    if spellings is None:
        return set()
    letters = word[1:]
    if word.startswith("-") and letters.isalpha() and len(letters) <= _MAX_BUNDLED:
        return set("".join(spellings.get(f"-{letter}", letter) for letter in letters))
    return set(spellings.get(word, ""))


def _word_matches(wanted: str, argument: str) -> bool:
    if wanted.startswith("--") and argument.startswith(wanted + "="):
        return True
    if "*" in wanted and wanted != "*" and len(argument.split()) == 1:  # a glob never matches a quoted sentence
        return name_matches(wanted, argument)
    return wanted == argument
