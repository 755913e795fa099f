"""Curation keeps what a person set, can be undone exactly, and acts only on what its page showed."""

import re

import pytest

from learning.guards.description import Description
from learning.guards.editing import set_guard
from learning.memories import curation
from learning.memories.losses import describe_loss
from learning.models.guards import Guard, GuardHit
from learning.models.memories import Evidence, Memory, Undo
from learning.models.serving import Serving
from learning.upkeep.forgetting import forget_session
from learning.upkeep.merging import merge_projects
from sessions_app.common.errors import UserError
from tests.learning.views.furniture import HTMX, furnish

ADMIN = "/admin/learning/memory/"


@pytest.fixture
def things(keep, user):
    """A rule and a suggestion shown beside it, each with a guard, evidence and a hit, and a bystander."""
    things = furnish(keep, user, "words", "shop")
    curation.suggest(user, things.project, things.rule.text, "agent", evidence=[(things.session, things.turn)])
    bystander = curation.suggest(user, things.project, "A bystander", "agent")
    Memory.objects.filter(id__in=[things.suggestion.pk, bystander.pk]).update(replaces=things.rule)
    GuardHit.objects.create(memory=things.suggestion, user=user, sid=things.session.sid, call_id="c", mode="warn")
    Serving.objects.create(memory=things.rule, user=user, sid=things.session.sid, via="briefing")
    return things


def state():
    return [list(model.objects.order_by("id").values()) for model in (Memory, Guard, Evidence, Serving, GuardHit)]


def fresh(memory):
    return Memory.objects.get(id=memory.pk)


def seen(page):
    return re.findall(r'name="seen" value="([^"]+)"', page.text)


def accepted(things):
    """The field with which the suggestion's card says that it showed what Replace takes away."""
    return {"accepted": describe_loss(fresh(things.rule), "replace", things.project)}


def record(page):
    return {"record": re.search(r'name="record" value="(\d+)"', page.text)[1]}


def rule(user, project, text, mode="block", tier="longterm", **patterns):
    memory = curation.remember(user, project, text, tier)
    if patterns:
        set_guard(memory, Description.from_dict(patterns), mode)
    return memory


ACTIONS = [
    ("suggestion", "approve", {}),
    ("suggestion", "replace", {}),
    ("suggestion", "dismiss", {}),
    ("suggestion", "merge", {"other": "rule"}),
    ("suggestion", "guard", {"remove": ""}),
    ("rule", "retire", {}),
    ("rule", "merge", {"other": "suggestion"}),
    ("rule", "edit", {"text": "Other words", "tier": "longterm", "scope": ""}),
    ("rule", "guard", {"commands": "make"}),
]


def test_undo_restores_the_exact_state_before_any_action(signed_in, things):
    before = state()
    for name, action, given in ACTIONS:
        address = f"/memories/{getattr(things, name).pk}"
        given = {key: getattr(things, value).pk if key == "other" else value for key, value in given.items()}
        stamps = [memory.stamp for memory in Memory.objects.all()]
        done = signed_in.post(f"{address}/{action}", given | accepted(things) | {"seen": stamps}, headers=HTMX)
        assert state() != before, action
        signed_in.post(f"{address}/undo", record(done), headers=HTMX)
        assert state() == before, action
    assert "undone already" in signed_in.post(f"{address}/undo", record(done), headers=HTMX).text


def test_no_action_from_an_out_of_date_page_is_applied(signed_in, things):
    stamps = [memory.stamp for memory in Memory.objects.all()]
    curation.edit(fresh(things.suggestion), "Reworded meanwhile")
    set_guard(fresh(things.rule), Description(commands=("rm",)), "ask")
    before = state()
    for name, action, given in ACTIONS:
        given = {key: getattr(things, value).pk if key == "other" else value for key, value in given.items()}
        address = f"/memories/{getattr(things, name).pk}/{action}"
        for headers in (HTMX, {}):
            page = signed_in.post(address, given | {"seen": stamps}, headers=headers, follow=True)
            assert "changed since this page was loaded" in page.text, action
    assert state() == before


