"""`setup` with a real server, where no service manager will run it."""

import json
import shutil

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
