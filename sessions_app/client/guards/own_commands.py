"""Noticing when the agent runs a `toldonce` command that is the person's to run."""

from __future__ import annotations

from sessions_app.common.shell.commands import program
from sessions_app.common.shell.steps import Step

# These change no rule, guard or connection, and hand out no credential. Any other command asks, a new one too.
_HARMLESS = {
    *("help", "version", "status", "briefing", "search", "sessions", "show", "usage", "digest", "export", "evaluate"),
    *("import", "learn", "backup", "serve", "demo", "projects", "completion"),
}
_LISTINGS = {"memories": "show", "guards": "try", "ignore": ""}  # harmless with no operand, or with this one first
_WITH_VALUE = ("--project", "--user")


def needs_consent(steps: list[Step]) -> str:
    """The first such command of a line, as `toldonce pause`; nothing if there is none."""
    for words in (words for step in steps for words in step.layers):
        if program(words[0]) == "toldonce" and not is_harmless(words[1:]):
            return " ".join(["toldonce", *words[1:2]])
    return ""


def is_harmless(arguments: list[str]) -> bool:
    """Whether `toldonce` with these arguments leaves rules, guards and the connection as they are."""
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    if not arguments or arguments[0] in _HARMLESS or {"-h", "--help", "--version"} & set(options):
        return True
    pairs = list(zip(["", *arguments], arguments, strict=False))[1:]
    operands = [(before, word) for before, word in pairs if not word.startswith("-") and before not in _WITH_VALUE]
    if arguments[0] not in _LISTINGS:
        return arguments == ["pause", "--off"]
    # Straight after a flag it may be that flag's value, as in `memories --text show edit m1`.
    return all(word == _LISTINGS[arguments[0]] and not before.startswith("-") for before, word in operands[:1])
