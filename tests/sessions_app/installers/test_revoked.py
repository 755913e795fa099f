"""A laptop whose token a team's server has revoked."""

import json

import pytest
from django.core.management import CommandError

from learning.demo.transcript_writer import Transcript
from learning.guards.description import Description
from learning.guards.editing import set_guard
from learning.memories import curation
from sessions_app.accounts import tokens
from sessions_app.client import shipper, shipping
from sessions_app.client.state import CONNECTION
from sessions_app.client_state import local_state
from sessions_app.models import Device
from tests.hooks import before_call, hook_output
from tests.installation import free_port


@pytest.fixture
def hook(home):
    def hook(event, **fields):
        given = {"hook_event_name": event, "cwd": str(home), "session_id": "s1", "source": "startup"} | fields
        if event == "PreToolUse":
            return json.dumps(before_call(local_state(), given))
        return json.dumps(hook_output(local_state(), given))

    return hook


@pytest.fixture
def blocks(hook):
    return lambda: "deny" in hook("PreToolUse", tool_name="Bash", tool_input={"command": "pip install x"})


@pytest.fixture(autouse=True)
def laptop(live_server, command, user, hook, blocks, monkeypatch):
    monkeypatch.setattr("sessions_app.local_server.running_version", lambda: "")
    set_guard(curation.remember(user, None, "Use uv, never pip."), Description(commands=("pip install",)), "block")
    command("connect", "--url", live_server.url, "--token", tokens.create_token(user, "laptop"))
    assert "never pip" in hook("SessionStart") and blocks()


def test_connect_and_status_say_that_it_is_revoked(command):
    assert "Connected" in command("connect")
    tokens.revoke(Device.objects.all())
    with pytest.raises(CommandError, match=r"Not connected.*revoked.*toldonce token NAME"):
        command("connect")
    assert "revoked" in (said := command("status")) and "is connected" not in said


def test_it_drops_the_rules_and_guards_and_says_why(hook, blocks):
    tokens.revoke(Device.objects.all())
    said = hook("SessionStart")
    assert "revoked" in said and "never pip" not in said and "did not answer" not in said
    assert not blocks()


def test_a_running_session_is_told_at_its_next_prompt(hook):
    tokens.revoke(Device.objects.all())
    assert "revoked" in hook("UserPromptSubmit", prompt="Add a cart to the shop")


def test_an_upload_finds_out_too_and_keeps_its_place_in_the_queue(blocks, folder):
    tokens.revoke(Device.objects.all())
    shipper.enqueue(state := local_state(), str(Transcript().user("Add a cart").save(folder)))
    shipping.run(state)
    assert not blocks() and "revoked" in state.text("fault") and state.names("queue")


def test_a_revoked_mcp_token_is_replaced_and_takes_no_guard_with_it(command, blocks):
    tokens.revoke(Device.objects.filter(may_ingest=False))
    command("connect")
    assert tokens.device_for(local_state().connection()["mcp_token"]) and blocks()


def test_an_outage_keeps_the_rules_and_is_not_called_connected(command, hook, blocks):
    state = local_state()
    state.save_text(CONNECTION, json.dumps(state.connection() | {"url": f"http://127.0.0.1:{free_port()}"}))
    assert "not answering" in (said := command("connect")) and "Connected" not in said
    assert "never pip" in hook("SessionStart") and blocks()
