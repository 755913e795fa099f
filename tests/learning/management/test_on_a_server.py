"""Everyday commands typed on a machine that is connected to a server."""

import json
import sys

import pytest
from django.core.management import CommandError, load_command_class

from config import launcher
from learning.demo.transcript_writer import Transcript
from learning.management import everyday
from learning.memories import curation
from learning.models.memories import Memory
from sessions_app.accounts import tokens
from sessions_app.client import terminal
from sessions_app.client.server import Unavailable
from sessions_app.client.state import CONNECTION
from sessions_app.client_state import local_state
from sessions_app.models import Device, Membership, Project
from tests.conftest import Api
from tests.hooks import guards_at
from tests.installation import free_port


def connect(url, token, local=False):
    local_state().save_text(CONNECTION, json.dumps({"url": url, "token": token, "mcp_token": "", "local": local}))


@pytest.fixture
def typed(live_server, other_user, monkeypatch, capsys):
    """Runs the launcher on Sam's laptop. Returns the exit status and all that was printed."""
    connect(live_server.url, tokens.create_token(other_user, "laptop"))
    monkeypatch.setattr(launcher, "_run_here", lambda arguments: pytest.fail("it used the laptop's database"))

    def typed(*arguments):
        monkeypatch.setattr(sys, "argv", ["toldonce", *arguments])
        with pytest.raises(SystemExit) as ended:
            launcher.main()
        return ended.value.code, "".join(capsys.readouterr())

    return typed


def test_a_rule_is_made_on_the_server_and_its_guard_applies_at_once(typed, other_user, shop):
    assert typed("remember", "Use uv.", "--command", "pip install", "--mode", "block")[0] == 0
    rule = Memory.objects.get(owner=other_user, project__remote="example.com/team/shop")
    assert [guard.memory for guard in guards_at(local_state(), str(shop))] == [rule.pk]
    assert "Use uv." in typed("briefing")[1] and "Use uv." in typed("memories")[1]
    assert typed("memories", "retire", rule.label)[0] == 0
    assert guards_at(local_state(), str(shop)) == []


def test_it_sees_only_its_owners_sessions(typed, keep, other_user, shop):
    (own,) = keep(Transcript(shop).user("Round the refunds down").reply(), owner=other_user)
    (private,) = keep(Transcript(shop).user("Round the refunds up").reply())
    found = typed("search", "refunds")[1]
    assert own.sid[:8] in found and private.sid[:8] not in found
    assert typed("search", "refunds", "--us", "me") == (1, "toldonce: A device acts only as its owner.\n")
    assert typed("digest")[0] == typed("usage")[0] == 0


def test_a_shared_projects_rules_need_a_sign_in(typed, user, other_user):
    typed("remember", "Use uv.")
    Membership.objects.create(project=Project.objects.get(), user=user)
    waiting = curation.suggest(other_user, Project.objects.get(), "Use rye.", "agent")
    for arguments in (("remember", "Use pip."), ("memories", "approve", waiting.label)):
        status, said = typed(*arguments)
        assert status == 1 and "Sign in" in said
    assert [one.text for one in Memory.objects.filter(status="active")] == ["Use uv."]


def test_review_decides_on_the_server(typed, command, other_user, monkeypatch):
    waiting = curation.suggest(other_user, None, "Use uv.", "agent")
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("learning.management.keys.choose", lambda choices, cancel_key: "a" if "a" in choices else "q")
    assert f"Approved {waiting.label}" in command("review")


def test_mistakes_keep_their_exit_status(typed):
    status, said = typed("search", "--limit", "many")
    assert (status, said.count("\n")) == (2, 1) and "toldonce search --help" in said
    assert "usage: toldonce search" in typed("search", "--hel")[1]


def test_no_success_is_claimed_when_the_server_refuses_or_is_down(typed):
    tokens.revoke(Device.objects.all())
    status, said = typed("remember", "Use uv.")
    assert status == 1 and "revoked" in said
    connect(f"http://127.0.0.1:{free_port()}", "zdt_any")
    status, said = typed("remember", "Use uv.")
    assert status == 1 and "not answering" in said and not Memory.objects.exists()


def test_a_server_that_has_no_such_route_is_called_old(live_server, user):
    connect(f"{live_server.url}/api/agents/old", tokens.create_token(user, "laptop"))
    with pytest.raises(Unavailable, match="too old"):
        terminal.hand_over(local_state(), ["briefing"])


def test_this_machines_server_is_used_only_when_it_can_do_the_work(live_server, user, monkeypatch):
    monkeypatch.delenv("TOLDONCE_DATABASE_URL", raising=False)
    connect(live_server.url, tokens.create_token(user, "here"), local=True)
    assert "No memories yet" in terminal.hand_over(local_state(), ["memories"])["stdout"]
    remember = ["remember", "Use uv.", "--command", "pip install"]
    assert terminal.hand_over(local_state(), remember) == terminal.hand_over(local_state(), remember) is not None
    for arguments in (
        ["memories", "retire", "m1"],
        ["show", "none"],
        ["digest"],
        ["memories", "--user=sam"],
        ["status"],
    ):
        assert terminal.hand_over(local_state(), arguments) is None
    connect(f"http://127.0.0.1:{free_port()}", "zdt_any", local=True)
    assert terminal.hand_over(local_state(), ["memories"]) is None


@pytest.mark.parametrize("arguments", [["import"], ["forget", "abcd"], ["token", "x"], ["backup", "b"], ["open"]])
def test_the_other_commands_say_that_they_cannot(command, arguments):
    connect("https://team.example", "zdt_theirs")
    with pytest.raises(CommandError, match=r"connected to https://team.example, and this command cannot"):
        command(*arguments)


def test_the_own_database_is_used_when_asked_for_or_when_it_is_the_servers(command, user):
    connect("https://team.example", "zdt_theirs")
    connect("https://team.example", command("token", "operator", "--local").strip())
    assert command("token", "another").startswith("zdt_")


def test_the_route_runs_nothing_else_and_nothing_for_the_mcp_token(api, user):
    assert api.send("commands", {"arguments": ["token", "x"], "repository": {}}).status_code == 400
    body = {"arguments": ["remember", "Use uv.", "--everywhere"], "repository": {}}
    assert Api(user, may_ingest=False).send("commands", body).status_code == 403
    assert not Memory.objects.exists() and api.send("commands", body).json()["status"] == 0


def test_the_server_looks_at_no_folder(api, shop):
    api.send("commands", {"arguments": ["remember", "Use uv."], "repository": {"cwd": str(shop), "machine": "laptop"}})
    assert Project.objects.get().remote == ""


@pytest.mark.parametrize("name", terminal.EVERYDAY)
def test_each_is_written_for_both_places(name):
    assert isinstance(load_command_class("learning", name), everyday.Command)
