import pytest
from django.test import Client
from django.utils import timezone

from learning.demo.transcript_writer import Transcript
from learning.memories import curation
from learning.models.jobs import Job
from learning.models.memories import Memory
from sessions_app.models import Location, Membership, Session
from tests.installation import git


def test_a_mapped_repository_brings_its_rules_and_stays_mapped(home, slugs, new_repository, user, signed_in):
    old = new_repository("old", "acme/old")
    git(old, "worktree", "add", home / "hotfix")
    (old / "src").mkdir()
    slugs(new_repository("shop", "acme/shop"), old, home / "hotfix")
    rule = curation.remember(user, user.projects.get(slug="old"), "Use uv.")
    assert "so it is merged: 2 sessions and 1 rule" in signed_in.get("/projects/shop/map", {"folder": old}).text
    signed_in.post("/projects/shop/map", {"folder": old})
    assert set(slugs(old, old / "src", home / "hotfix", old)) == {"shop"}
    assert list(user.projects.get().memories.all()) == [rule]


def test_a_mapped_subfolder_leaves_the_rest_of_its_repository_alone(slugs, new_repository, signed_in):
    mono = new_repository("mono", "acme/mono")
    (mono / "web/src").mkdir(parents=True)
    slugs("/gone/shop", mono, mono / "web")
    assert "1 session moved" in signed_in.post("/projects/shop/map", {"folder": mono / "web"}, follow=True).text
    assert [slugs(folder)[0] for folder in (mono / "web/src", mono, mono / "web")] == ["shop", "mono", "shop"]


def test_mapping_a_parent_moves_only_the_projects_that_are_ticked(home, slugs, new_repository, signed_in, user):
    slugs("/gone/shop", home / "code/one", home / "code/two", blog := new_repository("code/blog"))
    Membership.objects.create(project=user.projects.get(slug="shop"), user=type(user).objects.create(username="sam"))
    preview = signed_in.get("/projects/shop/map", {"folder": home / "code"}).text
    assert "Also move blog" in preview and "sam will be able to read" in preview
    signed_in.post("/projects/shop/map", {"folder": home / "code", "also": "one"})
    later = (home / "code/one", home / "code/two", blog, home / "code/notes", new_repository("code/new"))
    assert slugs(*later) == ["shop", "two", "blog", "shop", "new"]


@pytest.mark.parametrize("members", ["keep", "drop"])
def test_merging_a_shared_project_asks_about_its_members(slugs, user, other_user, signed_in, members):
    slugs("/a/shop", "/a/old")
    Membership.objects.create(project=user.projects.get(slug="old"), user=other_user, accepted=True)
    assert "Merge it instead" in signed_in.post("/projects/shop/map", {"folder": "/a/old"}, follow=True).text
    assert "old is shared with sam" in signed_in.get("/projects/shop/merge?other=old").text
    said = signed_in.post("/projects/shop/merge?other=old", {"members": members}, follow=True).text
    (sam := Client()).force_login(other_user)
    outcome = sam.get("/projects/old").status_code, "no longer shared with sam" in said
    assert outcome == {"keep": (302, False), "drop": (404, True)}[members]


def test_links_to_a_merged_project_lead_to_the_new_one(slugs, signed_in, api):
    slugs("/a/shop", "/a/old", "/a/older")
    signed_in.post("/projects/old/merge?other=older")
    signed_in.post("/projects/shop/merge?other=old")
    assert signed_in.get("/projects/older").url == "/projects/shop"
    assert signed_in.get("/memories?project=old").status_code == 200
    assert api.read("sessions", project="old")["total"] == 3
    assert slugs("/b/old") == ["b-old"]


def test_a_project_counts_the_sessions_that_its_list_shows(keep, signed_in):
    keep(Transcript().user("Go"), Transcript().reply("Nothing was asked."), learn=False)
    assert signed_in.get("/projects/shop").context["size"] == 1
    assert signed_in.get("/projects").context["rows"][0][0].size == 1
    assert signed_in.get("/sessions?project=shop").context["page"].paginator.count == 1


def test_confirmations_leave_out_empty_sessions(keep, slugs, signed_in):
    keep(Transcript("/a/old").user("Go"), Transcript("/a/old").reply("Nothing was asked."), learn=False)
    slugs("/a/shop")
    for page in ("shop/merge?other=old", "shop/map?folder=/a/old", "old/forget"):
        assert "1 session" in signed_in.get(f"/projects/{page}").text


def test_mapping_to_an_ignored_project_warns(slugs, signed_in):
    slugs("/a/shop")
    signed_in.post("/projects/shop/ignore")
    assert "shop is ignored, so new sessions" in signed_in.get("/projects/shop/map?folder=/a/new").text


def test_a_merge_makes_one_rule_of_two_alike(slugs, user, signed_in):
    slugs("/a/shop", "/a/old")
    for slug, text in (("shop", "Use uv."), ("old", "use uv"), ("old", "Use ruff.")):
        curation.remember(user, user.projects.get(slug=slug), text)
    signed_in.post("/projects/shop/merge?other=old")
    assert sorted(user.projects.get().memories.values_list("text", flat=True)) == ["Use ruff.", "Use uv."]


def test_a_mapping_offers_no_merge_and_can_be_removed(slugs, new_repository, signed_in):
    mono = new_repository("mono", "acme/mono")
    (mono / "web").mkdir()
    slugs("/gone/shop", mono, mono / "web")
    for folder in (mono / "web", "/mistyped"):
        signed_in.post("/projects/shop/map", {"folder": folder})
    assert signed_in.get("/projects").context["matches"] == []
    for mapping in Location.objects.filter(mapped=True):
        signed_in.post("/projects/shop/unmap", {"folder": mapping.pk})
    assert [str(folder) for folder in signed_in.get("/projects/shop").context["folders"]] == ["/gone/shop"]
    assert Session.objects.get(cwd=mono / "web").project.slug == "mono"


def test_a_suggestion_follows_its_mapped_folder_at_once(keep, new_repository, signed_in, user):
    mono = new_repository("mono", "acme/mono")
    (mono / "web").mkdir()
    said = [Transcript(mono / "web").user("From now on, always use pnpm instead of npm.").reply("Ok") for _ in range(3)]
    keep(Transcript("/gone/shop").user("Hi"), Transcript(mono).user("Hi"), *said)
    assert [memory.project.slug for memory in Memory.objects.all()] == ["mono"]
    signed_in.post("/projects/shop/map", {"folder": mono / "web"})
    due = Job.objects.filter(stage="memories", due_at__lte=timezone.now())
    assert {job.project.slug for job in due} == {"mono", "shop"}
