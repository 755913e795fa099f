import pytest

from learning.demo.transcript_writer import Transcript
from learning.management.commands.export import exported_rows
from learning.memories import curation
from learning.models.memories import Memory
from sessions_app.models import Membership
from tests.conftest import Api


@pytest.fixture
def session(keep):
    return keep(Transcript().user("Prices are stored in cents.").reply(), learn=False)[0]


def change(client, memory, **fields):
    return client.patch(f"/api/agents/memories/{memory.pk}", fields, "application/json")


def test_a_token_suggests_with_evidence_and_the_mcp_token_never_activates(api, session, user):
    cited = {"session": session.sid, "uuid": session.events.first().uuid}
    body = {"text": "Store prices in cents.", "project": "shop", "evidence": [cited], "status": "active"}
    row = api.send("memories", body).json()
    assert (row["status"], row["origin"], row["session_count"], row["guard"]) == ("suggested", "agent", 1, None)
    assert row["evidence"][0]["quote"] == "Prices are stored in cents."
    assert api.read("memories", project="shop")["memories"] == [row]
    assert [one["id"] for one in exported_rows(user, "memories")] == [row["id"]]
    assert change(Api(user, may_ingest=False), Memory.objects.get(), status="active").status_code == 403


def test_a_device_makes_and_retires_rules_unless_they_reach_others(api, signed_in, session, user, other_user):
    here, everywhere = (
        Memory.objects.get(id=api.send("memories", {"text": "Use uv.", "project": name}).json()["id"])
        for name in ("shop", None)
    )
    assert [change(api, here, status=to).json()["status"] for to in ("active", "retired")] == ["active", "retired"]
    session.project.memberships.create(user=other_user)
    guard = {"commands": ["pip"], "mode": "block"}
    refused = [
        change(api, here, status="active"),
        change(api, everywhere, project="shop"),
        change(api, everywhere, merge=[here.pk]),
        api.put(f"/api/agents/memories/{here.pk}/guard", guard, "application/json"),
    ]
    assert all(one.status_code == 403 and "is shared" in one.json()["detail"] for one in refused)
    assert api.put(f"/api/agents/memories/{everywhere.pk}/guard", guard, "application/json").status_code == 200
    assert change(signed_in, here, status="active").status_code == 200


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"text": "\u200b"}, 400),
        ({"text": "x" * 501}, 400),
        ({"text": "Use tabs.", "project": "nowhere"}, 404),
        ({"text": "Use tabs.", "rewords": 77}, 400),
        ({"text": "Use tabs.", "evidence": [{"session": "nothing", "uuid": "u"}]}, 404),
    ],
)
def test_a_bad_suggestion_stores_nothing(api, body, status):
    assert api.send("memories", body).status_code == status
    assert not Memory.objects.exists()


def test_a_signed_in_owner_edits_moves_merges_and_approves(signed_in, user, session):
    first, second = (curation.suggest(user, session.project, text, "agent") for text in ("Use tabs.", "Tabs!"))
    row = change(signed_in, first, text="Indent with tabs.", project=None, merge=[second.pk], status="active").json()
    assert (row["text"], row["project"], row["status"]) == ("Indent with tabs.", None, "active")
    assert Memory.objects.count() == 1


def test_a_member_reads_only_active_memories_and_curates_none(client, user, other_user, session):
    rule = curation.remember(user, session.project, "Use tabs.")
    curation.suggest(user, session.project, "Use spaces.", "agent")
    assert Api(other_user).read("memories")["total"] == 0
    Membership.objects.create(project=session.project, user=other_user, accepted=True)
    assert [row["text"] for row in Api(other_user).read("memories")["memories"]] == ["Use tabs."]
    assert Api(other_user).send("memories", {"text": "Mine.", "project": "shop"}).status_code == 400
    client.force_login(other_user)
    assert change(client, rule, status="dismissed").status_code == 404
