"""`setup` with a real server, where no service manager will run it."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

from learning.demo.transcript_writer import Transcript
from tests.installation import Installation
from tests.migrated import copy_migrated


def test_the_server_outlives_setup_and_is_told_from_another_installations(installation, home, tmp_path):
    with installation.set_up(tmp_path / "bin") as said:
        assert "in the background" in said and "after a reboot" in said and not list(home.rglob("toldonce.service"))
        assert f"{installation.url}/sign-in/link?" in said
        assert f"Serving at {installation.url}" in installation.run("status")

        other = Installation(home, tmp_path / "other")
        copy_migrated(other.data / "toldonce.sqlite3")
        shutil.copy(installation.data / "address.json", other.data)
        found = json.loads(other.run("status", "--json"))
        assert "another installation" in found["problems"][0]["text"] and "Serving" not in str(found["ok"])
    assert not installation.healthy()


def test_with_the_reader_it_ends_on_the_newest_projects_suggestions(installation, tmp_path):
    Transcript("/home/dev/blog", hours_ago=90).user("Never post on a Sunday.").reply().save(installation.folder)
    Transcript("/home/dev/shop", hours_ago=20).user("Open the PR, but as a draft").reply().save(installation.folder)
    found = {"text": "Open pull requests as drafts.", "turns": [{"turn": 1, "quote": "as a draft"}]}
    (tmp_path / "bin").mkdir()
    claude = tmp_path / "bin/claude"
    claude.write_text(f"#!/bin/sh\necho '{json.dumps({'structured_output': {'words': 5, 'memories': [found]}})}'\n")
    claude.chmod(0o755)
    with installation.set_up(tmp_path / "bin", "--reader") as said:
        assert "Claude Code is on" in said and "Reading shop for rules" in said
        assert found["text"] in said and "Sunday" not in said


def test_two_setups_at_once_start_one_server_that_can_be_stopped(installation, tmp_path):
    installation.env["PATH"] = str(tmp_path / "no-service-manager")
    try:
        with ThreadPoolExecutor() as pool:
            said = list(pool.map(lambda _: installation.run("setup", "--yes", "--port", installation.port), range(2)))
        assert sorted("running already" in one for one in said) == [False, True]
        assert "Claude Code is connected" in installation.run("status")
    finally:
        assert "is stopped" in installation.run("autostart", "--off")
    assert not installation.healthy()
