from html import unescape

import pytest
from django.test import Client
from django.utils import timezone

from learning.demo.transcript_writer import Transcript
from learning.models.jobs import Job
from learning.serving.briefing.build import build_briefing
from sessions_app.client.state import State
from sessions_app.models import Project, Session
from tests.learning.views.furniture import crawl, furnish


@pytest.fixture
def things(keep, user):
    return furnish(keep, user, "words", "shop")


def test_every_page_works_with_nothing_kept(signed_in):
    assert "toldonce connect" in crawl(signed_in, "/", "/admin/")["/"]


def test_projects_are_listed_by_their_last_session_and_those_with_none_come_last(signed_in, keep, user):
    for slug in ("wiki", "docs"):
        Project.objects.create(owner=user, slug=slug)
    for slug, hours_ago in (("blog", 9), ("shop", 2)):
        keep(Transcript(f"/home/dev/{slug}", hours_ago=hours_ago).user("Go"), learn=False)
    listed = [project.slug for project, *_ in signed_in.get("/projects").context["rows"]]
    assert listed == ["shop", "blog", "docs", "wiki"]


def test_the_page_shows_the_very_briefing(signed_in, user, things, time_machine):
    time_machine.move_to(timezone.now(), tick=False)
    user.time_zone = "Asia/Tokyo"  # the hook's briefing is in the server's zone
    user.save()
    briefing, page = build_briefing(user, things.project), unescape(signed_in.get("/projects/shop").text)
    assert briefing.text in page
    assert f"{briefing.tokens} tokens" in page


def test_folders_are_mapped_and_projects_merged(signed_in, keep, things):
    keep(Transcript("/home/dev/old").user("Go"), Transcript("/home/dev/blog").user("Go"), learn=False)
    assert "whole path" in signed_in.post("/projects/shop/map", {"folder": "old"}, follow=True).text
    assert "1 session moved" in signed_in.post("/projects/shop/map", {"folder": "/home/dev/old/"}, follow=True).text
    assert "Merge blog into shop?" in signed_in.get("/projects/shop/merge?other=blog").text
    signed_in.post("/projects/shop/merge?other=blog")
    assert things.project.sessions.count() == 3


def test_an_ignored_project_or_folder_is_not_kept(signed_in, keep, things, settings):
    signed_in.post("/projects/shop/ignore")
    signed_in.post("/ignored", {"folder": "/home/dev/private"})
    for cwd in ("/home/dev/shop", "/home/dev/private/diary"):
        with pytest.raises(Session.DoesNotExist):
            keep(Transcript(cwd).user("Go"), learn=False)
    signed_in.post("/projects/shop/ignore", {"undo": ""})
    signed_in.post("/ignored", {"undo": "/home/dev/private"})
    assert State(settings.DATA_DIR).ignored() == []


def test_only_the_machines_own_user_sets_what_it_ignores(client, other_user, settings):
    client.force_login(other_user)
    client.post("/ignored", {"folder": "/home"})
    assert State(settings.DATA_DIR).ignored() == []


def test_sharing_starts_when_accepted_and_either_side_ends_it(signed_in, other_user, things):
    (sam := Client()).force_login(other_user)
    assert "no other user" in signed_in.post("/projects/shop/share", {"username": "nobody"}, follow=True).text
    for leaves in (True, False):
        signed_in.post("/projects/shop/share", {"username": "sam"})
        membership = other_user.memberships.get().pk
        assert "me invites you to shop" in sam.get("/").text
        assert sam.get("/projects/shop").status_code == 404
        assert "Leave" not in sam.post(f"/invitations/{membership}", {"accept": ""}, follow=True).text
        assert "/projects/shop/leave" in sam.get("/projects/shop").text
        if leaves:
            assert "Leave shop?" in sam.get("/projects/shop/leave").text
            assert other_user.memberships.exists()
            sam.post("/projects/shop/leave")
        else:
            signed_in.post("/projects/shop/share", {"remove": membership})
        assert sam.get("/projects/shop").status_code == 404


def test_a_project_is_forgotten(signed_in, things):
    signed_in.post("/projects/shop/forget")
    assert not Project.objects.exists()


def test_status_shows_what_is_broken_and_mends_it(signed_in, things):
    page = signed_in.get("/status").text
    assert "1 job failed" in page and "1 transcript line could not be read" in page
    signed_in.post("/status/retry")
    assert Job.objects.exclude(error="").get().due_at <= timezone.now()
    signed_in.post(f"/devices/{things.device.pk}/revoke")
    things.device.refresh_from_db()
    assert things.device.revoked_at
