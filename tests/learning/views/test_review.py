"""Working through suggestions, and the pages saying what there is to say."""

import re
from html import unescape
from pathlib import Path

import pytest

from learning.demo.transcript_writer import Transcript
from learning.memories import curation
from learning.models.guards import Guard
from learning.models.memories import Memory
from sessions_app.models import Heartbeat
from tests.learning.views.furniture import HTMX, furnish


@pytest.fixture
def things(keep, user):
    return furnish(keep, user, "words", "shop")


def ideas(user, count, project=None):
    return [curation.suggest(user, project, f"Idea {number}.", "agent") for number in range(count)]


def shown(page):
    return [int(number) for number in re.findall(r'class="memory"[^>]*>Idea (\d+)', page.text)]


def test_a_later_page_stays_put_when_its_first_cards_are_decided(signed_in, user):
    memories = ideas(user, 25)
    second = "/review" + unescape(re.search(r'rel="next" href="([^"]+)"', signed_in.get("/review").text)[1])
    curation.dismiss(memories[20])
    curation.merge(memories[0], [memories[21]])
    assert shown(signed_in.get(second)) == [22, 23, 24]
    for memory in memories[22:]:
        curation.approve(memory)
    assert shown(signed_in.get(second)) == list(range(20))


def test_the_export_follows_the_filters(signed_in, user, things):
    curation.edit(curation.remember(user, things.project, "Cents, not floats"), kind="decision")
    link = re.search(r'href="(/memories\.md[^"]*)"', signed_in.get("/memories?project=shop&kind=decision").text)[1]
    assert signed_in.get(unescape(link)).text == "## Rules\n\n- Cents, not floats\n"


def test_a_rule_just_added_is_shown_with_a_link_whatever_the_filter(signed_in, things):
    referer = {"Referer": "http://testserver/memories?kind=pitfall"}
    page = signed_in.post("/memories/add", {"text": "Be brief"}, headers=referer, follow=True).text
    added = Memory.objects.get(text="Be brief")
    assert f'Remembered as <a href="/memories/{added.pk}">' in page and f'id="{added.label}"' in page
    assert "Remembered as" not in signed_in.get("/memories").text


def test_an_empty_filter_and_a_merge_of_nothing_say_so(signed_in, things):
    assert "No pitfall is suggested for shop." in signed_in.get("/review?kind=pitfall&project=shop").text
    assert "No pitfall is active." in signed_in.get("/memories?kind=pitfall").text
    address = f"/memories/{things.rule.pk}"
    assert "Nothing is ticked" in signed_in.get(address, {"panel": "preview"}, headers=HTMX).text
    assert "Nothing is ticked" in signed_in.post(f"{address}/merge", headers=HTMX).text
    assert "Nothing is ticked" in signed_in.post("/memories/dismiss", follow=True).text


def test_files_that_wait_for_the_next_scan_are_counted(signed_in, settings):
    settings.SCAN = True
    assert "has found no transcripts" in signed_in.get("/").text
    Transcript().user("Build the cart").save(Path.home() / ".claude/projects/shop")
    assert "Found 1 transcript file, waiting for the next scan" in signed_in.get("/").text
    Heartbeat.record("import", found=1, done=0, total=0)
    assert "next scan" not in signed_in.get("/").text


def test_a_removed_proposal_is_not_made_again(signed_in, user, django_capture_on_commit_callbacks):
    memory = curation.suggest(user, None, "Never run `git push --force`.", "agent")
    assert "The guard is off, and would catch" in signed_in.get("/review").text
    signed_in.post(f"/memories/{memory.pk}/guard", {"remove": ""})
    with django_capture_on_commit_callbacks(execute=True):
        signed_in.post(f"/memories/{memory.pk}/edit", {"text": "Never run `git push --force` here."})
    curation.merge(Memory.objects.get(), [curation.suggest(user, None, "Never run `git push -f`.", "agent")])
    assert not Guard.objects.exists()


def test_one_projects_suggestions_are_dismissed_at_once_and_brought_back(signed_in, keep, user, things):
    blog = furnish(keep, user, "more", "blog")
    approved, reworded, *_ = ideas(user, 30, things.project)
    page = signed_in.get("/review?project=shop").text
    assert "shop (31)" in page and "blog (1)" in page and "Dismiss all 31" in page
    curation.approve(approved)
    curation.edit(reworded, "Not what the page showed")
    stamps = re.search(r'name="all" value="([^"]+)"', page)[1]
    done = signed_in.post("/memories/dismiss", {"all": stamps}, follow=True).text
    assert (
        "Dismissed 29 suggestions. 1 other was no longer waiting." in done and f"{reworded.label} has changed" in done
    )
    waiting = Memory.objects.filter(status="suggested")
    assert set(waiting) == {reworded, blog.suggestion}
    signed_in.post("/memories/undo", {"record": re.search(r'name="record" value="(\d+)"', done)[1]})
    assert waiting.all().count() == 31


def test_an_opposite_suggestion_is_shown_as_a_conflict_and_can_be_dismissed_with_it(signed_in, user):
    earlier, later = ideas(user, 2)
    Memory.objects.filter(id=later.pk).update(replaces=earlier)
    page = signed_in.get("/review").text
    assert "with an earlier suggestion" in page and "Approve, and dismiss that one" in page and "your rule" not in page
    headers = HTMX | {"Shown-Memories": f"{earlier.pk} {later.pk}"}
    done = signed_in.post(f"/memories/{later.pk}/replace", headers=headers).text
    assert f"{earlier.label} is dismissed" in done
    assert re.search(rf'id="{earlier.label}"[^>]*hx-swap-oob', done)


def test_a_tier_is_never_named_without_what_it_means(signed_in, things):
    admin = "/admin/learning/memory/"
    for address in ("/", "/review", "/memories", admin, f"{admin}{things.rule.pk}/change/"):
        words = " ".join(re.sub(r"<[^>]*>", " ", signed_in.get(address).text).split())
        after = re.findall(r"(?<!Quality )\b(?:anchors|longterm)\b(.{7})", words)
        assert after and all("told" in following for following in after), address
