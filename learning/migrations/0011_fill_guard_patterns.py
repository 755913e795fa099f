"""Joins each guard's `kind`, `pattern` and `more` into `patterns`, in its row and in the records that undo a change."""

import hashlib
import json
import re
from typing import Any

from django.db import migrations

FIELDS = ("commands", "paths", "contents", "containing", "unless", "on_branch", "require")
FIELD_BY_KIND = {"command": "commands", "path": "paths", "content": "contents", "finish": "require"}
OLD_COLUMNS = ("kind", "pattern", "more")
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

Row = dict[str, Any]


def patterns_of(guard: Row, rule_text: str) -> dict[str, list[str]]:
    patterns = {name: list(guard["more"].get(name, [])) for name in FIELDS}
    patterns[FIELD_BY_KIND[guard["kind"]]].insert(0, guard["pattern"])
    patterns["contents"] = [kept_literal(text, r"\b") for text in patterns["contents"]]  # from the start of a word
    patterns["containing"] = [kept_literal(text, "(?i)") for text in patterns["containing"]]  # in any case
    patterns["unless"] = [kept_literal(text, "^") for text in patterns["unless"]]
    return written_out(patterns, rule_text)


def written_out(patterns: dict[str, list[str]], text: str) -> dict[str, list[str]]:
    """Return the patterns with the exceptions that release 1.1.0 read from the rule's `text` at every call."""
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


def kept_literal(text: str, expression_start: str) -> str:
    """Return a pattern that finds the text itself, even if it starts with `re:`, which marks a regular expression."""
    return f"re:{expression_start}{re.escape(text)}" if text.startswith("re:") else text


def stamps_of(memory: Row, guard: Row, rule_text: str) -> list[str]:
    """Return the memory's `stamp` as it is computed before this migration, and after it."""
    is_taken_back = memory["status"] == "active" and memory["taken_back_at"] is not None
    state = [*(memory[name] for name in ("text", "kind", "status", "tier", "project_id")), is_taken_back]
    old = [*state, *(guard[name] for name in OLD_COLUMNS), guard["mode"]]
    new = [*state, patterns_of(guard, rule_text), guard["mode"]]
    digests = (hashlib.sha256(json.dumps(one, sort_keys=True).encode()).hexdigest() for one in (old, new))
    return [f"{memory['id']}-{digest[:8]}" for digest in digests]


def put_back(rows: dict[str, Row], old_values_by_id: dict[str, Row | None]) -> None:
    """Do to `rows` what undoing a record does to their table."""
    for pk, values in old_values_by_id.items():
        if values is None:
            rows.pop(pk, None)
        elif pk in rows or "id" in values:
            rows[pk] = rows.get(pk, {}) | values


def convert_undo_records(apps: Any, database: str) -> None:
    """A record holds only the columns that changed, so the rest are found by undoing the records, newest first."""
    memories, guards = (
        {str(row["id"]): row for row in apps.get_model("learning", name).objects.using(database).values()}
        for name in ("Memory", "Guard")
    )
    texts = {row["id"]: row["text"] for row in memories.values()}  # undoing a rewording leaves the patterns alone
    for record in apps.get_model("learning", "Undo").objects.using(database).order_by("-id"):
        for guard in guards.values():
            pk = str(guard["memory_id"])
            if pk in record.stamps and pk in memories:
                old_stamp, new_stamp = stamps_of(memories[pk], guard, texts.get(guard["memory_id"], ""))
                if record.stamps[pk] == old_stamp:
                    record.stamps[pk] = new_stamp
        put_back(memories, record.before.get("Memory", {}))
        put_back(guards, record.before.get("Guard", {}))
        for pk, values in record.before.get("Guard", {}).items():
            if values and values.keys() & OLD_COLUMNS:
                for name in OLD_COLUMNS:
                    values.pop(name, None)
                if pk in guards:
                    values["patterns"] = patterns_of(guards[pk], texts.get(guards[pk]["memory_id"], ""))
        record.save()


def fill_patterns(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    convert_undo_records(apps, database)
    guards = apps.get_model("learning", "Guard").objects.using(database)
    for guard in list(guards.values("id", "memory__text", "backtest", *OLD_COLUMNS)):
        guard["backtest"].pop("extent", None)  # so that it is backtested again
        patterns = patterns_of(guard, guard["memory__text"])
        guards.filter(id=guard["id"]).update(patterns=patterns, backtest=guard["backtest"])


class Migration(migrations.Migration):
    dependencies = [("learning", "0010_rename_models_and_add_columns")]

    operations = [migrations.RunPython(fill_patterns, migrations.RunPython.noop)]
