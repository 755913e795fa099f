"""`setup`, with a stand-in for the service manager. tests/system/test_claude_code.py starts a real server."""

import io
import json
import socket
import sys

import pytest
from django.core.management import CommandError, call_command

from learning.demo.transcript_writer import Transcript
from learning.models.llm import AgentConsent
from sessions_app import local_server
from sessions_app.client.state import CONNECTION
from sessions_app.client_state import local_state
from sessions_app.models import Session
from tests.installation import free_port
from tests.learning.memories.conftest import said


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def calls(tmp_path, monkeypatch, settings, no_embedder):
    """The file of what systemctl was asked. The server counts as up once it has been asked to start it."""
    (tools := tmp_path / "bin").mkdir()
    (tools / "systemctl").write_text('#!/bin/sh\necho "$@" >> "$0.calls"\n')
    (tools / "claude").write_text("#!/bin/sh\nexit 1\n")
    for program in tools.iterdir():
        program.chmod(0o755)
    (calls := tools / "systemctl.calls").touch()
    monkeypatch.setenv("PATH", str(tools))
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(local_server, "running_version", lambda: settings.VERSION * ("restart" in calls.read_text()))
    with socket.create_server(("127.0.0.1", 0)) as other_program:
        local_server.record_address(*other_program.getsockname())
        yield calls


def at_a_terminal(monkeypatch, typed, *flags):
    monkeypatch.setattr(sys, "stdin", Terminal(typed))
    call_command("setup", *flags, stdout=(printed := Terminal()))
    return printed.getvalue()


def test_setup_and_status_count_the_same_sessions(command, calls, folder):
    said("Add a cart.").save(folder)
    Transcript().reply().save(folder)
    assert "Kept 1 session in 1 project." in command("setup", "--yes")
    assert Session.objects.count() == 2 and "ok 1 session in 1 project" in command("status")


def test_it_does_it_all_and_can_be_repeated(command, calls, folder, home):
    said("Never edit the generated client.").save(folder)
    taken = local_server.port()
    first = command("setup", "--yes")
    assert "--user enable toldonce" in (asked := calls.read_text()) and "at every login" in first
    assert local_server.port() > taken and local_state().connection()["url"] == local_server.url()
    assert (
        "Connected Claude Code" in first
        and "Kept 1 session in 1 project" in first
        and "Keep `toldonce serve`" not in first
    )
    assert "Never edit the generated client." in first and "/sign-in/link?" in first.splitlines()[-1]
    hooks = (home / ".claude/settings.json").read_text()
    assert "running already" in command("setup", "--yes")
    assert (calls.read_text(), (home / ".claude/settings.json").read_text()) == (asked, hooks)


def test_yes_does_not_answer_for_the_reader(user, monkeypatch):
    assert at_a_terminal(monkeypatch, "y\n", "--yes").count("toldonce reader on") == 1
    assert not AgentConsent.objects.exists()


def test_at_a_terminal_the_reader_is_offered_once_history_is_read(user, monkeypatch, folder):
    said("Never edit the generated client.").save(folder)
    assert "turns so far" in at_a_terminal(monkeypatch, "\nn\n")
    assert AgentConsent.objects.get().agent == ""


def test_enter_means_yes_and_a_trial_that_fails_is_reported(user, monkeypatch):
    with pytest.raises(CommandError, match="Claude Code was not turned on"):
        at_a_terminal(monkeypatch, "\n\n")
    assert not AgentConsent.objects.exists()


def test_without_consent_nothing_is_changed(command, monkeypatch, calls):
    with pytest.raises(CommandError, match="--yes"):
        command("setup")
    with pytest.raises(CommandError, match="Nothing was changed"):
        at_a_terminal(monkeypatch, "n\n")
    assert not calls.read_text() and not local_state().connection()


def test_a_port_that_was_asked_for_is_not_swapped(command):
    with pytest.raises(CommandError, match="another program is using it"):
        command("setup", "--yes", "--port", local_server.port())


def test_a_step_that_fails_is_reported_and_the_rest_are_done(command, home, folder, user):
    (home / ".claude/settings.json").write_text("{broken")
    said("Never edit the generated client.").save(folder)
    with pytest.raises(CommandError, match=r"Not everything was done\. Not connected"):
        command("setup", "--yes")
    assert user.projects.exists()


def test_a_teams_laptop_starts_no_server(command, calls):
    saved = {"url": f"http://127.0.0.1:{free_port()}", "token": "t", "mcp_token": "m", "local": False}
    local_state().save_text(CONNECTION, json.dumps(saved))
    assert "none is started here" in command("setup", "--yes") and not calls.read_text()
