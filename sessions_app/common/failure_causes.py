"""Why a shell call failed, if the reason will still hold next time. The hook and the server must agree on it."""

import re
from itertools import takewhile
from typing import NamedTuple

from sessions_app.common.colours import strip_colours
from sessions_app.common.shell.commands import commands
from sessions_app.common.shell.looking import TEXT_TOOLS, only_looks
from sessions_app.common.shell.words import program


class Cause(NamedTuple):
    """A lasting reason for which commands fail."""

    sign: str  # a pattern for the words in which tools report it. A group holds what the error is about.
    advice: str = ""  # the remedy, if it is always the same. Other remedies are learned from what worked.
    of_the_machine: bool = False  # it may hold in every project


CAUSES = {
    "glob": Cause(
        r"^no matches found: (\S+)",  # no matches found: *.md
        "zsh stops with “no matches found” when an unquoted `*`, `?` or `[` matches no file. "
        "Quote patterns and URLs, and use `find` for files that may not exist.",
        of_the_machine=True,
    ),
    "equals": Cause(
        r"^(=\S*) not found$",  # == not found
        "zsh expands a word that starts with `=`, so `echo ===` fails with “== not found”. Quote it.",
        of_the_machine=True,
    ),
    "bang": Cause(
        r"\\(!)",  # if a \!= b
        "`!` in a command reaches the program as `\\!`, which breaks `!=` in inline scripts and filters. "
        "Avoid it, or put the script in a file.",
        of_the_machine=True,
    ),
    "directory": Cause(
        r"^cd: (?:no such file or directory: (\w\S*)$|(\w\S*): no such file)",  # cd: web: No such file
        "`cd` to a relative path fails when the working directory is not the expected one, "
        "as after an earlier `cd`. Use absolute paths.",
        of_the_machine=True,
    ),
    "folder": Cause(
        r"^cat: ([\w.]\S*): is a directory",  # cat: docs: Is a directory
        "`{subject}` is a directory, so `cat` fails on it. List the files inside instead.",
    ),
    "ignored": Cause(
        r"ignored by one of your \.gitignore files:\n(\S+)",  # and on the next line: dist
        "`{subject}` is ignored by git, so `git add` fails on it. Leave it out of commits.",
    ),
    "protected": Cause(
        r"protected branch update failed|must be made through a pull request|push code to protected branch",
        "Pushing straight to a protected branch is rejected here. Push a new branch and open a pull request.",
    ),
    "program": Cause(
        # command not found: rg | rg: command not found | rg: not found | 'rg' is not recognized as …
        r"^command not found: (\w[\w.+-]*)$"
        r"|^(?!error|fatal|remote)(\w[\w.+-]*): (?:command )?not found$|'(\w[\w.+-]*)' is not recognized as",
        of_the_machine=True,
    ),
    "option": Cause(
        # unknown flag: --all | illegal option -- P | unexpected argument '--all' | flag provided but not defined: -x
        r"(?:(?:unknown|illegal|invalid|unrecogni[sz]ed|unexpected|bad|no such) (?:shorthand )?"
        r"(?:flag|option|argument|switch|json field)s?|provided but not defined):? (?:-- )?['\"]?(-*\w[\w-]*)",
        of_the_machine=True,
    ),
    "subcommand": Cause(
        # Missing script: "lint" | unknown command "up" | 'lfs' is not a git command | Command "tsc" not found
        r"(?:missing script|(?:unknown|unrecogni[sz]ed|no such) (?:sub)?command):? ['\"]?(\w[\w:-]*)"
        r"|'([\w-]+)' is not a \w+ command|(?:command|task) ['\"]([\w:-]+)['\"] (?:not|could not be) found",
    ),
    "makefile": Cause(r"no rule to make target '[\w-]+'\.|no makefile found"),  # No rule to make target 'lint'.
    "library": Cause(
        # No module named 'yaml' | Error: Cannot find module 'zod' | error while loading shared libraries: libz.so
        r"no module named '?(\w+)'?$|^error.{0,30}: cannot find (?:module|package) '(@?\w[\w/-]*)'"
        r"|loading shared libraries: ([^\s:]+)|library not loaded: (\S+)",
    ),
    "unmanaged": Cause(
        r"^error: externally-managed-environment",
        "`pip install` fails with “externally-managed-environment”. Use a virtual environment.",
        of_the_machine=True,
    ),
}
SHELL_QUIRKS = ("glob", "equals", "bang")
# The command's surroundings are at fault, even if it is a test: "connection refused", "DATABASE_URL is not set".
_SURROUNDINGS = re.compile(
    r"connection refused|(could not|cannot|can't|unable to) connect|(role|database) \S+ does not exist|is not running"
    r"|not installed|is not set|requires (python|node|go|ruby|java)|not logged in",
    re.I,
)
# "error: direct deploys are not allowed"
_ERROR = re.compile(
    r"\b(error|fatal|fail(ed|s)?|not (found|allowed|permitted|supported)|cannot|can't|could not|unable|denied|invalid"
    r"|abort\w*|refus\w+|rejected|required|must|unknown|missing|can not|deprecated)\b",
    re.I,
)
# True of that moment only, or a fault in the code: "Merge conflict in a.py", "timed out", "cart.py:12".
_TEMPORARY = re.compile(
    r"conflict|could not apply|fast-forward|fetch first|failed to push some|would be overwritten|nothing to commit"
    r"|(unstaged|uncommitted) changes|no such (file|remote)|did not match|unknown revision|not a git repo|\.lock\b"
    r"|already exists|(checked out|used by worktree) at|not mergeable|tool_use_error|timed? ?out|deadline|rate limit"
    r"|interrupted|resolve host|error connecting|http 5\d\d|\w\.\w+[:(]\d+|traceback"
    r"|husky|lefthook|lint-staged|hook id:|pre-(commit|push)",
    re.I,
)
# Commands whose failing is the work itself: `npm test`, `cargo clippy`, `python3`, `gh pr checks`.
_CHECK = re.compile(
    r"test|spec\b|lint|check|build|compile|latex|fmt|format|pre-?commit|bench|verify|audit|\.\w+$|\b(vet|ci|mypy|pyright|ruff"
    r"|black|tsc|prettier|biome|clippy|rubocop|phpstan|c?make|ninja|gcc|g\+\+|cc|clang|nvcc|javac|mvn|gradlew?|tox|nox"
    r"|python[\d.]*|node|tsx|deno|ruby|php|(ba|z)?sh|run|exec|watch|curl)(?!\w)"
)


