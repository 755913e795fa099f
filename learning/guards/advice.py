"""The programs that a rule recommends. Its guard does not look into them: "use uv run pytest" must not stop that."""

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
_NAMED = re.compile(r"`([\w./-]+) |\b(?:use|run) ([\w./-]+)")
_FAMILIES = ({"uv", "uvx"}, {"npm", "npx"}, {"pnpm", "pnpx"}, {"bun", "bunx"})


def advised_programs(text: str, for_paths: bool) -> list[str]:
    """The runners that a rule recommends; `for_paths`, any program that it says to run."""
    text = text.lower().replace("’", "'")
    said = " ; ".join(_AGAINST.split(clause)[0] for clause in _CLAUSE_END.split(text))
    if for_paths:
        return sorted({runner_name(quoted or used) for quoted, used in _NAMED.findall(said)})
    if _BARE.search(text):
        return sorted(RUNNERS)
    found = {runner_name(word) for word in re.findall(r"[a-z][a-z0-9]*", said)} & set(RUNNERS)
    return sorted(found.union(*(family for family in _FAMILIES if family & found)))
