import pytest
from django.conf import settings
from django.core.management import CommandError

from learning.demo.transcript_writer import Transcript
from learning.guards.description import Description
from learning.guards.editing import set_guard
from learning.memories.curation import remember, retire
from learning.models.guards import Guard, GuardHit
from sessions_app.client.state import State
from sessions_app.models import Forgotten
from tests.conftest import Api

SETTING = {"kind": "command", "pattern": "pip install", "mode": "block"}


@pytest.fixture
def session(keep):
    work = Transcript().user("Set up").bash("pip install a").refuse("pip install b", "no")
    return keep(work.bash("pip install c", "Toldonce guard m1 wants consent", failed=True), learn=False)[0]


@pytest.fixture
def memory(user, session):
    return remember(user, session.project, "Use uv.")


def hit(memory, **fields):
    return {"memory": memory.pk, "mode": "ask", "session": "s", "call_id": "t", "subject": "", "at": 1e9} | fields


def test_only_the_owner_sets_a_guard(memory, client, user, other_user):
    url = f"/api/agents/memories/{memory.pk}/guard"
    assert Api(user, may_ingest=False).put(url, SETTING, "application/json").status_code == 403
    client.force_login(other_user)
    assert client.put(url, SETTING, "application/json").status_code == 404
    client.force_login(user)
    assert client.put(url, SETTING | {"pattern": "a && b"}, "application/json").status_code == 400
    assert client.put(f"/api/agents/memories/{10**30}/guard", SETTING, "application/json").status_code == 404
    for unsound in (SETTING | {"kind": "regex"}, {"pattern": "pip", "mode": "block"}):
        assert client.put(url, unsound, "application/json").status_code == 400
    assert not Guard.objects.exists()
    shown = client.put(url, SETTING, "application/json").json()
    assert shown["commands"] == ["pip install"]
    assert (shown["counts"]["matched"], shown["counts"]["blocked"], len(shown["examples"])) == (1, 2, 3)
    assert client.delete(url).status_code == 204 and not Guard.objects.exists()


def test_a_client_gets_the_guards_of_active_memories_that_apply(memory, api, user, other_user):
    set_guard(memory, Description(commands=("pip install",)), "block")
    set_guard(remember(user, None, "No sudo."), Description(commands=("sudo",)), "ask")
    assert [one["everywhere"] for one in api.read("guards", project="shop")["guards"]] == [False, True]
    assert Api(other_user).read("guards")["guards"] == []
    assert Api(other_user).get("/api/agents/guards?project=shop").status_code == 404
    retire(memory)
    assert [one["commands"] for one in api.read("guards", project="shop")["guards"]] == [["sudo"]]


def test_a_hit_shipped_twice_is_stored_once_and_redacted(memory, api):
    secret = "ghp_" + "a1B2" * 9
    for _ in range(2):
        assert api.send("guards/hits", {"hits": [hit(memory, subject=f"T={secret} pip install")]}).status_code == 200
    assert secret not in GuardHit.objects.get().subject


def test_hits_that_have_no_place_are_dropped(memory, api, user, other_user):
    Forgotten.objects.create(owner=user, provider="claude", sid="gone")
    assert api.send("guards/hits", {"hits": [hit(memory, session="gone")]}).json() == {"accepted": 0}
    assert Api(other_user).send("guards/hits", {"hits": [hit(memory)]}).json() == {"accepted": 0}
    assert Api(user, may_ingest=False).send("guards/hits", {"hits": [hit(memory)]}).status_code == 403


def test_an_override_is_a_hit_whose_call_still_ran(memory, api, session):
    calls = session.events.filter(tool_name="Bash").order_by("id")
    api.send("guards/hits", {"hits": [hit(memory, session=session.sid, call_id=call.call_id) for call in calls]})
    assert (memory.hits.count(), memory.hits.overridden().get().call_id) == (3, calls[0].call_id)


def test_a_pause_lasts_until_it_is_ended(command, time_machine):
    state = State(settings.DATA_DIR)
    time_machine.move_to(1_000_000, tick=False)
    command("pause", "2h")
    assert state.paused_until() == 1_007_200
    command("pause", "--off")
    assert not state.paused_until()
    with pytest.raises(CommandError, match="no duration"):
        command("pause", "soon")


def test_hits_in_an_ignored_project_are_dropped(keep, api, user):
    [session] = keep(Transcript("/a/client").user("Hi"), learn=False)
    user.projects.update(ignored=True)
    everywhere = remember(user, None, "No sudo.")
    hits = [hit(everywhere, session=session.sid), hit(everywhere, session="refused") | {"cwd": "/a/client/src"}]
    assert api.send("guards/hits", {"hits": hits}).json() == {"accepted": 0}
