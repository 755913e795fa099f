"""The text index, which Django cannot describe. On SQLite, altering `Passage` drops the triggers: make them again."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

STATEMENTS = {
    "sqlite": [
        """CREATE VIRTUAL TABLE learning_passage_index USING fts5(
            terms, content='learning_passage', content_rowid='id', tokenize='ascii', detail='none', columnsize=0
        )""",
        """CREATE TRIGGER learning_passage_added AFTER INSERT ON learning_passage BEGIN
            INSERT INTO learning_passage_index(rowid, terms) VALUES (new.id, new.terms);
        END""",
        """CREATE TRIGGER learning_passage_removed AFTER DELETE ON learning_passage BEGIN
            INSERT INTO learning_passage_index(learning_passage_index, rowid, terms) VALUES ('delete', old.id, old.terms);
        END""",
    ],
    "postgresql": [
        "CREATE EXTENSION IF NOT EXISTS vector",
        """ALTER TABLE learning_passage ADD lexemes tsvector
            GENERATED ALWAYS AS (array_to_tsvector(string_to_array(terms, ' '))) STORED""",
        "CREATE INDEX learning_passage_index ON learning_passage USING gin (lexemes)",
    ],
}


def create_indexes(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in STATEMENTS[editor.connection.vendor]:
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("learning", "0001_initial")]

    operations = [migrations.RunPython(create_indexes)]
