"""Databases for tests: a migrated one, copied because migrating is slow, and one from before an upgrade."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

ROOT = Path(__file__).parents[1]
TEMPLATES = ROOT / ".cache/migrated"
MIGRATE = "import django; django.setup(); from sessions_app.database import migrating; migrating.ensure_migrated()"


def copy_migrated(target):
    """Writes an empty SQLite database that is migrated."""
    with _migrations_locked() as name:
        template = TEMPLATES / f"{name}.sqlite3"
        if not template.exists():
            with _migrated_home() as home:
                os.replace(f"{home}/toldonce.sqlite3", template)
    Path(target).parent.mkdir(0o700, parents=True, exist_ok=True)
    shutil.copy(template, target)


def postgresql_template(server):
    """Returns the name of an empty, migrated database on the PostgreSQL `server`, for `CREATE DATABASE` to copy."""
    with _migrations_locked() as name, psycopg.connect(server, autocommit=True) as postgresql:
        if not postgresql.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
            postgresql.execute(f"DROP DATABASE IF EXISTS {name}_draft")
            postgresql.execute(f"CREATE DATABASE {name}_draft")
            with _migrated_home(urlsplit(server)._replace(path=f"{name}_draft").geturl()):
                postgresql.execute(f"ALTER DATABASE {name}_draft RENAME TO {name}")
    return name


@contextmanager
def _migrations_locked():
    """Keeps other test processes waiting, and yields a name that changes with the migrations."""
    sources = [*sorted(ROOT.glob("*/migrations/*.py")), ROOT / "requirements.txt"]
    name = "migrated_" + hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
    TEMPLATES.mkdir(parents=True, exist_ok=True)
    with (TEMPLATES / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield name


@contextmanager
def _migrated_home(database_url=""):
    with tempfile.TemporaryDirectory(dir=TEMPLATES) as home:
        env = {"HOME": home, "TOLDONCE_HOME": home, "TOLDONCE_DATABASE_URL": database_url}
        env["DJANGO_SETTINGS_MODULE"] = "config.settings"
        subprocess.run(
            [sys.executable, "-c", f"{MIGRATE}; django.db.connection.close()"], env=env, cwd=ROOT, check=True
        )
        yield home


def go_back_to_old_columns():
    """Takes the test's database back to before release 1.2.0 converts what 1.1.0 stored, and returns its models."""
    return MigrationExecutor(connection).migrate([("learning", "0010_rename_models_and_add_columns")]).apps
