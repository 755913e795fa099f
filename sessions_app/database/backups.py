"""Backups. One is always a SQLite file, so it can be migrated, and restored into either kind of database."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from django.apps import apps
from django.conf import settings
from django.core.management import CommandError, call_command
from django.core.management.color import no_style
from django.db import connection, connections, transaction
from django.db.models import Model

from sessions_app.database import migrating

FILES = ("client/machine", "client/ignored", "client/ignored-details", "client/kept-out", "settings.env")


def back_up(target: Path) -> None:
    """`target` appears only once it is whole."""
    with TemporaryDirectory(dir=target.parent, prefix=".toldonce-") as folder:
        draft = Path(folder) / "backup"
        draft.touch(0o600)
        if connection.vendor == "sqlite":
            migrating.copy_sqlite(draft)
        else:
            with _opened(draft) as alias, transaction.atomic(), connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                _copy_rows("default", alias)
        # A team's settings name its database, which is not the one that a restore should then use.
        files = [settings.DATA_DIR / name for name in FILES if name != "settings.env" or not settings.DATABASE_URL]
        with closing(sqlite3.connect(draft)) as copy:
            copy.execute("PRAGMA journal_mode=DELETE")
            copy.execute("CREATE TABLE backup_files (name TEXT, data BLOB)")
            rows = [(str(file.relative_to(settings.DATA_DIR)), file.read_bytes()) for file in files if file.exists()]
            copy.executemany("INSERT INTO backup_files VALUES (?, ?)", rows)
            copy.commit()
        draft.replace(target)


@contextmanager
def staged(backup: Path) -> Iterator[Callable[[], None]]:
    """Check and migrate a copy of `backup`, and yield a function that puts it in place of the present data."""
    with TemporaryDirectory(dir=settings.DATA_DIR) as folder:
        draft = Path(folder) / "restore"
        files = _unpack(backup, draft)
        with _opened(draft) as alias:
            yield lambda: _replace_with(alias, files)


def _replace_with(alias: str, files: dict[str, bytes]) -> None:
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        connections[alias].connection.backup(connection.connection)
        connection.connection.execute("PRAGMA journal_mode=WAL")
    else:
        _copy_rows(alias, "default")
    for name in FILES:
        file = settings.DATA_DIR / name
        if name in files and (name == "client/machine" or not file.exists()):
            file.parent.mkdir(0o700, exist_ok=True)
            file.write_bytes(files[name])


def _unpack(backup: Path, draft: Path) -> dict[str, bytes]:
    try:
        with closing(sqlite3.connect(f"{backup.absolute().as_uri()}?mode=ro", uri=True)) as source:
            source.execute("SELECT count(*) FROM sessions_app_session")
            if (verdict := source.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
            with closing(sqlite3.connect(draft)) as copy:
                source.backup(copy)
                copy.execute("CREATE TABLE IF NOT EXISTS backup_files (name TEXT, data BLOB)")
                files = dict(copy.execute("SELECT name, data FROM backup_files"))
                copy.execute("DROP TABLE backup_files")
    except sqlite3.Error as error:
        raise CommandError(f"{backup} is not a sound Toldonce backup ({error}). Nothing was changed.") from None
    return files


@contextmanager
def _opened(file: Path) -> Iterator[str]:
    """Make `file` a migrated database, and yield its alias. A restore on PostgreSQL has two open at once."""
    alias = str(file)
    configured = connections.configure_settings({"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": file}})
    connections.settings[alias] = configured["default"]
    try:
        if migrating.needs_migrating(connections[alias]):
            call_command("migrate", database=alias, verbosity=0, skip_checks=True)
        connections[alias].ensure_connection()
        yield alias
    finally:
        connections[alias].close()
        del connections[alias], connections.settings[alias]


def _copy_rows(source: str, target: str) -> None:
    models = [model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy]
    into = connections[target]
    with transaction.atomic(target), into.cursor() as cursor:
        for statement in into.ops.sql_flush(no_style(), [model._meta.db_table for model in models]):
            cursor.execute(statement)
        for model in models:
            _copy_model(model, source, target)
        for statement in into.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _copy_model(model: type[Model], source: str, target: str) -> None:
    rows = model._base_manager.using(source).order_by("pk").iterator(chunk_size=200)
    while batch := list(islice(rows, 200)):
        model._base_manager.using(target).bulk_create(batch)
