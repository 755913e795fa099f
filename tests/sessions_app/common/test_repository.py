import os
import subprocess

import pytest

from sessions_app.common.repository import resolve


def git(folder, *words):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    return subprocess.run(["git", "-C", folder, *identity, *words], capture_output=True, check=False).returncode


@pytest.mark.parametrize(
    ("url", "remote"),
    [
        ("work:shop", "example.com/acme/shop"),
        ("work:old/shop", "example.com/archive/shop"),
        ("git@example.com-work:acme/shop.git", "example.com/acme/shop"),
        ("git@unknown:acme/shop.git", "unknown/acme/shop"),
        ("https://example.com/acme/shop.git # the main one", "example.com/acme/shop"),
        ('"https://example.com/acme/shop"', "example.com/acme/shop"),
        ("../other", ""),
    ],
)
def test_a_remote_is_known_by_its_real_address(url, remote, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("GIT_CONFIG_GLOBAL", raising=False)
    files = {
        ".gitconfig": '[include]\npath = more\n[url "https://mirror.example.org/"]\ninsteadOf = https://example.com/\n',
        "more": '[url "git@example.com:acme/"]\ninsteadOf = work:\n[url "example.com:archive/"]\ninsteadOf = work:old/',
        ".ssh/config": "Host other\n  HostName example.org\n\nHost example.com-work\n  HostName example.com\n",
        "shop/.git/config": f'[remote "fork"]\n\turl = example.com:me/shop\n[remote "origin"]\n\turl = {url}\n',
    }
    for name, text in files.items():
        os.makedirs((tmp_path / name).parent, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert resolve(str(tmp_path / "shop"))["remote"] == remote


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_a_reftable_repository_has_its_branches(hashes, tmp_path):
    shop = str(tmp_path / "shop")
    if git(tmp_path, "init", "--ref-format=reftable", f"--object-format={hashes}", "-b", "main", shop):
        pytest.skip("needs git 2.45")
    assert resolve(shop)["branch"] == "main"
    git(shop, "commit", "--allow-empty", "-m", "Start")
    git(shop, "update-ref", "AUTO_MERGE", "HEAD")
    git(shop, "worktree", "add", "-b", "cart", "../cart")
    assert [resolve(shop)["branch"], resolve(str(tmp_path / "cart"))["branch"]] == ["main", "cart"]
    git(shop, "switch", "-c", "long" * 50)
    git(shop, "pack-refs")
    assert resolve(shop)["branch"] == "long" * 50
    git(shop, "switch", "--detach")
    assert resolve(shop)["branch"] == ""