class Failure(NamedTuple):
    cause: str  # one of CAUSES, or "other"
    subject: str  # the program, option, path or the like that the error is about
    words: list[str]  # of the command that failed
    error: str  # the line that says so

    @property
    def key(self) -> str:
        """A name that every failure with this cause shares, whatever else the line ran: "option grep -P"."""
        if self.cause in (*SHELL_QUIRKS, "directory"):
            return self.cause
        if self.cause == "other":
            shape = re.sub(r"\S*/\S*|\b[0-9a-f]{7,}\b|\d+", "_", self.error.lower())  # "no pr 12" is "no pr _"
            return f"{' '.join(head_of(self.words))}: {shape}"[:300]
        tool = program(self.words[0]) if self.cause in ("option", "subcommand") else ""
        return " ".join(filter(None, (self.cause, tool, self.subject)))[:300]


def cause_of(command: str, output: str) -> str:
    """Returns the key of the lasting cause of a failed call, as `Memory.key` has it. Empty for ordinary work."""
    failure = failure_of(command, output)
    return failure.key if failure else ""


def failure_of(command: str, output: str) -> Failure | None:
    """Returns what went wrong in a failed call, or None for ordinary work such as a failing test."""
    text = _plain(output if len(output) < 4000 else f"{output[:2000]}\n{output[-2000:]}")
    for name, cause in CAUSES.items():
        if found := re.search(cause.sign, text, re.I | re.M):
            line_start = text.rfind("\n", 0, found.start()) + 1
            error = text[line_start:].partition("\n")[0]
            subject = next(filter(None, found.groups()), "")
            if failure := _confirmed(name, subject, command, error):
                return failure
    return _other_failure(command, text)


