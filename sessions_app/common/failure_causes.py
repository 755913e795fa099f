"""Why a shell call failed, if the reason will still hold next time. The hook and the server must agree on it."""

from __future__ import annotations

import re
from itertools import takewhile
from typing import NamedTuple

from sessions_app.common.shell.commands import commands
from sessions_app.common.shell.words import program

# Programs that look at things or pass text along. They have no subcommands.
PLUMBING = re.compile(
    r"cd|pushd|echo|printf|export|set|source|\.|sleep|true|false|test|\[|exit|pwd|which|command|type|ls|cat|head|tail"
    r"|wc|grep|rg|find|stat|file|sort|uniq|cut|tr|tee|sed|awk|jq|diff|read|p?kill|lsof|ps|basename|dirname"
)
_LOOKS = re.compile(r" (status|log|diff|show|list|ls|view|get|ps|info|(--)?help|-h)( |$)")  # `git status`, `npm -h`
# Each cause, with the words in which tools report it. A group holds what the error is about.
_SIGNS = {
    "glob": r"^no matches found: (\S+)",  # no matches found: *.md
    "equals": r"^(=\S*) not found$",  # == not found
    "reserved": r"^read-only variable: (status)$",  # read-only variable: status
    "bang": r"\\(!)",  # if a \!= b
    "directory": r"^cd: (?:no such file or directory: (\w\S*)$|(\w\S*): no such file)",  # cd: web: No such file
    "folder": r"^cat: ([\w.]\S*): is a directory",  # cat: docs: Is a directory
    "ignored": r"ignored by one of your \.gitignore files:\n(\S+)",  # and on the next line: dist
    "protected": r"protected branch update failed|must be made through a pull request|push code to protected branch",
    # command not found: rg | rg: command not found | rg: not found | 'rg' is not recognized as …
    "program": r"^command not found: (\w[\w.+-]*)$"
    r"|^(?!error|fatal|remote)(\w[\w.+-]*): (?:command )?not found$|'(\w[\w.+-]*)' is not recognized as",
    # unknown flag: --all | illegal option -- P | unexpected argument '--all' | flag provided but not defined: -x
    "option": r"(?:(?:unknown|illegal|invalid|unrecogni[sz]ed|unexpected|bad|no such) (?:shorthand )?"
    r"(?:flag|option|argument|switch|json field)s?|provided but not defined):? (?:-- )?['\"]?(-*\w[\w-]*)",
    # Missing script: "lint" | unknown command "up" | 'lfs' is not a git command | Command "tsc" not found
    "subcommand": r"(?:missing script|(?:unknown|unrecogni[sz]ed|no such) (?:sub)?command):? ['\"]?(\w[\w:-]*)"
    r"|'([\w-]+)' is not a \w+ command|(?:command|task) ['\"]([\w:-]+)['\"] (?:not|could not be) found",
    "makefile": r"no rule to make target '[\w-]+'\.|no makefile found",  # No rule to make target 'lint'.
    # No module named 'yaml' | Error: Cannot find module 'zod' | error while loading shared libraries: libz.so
    "library": r"no module named '?(\w+)'?$|^error.{0,30}: cannot find (?:module|package) '(@?\w[\w/-]*)'"
    r"|loading shared libraries: ([^\s:]+)|library not loaded: (\S+)",
    "unmanaged": r"^error: externally-managed-environment",
    "route": r": not found \(http 404\)",  # gh: Not Found (HTTP 404)
}
SHELL_QUIRKS = ("glob", "equals", "reserved", "bang")
# What surrounds the command is at fault, even if it is a test: "connection refused", "DATABASE_URL is not set".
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
_PASSING = re.compile(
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
    cause: str  # one of _SIGNS, or "other"
    subject: str  # the program, option, path or the like that the error is about
    words: list[str]  # of the command that failed
    error: str  # the line that says so

    @property
    def key(self) -> str:
        """The same for every failure with this cause, whatever else the line ran."""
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
    for cause, sign in _SIGNS.items():
        if found := re.search(sign, text, re.I | re.M):
            error = text[text.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0]
            if failure := _recognised(cause, next(filter(None, found.groups()), ""), command, error):
                return failure
    if not (words := _culprit(commands(command), text)):
        return None
    lines = text.splitlines()
    if (error := next(filter(_SURROUNDINGS.search, lines), "")) and not _PASSING.search(error):
        return Failure("other", "", words, error)
    error = next(filter(_ERROR.search, lines), "")
    checks = any(_CHECK.search(" ".join(head_of(one))) for one in commands(command) if does_work(one))
    return Failure("other", "", words, error) if error and not (checks or _PASSING.search(text)) else None


def does_work(words: list[str]) -> bool:
    """Returns whether a command does more than look at things."""
    return not (PLUMBING.fullmatch(program(words[0])) or _LOOKS.search(" ".join(words[:3])))


def head_of(words: list[str]) -> list[str]:
    """Returns the program and its subcommands, such as `gh pr merge`."""
    name = program(words[0])
    if name == "git":
        return [name, *(words[3:4] if words[1:2] == ["-C"] else words[1:2])]
    if name.startswith("python") and words[1:2] == ["-m"]:
        return [name, *words[1:3]]
    following = [] if PLUMBING.fullmatch(name) else words[1:3]
    return [name, *takewhile(re.compile(r"[a-z][a-z:-]{0,20}").fullmatch, following)]  # `db:seed`, not `a.py`


def route_of(words: list[str]) -> str:
    """Returns the API route that a command calls, with N for each id: `repos/acme/shop/pulls/N`."""
    route = next((word for word in words[1:] if "/" in word and " " not in word), "")
    return re.sub(r"(?<=/)\d+(?=/|$)", "N", route.partition("?")[0].strip("/"))


def _plain(output: str) -> str:
    """Returns the output without colours, and without the shell's own prefix, such as `bash: line 1: `."""
    output = re.sub(r"\x1b\[[\d;]*m", "", output).replace("`", "'")
    output = re.sub(r"(?m)^(?:\(eval\)|[\w/-]{0,30}sh):(cd:)?(?: line )? ?(?:\d+:)? ?", r"\1 ", output)
    return "\n".join(line.strip()[:300] for line in output.splitlines() if line.strip())


def _recognised(cause: str, subject: str, command: str, error: str) -> Failure | None:
    """Returns the failure if the command bears the sign out, and has not merely printed it."""
    run = commands(command, wrappers=True)
    if cause in ("option", "subcommand"):
        given = [(words, word) for words in run if words[0][:1] != "$" and (word := _as_given(subject, words))]
        given.sort(key=lambda pair: (program(pair[0][0]) not in error, pair[0] not in commands(command)))
        return Failure(cause, given[0][1], given[0][0], error) if given else None
    if cause in (*SHELL_QUIRKS, "directory", "folder") and (subject[:1] not in command or "\\!" in command):
        return None
    named = [words for words in run if program(words[0]) == ("make" if cause == "makefile" else subject)]
    words = next(filter(None, [*named, _culprit(run, error), *filter(does_work, run[::-1]), *run]), [])
    if not words or (cause == "route" and not (subject := route_of(words))):
        return None
    return Failure(cause, subject, words, error)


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


def _culprit(run: list[list[str]], text: str) -> list[str]:
    """Returns the line's one working command, or the last of those that `text` names most."""
    working, said = list(filter(does_work, run)), set(re.findall(r"[\w-]+", text.lower()))
    best = max(reversed(working), key=lambda words: len(said.intersection(head_of(words))), default=[])
    return best if best and (len(working) == 1 or said.intersection(head_of(best))) else []
