import re

import pytest

from learning.memories import curation
from learning.models.memories import Memory
from tests.learning.views.furniture import HTMX, furnish


@pytest.fixture
def things(keep, user):
    return furnish(keep, user, "words", "shop")


def test_deciding_on_one_page_skips_nothing_on_the_next(signed_in, user):
    memories = [curation.suggest(user, None, f"Idea {number}.", "agent") for number in range(25)]
    following = re.search(r'rel="next" href="([^"]+)"', signed_in.get("/review").text)[1]
    for memory in memories[:15]:
        signed_in.post(f"/memories/{memory.pk}/dismiss")
    assert re.findall(r"Idea (\d+)", signed_in.get(f"/review{following}").text) == ["20", "21", "22", "23", "24"]


def test_a_suggestion_can_replace_the_rule_that_it_is_shown_beside(signed_in, things):
    Memory.objects.filter(id=things.suggestion.pk).update(replaces=things.rule)
    page = signed_in.get("/review").text
    assert "Rule words" in page
    accepted = re.search(r'name="accepted" value="([^"]+)"', page)[1]
    signed_in.post(f"/memories/{things.suggestion.pk}/replace", {"accepted": accepted})
    assert dict(Memory.objects.values_list("text", "status")) == {"Suggested words": "active", "Rule words": "retired"}


def test_a_changed_pattern_keeps_its_mode_and_shows_its_backtest(signed_in, things):
    address = f"/memories/{things.rule.pk}/guard"
    signed_in.post(address, {"contents": "words"})
    assert Memory.objects.get(id=things.rule.pk).guard.mode == "block"
    assert "It matches 1 of 1" in signed_in.post(address, {"commands": "npm"}, headers=HTMX).text
    assert Memory.objects.get(id=things.rule.pk).guard.mode == "block"
    signed_in.post(address, {"remove": ""})
    assert not hasattr(Memory.objects.get(id=things.rule.pk), "guard")


def test_a_refusal_is_shown_with_or_without_scripts(signed_in, things):
    address = f"/memories/{things.rule.pk}/edit"
    assert "one line of 1 to" in signed_in.post(address, {"text": " "}, headers=HTMX).text
    assert "one line of 1 to" in signed_in.post(address, {"text": " "}, follow=True).text


def test_a_form_never_returns_to_another_site(signed_in, things):
    response = signed_in.post(f"/memories/{things.rule.pk}/retire", headers={"Referer": "https://other.example/"})
    assert response.url == "/"


def test_the_export_holds_only_active_memories(signed_in, things):
    signed_in.post("/memories/add", {"text": "Be brief", "scope": ""})
    assert signed_in.get("/memories.md").text == "## Everywhere\n\n- Be brief\n\n## shop\n\n- Rule words\n"
    assert signed_in.get("/memories.md?project=shop").text == "## Rules\n\n- Rule words\n- Be brief\n"
