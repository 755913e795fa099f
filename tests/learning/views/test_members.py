"""What a member of a shared project is shown."""

import html
import re

import pytest

from learning.demo.transcript_writer import Transcript
from learning.memories import curation, effectiveness
from learning.models.guards import GuardHit
from learning.models.memories import Memory
from sessions_app.models import Membership
from tests.installation import repository

pytestmark = pytest.mark.usefixtures("no_embedder")
REMOTE = "git@example.com:team/shop.git"


def work(folder, asked, **options):
    return Transcript(str(folder), **{"hours_ago": 30} | options).user(asked).edit("cart.py").reply("Done.")


@pytest.fixture
def shared(keep, user, other_user, tmp_path):
    """Sam's project, shared with the user. Its rule was said in two of its sessions and three private ones."""
    clone = repository(tmp_path / "sam/shop", REMOTE)
    transcripts = [work(clone, "Round the prices") for _ in range(2)]
    transcripts += [work("/home/sam/private", "Plan the trip", hours_ago=2) for _ in range(3)]
    sessions = keep(*transcripts, owner=other_user)
    project, cited = sessions[0].project, [(one, one.events.first().uuid) for one in sessions]
    Memory.objects.all().delete()
    curation.suggest(other_user, project, "Use uv, never pip.", "agent", evidence=cited)
    Memory.objects.update(status="active", tier="anchors", peak_frustration=0.9)
    Membership.objects.create(project=project, user=user, accepted=True)
    return project


def test_metrics_count_one_persons_turns_and_say_whose(shared, keep, signed_in, api):
    keep(work("/home/me/blog", "Write a post"))
    assert api.read("metrics")["total"]["turns"] == 1
    assert [week["sessions"] for week in api.read("metrics")["repeats"]] == [1]
    assert "your turns" in signed_in.get("/metrics").text
    page = html.unescape(signed_in.get("/metrics", {"project": shared.slug}).text)
    assert "With 2 turns" in page and "sam's turns" in page and "your turns" not in page


def test_a_shared_rules_counts_leave_out_private_sessions(shared, user, other_user, signed_in, api, command):
    own = Memory.objects.visible_to(other_user).get()
    (row,) = api.read("memories")["memories"]
    assert (own.session_count, row["session_count"], row["peak_frustration"]) == (5, 2, 0)
    assert row["last_seen_at"] == row["evidence"][0]["timestamp"]
    shown = [signed_in.get(page).text for page in ("/memories", f"/memories/{own.pk}", f"/projects/{shared.slug}")]
    for text in [*shown, api.read("briefing", project=shared.slug)["briefing"]]:
        assert "2 sessions" in text and "5 sessions" not in text
    GuardHit.objects.create(memory=own, user=user, sid="the-members-own", call_id="c", mode="block")
    assert effectiveness.records([own])[own.pk].hits == 0


@pytest.mark.parametrize("has_worked", [False, True])
def test_the_project_page_shows_the_briefing_that_they_get(shared, keep, signed_in, api, tmp_path, has_worked):
    def body(briefing):
        return briefing.partition("\n")[2]

    clone = repository(tmp_path / "me/shop", REMOTE)
    if has_worked:
        keep(work(clone, "Translate the checkout"))
    page = signed_in.get(f"/projects/{shared.slug}").text
    shown = html.unescape(re.search(r'id="briefing">(.*?)</pre>', page, re.S)[1])
    assert "never pip" in shown and "Round the prices" not in shown
    assert ("Translate the checkout" in shown) == has_worked
    if has_worked:
        (mine,) = shared.memberships.get().user.projects.all()
        assert body(shown) == body(api.read("briefing", project=mine.slug)["briefing"])


def test_a_project_with_no_remote_briefs_no_member(shared, signed_in):
    shared.remote = ""
    shared.save()
    page = signed_in.get(f"/projects/{shared.slug}").text
    assert "has no remote" in page and 'id="briefing"' not in page
