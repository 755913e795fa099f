"""Whether one pattern matches a command or a path."""

from fnmatch import fnmatchcase
from itertools import product

from sessions_app.common.shell.options import Argument, asks_for_help, is_option, read_arguments
from sessions_app.common.shell.pushes import with_refspecs_read
from sessions_app.common.shell.runners import PACKAGE_COMMANDS, PACKAGE_MANAGERS
from sessions_app.common.shell.words import program, with_previous
from sessions_app.common.shell.wrappers import SHELLS

# The first operand of these commands says what they do: `git stash push` is no `git push`.
_HAVE_SUBCOMMANDS = {
    *("git", "git stash", "git worktree", "git remote", "git submodule", "gh", "gh pr", "gh issue", "gh repo"),
    *("pip", "uv", "uv pip", "cargo", "go", "poetry", "brew", "apt", "apt-get", "docker", "kubectl", "helm"),
    *("terraform", *PACKAGE_MANAGERS),
}
# A pattern may leave these out: `docker rm` matches `docker container rm`.
_DOCKER_GROUPS = ("container", "image", "volume", "network", "system", "builder", "buildx", "compose")
_PACKAGE_COMMAND_ALIASES = {"i": "install", "t": "test", "un": "uninstall", "run-script": "run"}


def program_of(pattern: str) -> str:
    """Return the name of a command pattern's program. Every line that matches the pattern holds that name."""
    return pattern.split()[0].lstrip("=").rpartition("/")[2]


def command_matches(pattern: str, words: list[str]) -> bool:
    """Return whether one command runs the pattern's program, with the pattern's other words after it."""
    wanted_program, *wanted = pattern.split()
    arguments = _arguments_of(wanted_program, words)
    if arguments is None:
        return False
    choices = product(*(word.split("|") for word in wanted))
    return any(_arguments_match(program_of(pattern), list(chosen), arguments) for chosen in choices)


def _arguments_match(name: str, wanted: list[str], arguments: list[str]) -> bool:
    if name in PACKAGE_MANAGERS:
        if wanted != ["run"]:  # the usual spelling has no `run` left to find
            arguments = _usual_spelling(arguments)
        wanted = _usual_spelling(wanted)
    given = read_arguments(name, arguments)
    if name == "git":
        given = with_refspecs_read(given)
    if asks_for_help(name, given) and not asks_for_help(name, read_arguments(name, wanted)):
        return False
    return _has_subcommands(name, wanted, given) and _has_words(name, wanted, given)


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


def _has_subcommands(name: str, wanted: list[str], arguments: list[Argument]) -> bool:
    """Return whether the pattern's first words are the command's own subcommands, and not another's arguments."""
    if name not in _HAVE_SUBCOMMANDS or not wanted or wanted[0].startswith(("-", "*")):  # `*@latest` is no subcommand
        return True
    may_be_value = False  # of an option that is not known to take one
    for index, argument in enumerate(arguments):
        word = argument.word
        if not argument.option:
            if _word_matches(wanted[0], word):
                return _has_subcommands(f"{name} {word}", wanted[1:], arguments[index + 1 :])
            is_passed_over = may_be_value or word.startswith("+") or (name == "docker" and word in _DOCKER_GROUPS)
            if word in ("--", "run", "exec") or not is_passed_over:
                break
        may_be_value = bool(argument.option) and argument.value is None and not argument.is_global
        may_be_value = may_be_value and not word.startswith("--no-")
    return False


def _has_words(name: str, wanted: list[str], arguments: list[Argument]) -> bool:
    """Return whether the arguments hold the wanted operands in order, and the wanted options anywhere."""
    operands = iter(_operands(arguments))
    subcommands = [argument.word for argument in arguments if not argument.word.startswith("-")][:2]
    follows_operand = False
    for previous, word in with_previous(wanted):
        if word.startswith("-") and word not in ("-", "--"):
            # After git's subcommand, `-C` is another option than before it.
            given = [argument for argument in arguments if not (follows_operand and argument.is_global)]
            found = _has_option(name, subcommands, word, given)
        else:
            may_be_value = previous.startswith("-") and previous != "--"
            found = may_be_value and _has_option(name, subcommands, f"{previous}={word}", arguments)
            found = found or any(_word_matches(word, operand) for operand in operands)
            follows_operand = follows_operand or not previous.startswith("-")
        if not found:
            return False
    return True


def _operands(arguments: list[Argument]) -> list[str]:
    """Return the operands, and the values that are words of their own, since a pattern may name one alone."""
    operands = []
    for argument in arguments:
        if not argument.option:
            operands.append(argument.word)
        elif argument.value and not argument.word.endswith(argument.value):
            operands.append(argument.value)
    return operands


def _has_option(name: str, subcommands: list[str], wanted: str, arguments: list[Argument]) -> bool:
    """Return whether the arguments give an option, however either is written. `-rf` needs both `-r` and `-f`."""
    if any(_word_matches(wanted, argument.word) for argument in arguments if argument.option):
        return True
    before = [] if any(one.is_global and one.option == wanted.partition("=")[0] for one in arguments) else subcommands
    options = [one for one in read_arguments(name, [*before, wanted]) if one.option]
    return bool(options) and all(_is_given(name, option, arguments) for option in options)


def _is_given(name: str, wanted: Argument, arguments: list[Argument]) -> bool:
    for argument, following in zip(arguments, [*arguments[1:], Argument("")], strict=False):
        value = following.word if argument.value is None else argument.value
        has_value = wanted.value is None or _word_matches(wanted.value, value)
        if has_value and is_option(name, argument.option, wanted.option):
            return True
    return False


def _word_matches(wanted: str, argument: str) -> bool:
    if "*" in wanted and wanted != "*" and len(argument.split()) == 1:  # a glob never matches a quoted sentence
        return name_matches(wanted, argument)
    return wanted == argument
