import gzip
import os
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.installation import Installation, needs, repository
from tests.system.history import history

RELEASES = sorted((Path(__file__).parent / "releases").glob("*.sqlite3.gz"))


def everything(installation):
    return [installation.export(what) for what in ("sessions", "feedback", "memories")]


def test_a_backup_made_while_running_restores_into_either_database(installation, home, tmp_path, new_database):
    transcripts = history(3)
    for transcript in transcripts:
        transcript.user("No, that is wrong, don't do that").save(installation.folder)
    installation.run("import")
    installation.run("remember", "Use uv.", "--command", "pip install", cwd=repository(home / "shop"))
    with installation.serving():
        installation.run("backup", tmp_path / "saved")
        assert "Stop it" in installation.attempt("restore", tmp_path / "saved").stderr
    assert "exists" in installation.attempt("backup", tmp_path / "saved").stderr

    for number, url in enumerate({"", new_database()}):
        other = Installation(tmp_path / f"home-{number}", tmp_path / f"data-{number}", url)
        other.run("token", "replaced")
        assert "saved in" in other.run("restore", tmp_path / "saved")
        assert everything(other) == everything(installation)
        assert other.run("export", "transcript", transcripts[0].id).encode() == transcripts[0].data()
        assert transcripts[1].id[:8] in other.run("search", "feature")
        history(1)[0].save(other.folder)
        assert "1 new session" in other.run("import")


def test_a_file_that_is_no_backup_changes_nothing(installation, tmp_path):
    history(1)[0].save(installation.folder)
    installation.run("import", "--no-learn")
    (tmp_path / "notes.txt").write_text("Not a backup. " * 100)
    assert "not a sound Toldonce backup" in installation.attempt("restore", tmp_path / "notes.txt").stderr
    assert len(installation.export("sessions")) == 1


def test_sqlite_is_saved_before_migrating_and_a_newer_one_is_refused(home, tmp_path):
    installation = Installation(home, tmp_path / "installation")
    installation.run("token", "first")
    installation.run("migrate", "sessions", "zero")
    installation.run("token", "second")
    (saved,) = (installation.data / "backups").iterdir()
    with closing(sqlite3.connect(saved)) as copy:
        assert copy.execute("SELECT name FROM sessions_app_device").fetchall() == [("first",)]
    with closing(sqlite3.connect(installation.data / "toldonce.sqlite3")) as database, database:
        database.execute("INSERT INTO django_migrations VALUES (999, 'learning', '0099_future', '2040-01-01')")
    assert "written by a newer Toldonce" in installation.attempt("export", "sessions").stderr


def test_forgotten_text_is_nowhere_in_the_data_folder(home, tmp_path):
    installation, (kept, secret) = Installation(home, tmp_path / "installation"), history(2)
    secret.user("No, always call the project zanzibarquux from now on").reply("Renamed it to zanzibarquux.")
    for transcript in (kept, secret):
        transcript.save(installation.folder)
    installation.run("import")
    installation.run("forget", secret.id)
    assert not [file for file in installation.data.rglob("*") if file.is_file() and b"zanzibarq" in file.read_bytes()]


@pytest.mark.parametrize("release", RELEASES, ids=lambda file: file.name)
def test_the_data_of_every_release_opens_whole(installation, release, tmp_path):
    """Each file is a backup of made-up sessions by that release: see tests/system/releases/make.py."""
    (tmp_path / "old").write_bytes(gzip.decompress(release.read_bytes()))
    installation.run("restore", tmp_path / "old")
    installation.run("learn", "--rebuild")
    sessions, feedback, memories = everything(installation)
    assert [(row["user_messages"], row["tool_calls"], row["quality_label"]) for row in sessions] == [
        (2, 2, None),
        (2, 2, "great"),
    ]
    assert [row["kind"] for row in feedback if row["session"] == sessions[1]["id"]] == ["decision"]
    assert [(row["text"], row["guard"]["mode"]) for row in memories if row["status"] == "active"] == [
        ("Use uv.", "block")
    ]
    assert len(installation.run("export", "transcript", sessions[0]["id"]).splitlines()) == 7


@pytest.fixture
def on_sqlite(home, tmp_path):
    """An installation with one session, whatever database the other tests use."""
    installation = Installation(home, tmp_path / "installation")
    history(1)[0].save(installation.folder)
    installation.run("import", "--no-learn")
    return installation


