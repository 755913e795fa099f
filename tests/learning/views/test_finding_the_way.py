"""Lists, links and filters lead to what the person meant, and bulk actions reach all that they name."""

import re

import pytest
from django_celery_beat.models import IntervalSchedule

from learning.demo.transcript_writer import Transcript
from learning.management.everyday import Terminal, run_for
from learning.memories import curation
from learning.models.memories import Memory
from learning.upkeep.merging import merge_projects
from sessions_app.models import Membership
from sessions_app.projects.finding import Place
from tests.learning.views.furniture import HTMX

pytestmark = pytest.mark.usefixtures("no_embedder")


def ideas(user, count):
    return Memory.objects.bulk_create(Memory(owner=user, text=f"Idea {number}.") for number in range(count))


def test_select_all_in_the_admin_acts_on_all(signed_in, user):
    memories = ideas(user, 60)
    stamps = re.findall(r'name="seen" value="([^"]+)"', signed_in.get("/admin/learning/memory/").text)
    chosen = {"action": "dismiss", "select_across": "1", "_selected_action": memories[0].pk, "seen": stamps}
    assert "done for 60 memories" in signed_in.post("/admin/learning/memory/", chosen, follow=True).text


def test_dismiss_all_takes_a_card_that_was_edited_on_the_page(signed_in, user):
    memories = ideas(user, 2)
    everything = " ".join(memory.stamp for memory in memories)
    card = signed_in.post(f"/memories/{memories[0].pk}/edit", {"text": "Reworded."}, headers=HTMX)
    shown = re.search(r'name="shown" value="([^"]+)"', card.text)[1]
    page = signed_in.post("/memories/dismiss", {"all": everything, "shown": shown}, follow=True)
    assert "Dismissed 2 suggestions.<" in page.text


def test_merge_finds_any_memory_and_keeps_the_ticks(signed_in, user):
    first, second, *_ = ideas(user, 12)
    curation.remember(user, None, "Quetzal holds the invoices.")
    address = f"/memories/{first.pk}?panel=merge"
    assert "Quetzal" not in signed_in.get(address).text
    found = signed_in.get(f"{address}&q=quetzal&other={second.pk}").text
    assert "Quetzal holds" in found and f'value="{second.pk}" checked' in found and "Idea 5" not in found


def test_a_merged_memorys_link_leads_to_the_one_that_stayed(signed_in, user):
    first, second, third = ideas(user, 3)
    link = f"/memories/{first.pk}"
    curation.merge(second, [first])
    curation.merge(third, [second])
    assert signed_in.get(link).url == f"/memories/{third.pk}"


def test_a_merged_projects_name_selects_the_project_and_its_branches(signed_in, keep):
    transcripts = (Transcript(f"/home/dev/{name}", f"{name}-work").user("Go") for name in ("shop", "till", "blog"))
    shop, till, _ = keep(*transcripts, learn=False)
    merge_projects(shop.project, till.project)
    for address in ("/metrics", "/sessions"):
        page = signed_in.get(address, {"project": "till"}).text
        assert "<option selected>shop" in page
    assert sorted(re.findall(r'<option value="(\w+)-work">', page)) == ["shop", "till"]


def test_subagents_have_names_of_their_own_and_lead_back_to_their_call(signed_in, keep):
    transcript = Transcript().user("Survey the shop")
    for agent in ("a1", "a2"):
        transcript.tool("Agent", {"description": "worker", "prompt": "Count the shelves"}, result={"agentId": agent})
        transcript.user("You are a subagent.", isSidechain=True, agentId=agent)
    [session] = keep(transcript, learn=False)
    names = re.findall(r'#conversation">([^<]+)', signed_in.get(f"/sessions/{session.sid}/related").text)
    assert names == ["Count the shelves", "Count the shelves (2)"]
    call = session.events.get(detail__subagent="a2")
    assert f'at={call.uuid}#here">Back to the session' in signed_in.get(f"/sessions/{session.sid}?agent=a2").text

    assert "--resume" in signed_in.get(f"/sessions/{session.sid}").text
    session.events.main().delete()
    assert "--resume" not in signed_in.get(f"/sessions/{session.sid}").text


def test_inviting_a_member_says_that_they_are_one(signed_in, keep, other_user):
    [session] = keep(Transcript().user("Go"), learn=False)
    Membership.objects.create(project=session.project, user=other_user, accepted=True)
    assert "sam is a member already" in signed_in.post("/projects/shop/share", {"username": "sam"}, follow=True).text


def test_an_interval_cannot_be_deleted(signed_in):
    every = IntervalSchedule.objects.create(every=5, period="minutes")
    assert signed_in.get(f"/admin/django_celery_beat/intervalschedule/{every.pk}/delete/").status_code == 403


@pytest.mark.parametrize("name", ["usage", "sessions", "projects"])
def test_a_laptop_is_not_advised_to_import(user, name):
    assert "`toldonce status`" in run_for(user, [name], Terminal(Place())).stdout
