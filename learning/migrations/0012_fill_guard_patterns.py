"""Joins each guard's `kind`, `pattern` and `more` into `patterns`, in its row and in the records that undo a change."""

import hashlib
import json
import re
from typing import Any

from django.db import migrations

FIELDS = ("commands", "paths", "contents", "containing", "unless", "on_branch", "require")
FIELD_BY_KIND = {"command": "commands", "path": "paths", "content": "contents", "finish": "require"}
OLD_COLUMNS = ("kind", "pattern", "more")

Row = dict[str, Any]


def patterns_of(guard: Row) -> dict[str, list[str]]:
    patterns = {name: list(guard["more"].get(name, [])) for name in FIELDS}
    patterns[FIELD_BY_KIND[guard["kind"]]].insert(0, guard["pattern"])
    patterns["contents"] = [kept_literal(text, r"\b") for text in patterns["contents"]]  # from the start of a word
    patterns["containing"] = [kept_literal(text, "(?i)") for text in patterns["containing"]]  # in any case
    return patterns


def kept_literal(text: str, expression_start: str) -> str:
    """Return a pattern that finds the text itself, even if it starts with `re:`, which marks a regular expression."""
    return f"re:{expression_start}{re.escape(text)}" if text.startswith("re:") else text


def stamps_of(memory: Row, guard: Row) -> list[str]:
    """Return the memory's `stamp` as it is computed before this migration, and after it."""
    is_taken_back = memory["status"] == "active" and memory["taken_back_at"] is not None
    state = [*(memory[name] for name in ("text", "kind", "status", "tier", "project_id")), is_taken_back]
    old = [*state, *(guard[name] for name in OLD_COLUMNS), guard["mode"]]
    new = [*state, patterns_of(guard), guard["mode"]]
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
    for record in apps.get_model("learning", "Undo").objects.using(database).order_by("-id"):
        for guard in guards.values():
            pk = str(guard["memory_id"])
            if pk in record.stamps and pk in memories:
                old_stamp, new_stamp = stamps_of(memories[pk], guard)
                if record.stamps[pk] == old_stamp:
                    record.stamps[pk] = new_stamp
        put_back(memories, record.before.get("Memory", {}))
        put_back(guards, record.before.get("Guard", {}))
        for pk, values in record.before.get("Guard", {}).items():
            if values and values.keys() & OLD_COLUMNS:
                for name in OLD_COLUMNS:
                    values.pop(name, None)
                if pk in guards:
                    values["patterns"] = patterns_of(guards[pk])
        record.save()


def fill_patterns(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    convert_undo_records(apps, database)
    guards = apps.get_model("learning", "Guard").objects.using(database)
    for guard in list(guards.values("id", *OLD_COLUMNS)):
        guards.filter(id=guard["id"]).update(patterns=patterns_of(guard))


class Migration(migrations.Migration):
    dependencies = [("learning", "0011_add_guard_patterns")]

    operations = [migrations.RunPython(fill_patterns, migrations.RunPython.noop)]