def killed_at(installation, function, *arguments):
    """Runs a command that is killed outright when it first calls `function`, such as `os.link`."""
    module = function.rpartition(".")[0].removesuffix(".Path")
    (installation.home / "sitecustomize.py").write_text(
        f"import os, {module}\n{function} = lambda *_, **__: os.kill(os.getpid(), 9)\n"
    )
    installation.env["PYTHONPATH"] = str(installation.home)
    assert installation.attempt(*arguments).returncode == -9
    del installation.env["PYTHONPATH"]


def old_release(file):
    file.write_bytes(gzip.decompress(RELEASES[0].read_bytes()))
    return file


def dump(file):
    with closing(sqlite3.connect(file)) as database:
        return list(database.iterdump())


def test_a_killed_restore_or_backup_changes_nothing_and_its_draft_is_cleared_away(on_sqlite, tmp_path):
    killed_at(on_sqlite, "pathlib.Path.replace", "backup", tmp_path / "saved")
    assert list(tmp_path.glob(".toldonce-*/backup"))
    on_sqlite.run("backup", tmp_path / "saved")
    on_sqlite.run("token", "made-after-the-backup")
    before = dump(on_sqlite.data / "toldonce.sqlite3")
    killed_at(on_sqlite, "pathlib.Path.replace", "restore", tmp_path / "saved")
    said = on_sqlite.attempt("export", "sessions").stderr
    assert said == "toldonce: A restore was interrupted. Your data is as it was before it.\n"
    assert dump(on_sqlite.data / "toldonce.sqlite3") == before and not list(tmp_path.rglob(".toldonce-*"))


def test_a_restore_replaces_a_damaged_database_but_not_one_in_use(on_sqlite, tmp_path):
    on_sqlite.run("backup", tmp_path / "saved")
    with closing(sqlite3.connect(on_sqlite.data / "toldonce.sqlite3")) as reader:
        reader.execute("SELECT count(*) FROM sessions_app_session")
        assert "is using the database" in on_sqlite.attempt("restore", tmp_path / "saved").stderr
    (on_sqlite.data / "toldonce.sqlite3").write_text("Damaged. " * 1000)
    on_sqlite.run("restore", tmp_path / "saved")
    assert len(on_sqlite.export("sessions")) == 1


def test_an_upgrade_that_is_killed_at_its_end_leaves_the_old_database(home, tmp_path):
    installation = Installation(home, tmp_path / "installation")
    installation.data.mkdir(exist_ok=True)
    before = dump(old_release(installation.data / "toldonce.sqlite3"))
    killed_at(installation, "django.core.management.sql.emit_post_migrate_signal", "export", "sessions")
    assert dump(installation.data / "toldonce.sqlite3") == before
    assert len(installation.export("sessions")) == 2
    (safety_copy,) = (installation.data / "backups").iterdir()
    assert dump(safety_copy) == before


@needs(os.geteuid() == 0, "root, to mount a small disk")
@pytest.mark.parametrize("room", [0.5, 1.2])
def test_on_a_full_disk_an_upgrade_or_a_restore_says_so_and_changes_nothing(home, tmp_path, room):
    disk = tmp_path / "disk"
    disk.mkdir()
    size = old_release(tmp_path / "old").stat().st_size
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={int(size * (1 + room))}", "tmpfs", disk], check=True)
    try:
        installation = Installation(home, disk / "data")
        installation.data.mkdir(exist_ok=True)
        before = dump(old_release(installation.data / "toldonce.sqlite3"))
        for arguments in (["export", "sessions"], ["restore", tmp_path / "old"]):
            (line,) = installation.attempt(*arguments).stderr.splitlines()
            assert "full" in line and "Your data is as it was" in line
            assert dump(installation.data / "toldonce.sqlite3") == before
            assert not list(disk.rglob("before-*")) and not list(disk.rglob(".toldonce-*"))
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_one_safety_copy_is_kept_for_a_week_or_until_something_is_forgotten(on_sqlite):
    folder = on_sqlite.data / "backups"
    folder.mkdir()
    on_sqlite.run("backup", folder / "mine.sqlite3")
    for _ in range(2):
        on_sqlite.run("restore", folder / "mine.sqlite3")
    (copy,) = folder.glob("before-*")
    os.utime(copy, (0, time.time() - 8 * 86400))
    (session,) = on_sqlite.export("sessions")
    assert not copy.exists()

    on_sqlite.run("restore", folder / "mine.sqlite3")
    assert "Also deleted" in on_sqlite.run("forget", session["id"])
    assert [file.name for file in folder.iterdir()] == ["mine.sqlite3"]
