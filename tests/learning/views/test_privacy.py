import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile

from learning.admin.site import site
from learning.memories import curation
from sessions_app.models import Membership
from tests.learning.views.furniture import addresses, crawl, furnish

SECRET = "zebrafish"


@pytest.fixture
def theirs(keep, user, other_user):
    furnish(keep, user, "ordinary", "shop")
    theirs = furnish(keep, other_user, SECRET, SECRET)
    other_user.devices.update(name="laptop")  # which a superuser may see and revoke
    return theirs


def everything():
    apps_ = [apps.get_app_config(name) for name in ("learning", "sessions_app")]
    return [list(model.objects.order_by("pk").values()) for app in apps_ for model in app.get_models()]


def test_no_page_or_admin_list_shows_a_superuser_anothers_data(signed_in, user, theirs):
    assert user.is_superuser
    pages = crawl(signed_in, "/", "/sessions?q=build+done", "/admin/")
    assert len(pages) > 60
    for address, text in pages.items():
        assert SECRET not in text and theirs.session.sid not in text, address


def test_anothers_things_cannot_be_read_or_changed_by_address(signed_in, theirs):
    before = everything()
    for address in addresses(theirs).values():
        if address.count("/") > 1 and address not in (
            "/memories/add",
            "/memories/dismiss",
            "/memories/undo",
            "/memories/upload",
            "/memories/accept",
            "/status/retry",
        ):
            statuses = {signed_in.get(address).status_code, signed_in.post(address, {"accept": ""}).status_code}
            assert statuses - {405} == {404}, address
    for page in ("review", "memories", "memories.md", "rules.toml", "metrics"):
        assert signed_in.get(f"/{page}", {"project": SECRET}).status_code == 404
    assert signed_in.post(f"/projects/shop/merge?other={SECRET}").status_code == 404
    assert signed_in.post("/memories/add", {"text": "Mine", "scope": SECRET}).status_code == 404
    rules = SimpleUploadedFile("rules.toml", b'[[rule]]\ntext = "Mine"\n')
    assert signed_in.post("/memories/upload", {"file": rules, "scope": SECRET}).status_code == 404
    assert everything() == before


def test_anothers_rows_cannot_be_reached_in_the_admin(signed_in, theirs):
    before, session = everything(), theirs.session
    rows = [theirs.rule, theirs.project, session, session.summary, session.quality_anchor]
    for row in [*rows, session.feedback.first()]:
        listing = f"/admin/{row._meta.app_label}/{row._meta.model_name}/"
        for page in (f"{row.pk}/change/", f"{row.pk}/history/", f"{row.pk}/delete/", f"?pk={row.pk}"):
            assert SECRET not in signed_in.get(listing + page, follow=True).text, listing + page
        for action in site.get_model_admin(type(row)).actions:
            chosen = {"action": getattr(action, "__name__", action), "_selected_action": row.pk}
            assert signed_in.post(listing, chosen).status_code == 302
    search = {"app_label": "learning", "model_name": "memory", "field_name": "project"}
    assert [found["text"] for found in signed_in.get("/admin/autocomplete/", search).json()["results"]] == ["shop"]
    assert signed_in.get(f"/admin/sessions_app/user/{session.owner_id}/delete/").status_code == 403
    rules = SimpleUploadedFile("rules.toml", b'[[rule]]\ntext = "Mine"\n')
    assert signed_in.post("/memories/upload", {"file": rules, "scope": SECRET}).status_code == 404
    assert everything() == before


def test_a_member_reads_a_shared_project_but_nothing_private_and_changes_nothing(signed_in, keep, user, other_user):
    shared, private = furnish(keep, other_user, "common", "team"), furnish(keep, other_user, SECRET, SECRET)
    curation.suggest(other_user, shared.project, shared.rule.text, "agent", evidence=[(private.session, private.turn)])
    other_user.devices.update(name="laptop")
    curation.remember(other_user, None, f"Everywhere {SECRET}")
    Membership.objects.create(project=shared.project, user=user, accepted=True)
    pages = crawl(signed_in, "/", "/admin/")
    assert "Build common" in pages[f"/sessions/{shared.session.sid}"]
    assert "Rule common" in pages["/memories"]
    for address, text in pages.items():
        assert SECRET not in text and "Suggested common" not in text, address
    before = everything()
    owners_only = [address for name, address in addresses(shared).items() if name != "leave-project"]
    for address in [*owners_only, f"/memories/{shared.rule.pk}/retire"]:
        signed_in.post(address, {"label": "bad", "kind": "approval", "username": "guest-1"})
    assert everything() == before
