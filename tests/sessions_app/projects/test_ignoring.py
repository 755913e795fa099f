import json
import os
import shutil
import time

import pytest
from django.core.management import CommandError

from learning.demo.transcript_writer import Transcript
from sessions_app.client import ignoring
from sessions_app.client_state import local_state
from sessions_app.ingest.scanner import scan
from sessions_app.models import Location, Session
from sessions_app.projects.ignored import addresses_of_projects, is_ignored
from tests.installation import git


@pytest.fixture
def work(folder):
    """Saves a session begun in a folder, with the file's time from the fine clock."""

    def work(session):
        session = session if isinstance(session, Transcript) else Transcript(session).user("Hi")
        os.utime(session.save(folder), (time.time(), time.time()))
        return session

    return work


@pytest.fixture
def kept(user, folder):
    """Imports, and returns the names of the folders whose sessions are kept."""

    def kept():
        scan(user, [folder])
        return sorted(os.path.basename(cwd) for cwd in Session.objects.values_list("cwd", flat=True))

    return kept


def test_history_stays_out_until_undone_but_what_was_made_meanwhile_for_good(home, new_repository, command, work, kept):
    secret = new_repository("secret")
    git(secret, "worktree", "add", home / "hotfix")
    for cwd in (secret / "src", home / "hotfix", home / "secretary"):
        work(cwd)
    command("ignore", home / "hotfix")
    seen = work(secret / "seen")
    assert kept() == ["secretary"]
    work(secret / "unseen")
    command("ignore", secret, "--undo")
    work(seen.user("And later"))
    work(secret / "after")
    assert kept() == ["after", "hotfix", "secretary", "src"]


def test_deleted_worktrees_and_clones_stay_out(home, new_repository, command, work, kept):
    secret = new_repository("secret", "acme/secret")
    git(secret, "worktree", "add", home / "early")
    for cwd in (home / "early", clone := new_repository("clone", "acme/secret"), home / "worktrees/secret/issue-57"):
        work(cwd)
    work(Transcript(home / "lost").user("Go").bash("git push", "To example.com:acme/secret.git\n"))
    work(home / "lost")
    command("ignore", secret)
    git(secret, "worktree", "remove", home / "early")
    assert kept() == []
    shutil.rmtree(clone)
    assert kept() == []
    work(new_repository("clone", "acme/blog", "Another"))
    assert "clone" in kept()


def test_a_repository_stays_ignored_when_it_moves(home, new_repository, command, work, kept):
    command("ignore", secret := new_repository("secret"))
    work(secret.rename(home / "renamed"))
    assert kept() == []


def test_ignoring_a_project_leaves_those_inside_its_folder_alone(home, slugs, new_repository, signed_in, work, kept):
    slugs(new_repository("code/shop"), home / "code")
    signed_in.post("/projects/code/ignore")
    for cwd in (home / "code", home / "code/shop", new_repository("code/blog")):
        work(cwd)
    assert kept() == ["blog", "code", "shop", "shop"]


def test_every_page_and_the_command_have_one_list(slugs, new_repository, signed_in, command, user):
    slugs(shop := new_repository("shop", "acme/shop"))
    starts = [
        lambda: command("ignore", shop),
        lambda: signed_in.post("/projects/shop/ignore"),
        lambda: signed_in.post("/ignored", {"folder": shop}),
    ]
    stops = [
        lambda: signed_in.post("/ignored", {"undo": shop}),
        lambda: command("ignore", shop, "--undo"),
        lambda: signed_in.post("/projects/shop/ignore", {"undo": ""}),
    ]
    for start, stop in zip(starts, stops, strict=True):
        start()
        assert (command("ignore"), is_ignored(user.projects.get())) == (f"{shop}\n", True)
        assert "This project is ignored" in signed_in.get("/projects/shop").text
        stop()
        assert (command("ignore"), is_ignored(user.projects.get())) == ("Nothing is ignored.\n", False)


def test_a_folder_above_is_named_when_it_keeps_a_project_ignored(home, slugs, signed_in, command):
    slugs(home / "code/shop", home / "code/blog")
    assert "an ignored folder: blog, shop" in command("ignore", home / "code")
    assert "with everything else below" in signed_in.get("/projects/shop").text
    assert "stays ignored because" in signed_in.post("/projects/shop/ignore", {"undo": ""}, follow=True).text
    with pytest.raises(CommandError, match="stays ignored because"):
        command("ignore", home / "code/shop", "--undo")


