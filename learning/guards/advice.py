"""The programs that a rule recommends. Its guard lets them through: "use uv run pytest" must not stop that."""

import re

from sessions_app.common.shell.runners import RUNNERS, runner_name

# Splits "Never run pytest, use uv run" at the comma, and "manage.py" nowhere.
_CLAUSE_END = re.compile(
    r"[;:!?\n—()]|[.,](?:\s|$)| - |\b(?:but|then)\b|(?=\b(?:use|prefer)\b)(?<!n't )(?<!not )(?<!never )"
)
# What follows one of these in its clause is not recommended: "pnpm, not npx".
_AGAINST = re.compile(r"n't\b|\b(?:never|not|no|dont|avoid|stop|instead of|rather than|without|ask|before|even)\b")
# "Never run bare pytest" allows every runner.
_BARE = re.compile(r"\b(?:bare|plain|naked|directly|on its own|by itself)\b")
# The program in "`rm uv.lock`" or "use cp".
_PROGRAM = re.compile(r"`([\w./-]+) |\b(?:use|run) ([\w./-]+)")
_WORD = re.compile(r"[a-z][a-z0-9]*")  # python3
# A rule that recommends one runner of a family recommends the others too.
_FAMILIES = ({"uv", "uvx"}, {"npm", "npx"}, {"pnpm", "pnpx"}, {"bun", "bunx"})


def advised_runners(text: str) -> tuple[str, ...]:
    """Return the runners that a rule recommends, such as `uv` and `uvx` for "Use uv run pytest"."""
    if _BARE.search(text.lower()):
        return tuple(sorted(RUNNERS))
    runners = {runner_name(word) for word in _WORD.findall(_recommending_part(text))} & set(RUNNERS)
    for family in _FAMILIES:
        if family & runners:
            runners |= family
    return tuple(sorted(runners))


def advised_programs(text: str) -> tuple[str, ...]:
    """Return every program that a rule says to run, such as `rm` for "Never edit it; `rm uv.lock` instead"."""
    found = _PROGRAM.findall(_recommending_part(text))
    return tuple(sorted({runner_name(in_backticks or after_verb) for in_backticks, after_verb in found}))


def _recommending_part(text: str) -> str:
    """Return the text in lower case, with each clause cut off where it starts to forbid something."""
    clauses = _CLAUSE_END.split(text.lower().replace("’", "'"))
    return " ; ".join(_AGAINST.split(clause)[0] for clause in clauses)
