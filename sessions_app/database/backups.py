"""Backing up and restoring. A backup is always a SQLite file, which restores into either kind of database."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, connections, transaction
from django.db.models import Model

from sessions_app.common.errors import UserError
from sessions_app.common.files import write_atomically
from sessions_app.database import copies, migrating

FILES = ("client/machine", "client/ignored", "client/ignored-details", "client/kept-out", "settings.env")


def back_up(target: Path) -> None:
    """Saves the database and `FILES` in one file, which appears only once it is whole."""
    with migrating.explained("The backup failed ({cause}), and no file was written."):
        _write_backup(target)


def restore(backup: Path) -> Path | None:
    """Replaces all data with a backup's, in one step. Returns the safety copy of the old data, if there was any."""
    with (
        migrating.explained("The restore failed ({cause}). Your data is as it was."),
        copies.draft(settings.DATA_DIR, "restore") as draft,
    ):
        copies.clear_away()
        _check(backup)
        files = _unpack(backup, draft)
        with copies.new_safety_copy("restore") as replaced:
            if connection.vendor == "sqlite":
                _replace_sqlite(draft, replaced)
            else:
                _replace_postgresql(draft, replaced)
    _restore_files(files)
    return replaced if replaced.exists() else None


def _write_backup(target: Path) -> None:
    with copies.draft(target.parent, "backup") as draft:
        if connection.vendor == "sqlite":
            migrating.copy_sqlite(draft)
        else:
            with _opened(draft) as alias, transaction.atomic(), connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                _copy_rows("default", alias)
        with closing(sqlite3.connect(draft)) as copy:
            copy.execute("CREATE TABLE backup_files (name TEXT, data BLOB)")
            copy.executemany("INSERT INTO backup_files VALUES (?, ?)", _files_to_save())
            copy.commit()
        draft.replace(target)


def _files_to_save() -> Iterator[tuple[str, bytes]]:
    for name in FILES:
        if name == "settings.env" and settings.DATABASE_URL:
            continue  # a team's settings name its database, which a restore elsewhere must not start using
        if (settings.DATA_DIR / name).exists():
            yield name, (settings.DATA_DIR / name).read_bytes()


def _restore_files(files: dict[str, bytes]) -> None:
    """Writes the files that are missing here. The machine's id is always replaced, since projects refer to it."""
    for name in FILES:
        file = settings.DATA_DIR / name
        if name in files and (name == "client/machine" or not file.exists()):
            file.parent.mkdir(0o700, exist_ok=True)
            write_atomically(file, files[name])


def _replace_sqlite(draft: Path, safety_copy: Path) -> None:
    """Renames the draft over the database, whose old file lives on as the safety copy. That needs no further room."""
    with _opened(draft) as alias, connections[alias].cursor() as cursor:
        cursor.execute("PRAGMA journal_mode=WAL")
    connection.close()
    database = Path(connection.settings_dict["NAME"])
    if database.exists():
        _merge_log(database)
        os.link(database, safety_copy)
    for suffix in ("-wal", "-shm"):  # a damaged database may still have these, and they would corrupt the new one
        with suppress(FileNotFoundError):
            os.rename(f"{database}{suffix}", f"{safety_copy}{suffix}")
    draft.replace(database)


def _merge_log(database: Path) -> None:
    """Moves SQLite's write-ahead log into the database's file, unless that file is too damaged to open."""
    try:
        with closing(sqlite3.connect(database)) as opened:
            opened.execute("PRAGMA journal_mode=DELETE")  # this fails while another process has the database open
            opened.execute("PRAGMA journal_mode=WAL")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise UserError("Another Toldonce process is using the database. Stop it, then restore.") from None
        if not error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise


def _replace_postgresql(draft: Path, safety_copy: Path) -> None:
    """Backs the database up as the safety copy, then replaces its rows with the draft's in one transaction."""
    migrating.ensure_migrated()
    with _opened(draft) as alias:
        _write_backup(safety_copy)
        _copy_rows(alias, "default")
        draft.unlink()  # a draft that is left behind means that nothing was replaced


def _check(backup: Path) -> None:
    """Raises unless the file is an undamaged Toldonce database."""
    try:
        with _read_only(backup) as source:
            source.execute("SELECT count(*) FROM sessions_app_session")
            (verdict,) = source.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        verdict = error
    if verdict != "ok":
        raise UserError(f"{backup} is not a sound Toldonce backup ({verdict}). Nothing was changed.")


def _unpack(backup: Path, draft: Path) -> dict[str, bytes]:
    """Copies a backup's database to `draft`, and returns the backup's files by name. A safety copy may have none."""
    with _read_only(backup) as source, closing(sqlite3.connect(draft)) as copy:
        source.backup(copy)
        copy.execute("CREATE TABLE IF NOT EXISTS backup_files (name TEXT, data BLOB)")
        files = dict(copy.execute("SELECT name, data FROM backup_files"))
        copy.execute("DROP TABLE backup_files")
    return files


def _read_only(file: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True))


@contextmanager
def _opened(file: Path) -> Iterator[str]:
    """Opens and migrates the SQLite database in `file`, and yields its alias in Django's `connections`."""
    alias = str(file)
    configured = connections.configure_settings({"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": file}})
    connections.settings[alias] = configured["default"]
    try:
        if migrating.needs_migrating(connections[alias]):
            _migrate(alias)
        connections[alias].ensure_connection()
        yield alias
    finally:
        connections[alias].close()
        del connections[alias], connections.settings[alias]


def _migrate(alias: str) -> None:
    """Migrates another database. It stands in as the default meanwhile, so no data migration can touch the real one."""
    default = connections["default"]
    connections["default"] = connections[alias]
    try:
        call_command("migrate", database=alias, verbosity=0, skip_checks=True)
    finally:
        connections["default"] = default


def _copy_rows(source: str, target: str) -> None:
    """Replaces every row of the `target` database with the rows of `source`, in one transaction. Both are aliases."""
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