def test_a_merge_keeps_the_notice(slugs, signed_in):
    slugs("/a/shop", "/a/old")
    signed_in.post("/projects/old/ignore")
    assert "the merged project will be too" in signed_in.get("/projects/shop/merge?other=old").text
    assert "This project is ignored" in signed_in.post("/projects/shop/merge?other=old", follow=True).text
    signed_in.post("/projects/shop/ignore", {"undo": ""})
    assert slugs("/a/shop", "/a/old") == ["shop", "shop"]


def test_a_project_of_another_machine_is_on_the_list_too(slugs, signed_in, command):
    slugs("/a/shop")
    Location.objects.update(machine="laptop")
    signed_in.post("/projects/shop/ignore")
    assert command("ignore") == "project shop\n"
    assert "Stop ignoring" in signed_in.get("/projects").text


def test_a_list_without_details_holds(slugs, new_repository, user, signed_in, settings):
    slugs(shop := new_repository("shop", "acme/shop"))
    (settings.DATA_DIR / "client/ignored").write_text(f"{shop}\nexample.com/acme/shop\n")
    assert is_ignored(user.projects.get())
    signed_in.post("/ignored", {"undo": shop})
    assert (local_state().ignored(), user.projects.get().ignored) == ([], False)


@pytest.fixture(params=["button", "command"])
def ignore(request, signed_in, command):
    if request.param == "button":
        return lambda folder: signed_in.post(f"/projects/{folder.name}/ignore")
    return lambda folder: command("ignore", folder)


@pytest.fixture
def mono(slugs, new_repository, signed_in):
    """A repository whose `web` folder is mapped to the project `site`."""
    mono = new_repository("mono", "acme/mono")
    (mono / "web/src").mkdir(parents=True)
    slugs("/gone/site", mono)
    signed_in.post("/projects/site/map", {"folder": mono / "web"})
    return mono


def test_a_mapped_folder_is_kept_when_its_repository_is_ignored(mono, ignore, work, kept, signed_in, command):
    ignore(mono)
    for cwd in (mono, mono / "web", mono / "web/src"):
        work(cwd)
    assert kept() == ["mono", "site", "src", "web"]
    assert "is ignored" not in signed_in.get("/projects/site").text
    assert "while ignored: 1 session" in signed_in.get("/projects/mono").text
    assert "Ignored projects: mono" in command("status") and "1 session kept out" in command("status")


def test_ignoring_a_mapped_folder_leaves_its_repository_alone(mono, work, kept, command):
    command("ignore", mono / "web")
    work(mono / "web/src")
    kept()
    work(mono)
    assert kept() == ["mono", "mono", "site"]


def test_a_separated_repository_is_kept(slugs, new_repository, signed_in, ignore, work, kept):
    slugs(shop := new_repository("shop", "acme/shop"), blog := new_repository("blog", "acme/blog"))
    signed_in.post("/projects/shop/merge?other=blog")
    signed_in.post(f"/projects/shop/separate?folder={Location.objects.get(address=blog).pk}")
    ignore(shop)
    work(shop)
    work(blog)
    assert kept() == ["blog", "blog", "shop"]


def test_what_the_button_stored_in_both_places_holds_until_it_is_undone(mono, user, settings, work, kept, signed_in):
    details = [{"name": str(mono), "below": False, "since": 1, "remotes": ["example.com/acme/mono"]}]
    (settings.DATA_DIR / "client/ignored").write_text(f"{mono}\n")
    (settings.DATA_DIR / "client/ignored-details").write_text(json.dumps(details))
    user.projects.filter(slug="mono").update(ignored=True)
    work(mono)
    work(mono / "web")
    assert kept() == ["mono", "site", "web"]
    signed_in.post("/projects/mono/ignore", {"undo": ""})
    assert ignoring.IgnoreList(local_state()).entries == []


def test_a_forgotten_project_stays_ignored(mono, signed_in, work, kept):
    signed_in.post("/projects/mono/ignore")
    signed_in.post("/projects/mono/forget")
    work(mono)
    assert kept() == ["site"]


def test_no_server_lifts_what_a_laptop_has_listed(mono, user, command):
    command("ignore", mono)
    state = local_state()
    state.save("connection.json", {"url": "https://team.example.com", "token": "t", "mcp_token": "t", "local": False})
    ignoring.copy_projects(state, addresses_of_projects(user, state.machine()))
    assert ignoring.path_test(state)(str(mono / "web"))
