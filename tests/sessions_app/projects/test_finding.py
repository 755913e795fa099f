import shutil

import pytest

from learning.memories import curation
from learning.upkeep.merging import tidy_projects
from sessions_app.client import project_lists
from sessions_app.client.workplaces import workplace
from sessions_app.client_state import local_state
from sessions_app.common.remotes import normalise_remote
from sessions_app.common.repository import relative_path
from sessions_app.models import Clone, Membership
from sessions_app.projects.finding import Place, ensure_project
from tests.conftest import Api
from tests.hooks import guards_at
from tests.installation import git, repository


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


def test_a_repository_without_a_remote_is_moved_and_cloned(home, slugs, new_repository):
    shop = new_repository("shop")
    assert slugs(shop) == ["shop"]
    store = shop.rename(home / "store")
    assert slugs(new_repository("shop", first_commit="Another")) == ["home-shop"]
    assert slugs(store) == ["shop"]
    git(home, "clone", store, "second")
    assert slugs(home / "second") == ["shop"]


def test_a_fork_joins_but_a_template_or_a_namesake_does_not(home, slugs, new_repository, user):
    shop = new_repository("shop", "acme/shop")
    assert slugs(shop) == ["shop"]
    for name, remote in (("fork", "dev/shop"), ("blog", "dev/blog")):
        git(home, "clone", shop, name)
        git(home / name, "remote", "set-url", "origin", f"git@example.com:{remote}.git")
    assert slugs(home / "fork", home / "blog", new_repository("other", "rival/shop")) == ["shop", "blog", "rival-shop"]
    assert user.projects.get(slug="shop").remote == "example.com/acme/shop"


def test_a_folder_into_which_another_repository_is_cloned_is_another_project(slugs, new_repository):
    work = new_repository("work", "acme/shop")
    assert slugs(work) == ["shop"]
    shutil.rmtree(work)
    assert slugs(new_repository("work", "rival/shop", "Another")) == ["rival-shop"]


def test_a_windows_folder_is_one_however_it_is_spelled(slugs):
    assert set(slugs(r"C:\Code\shop", "c:\\code\\shop\\", "C:/Code/shop", r"c:\Code\shop\.worktrees\a")) == {"shop"}


def test_a_hook_alone_teaches_a_new_remote_and_members_keep_the_rules(api, user, other_user):
    def start(client, **place):
        place = {"cwd": "/a/shop", "machine": "m", "clone": "1-1"} | place
        return client.send("hooks", {"hook_event_name": "SessionStart", "cwd": place["cwd"], "repository": place}).text

    project = ensure_project(user, Place("/a/shop", "/a/shop", "/a/shop", "host/dev/shop", "m", clone="1-1"))
    curation.remember(user, project, "Use uv.")
    Membership.objects.create(project=project, user=other_user, accepted=True)
    assert "Use uv." in start(api, remote="host/acme/store")
    assert user.projects.get().remote == "host/acme/store"
    assert "Use uv." in start(api, cwd="/b/clone", clone="2-2", remote="host/acme/store")
    assert "Use uv." in start(Api(other_user), remote="host/dev/shop")
    assert "Use uv." not in start(Api(other_user), cwd="/b/blog", clone="3-3", remote="host/dev/blog")


def test_a_repository_with_no_stored_clone_is_not_merged_into_the_one_around_it(home, slugs, new_repository, user):
    slugs(new_repository("shop", "acme/shop"), inner := new_repository("shop/tool", first_commit="Another"))
    Clone.objects.all().delete()
    assert tidy_projects(user) == 0
    assert slugs(inner.rename(home / "store")) == ["tool"]


def test_git_is_asked_for_the_first_commit_once_and_only_when_there_is_time(new_repository, monkeypatch):
    shop, state = str(new_repository("shop")), local_state()
    assert workplace(state, shop, git_seconds=0)["first_commit"] == ""
    first = workplace(state, shop)["first_commit"]
    monkeypatch.setenv("PATH", "")
    assert workplace(state, shop)["first_commit"] == first != ""


def test_the_saved_guards_outlive_a_new_remote_and_a_move_with_no_server(home, new_repository):
    shop, state = new_repository("shop", "dev/shop"), local_state()
    guard = {"memory": 1, "commands": ["pip"], "mode": "block", "text": "Use uv.", "everywhere": False}
    project_lists.save(state, "guards", str(shop), [guard])
    git(shop, "remote", "set-url", "origin", "https://example.com/acme/store.git")
    assert len(guards_at(state, str(shop.rename(home / "store")))) == 1
    assert guards_at(state, str(new_repository("blog"))) == []
