"""A guard in one plain sentence, which is how every page, command and dialog shows it."""

from collections.abc import Sequence

from sessions_app.common.guards.record import REGEX_PREFIX, Patterns, alternatives, quoted

_VERB_BY_MODE = {"block": "blocks", "ask": "asks you about", "warn": "warns about", "off": "is off, and would catch"}


def describe(patterns: Patterns, mode: str) -> str:
    """Return a sentence such as "The guard blocks the command `git commit` on the branch `main`."."""
    if patterns.is_finish and mode == "ask":  # nobody can be asked when a turn ends
        mode = "block"
    verb = "is off, and would keep the agent from" if patterns.is_finish and mode == "off" else _VERB_BY_MODE[mode]
    sentence = f"The guard {verb} {_watched(patterns)}"
    if patterns.on_branch:
        sentence += f" on the branch {quoted(patterns.on_branch)}"
    if patterns.has_requirements:
        sentence += _requirements(patterns)
    if patterns.unless:
        sentence += f", unless the command {_exceptions(patterns.unless)}"
    return f"{sentence}."


def _watched(patterns: Patterns) -> str:
    if patterns.is_finish:
        return "finishing a turn"
    parts = []
    if patterns.commands:
        containing = f" containing {_texts(patterns.containing)}" if patterns.containing else ""
        parts.append(f"the command {_commands(patterns.commands)}{containing}")
    if patterns.paths:
        parts.append(f"changes to {quoted(patterns.paths)}{_left_out(patterns)}")
    if patterns.contents:
        parts.append(f"adding {_texts(patterns.contents)} to {_files(patterns)}")
    return ", or ".join(parts)


def _requirements(patterns: Patterns) -> str:
    needs = [f"{_commands(alternatives(required))} has passed" for required in patterns.require]
    needs += [f"`{glob}` is edited too" for glob in patterns.require_edit]
    is_always_due = patterns.commands and not (patterns.only_in or patterns.not_in or patterns.require_edit)
    when = "" if is_always_due else f" after an edit to {_files(patterns)},"
    return f"{when} until {' and '.join(needs)}"


def _files(patterns: Patterns) -> str:
    return (quoted(patterns.only_in) or "code") + _left_out(patterns)


def _left_out(patterns: Patterns) -> str:
    return f" (but not {quoted(patterns.not_in)})" if patterns.not_in else ""


def _exceptions(unless: Sequence[str]) -> str:
    expressions = [pattern for pattern in unless if pattern.startswith(REGEX_PREFIX)]
    commands = [pattern for pattern in unless if pattern not in expressions]
    parts = []
    if commands:
        parts.append(f"is {_commands(commands)}")
    if expressions:
        parts.append(f"holds {_texts(expressions)}")
    return " or ".join(parts)


def _commands(patterns: Sequence[str]) -> str:
    return " or ".join(f"`{one[1:]}` (by exactly that name)" if one.startswith("=") else f"`{one}`" for one in patterns)


def _texts(patterns: Sequence[str]) -> str:
    return " or ".join(
        f"text that matches `{one.removeprefix(REGEX_PREFIX)}`" if one.startswith(REGEX_PREFIX) else f"`{one}`"
        for one in patterns
    )
