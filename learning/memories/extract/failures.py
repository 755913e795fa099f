"""Commands that failed for a reason that will still hold next time, and what the agent did that worked."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from learning.memories.observations import PITFALL, Observation
from learning.text.formatting import one_line
from learning.text.safeguards import bypasses
from sessions_app.common.failure_causes import Failure, failure_of, head_of
from sessions_app.common.shell.commands import commands
from sessions_app.common.shell.looking import TEXT_TOOLS, only_looks
from sessions_app.common.shell.words import program
from sessions_app.transcripts.events import Event, Outcome

WINDOW = 8  # calls after a failure in which a remedy is looked for
MAX_COMMAND = 500  # characters
Words = list[str]

_MISSING = ("program", "library", "makefile")  # the causes in which something is not there
_WITH_A_REMEDY = (*_MISSING, "option", "subcommand", "other")  # the causes whose remedy a later call can show
# A pipe hides the exit code, so these causes count in any output that hints at one, as "unknown flag" does.
_SEEN_THROUGH_A_PIPE = ("glob", "equals", "program", "option", "subcommand")
_HINT = re.compile(r"not found|no matches|[Uu]n(known|recogni|expected)|(illegal|invalid) option|Missing scr")
# Output that shows no success, although the exit code is 0: "fatal: bad object", "Command running in background".
_NO_SUCCESS = re.compile(r"^(error|fatal|traceback|usage)\b|running in background|\(http [45]\d\d\)", re.I | re.M)
_PREPARES = re.compile(r"\b(install|ci|sync|up|start|login|setup|init|migrate|generate)\b")  # `make db-up`
_RUNS_A_SCRIPT = re.compile(r"(.* )?(run|python[\d.]*|node|bun|tsx|ruby|php|(ba)?sh)")  # `go run`, `uv run python`
# What a line sets up for its commands: `PATH=/opt/bin:$PATH`, `source .venv/bin/activate`, `nvm use 22`.
_SETTING = re.compile(
    r"(?m)(?:^|[;&] |export )((?:[A-Z][A-Z_]+=|source |\. |nvm use |conda activate )[^\s;&(]{1,80})[\s;]"
)


class Remedy(NamedTuple):
    text: str = ""  # such as "`gh pr merge --squash` worked"
    fits_the_error: bool = True  # it changes what the error names, so seeing it once is enough
    dropped: str = ""  # the options that it does without
    example: str = ""  # of another tool doing the same job, with its subcommand: `pnpm build`
    preparation: str = ""  # the setting or step after which the very same command worked: `make db-up`


def failures(calls: Sequence[Event]) -> Iterator[Observation]:
    """Yields the lasting failures among shell commands and edits, given in order. Subagents are followed apart."""
    threads = defaultdict(list)
    for call in calls:
        threads[call.agent].append(call)
    for thread in threads.values():
        for at, call in enumerate(thread):
            failure = _failure(call)
            remedy = failure and _remedy(call, failure, following=thread[at + 1 : at + 1 + WINDOW])
            if failure and remedy:
                yield _observation(call, failure, remedy)


def succeeded(call: Event) -> bool:
    """Returns whether both the exit code and the output of a call show success."""
    return call.outcome == Outcome.OK and not _NO_SUCCESS.search(call.tool_output[:600]) and not _failure(call)


def sets_something_up(line: str) -> bool:
    """Returns whether a shell line changes the environment of its commands, as `PATH=/opt/bin make` does."""
    return bool(_SETTING.search(line))


def _failure(call: Event) -> Failure | None:
    if not call.command:
        return None
    if call.outcome == Outcome.FAILED:
        return failure_of(call.command, call.tool_output)
    if call.outcome != Outcome.OK or not _HINT.search(call.tool_output):
        return None
    hidden = failure_of(call.command, call.tool_output)
    if not hidden or hidden.cause not in _SEEN_THROUGH_A_PIPE:
        return None
    return hidden if hidden.cause != "program" or hidden.subject == program(hidden.words[0]) else None


def _observation(call: Event, failure: Failure, remedy: Remedy) -> Observation:
    cause, subject, words, error = failure
    error = re.sub(r"(?i)[,.]? \(?see\b.*https?://.*", "", error)  # "…is deprecated, see: https://…"
    error = one_line(error if len(error) < 160 else error.partition(". ")[0], 160).rstrip(".")
    named = [subject] if cause in ("option", "subcommand") else []
    head = head_of(words)
    if _RUNS_A_SCRIPT.fullmatch(" ".join(head)) and cause in ("option", "subcommand"):
        head += _targets(words)[:1]  # the option is the script's
    command = subject if subject == words[0] else " ".join(dict.fromkeys([*head, *named]))
    text = f"`{one_line(call.command, 160)}` failed with “{error}”{remedy.text and '; '}{remedy.text}."
    detail = {
        "cause": cause,
        "subject": subject,
        "command": f"{command} {remedy.dropped}".strip(),  # the part of it that matters
        "words": " ".join(words)[:MAX_COMMAND],  # the whole command
        "error": error,
        "remedy": remedy.text,
        "fits_the_error": remedy.fits_the_error,
        "example": remedy.example,
        "preparation": remedy.preparation,
    }
    return Observation(call.uuid, call.timestamp, PITFALL, text, key=failure.key, detail=detail)


def _remedy(failed: Event, failure: Failure, following: Sequence[Event]) -> Remedy | None:
    """Returns what was different when the same job next succeeded, which may be nothing that can be taught.

    Returns None if the failure did not last: the same command worked when tried again, or after an edit.
    """
    if failure.cause not in _WITH_A_REMEDY:
        return Remedy()
    steps: list[Words] = []  # what has run since
    edited = False
    for call in following:
        if bypasses(call.command) - bypasses(failed.command) or call.tool_input.get("dangerouslyDisableSandbox"):
            break
        if not succeeded(call):
            continue
        if not call.command and failure.cause == "other":
            edited = True
        settings = [one for one in _settings(call.command, failure) if one not in _settings(failed.command, failure)]
        for words in commands(call.command):
            if "-f" in words and "-f" not in failure.words and head_of(words) == head_of(failure.words):
                return Remedy()
            if words == failure.words or words[0] == failure.subject:
                return None if edited else _by_preparation(failure, settings, steps)
            if found := _by_other_options(words, failure) or _by_other_program(words, failure, at_once=not steps):
                if settings:
                    found = found._replace(text=f"{found.text}, with {_listed(settings)}")
                return Remedy() if edited or bypasses(found.text) else found
            if not only_looks(words):
                steps.append(words)
    return Remedy()


def _settings(line: str, failure: Failure) -> list[str]:
    """Returns what the line sets up for its commands. The folder counts where the error is about the folder."""
    folders = [f"cd {program(words[-1].rstrip('/'))}" for words in commands(line) if words[0] == "cd"]
    return _SETTING.findall(line) + (folders[-1:] if failure.cause == "makefile" else [])


def _listed(settings: list[str]) -> str:
    return " and ".join(f"`{setting}`" for setting in settings)


def _by_preparation(failure: Failure, settings: list[str], steps: list[Words]) -> Remedy | None:
    """Returns the setting or the step that made the same command work."""
    listed = _listed(settings)
    if settings and not bypasses(listed):
        named = any(variable in failure.error for variable in re.findall(r"(\w+)=", listed))
        return Remedy(f"it worked with {listed}", failure.cause in _MISSING or named, preparation=settings[0])
    for step in (" ".join(head_of(words)) for words in reversed(steps)):
        if _PREPARES.search(step):
            named = step in failure.error or failure.subject in step.split()
            return Remedy(f"it worked after `{step}`", named, preparation=step)
    return None if failure.cause == "other" else Remedy()


def _by_other_options(words: Words, failure: Failure) -> Remedy | None:
    """Returns the change, if `words` are the same command on the same target with other options."""
    head = head_of(words)
    failed = failure.words
    if head != head_of(failed) or failure.cause in _MISSING or head[0] in TEXT_TOOLS:
        return None
    added = _options(words, unless_in=failed)
    dropped = _options(failed, unless_in=words)
    if not {*_targets(failed)} <= {*_targets(words)} or not (added or dropped) or {"--help", "-h"} & {*added}:
        return None
    changed = f"`{' '.join([*head, *added])}` worked"
    if failure.cause == "option":
        gone = any(re.split("[= ]", option)[0] == failure.subject for option in dropped)
        swapped = len(added) == 1 and "…" not in changed
        return Remedy(changed if swapped else f"it worked without `{failure.subject}`") if gone else None
    said = set(re.findall(r"[\w-]{2,}", failure.error.lower()))
    named = len(added) < 2 and bool(said & {*added, *(option.lstrip("-") for option in dropped)})
    return Remedy(changed if added else f"it worked without `{' '.join(dropped)}`", named, " ".join(dropped))


def _by_other_program(words: Words, failure: Failure, at_once: bool) -> Remedy | None:
    """Returns the change, if `words` do the same job through another path, a runner or another tool.

    Another tool counts only `at_once`, with no other work since the failure.
    """
    failed = failure.words
    name = program(failed[0])
    if failure.subject == name and name.endswith("timeout"):
        return Remedy(f"it worked without `{name}`") if words[:2] == failed[2:4] else None
    new = [word for word in words[:3] if word not in failed]
    if only_looks(words) or _PREPARES.search(" ".join(new)) or "add" in new:
        return None
    for at, word in enumerate(words[:4] if failure.cause in ("program", "library") else ()):
        if program(word).rstrip("3") == name.rstrip("3") and words[: at + 1] != failed[:1]:
            return Remedy(f"`{' '.join(words[: at + 1])}` worked")  # `python3` or `uv run python` for `python`
    if not at_once or program(words[0]) == name:
        return None
    has_target = any(word[:1] != "-" for word in failed[1:])  # `--version` alone is no job
    if failure.subject == name and has_target and words[1 - len(failed) :] == failed[1:]:
        other = words[: 1 - len(failed)]  # `docker compose` for `docker-compose`
        subcommands = head_of(failed)[1:2]
        return Remedy(f"`{' '.join(other)}` worked", example=" ".join(other + subcommands) if subcommands else "")
    # Another tool given the same name. Any two commands may share a file or a number.
    targets = _targets(words)
    if failure.cause == "other" and targets == _targets(failed) and re.fullmatch(r"[a-z][\w/-]*", " ".join(targets)):
        return Remedy(
            f"`{' '.join([*head_of(words), *_options(words, unless_in=targets)])}` worked", fits_the_error=False
        )
    return None


def _options(words: Words, unless_in: Words) -> Words:
    """Returns the options that only `words` have, each with its value. A value that will not recur becomes "…"."""
    found = []
    for word, following in zip(words[1:], [*words[2:], "-"], strict=False):
        name, equals, value = word.partition("=")
        if re.fullmatch(r"--?[a-zA-Z][\w-]*", name) and word not in unless_in:
            if not equals and following[:1] != "-" and following not in unless_in:
                equals, value = " ", following
            recurs = not equals or re.fullmatch(r"[a-zA-Z][\w.:/-]{0,40}", value)  # `main`, but no id or sentence
            found.append(name + equals + (value if recurs else "…"))
    return list(dict.fromkeys(found))


def _targets(words: Words) -> Words:
    """Returns what the command works on. Free text, such as a message, is left out."""
    return [word for word in words[len(head_of(words)) :] if word[:1] != "-" and " " not in word]
