"""Writes into each guard's patterns the exceptions that release 1.1.0 read from its rule's words at every call."""

import re
from typing import Any

from django.db import migrations

MAX_PATTERNS = 20
# Splits "Never run pytest, use uv run" at the comma.
CLAUSE_END = re.compile(
    r"[;:!?\n—()]|[.,](?:\s|$)| - |\b(?:but|then)\b|(?=\b(?:use|prefer)\b)(?<!n't )(?<!not )(?<!never )"
)
AGAINST = re.compile(r"n't\b|\b(?:never|not|no|dont|avoid|stop|instead of|rather than|without|ask|before|even)\b")
BARE = re.compile(r"\b(?:bare|plain|naked|on its own|by itself)\b")  # never run bare pytest
# The program in "`uv export > a`" or "use cp".
WRITER = re.compile(r"`([a-z][\w-]*) |\b(?:use|run) (rm|mv|cp|tee|touch|sed|perl|ln|git)\b")
# For each word by which a rule named a runner, how a command is run through it.
PREFIXES = {
    **{name: [f"{name} run"] for name in ("poetry", "pipx", "pixi", "pipenv", "pdm", "hatch", "rye", "deno")},
    **{name: [f"{name} run"] for name in ("conda", "mamba", "micromamba")},
    **{name: [name] for name in ("python", "node", "tsx", "ruby", "php", "dotenv")},
    **{name: ["uv run", "uvx"] for name in ("uv", "uvx")},
    **{name: ["npx", "npm exec"] for name in ("npm", "npx")},
    **{name: ["pnpm", "pnpm exec|dlx"] for name in ("pnpm", "pnpx")},
    **{name: ["bun", "bunx"] for name in ("bun", "bunx")},
    "yarn": ["yarn", "yarn exec|dlx"],
    "bundle": ["bundle exec"],
}
NEVER_THROUGH_A_RUNNER = {"git", "gh", "pip", "uv", "poetry", "conda", "npm", "npx", "pnpm", "yarn", "bun", "bundle"}


def written_out(patterns: dict[str, list[str]], text: str) -> dict[str, list[str]]:
    text = text.lower().replace("’", "'")
    advice = " ; ".join(AGAINST.split(clause)[0] for clause in CLAUSE_END.split(text))
    commands = patterns.get("commands", [])
    programs = {command: command.split()[0] for command in commands}
    exceptions = []
    if not patterns.get("require"):
        prefixes = [prefix for word in re.findall(r"[a-z]+", advice) for prefix in PREFIXES.get(word, [])]
        runnable = [one for one in commands if programs[one] not in NEVER_THROUGH_A_RUNNER and one[0] != "="]
        exceptions = [f"{prefix} {one}" for prefix in prefixes for one in runnable if prefix != programs[one]]
        if BARE.search(text) and not exceptions:  # an exact pattern looks into no runner
            commands = [f"={one}" if one in runnable else one for one in commands]
    if patterns.get("paths"):
        writers = [in_backticks or after_verb for in_backticks, after_verb in WRITER.findall(advice)]
        exceptions += [writer for writer in writers if writer not in programs.values()]
    if not exceptions and commands == patterns.get("commands", []):
        return patterns
    unless = list(dict.fromkeys([*patterns.get("unless", []), *exceptions]))
    return patterns | {"commands": commands, "unless": unless[:MAX_PATTERNS]}


def write_out_exceptions(apps: Any, schema_editor: Any) -> None:
    guards = apps.get_model("learning", "Guard").objects.using(schema_editor.connection.alias)
    for guard in list(guards.select_related("memory")):
        guard.patterns = written_out(guard.patterns, guard.memory.text)
        guard.backtest.pop("extent", None)  # so that it is backtested again
        guard.save(update_fields=["patterns", "backtest"])


class Migration(migrations.Migration):
    dependencies = [("learning", "0020_keep_repeat_notes")]

    operations = [migrations.RunPython(write_out_exceptions, migrations.RunPython.noop)]
