"""Noticing when the agent runs a `toldonce` command that only the person should run."""

import re
from collections.abc import Sequence

from sessions_app.common.shell.steps import Step
from sessions_app.common.shell.words import program, with_previous

# These change no rule, guard or connection, and hand out no credential. Any other command asks, a new one too.
_HARMLESS = {
    *("help", "version", "status", "briefing", "search", "sessions", "show", "usage", "digest", "export", "evaluate"),
    *("learn", "backup", "serve", "demo", "projects", "completion", "audit"),
}
# These only list things when they have no operand. Each is harmless with the action given here, too.
_HARMLESS_ACTION = {"memories": "show", "guards": "try", "ignore": None}
_VALUE_OPTIONS = ("--project", "--user")
_SEND_HISTORY_WITH_LLM_FLAG = ("learn", "audit")
# `--llm`, a short form such as `--l`, or a word that the shell fills in: $FLAG, `cat flags`, --{llm,all}
_MAY_BE_LLM_FLAG = re.compile(r"^--l(?:lm?)?(?:=|$)|[$`{*?\[]")
_MAY_BE_RULES_FILE = re.compile(r"(?i)\.toml/*(?:\./*)*$|[$`{*?\[]")  # rules.toml, or a word that the shell fills in


def needs_consent(steps: list[Step]) -> str:
    """Return the line's first `toldonce` command that is not harmless, such as `toldonce pause`, if it has one."""
    for step in steps:
        for layer in step.layers:
            if program(layer.words[0]) == "toldonce" and not is_harmless(
                [*layer.words[1:], *_from_input(step, layer.words)]
            ):
                return " ".join(["toldonce", *layer.words[1:2]])
    return ""


def _from_input(step: Step, words: Sequence[str]) -> list[str]:
    """Return a stand-in for the paths that `xargs` adds to `toldonce import`, if it runs that."""
    is_under_xargs = any(program(layer.words[0]) == "xargs" for layer in step.layers)
    return ["$INPUT"] if is_under_xargs and "import" in words else []


def is_harmless(arguments: list[str]) -> bool:
    """Return whether `toldonce` with these arguments changes no rule, guard or connection, and sends no history."""
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    if not arguments or {"-h", "--help", "--version"} & set(options):
        return True
    command, *rest = arguments
    if command == "import":
        return not any(map(_MAY_BE_RULES_FILE.search, rest))
    if command in _HARMLESS:
        return not (command in _SEND_HISTORY_WITH_LLM_FLAG and any(map(_MAY_BE_LLM_FLAG.search, rest)))
    if command not in _HARMLESS_ACTION:
        return arguments == ["pause", "--off"]
    for previous, word in with_previous(rest):
        if not word.startswith("-") and previous not in _VALUE_OPTIONS:
            # Straight after another option, the word may be that option's value: `memories --text show edit m1`.
            return word == _HARMLESS_ACTION[command] and not previous.startswith("-")
    return True
