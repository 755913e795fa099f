"""Getting the database ready: creating it, migrating it safely, refusing one that is too new."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

OUR_APPS = ("sessions_app", "learning")
OLDEST_PGVECTOR = (0, 8)  # for iterative scans of an index
UPDATE_PGVECTOR = "Install a newer one on the database's server, then run `ALTER EXTENSION vector UPDATE` in it."
_MIGRATION_LOCK = 0x746F6C64


def ensure_migrated() -> None:
    if not needs_migrating(connections["default"]):
        return
    with _migration_lock():
        if not needs_migrating(connections["default"]):
            return
        if connection.vendor == "sqlite":
            settings.DATA_DIR.chmod(0o700)
            if "sessions_app_session" in connection.introspection.table_names():
                copy_sqlite(safety_copy(f"before-{settings.VERSION}"))
            with connection.cursor() as cursor:
                cursor.execute("PRAGMA page_size=16384")  # events are long; this writes a history faster
                cursor.execute("PRAGMA journal_mode=WAL")
        elif "sessions_app_session" not in connection.introspection.table_names():
            _create_pgvector()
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
    """Refuse a new database that search could not use. One that is in use keeps taking uploads, and `status` warns."""
    try:
        with connection.cursor() as cursor:
            cursor.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except DatabaseError as error:
        raise CommandError(
            f"The database needs pgvector: {str(error).splitlines()[0]}. Install it on the database's server, and "
            "have a superuser of PostgreSQL run `CREATE EXTENSION vector` in this database."
        ) from None
    if fault := pgvector_fault():
        raise CommandError(f"{fault} {UPDATE_PGVECTOR}")


def safety_copy(reason: str) -> Path:
    """Where to keep a backup that is made unasked."""
    (folder := settings.DATA_DIR / "backups").mkdir(exist_ok=True)
    return Path(folder) / f"{reason}-{timezone.now():%Y%m%d-%H%M%S}.sqlite3"


def copy_sqlite(target: Path) -> None:
    """A consistent copy, while others write."""
    connection.ensure_connection()
    with connection.wrap_database_errors, closing(sqlite3.connect(target)) as copy:
        connection.connection.backup(copy)


def empty_log() -> None:
    """Empty SQLite's write-ahead log. Deleted rows are overwritten, but it still holds their old pages."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def needs_migrating(database: BaseDatabaseWrapper) -> bool:
    executor = MigrationExecutor(database)
    loader = executor.loader
    if unknown := [key for key in loader.applied_migrations if key[0] in OUR_APPS and key not in loader.graph.nodes]:
        raise CommandError(
            f"This database was written by a newer Toldonce than {settings.VERSION} (it has migration "
            f"{'.'.join(unknown[0])}). Upgrade Toldonce, or restore a backup made before the upgrade."
        )
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))


@contextmanager
def _migration_lock() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with (settings.DATA_DIR / "migrate.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
    else:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
            try:
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])
