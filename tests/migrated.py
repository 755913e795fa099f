"""Databases for tests: a migrated one, copied because migrating is slow, and one from before an upgrade."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from django.db import connection
from django.db.migrations.executor import MigrationExecutor

ROOT = Path(__file__).parents[1]
MIGRATE = "import django; django.setup(); from sessions_app.database import migrating; migrating.ensure_migrated()"


def copy_migrated(target):
    sources = [*sorted(ROOT.glob("*/migrations/*.py")), ROOT / "requirements.txt"]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
    (template := ROOT / f".cache/migrated/{digest}.sqlite3").parent.mkdir(parents=True, exist_ok=True)
    with template.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not template.exists():
            with tempfile.TemporaryDirectory(dir=template.parent) as home:
                env = {"HOME": home, "TOLDONCE_HOME": home, "DJANGO_SETTINGS_MODULE": "config.settings"}
                script = f"{MIGRATE}; django.db.connection.close()"
                subprocess.run([sys.executable, "-c", script], env=env, cwd=ROOT, check=True)
                os.replace(f"{home}/toldonce.sqlite3", template)
    Path(target).parent.mkdir(0o700, parents=True, exist_ok=True)
    shutil.copy(template, target)


def go_back_to_old_columns():
    """Takes the test's database back to before release 1.2.0 converts what 1.1.0 stored, and returns its models."""
    return MigrationExecutor(connection).migrate([("learning", "0010_rename_models_and_add_columns")]).apps