def head_of(words: list[str]) -> list[str]:
    """Returns the program and its subcommands, such as `gh pr merge`."""
    name = program(words[0])
    if name == "git":
        return [name, *(words[3:4] if words[1:2] == ["-C"] else words[1:2])]
    if name.startswith("python") and words[1:2] == ["-m"]:
        return [name, *words[1:3]]
    following = [] if name in TEXT_TOOLS else words[1:3]
    return [name, *takewhile(re.compile(r"[a-z][a-z:-]{0,20}").fullmatch, following)]  # `db:seed`, not `a.py`


def _plain(output: str) -> str:
    """Returns the output without colours, and without the shell's own prefix, such as `bash: line 1: `."""
    output = strip_colours(output).replace("`", "'")
    output = re.sub(r"(?m)^(?:\(eval\)|[\w/-]{0,30}sh):(cd:)?(?: line )? ?(?:\d+:)? ?", r"\1 ", output)
    return "\n".join(line.strip()[:300] for line in output.splitlines() if line.strip())


def _other_failure(command: str, text: str) -> Failure | None:
    """Returns a failure that has none of the known causes, unless it is a temporary one or that of a check."""
    words = _failed_command(commands(command), text)
    if not words:
        return None
    lines = text.splitlines()
    error = next(filter(_SURROUNDINGS.search, lines), "")
    if error and not _TEMPORARY.search(error):
        return Failure("other", "", words, error)
    error = next(filter(_ERROR.search, lines), "")
    runs_a_check = any(_CHECK.search(" ".join(head_of(one))) for one in _working(commands(command)))
    return Failure("other", "", words, error) if error and not (runs_a_check or _TEMPORARY.search(text)) else None


def _confirmed(cause: str, subject: str, command: str, error: str) -> Failure | None:
    """Returns the failure if the command line can have caused the error, and has not merely printed it."""
    run = commands(command, wrappers=True)
    if cause in ("option", "subcommand"):
        given = [(words, word) for words in run if words[0][:1] != "$" and (word := _as_given(subject, words))]
        given.sort(key=lambda pair: (program(pair[0][0]) not in error, pair[0] not in commands(command)))
        return Failure(cause, given[0][1], given[0][0], error) if given else None
    if cause in (*SHELL_QUIRKS, "directory", "folder") and (subject[:1] not in command or "\\!" in command):
        return None
    named = [words for words in run if program(words[0]) == ("make" if cause == "makefile" else subject)]
    likeliest_first = [*named, _failed_command(run, error), *reversed(_working(run)), *run]
    words = next(filter(None, likeliest_first), None)
    return Failure(cause, subject, words, error) if words else None


def _as_given(name: str, words: list[str]) -> str:
    """Returns the option or subcommand that an error calls `name`: for "P", `-P` if the command has `-oP`."""
    bare = name.lstrip("-")
    if len(bare) == 1:
        return f"-{bare}" if any(re.fullmatch(rf"-[a-zA-Z]*{bare}\w*", word) for word in words[1:]) else ""
    for at, word in enumerate(words[1:]):
        for part in word.partition("=")[0].split(","):
            if part.lstrip("-") == bare:
                return f"--json {part}" if words[at] == "--json" and part == bare else part
    return ""


def _failed_command(run: list[list[str]], text: str) -> list[str]:
    """Returns the line's one working command, or else the last of those that the output names most."""
    working = _working(run)
    said = set(re.findall(r"[\w-]+", text.lower()))
    best = max(reversed(working), key=lambda words: len(said.intersection(head_of(words))), default=[])
    return best if best and (len(working) == 1 or said.intersection(head_of(best))) else []


def _working(run: list[list[str]]) -> list[list[str]]:
    return [words for words in run if not only_looks(words)]
