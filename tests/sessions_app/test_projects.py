import pytest

from sessions_app.client.repository import normalise_remote, relative_path
from sessions_app.ingest.scanner import scan
from sessions_app.models import Session
from sessions_app.transcripts.writer import Transcript
from tests.installation import git, repository


@pytest.fixture
def slugs(keep):
    return lambda *folders: [
        one.project.slug for one in keep(*(Transcript(cwd).user("Hi") for cwd in folders), learn=False)
    ]


def test_worktrees_subfolders_and_clones_are_one_project_and_namesakes_two(home, slugs):
    ours = repository(home / "ours/api", "git@example.com:acme/api.git")
    clone = repository(home / "clone", "https://example.com/Acme/api")
    git(ours, "worktree", "add", home / "hotfix")
    assert set(slugs(ours, ours / "gone/src", home / "hotfix", clone, ours / ".claude/worktrees/gone")) == {"api"}
    assert slugs(repository(home / "theirs/api")) == ["theirs-api"]


def test_a_folder_keeps_its_project_when_it_gains_a_remote_or_changes_it(home, slugs):
    shop = repository(home / "shop")
    assert slugs(shop) == ["shop"]
    git(shop, "remote", "add", "origin", "https://example.com/acme/store")
    assert slugs(shop) == ["shop"]
    git(shop, "remote", "set-url", "origin", "https://example.com/acme/other")
    assert slugs(shop) == ["shop"]


def test_lost_worktrees_join_their_repository(slugs):
    assert set(slugs("/gone/shop", "/gone/shop/.worktrees/a/b", "/gone/shop-worktrees/c")) == {"shop"}


def test_an_ignored_repository_and_its_worktrees_stay_out_until_undone(home, folder, user, command):
    secret = repository(home / "secret")
    git(secret, "worktree", "add", home / "hotfix")
    for cwd in (secret, secret / "src", home / "hotfix", home / "secretary"):
        Transcript(cwd).user("Hi").save(folder)
    command("ignore", home / "hotfix")
    scan(user, [folder])
    assert [session.cwd for session in Session.objects.all()] == [str(home / "secretary")]
    command("ignore", secret, "--undo")
    command("ignore", home / "hotfix", "--undo")
    assert scan(user, [folder]).sessions == 3


@pytest.mark.parametrize(
    ("url", "remote"),
    [
        ("git@Example.com:a/b.git", "example.com/a/b"),
        ("https://user:secret@example.com/a/b/", "example.com/a/b"),
        ("ssh://git@example.com:2222/a/b.git", "example.com/a/b"),
        ("/srv/git/b.git", ""),
        ("../b", ""),
    ],
)
def test_remotes_are_normalised(url, remote):
    assert normalise_remote(url) == remote


@pytest.mark.parametrize(
    ("path", "root", "relative"),
    [
        ("/r/src/../a.py", "/r", "a.py"),
        ("/r/.claude/worktrees/x/a.py", "/r", "a.py"),
        ("/rival/a.py", "/r", ""),
        ("/r/../a.py", "/r", ""),
        ("D:\\r\\src\\a.py", "d:\\r", "src/a.py"),
    ],
)
def test_paths_are_relative_to_the_repository(path, root, relative):
    assert relative_path(path, root) == relative