def test_replace_is_refused_if_only_the_old_rule_has_changed(signed_in, things):
    stamps = seen(signed_in.get(f"/memories/{things.suggestion.pk}"))
    curation.edit(things.rule, "A rule that the page never showed")
    page = signed_in.post(f"/memories/{things.suggestion.pk}/replace", {"seen": stamps}, headers=HTMX)
    assert f"{things.rule.label} has changed" in page.text and "never showed" in page.text
    signed_in.post(f"/memories/{things.suggestion.pk}/replace", accepted(things) | {"seen": seen(page)})
    assert fresh(things.rule).status == "retired"


def test_every_form_of_a_card_sends_the_stamp(signed_in, things):
    for panel in ("", "edit", "guard", f"preview&other={things.rule.pk}"):
        card = signed_in.get(f"/memories/{things.suggestion.pk}?panel={panel}", headers=HTMX).text
        forms = re.findall(r'(?s)<form[^>]*method="post".*?</form>', card)
        assert forms and all(fresh(things.suggestion).stamp in form for form in forms), panel


def test_undo_never_overwrites_a_later_change(signed_in, things):
    done = signed_in.post(f"/memories/{things.suggestion.pk}/replace", accepted(things), follow=True)
    curation.edit(fresh(things.rule), "Reworded later")
    before = state()
    assert "because of a later change" in signed_in.post("/memories/undo", record(done), follow=True).text
    assert state() == before


def test_only_its_owner_can_undo_an_action(signed_in, things, other_user):
    done = signed_in.post(f"/memories/{things.rule.pk}/retire", follow=True)
    signed_in.force_login(other_user)
    signed_in.post("/memories/undo", record(done))
    assert fresh(things.rule).status == "retired"


def test_forgetting_removes_what_undo_would_bring_back(signed_in, things):
    signed_in.post(f"/memories/{things.rule.pk}/merge", {"other": things.suggestion.pk})
    assert "Suggested words" in str(Undo.objects.get().before)
    forget_session(things.session)
    assert not Undo.objects.exists()


def test_undo_says_so_when_a_project_has_gone(signed_in, keep, user, things):
    blog = furnish(keep, user, "more", "blog")
    done = signed_in.post(f"/memories/{things.rule.pk}/merge", {"other": blog.suggestion.pk}, follow=True)
    merge_projects(things.project, blog.project)
    before = state()
    assert "can no longer be undone" in signed_in.post("/memories/undo", record(done), follow=True).text
    assert state() == before


def test_a_merge_is_shown_first_and_keeps_the_strongest_of_each(signed_in, user, things):
    weak = rule(user, things.project, "No npm", "warn", commands="npm install")
    strong = rule(user, None, "Never npm", "block", "anchors", commands="npm ci", paths="package-lock.json")
    before = state()
    page = signed_in.get(f"/memories/{weak.pk}", {"panel": "preview", "other": strong.pk}, headers=HTMX)
    for words in ("anchors (told first)", "<dd>everywhere", "The guard blocks", "npm install</code> or <code>npm ci"):
        assert words in page.text
    assert "is now only for shop" in page.text
    assert state() == before
    signed_in.post(f"/memories/{weak.pk}/merge", {"other": strong.pk, "seen": seen(page)})
    merged = fresh(weak)
    assert (merged.tier, merged.project, merged.guard.mode) == ("anchors", None, "block")
    assert Description.of(merged.guard) == Description(("npm install", "npm ci"), ("package-lock.json",))


def test_a_merge_neither_turns_a_guard_on_nor_lets_a_suggestion_widen_a_rule(signed_in, user, things):
    curation.set_scope(things.suggestion, None)
    page = signed_in.get(f"/memories/{things.rule.pk}", {"panel": "preview", "other": things.suggestion.pk})
    assert "It would be removed" in page.text and "Merge, and apply everywhere" in page.text
    curation.merge(things.rule, [things.suggestion])
    merged = fresh(things.rule)
    assert (merged.project, Description.of(merged.guard)) == (things.project, Description(contents=("words",)))


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        ({"require": "mypy"}, {"require": "pytest"}, {"require": ["mypy", "pytest"]}),
        (
            {"commands": "git commit", "containing": "WIP"},
            {"paths": "gen/**"},
            {"commands": "git commit", "containing": "WIP", "paths": "gen/**"},
        ),
        ({"commands": "git push", "on_branch": "main"}, {"commands": "rm"}, None),
        ({"commands": "git commit", "containing": "WIP"}, {"commands": "rm"}, None),
        ({"commands": "pytest", "unless": "pytest -x"}, {"commands": "pytest"}, None),
        ({"commands": "git push", "require": "mypy"}, {"require": "mypy"}, None),
    ],
)
def test_guards_are_joined_only_if_neither_would_catch_less(user, first, second, joined):
    keep, other = rule(user, None, "First", **first), rule(user, None, "Second", **second)
    if joined:
        curation.merge(keep, [other])
        assert Description.of(Guard.objects.get()) == Description.from_dict(joined)
    else:
        with pytest.raises(UserError, match="different conditions"):
            curation.merge(keep, [other])
        assert Guard.objects.count() == 2


