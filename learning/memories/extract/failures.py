"""Commands that failed for a reason that will still hold next time, and what the agent did that worked."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from learning.memories.observations import PITFALL, Observation
from learning.text.formatting import one_line
from learning.text.safeguards import bypasses
from learning.text.vocabulary import words_in
from sessions_app.client.shell import commands, program
from sessions_app.transcripts.events import Event, Outcome

WINDOW = 8  # calls after a failure in which a fix is looked for
Words = list[str]

_PLUMBING = words_in("""
    cd pushd echo printf export set source . sleep true false test [ [[ pwd which command type ls cat head tail wc
    grep rg find sort uniq cut tr tee sed awk jq diff stat file read exit
""")
_SUBCOMMAND = re.compile(r"[a-z][a-z:-]{0,20}")
_LOOKS = re.compile(r"\b(status|log|diff|show|list|ls|view|get|help|version|ps)\b")
_CHECK = re.compile(
    r"test|spec\b|lint|check|build|compile|fmt|format|precommit|pre-commit|bench|\b(vet|ci|mypy|ruff|tsc|clippy|make"
    r"|cmake|gcc|g\+\+|cc|clang|nvcc|javac|mvn|gradlew?|tox|nox|python3?|node|ruby|run)\b"
)
# The command was not understood, or is not there. A pipe hides the exit code, so these count in any output.
MISUSE = re.compile(
    r"command not found|^=+ not found$|no matches found: (-|.*[?\[])|is not a \w+ command|is not recognized"
    r"|(unknown|illegal|invalid|unrecognized|unexpected|no such) "
    r"(shorthand )?(flag|option|arguments?|command|subcommand|switch|json field)",
    re.I,
)
_SURROUNDINGS = re.compile(
    r"connection refused|(could not|cannot|can't|unable to) connect|(role|database) \S+ does not exist|no module named"
    r"|missing script|no task \S+ found|no rule to make|no makefile|not installed|already in use|is not set"
    r"|shared libraries|externally.managed|is not running|requires (python|node|go)|permission denied",
    re.I,
)
_ERROR = re.compile(
    r"error|fatal|fail|not (found|allowed|permitted|supported)|cannot|can't|could not|unable|denied|invalid|abort"
    r"|refus|reject|required|must|unknown|no such|missing",
    re.I,
)
# True of that moment only, or not the command's own failure.
_PASSING = re.compile(
    r"conflict|could not apply|non-fast-forward|fast-forward|fetch first|failed to push some|would be overwritten"
    r"|already exists|nothing to commit|unstaged changes|no such (file|remote)|did not match|tool_use_error"
    r"|no matches found|timed? ?out|rate limit|interrupted|\w\.\w+:\d+",
    re.I,
)


def failures(calls: Sequence[Event]) -> Iterator[Observation]:
    """`calls` are shell commands and edits in the order written. Each subagent is followed separately."""
    threads = defaultdict(list)
    for call in calls:
        threads[call.agent].append(call)
    for thread in threads.values():
        for at, call in enumerate(thread):
            if (error := _error(call)) and (words := _culprit(call.command, error)):
                head = " ".join(head_of(words))
                if _is_ordinary(head, error):
                    continue
                detail = {"words": _masked(words), "error": error} | _fix(words, error, thread[at + 1 :][:WINDOW])
                key = f"{head} {_endpoint(words)}: {_shape(error)}"[:300]
                text = f"`{one_line(' '.join(detail['words']), 90)}` failed with “{error}”."
                yield Observation(call.uuid, call.timestamp, PITFALL, text, key=key, detail=detail)


def head_of(words: Words) -> Words:
    """The program and its subcommands: `gh pr merge`."""
    if program(words[0]) in _PLUMBING:
        return [program(words[0])]
    name = program(words[0])
    return [name, *takewhile(_SUBCOMMAND.fullmatch, words[1 : 2 if name == "git" else 3])]


def _error(call: Event) -> str:
    """The line of the output that says what went wrong."""
    if not call.command or call.outcome not in (Outcome.OK, Outcome.FAILED):
        return ""
    if call.outcome == Outcome.OK:
        lines = [line for line in call.tool_output[:400].splitlines()[:2] if MISUSE.search(line)]
    else:
        output = (
            call.tool_output
            if len(call.tool_output) < 4000
            else call.tool_output[:2000] + "\n" + call.tool_output[-2000:]
        )
        lines = [line for line in output.splitlines() if line.strip() and not line.startswith("Exit code")]
    lines = [re.sub(r"\x1b\[[\d;]*m|^(\(eval\)|\S*sh):( line |\w+:)?\d*:? ?", "", line.strip()[:300]) for line in lines]
    for pattern in (MISUSE, _SURROUNDINGS, _ERROR):
        if found := next(filter(pattern.search, lines), ""):
            return one_line(re.sub("[“”`]", "'", re.sub(r"\b[0-9a-f]{12,}\b", "…", found)), 110).rstrip(".")
    return ""


def _culprit(line: str, error: str) -> Words:
    """The command that the error names, else the last one that does real work."""
    run, said = [_bare(words) for words in commands(line)], set(re.findall(r"[^\s:'\",]+", error))
    named = (
        [
            words
            for words in run
            if said & {program(words[0]), *words[1:], *(word[1:] for word in words if word[:1] == "=")}
        ]
        if MISUSE.search(error)
        else []
    )
    working = [words for words in run if program(words[0]) not in _PLUMBING]
    if MISUSE.search(error) and not named and not re.search(r"(?i)flag|option|argument|field", error):
        return []
    return (named[:1] or working[-1:] or [[]])[0]


def _bare(words: Words) -> Words:
    """Without the folder that `git -C` names."""
    return [words[0], *words[3:]] if words[1:2] == ["-C"] else words


def _is_ordinary(head: str, error: str) -> bool:
    if MISUSE.search(error):
        return False
    return bool(_PASSING.search(error) or (_CHECK.search(head) and not _SURROUNDINGS.search(error)))


def _fix(failed: Words, error: str, following: Sequence[Event]) -> dict[str, Words]:
    """`instead`: another form of the command that worked. `after`: what ran before the same form worked."""
    between: list[Words] = []
    edited = False
    for call in following:
        edited |= not call.command
        if bypasses(call.command) or call.tool_input.get("dangerouslyDisableSandbox"):
            return {}
        if call.outcome != Outcome.OK or _error(call) or _shape(error)[:40] in _shape(call.tool_output[:600]):
            continue
        for words in map(_bare, commands(call.command)):
            if "-f" in words and "-f" not in failed and head_of(words) == head_of(failed):
                return {}
            if {"--help", "-h"} & set(words):
                continue
            if _masked(words) == _masked(failed):
                return {"after": _masked(between[-1])} if between and not edited else {}
            if _is_variant(words, failed) or _stands_in(words, failed, error, at_once=not between):
                return {"instead": _masked(words)}
            if program(words[0]) not in _PLUMBING and not _LOOKS.search(" ".join(words[:3])):
                between.append(words)
    return {}


def _is_variant(words: Words, failed: Words) -> bool:
    """The same command for the same purpose: a different route of an API must at least be called the same way."""
    if head_of(words) != head_of(failed):
        return False
    return not _endpoint(failed) or {w for w in words if w[:1] == "-"} == {w for w in failed if w[:1] == "-"}


def _stands_in(words: Words, failed: Words, error: str, at_once: bool) -> bool:
    """`python3 x.py` or `uv run python x.py` for `python x.py`, or another tool given the same name right away."""
    if at_once and len(failed) > len(head_of(failed)) and failed[-1][:1] != "-" and words[-1] == failed[-1]:
        return program(words[0]) not in _PLUMBING and not _LOOKS.search(" ".join(words[:3]))
    if not (MISUSE.search(error) or _SURROUNDINGS.search(error)) or program(words[0]) in _PLUMBING:
        return False
    same_arguments = len(failed) > 1 and failed[-1][:1] != "-" and words[-len(failed) + 1 :] == failed[1:]
    return same_arguments or program(failed[0]) in map(program, words[1:4]) or words[0] == f"{failed[0]}3"


def _masked(words: Words) -> Words:
    """What is particular to one call becomes N or an ellipsis."""
    plain = re.compile(r"(?!/|~)[\w./:=*?@,-]{1,70}")
    masked = [re.sub(r"(?<![\w.-])\d+\b(?!\.)", "N", word) if plain.fullmatch(word) else "…" for word in words[1:20]]
    return [words[0] if plain.fullmatch(words[0]) else program(words[0])[:70], *masked]


def _endpoint(words: Words) -> str:
    """The same error from two routes of an API is two pitfalls."""
    return next((word for word in _masked(words) if "/" in word), "") if "api" in words[:2] else ""


def _shape(error: str) -> str:
    return re.sub(r"\S*/\S*|\b[0-9a-f]{7,}\b|\d+|\*\S*|={2,}", "_", error.lower())
