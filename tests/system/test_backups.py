import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.installation import Installation, repository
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