def test_rules_of_two_projects_are_merged_only_when_everywhere_is_asked_for(signed_in, keep, user, things):
    other = furnish(keep, user, "more", "blog").rule
    things.project.memberships.update(accepted=True)
    page = signed_in.post(ADMIN, {"action": "merge", "_selected_action": [things.rule.pk, other.pk]}, follow=True)
    assert "These belong to shop and blog" in page.text and "away from the members of shop" in page.text
    assert ">Merge</button>" not in page.text
    before, address = state(), f"/memories/{things.rule.pk}/merge"
    assert "would lose its rule" in signed_in.post(address, {"other": other.pk}, headers=HTMX).text
    refused = signed_in.patch(f"/api/agents/memories/{things.rule.pk}", {"merge": [other.pk]}, "application/json")
    assert (refused.status_code, state()) == (400, before)
    signed_in.post(address, {"other": other.pk, "everywhere": "", "seen": seen(page)})
    assert (fresh(things.rule).project, fresh(things.rule).guard.patterns["contents"][1:]) == (None, ["more"])


def test_a_tier_and_a_scope_given_with_a_merge_have_the_last_word(signed_in, user, things):
    change = {"merge": [rule(user, None, "Everywhere", tier="anchors").pk], "project": "shop", "tier": "longterm"}
    row = signed_in.patch(f"/api/agents/memories/{things.rule.pk}", change, "application/json").json()
    assert (row["project"], row["tier"]) == ("shop", "longterm")


def test_saving_the_same_patterns_keeps_the_mode(signed_in, user):
    memory = rule(user, None, "No force", commands=["git push -f", "rm"])
    signed_in.post(f"/memories/{memory.pk}/guard", {"commands": "rm\r\ngit push -f \r\n"})
    assert Guard.objects.get().mode == "block"


def test_the_admins_list_acts_on_what_it_showed_and_can_be_undone(signed_in, things):
    stamps = seen(signed_in.get(ADMIN))
    curation.edit(fresh(things.suggestion), "Reworded meanwhile")
    before = state()
    chosen = {"action": "retire", "_selected_action": [things.rule.pk, things.suggestion.pk], "seen": stamps}
    page = signed_in.post(ADMIN, chosen, follow=True)
    assert f"{things.suggestion.label} has changed" in page.text and "done for 1 memory" in page.text
    assert (fresh(things.rule).status, fresh(things.suggestion).status) == ("retired", "suggested")
    signed_in.post("/memories/undo", record(page))
    assert state() == before


@pytest.mark.django_db(transaction=True)
def test_the_admins_form_is_refused_when_out_of_date_and_can_be_undone(signed_in, user):
    memory = rule(user, None, "No npm", "warn", commands="npm")
    address = f"{ADMIN}{memory.pk}/change/"
    form = {"text": "Never npm", "kind": "preference", "tier": "longterm", "commands": "npm", "guard_mode": "warn"}
    form |= {"evidence-TOTAL_FORMS": 0, "evidence-INITIAL_FORMS": 0, "seen": seen(signed_in.get(address))}
    set_guard(memory, Description(commands=("npm",)), "block")
    before = state()
    assert "changed since this page was loaded" in signed_in.post(address, form).text
    assert state() == before
    page = signed_in.post(address, form | {"seen": seen(signed_in.get(address)), "guard_mode": "block"}, follow=True)
    assert (fresh(memory).text, fresh(memory).guard.mode) == ("Never npm", "block")
    signed_in.post("/memories/undo", record(page))
    assert state() == before
