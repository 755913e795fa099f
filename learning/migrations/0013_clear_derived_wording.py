"""Prepares memories for observations that are word for word."""

import re

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

MAX_QUOTE = 240


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def clear_observations(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """They are derived, and the next pass over each session makes them again."""
    apps.get_model("learning", "StoredObservation").objects.using(schema_editor.connection.alias).delete()


def restore_quotes(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Replace a quote that its turn does not have, such as "Don't X" for "can we not X?", by the nearest sentence."""
    database = schema_editor.connection.alias
    turns = apps.get_model("sessions_app", "Event").objects.using(database).filter(kind="prompt")
    for evidence in apps.get_model("learning", "Evidence").objects.using(database).exclude(memory__kind="pitfall"):
        turn = turns.filter(session=evidence.session_id, uuid=evidence.uuid).values_list("text", flat=True).first()
        quoted = words_of(evidence.quote)
        if turn and " ".join(quoted) not in " ".join(words_of(turn)):
            sentences = re.split(r"(?<=[.!?])\s+|\n", turn)
            shared = [len(set(quoted).intersection(words_of(sentence))) for sentence in sentences]
            evidence.quote = " ".join(sentences[shared.index(max(shared))].split())[:MAX_QUOTE]
            evidence.save(update_fields=["quote"])


def keep_bought_suggestions(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A suggestion that an LLM worded before there was a reader cannot be derived again, so learning must leave it."""
    memories = apps.get_model("learning", "Memory").objects.using(schema_editor.connection.alias)
    memories.filter(status="suggested", origin="llm", drafted_in=None).update(curated=True)


def drop_branch_from_undo_records(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for record in apps.get_model("learning", "Undo").objects.using(schema_editor.connection.alias):
        for values in filter(None, record.before.get("Memory", {}).values()):
            values.pop("branch", None)
        record.save()


class Migration(migrations.Migration):
    dependencies = [("learning", "0012_fill_jobs_and_rename_digest_task")]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (clear_observations, restore_quotes, keep_bought_suggestions, drop_branch_from_undo_records)
    ]
