"""Getting the database ready: creating it, migrating it safely, refusing one that is too new."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, Error, connection, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor

from sessions_app.common import locks
from sessions_app.common.errors import UserError
from sessions_app.database import copies

OUR_APPS = ("sessions_app", "learning")
OLDEST_PGVECTOR = (0, 8)  # for iterative scans of an index
UPDATE_PGVECTOR = "Install a newer one on the database's server, then run `ALTER EXTENSION vector UPDATE` in it."
_MIGRATION_LOCK = 0x746F6C64  # "told": the number of our advisory lock in PostgreSQL


def ensure_migrated() -> None:
    """Creates the database, or upgrades it to this release. It also clears away outdated copies of it."""
    copies.clear_away()
    if not needs_migrating(connections["default"]):
        return
    with _migration_lock():
        if not needs_migrating(connections["default"]):  # another process did it while this one waited
            return
        is_new = "sessions_app_session" not in connection.introspection.table_names()
        if sys.stderr.isatty():
            print("Creating the database…" if is_new else "Upgrading the database…", file=sys.stderr)
        if connection.vendor != "sqlite":
            _migrate_postgresql(is_new)
        elif is_new:
            _migrate_sqlite()
        else:
            _upgrade_sqlite()


@contextmanager
def explained(message: str) -> Iterator[None]:
    """Turns a failure of the disk or the database into a one-line `message`, in which `{cause}` is filled in."""
    try:
        yield
    except (OSError, sqlite3.Error, Error) as error:
        cause: BaseException = error
        while isinstance(cause.__context__, sqlite3.Error | Error):  # on a full disk, the rollback fails too
            cause = cause.__context__
        raise UserError(message.format(cause=cause)) from error


def _upgrade_sqlite() -> None:
    failure = "The upgrade failed ({cause}). Your data is as it was, and the next command tries again."
    with explained(failure), copies.new_safety_copy(settings.VERSION) as safety_copy:
        with copies.draft(safety_copy.parent, "backup") as draft:
            copy_sqlite(draft)
            draft.replace(safety_copy)
        _migrate_sqlite()


def _migrate_sqlite() -> None:
    """Applies all migrations in one transaction, so that the database is never left between two releases."""
    settings.DATA_DIR.chmod(0o700)
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA page_size=16384")  # events are long, and larger pages write a history faster
        cursor.execute("PRAGMA journal_mode=WAL")
    # Django turns foreign keys off for each migration, which SQLite allows only outside a transaction.
    with connection.constraint_checks_disabled(), transaction.atomic():
        call_command("migrate", verbosity=0, skip_checks=True)


def _migrate_postgresql(is_new: bool) -> None:
    """Applies each migration in its own transaction: PostgreSQL cannot alter a table whose rows just changed."""
    if is_new:
        _create_pgvector()
    with explained("The upgrade stopped ({cause}). No data is lost, and the next command carries on from there."):
        call_command("migrate", verbosity=0, skip_checks=True)


def pgvector_fault() -> str:
    """Returns a sentence if the database's pgvector is too old, and otherwise nothing."""
    if connection.vendor != "postgresql":
        return ""
    with connection.cursor() as cursor:
        cursor.execute("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
        (found,) = cursor.fetchone() or ("0",)
    if tuple(map(int, found.split(".")[:2])) >= OLDEST_PGVECTOR:
        return ""
    return f"The database has pgvector {found}, and search needs {'.'.join(map(str, OLDEST_PGVECTOR))} or later."


def _create_pgvector() -> None:
    """Adds pgvector to a new database, and raises if it is missing or too old. For one in use, `status` only warns."""
    try:
        with connection.cursor() as cursor:
            cursor.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except DatabaseError as error:
        raise UserError(
            f"The database needs pgvector: {str(error).splitlines()[0]}. Install it on the database's server, and "
            "have a superuser of PostgreSQL run `CREATE EXTENSION vector` in this database."
        ) from None
    if fault := pgvector_fault():
        raise UserError(f"{fault} {UPDATE_PGVECTOR}")


def copy_sqlite(target: Path) -> None:
    """Saves a consistent copy of the database as one file, even while other processes write."""
    connection.ensure_connection()
    with connection.wrap_database_errors, closing(sqlite3.connect(target)) as copy:
        connection.connection.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")


def empty_log() -> None:
    """Empties SQLite's write-ahead log. Deleted rows are overwritten, but the log still holds their old pages."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def needs_migrating(database: BaseDatabaseWrapper) -> bool:
    """Returns whether the database lacks a migration. Raises if a newer release wrote it."""
    executor = MigrationExecutor(database)
    loader = executor.loader
    unknown = [key for key in loader.applied_migrations if key[0] in OUR_APPS and key not in loader.graph.nodes]
    if unknown:
        raise UserError(
            f"This database was written by a newer Toldonce than {settings.VERSION} (it has migration "
            f"{'.'.join(unknown[0])}). Upgrade Toldonce, or restore a backup made before the upgrade."
        )
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))


@contextmanager
def _migration_lock() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with locks.wait_for_lock(settings.DATA_DIR / "migrate.lock"):
            yield
    else:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
            try:
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])
