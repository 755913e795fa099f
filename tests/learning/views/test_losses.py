"""An action that takes a rule or a guard from anyone says so first, wherever it is asked for."""

import re
from html import unescape

import pytest
from django.core.management import CommandError

from learning.memories import curation
from learning.models.memories import Memory
from sessions_app.models import Membership, Project, Session, User
from tests.learning.views.furniture import HTMX, furnish

ADMIN = "/admin/learning/memory/"


@pytest.fixture
def things(keep, user, other_user, no_embedder):
    """A project that is shared with sam, whose rule has a guard that blocks."""
    things = furnish(keep, user, "words", "shop")
    Membership.objects.create(project=things.project, user=other_user, accepted=True)
    return things


def hidden_fields(page):
    return {name: unescape(value) for name, value in re.findall(r'"hidden" name="(\w+)" value="([^"]*)"', page.text)}


def stamp(memory):
    return Memory.objects.get(id=memory.pk).stamp


@pytest.mark.parametrize(
    ("action", "given", "headers"),
    [("edit", {"scope": ""}, HTMX), ("retire", {}, {}), ("guard", {"mode": "off"}, HTMX)],
)
def test_a_page_asks_before_members_lose_a_rule_or_a_guard(signed_in, things, action, given, headers):
    address, before = f"/memories/{things.rule.pk}/{action}", stamp(things.rule)
    question = signed_in.post(address, given | {"seen": before}, headers=headers)
    assert "away from the members of shop (sam)" in question.text and stamp(things.rule) == before
    signed_in.post(address, hidden_fields(question), headers=headers)
    assert stamp(things.rule) != before


def test_a_card_says_what_replace_takes_from_other_projects(signed_in, things):
    curation.set_scope(things.rule, None)
    Memory.objects.filter(id=things.suggestion.pk).update(replaces=things.rule)
    address = f"/memories/{things.suggestion.pk}"
    card = signed_in.get(address)
    assert f"the rule {things.rule.label} and its guard (block) away from every project." in card.text
    signed_in.post(f"{address}/replace")
    assert Memory.objects.get(id=things.rule.pk).status == "active"
    signed_in.post(f"{address}/replace", {"accepted": hidden_fields(card)["accepted"]})
    assert Memory.objects.get(id=things.rule.pk).status == "retired"


def test_a_command_stops_until_the_loss_is_accepted(command, things):
    label, before = things.rule.label, stamp(things.rule)
    for words in (f"memories edit {label} --scope everywhere", f"memories retire {label}", f"guards remove {label}"):
        with pytest.raises(CommandError, match=r"the members of shop \(sam\).*--yes"):
            command(*words.split())
    assert stamp(things.rule) == before
    command("memories", "edit", label, "--scope", "everywhere", "--yes")
    with pytest.raises(CommandError, match="every project but shop"):
        command("memories", "edit", label, "--scope", "shop")


def test_the_api_answers_with_what_a_change_took_away(signed_in, things, user):
    def warnings(memory, **change):
        answer = signed_in.patch(f"/api/agents/memories/{memory.pk}", change, content_type="application/json")
        return " ".join(answer.json()["warnings"])

    assert warnings(things.rule, tier="longterm") == ""
    assert "the members of shop (sam)" in warnings(things.rule, status="retired")
    assert warnings(things.rule, status="active") == ""
    everywhere = curation.remember(user, None, "Use uv, not pip.")
    assert "the members of shop (sam)" in warnings(everywhere, merge=[things.rule.pk])
    assert "away from every project but shop" in warnings(everywhere, project="shop")
    assert "the members of shop (sam)" in warnings(everywhere, project=None)
    Memory.objects.filter(id=things.suggestion.pk).update(replaces=everywhere, origin=Memory.Origin.REPOSITORY)
    assert "and its guard (block) away from every project." in warnings(things.suggestion, status="active")


def test_the_api_says_who_lost_a_guard(signed_in, things):
    address = f"/api/agents/memories/{things.rule.pk}/guard"
    loss = f"This takes the guard of {things.rule.label} away from the members of shop (sam)."
    for mode, expected in (("ask", []), ("off", [loss]), ("block", [])):
        answer = signed_in.put(address, {"commands": ["git stash"], "mode": mode}, content_type="application/json")
        assert answer.json()["warnings"] == expected
    removed = signed_in.delete(address)
    assert (removed.status_code, removed.headers["Toldonce-Warning"]) == (204, loss)


def test_the_admin_asks_in_its_list_and_in_its_form(signed_in, things, django_capture_on_commit_callbacks):
    question = signed_in.post(ADMIN, {"action": "retire", "_selected_action": things.rule.pk})
    assert "the members of shop" in question.text
    assert "done for 1 memory" in signed_in.post(ADMIN, hidden_fields(question), follow=True).text
    curation.approve(Memory.objects.get(id=things.rule.pk))

    address = f"{ADMIN}{things.rule.pk}/change/"
    form = {"text": "Rule words", "kind": "preference", "tier": "anchors", "contents": "words", "guard_mode": "block"}
    form |= {"evidence-TOTAL_FORMS": 0, "evidence-INITIAL_FORMS": 0}
    for project in (things.project, None):
        with django_capture_on_commit_callbacks(execute=True):
            page = signed_in.post(address, form)
        assert Memory.objects.get(id=things.rule.pk).project == project
        form["accepted"] = hidden_fields(page).get("accepted", "")


def test_an_inactive_owners_rules_are_handed_to_a_member(client, user, other_user, things):
    kim = User.objects.create_user("kim")
    Membership.objects.create(project=things.project, user=kim, accepted=True)
    Project.objects.update(remote="example.com/team/shop")
    clones = [
        Project.objects.create(owner=one, slug=f"of-{one}", remote="example.com/team/shop") for one in (kim, other_user)
    ]
    client.force_login(User.objects.create_superuser("root"))
    address = f"/admin/sessions_app/user/{user.pk}/change/"
    form = {"username": user.username, "digest_schedule-TOTAL_FORMS": 1, "digest_schedule-INITIAL_FORMS": 0}
    form["digest_schedule-0-at"] = "07:30"
    refused = client.post(address, form | {"heir": other_user.pk, "is_active": "on"})
    assert "Only the projects of an inactive user" in refused.text
    assert "nobody can change them" in client.post(address, form, follow=True).text
    form |= {"digest_schedule-INITIAL_FORMS": 1, "digest_schedule-0-user": user.pk}
    form |= hidden_fields_of_inline(client.get(address))
    assert "sam has the rules of shop" in client.post(address, form | {"heir": other_user.pk}, follow=True).text
    for clone in clones:
        assert list(Memory.objects.active_for(clone.owner, clone)) == [things.rule]
    assert Session.objects.get().project == things.project
    client.force_login(other_user)
    question = client.post(f"/memories/{things.rule.pk}/retire")
    client.post(f"/memories/{things.rule.pk}/retire", hidden_fields(question))
    assert not Memory.objects.active_for(kim, clones[0])


def hidden_fields_of_inline(page):
    return dict(re.findall(r'"hidden" name="(digest_schedule-0-\w+)" value="([^"]*)"', page.text))
