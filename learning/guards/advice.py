"""What a rule's words recommend: a guard on `pytest` for "Use uv run pytest" must let that through.

Such exceptions are written into the guard when it is made, where a person sees and can change them.
"""

import re
from collections.abc import Iterator

from learning.guards.description import MAX_PATTERNS, Description
from learning.text.vocabulary import STOP_WORDS
from learning.text.wording import IN_BACKTICKS
from sessions_app.common import tools
from sessions_app.common.errors import UserError
from sessions_app.common.guards import judge
from sessions_app.common.guards.record import GuardRecord
from sessions_app.common.shell.folders import Surroundings

# Splits "Never run pytest, use uv run" at the comma, and "manage.py" nowhere.
_CLAUSE_END = re.compile(
    r"[;:!?\n—()]|[.,](?:\s|$)| - |\b(?:but|then)\b|(?=\b(?:use|prefer)\b)(?<!n't )(?<!not )(?<!never )", re.I
)
# What follows one of these in its clause is not recommended: "pnpm, not npx".
_AGAINST = re.compile(
    r"n't\b|\b(?:never|not|no|dont|avoid|stop|instead of|rather than|without|ask|before|even)\b", re.I
)
# "uv run pytest" in "use uv run pytest, not pytest", but nothing in "never use pytest"
_RECOMMENDED = re.compile(r"(?i)(?<!n.t )(?<!not )(?<!never )\b(?:use|run) ((?:(?! not | instead )[^`,;])+)")
# A runner and what follows it: "uv run" and " pytest -q".
_RUNNER = re.compile(
    r"\b((?:uv|poetry|pipenv|pdm|hatch|pixi|rye|conda) run|(?:bundle|pnpm|npm|yarn) exec|(?:pnpm|yarn) dlx"
    r"|python3? -m|npx|pnpx|bunx|uvx)\b([^`]*)"
)


def with_advice(description: Description, rule_text: str) -> Description:
    """Return a sound description, with an `unless` for each command that the rule recommends and it would stop.

    A description that has its own exceptions, or requirements, gets none.
    """
    description = description.checked()
    if description.unless or description.has_requirements:
        return description
    clauses = [_AGAINST.split(clause)[0] for clause in _CLAUSE_END.split(rule_text.replace("’", "'"))]
    exceptions = [one for clause in clauses for one in (*_runners(description, clause), *_writers(description, clause))]
    try:
        return description._replace(unless=tuple(exceptions[:MAX_PATTERNS])).checked()
    except UserError:  # the exception would undo the guard, so the words did not recommend it
        return description


def guards_on_command(pattern: str, rule_text: str) -> list[Description]:
    """Return the guards on a command, broadest first, that let through all that the rule recommends."""
    # If `python` is not found, `python3` may still be there, so only the exact word is guarded.
    is_exact = "command not found" in rule_text or f"bare {pattern}" in rule_text.replace("`", "")
    forms = [f"={pattern}"] if is_exact else [pattern, f"={pattern}"]
    recommended = [line for line in IN_BACKTICKS.findall(rule_text) if not f"{line} ".startswith(f"{pattern} ")]
    recommended += _RECOMMENDED.findall(rule_text)
    descriptions = [with_advice(Description(commands=(form,)), rule_text) for form in forms]
    return [one for one in descriptions if not any(_stops(one, line.rstrip(".")) for line in recommended)]


def _stops(description: Description, line: str) -> bool:
    return judge.runs(description.commands[0], line) and not any(judge.runs(one, line) for one in description.unless)


def _runners(description: Description, clause: str) -> Iterator[str]:
    """Yield each guarded command behind a runner that the clause recommends, for that command or for any."""
    for runner, rest in _RUNNER.findall(clause):
        words = rest.split()
        is_for_any = not words or words[0] in STOP_WORDS
        for pattern in description.commands:
            exception = f"{runner} {pattern}"
            if judge.runs(pattern, exception if is_for_any else runner + rest):
                yield exception


def _writers(description: Description, clause: str) -> Iterator[str]:
    """Yield the program of each command in the clause that changes a guarded path: `rm` for "`rm uv.lock`"."""
    for line in IN_BACKTICKS.findall(clause):
        call = judge.ParsedCall(tools.SHELL, {"command": line}, Surroundings("/project"))
        if description.paths and judge.file_match(GuardRecord(description), call, "/project"):
            program, *arguments = line.split()
            subcommand = [word for word in arguments[:1] if word.isalpha()]
            yield " ".join([program, *subcommand])
