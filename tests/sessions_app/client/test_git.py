import os

from sessions_app.client import git
from tests import installation


def test_it_tells_how_a_worktree_stands(home):
    shop = installation.repository(home / "shop")
    (shop / "new.py").touch()
    found = git.status(str(shop), 60)
    assert found["head"] == installation.git(shop, "rev-parse", "HEAD")
    assert (found["modified"], list(found["tips"])) == (1, ["main"])


def test_a_git_that_is_missing_fails_or_hangs_tells_nothing(home, tmp_path, monkeypatch):
    shop, path = str(installation.repository(home / "shop")), os.environ["PATH"]
    monkeypatch.setenv("PATH", str(tmp_path))
    assert git.status(shop, 60) == {}
    monkeypatch.setenv("PATH", f"{tmp_path}:{path}")
    (tmp_path / "git").touch(0o755)
    for ending, seconds in (("exit 1", 60), ("exec sleep 600", 0.05)):
        (tmp_path / "git").write_text(f"#!/bin/sh\necho main 1\n{ending}\n")
        assert git.status(shop, seconds) == {}
