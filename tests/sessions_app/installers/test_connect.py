import json
import os

import pytest
from django.core.management import CommandError

from sessions_app.client_state import local_state
from sessions_app.models import Device

THEIRS = {"model": "opus", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say doné"}]}]}}


@pytest.fixture
def file(home):
    (home / ".claude/settings.json").write_text(json.dumps(THEIRS, ensure_ascii=False))
    return home / ".claude/settings.json"


def test_connect_merges_can_be_repeated_and_is_undone(command, file, home):
    mcp = home / ".claude/.claude.json"
    mcp.write_text('{"theme": "dark"}')
    assert "autostart" in command("connect")
    once = file.read_text(), mcp.read_text()
    command("connect")
    assert (file.read_text(), mcp.read_text()) == once
    assert "say doné" in once[0] and "zdt_" not in once[0]
    assert sorted(Device.objects.values_list("may_ingest", flat=True)) == [False, True]
    assert "disable-model-invocation: true" in (home / ".claude/commands/learn-from-session.md").read_text()
    command("disconnect")
    assert (json.loads(file.read_text()), json.loads(mcp.read_text())) == (THEIRS, {"theme": "dark"})
    assert not list((home / ".claude/commands").iterdir())


def test_disconnect_removes_the_folders_of_copies_and_no_other(command):
    command("connect")
    state, folders = local_state(), ("briefings", "remedies", "guards", "held", "queue", "cursors")
    for folder in folders:
        state.save(f"{folder}/shop", {"text": "Use uv."})
    command("disconnect")
    assert [folder for folder in folders if os.path.exists(state.path(folder))] == ["cursors"]


def test_a_users_own_slash_commands_and_skills_are_left_alone(command, home):
    folder = home / ".claude/commands"
    folder.mkdir()
    (home / ".claude/skills/suggestions").mkdir(parents=True)
    theirs = {"remember.md": "Write it in NOTES.md", "learn-from-session.md": "Reflect"}
    for name, text in theirs.items():
        (folder / name).write_text(text)
    (folder / "learn-from-project.md").write_text("!`python /old/sessions_app/client/entry.py /data learn`")

    for _ in range(2):
        assert "You have a /remember of your own, so Toldonce's is /toldonce-remember." in command("connect")
    ours = {file.stem for file in folder.iterdir() if "toldonce connect" in file.read_text()}
    assert ours == {
        "toldonce-remember",
        "toldonce-suggestions",
        "toldonce-learn-from-session",
        "learn-from-project",
        "allow",
        "audit",
        "rules",
    }
    command("disconnect")
    assert {file.name: file.read_text() for file in folder.iterdir()} == theirs


def test_a_linked_settings_file_stays_a_link(command, file, home):
    file.symlink_to(file.rename(home / "dotfiles.json"))
    command("connect")
    assert file.is_symlink() and "SessionStart" in (home / "dotfiles.json").read_text()


@pytest.mark.parametrize("text", ['{"model": "opus",}', "[]", '{"hooks": []}', '{"hooks": {"Stop": "say"}}'])
def test_settings_that_cannot_be_read_are_left_alone(command, file, text):
    file.write_text(text)
    with pytest.raises(CommandError, match=r"settings\.json"):
        command("connect")
    assert file.read_text() == text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--url", "http://toldonce.invalid", "--token", "t"], "https://"),
        (["--url", "toldonce.invalid", "--token", "t"], "not a server's address"),
        (["--token", "t"], "go together"),
    ],
)
def test_a_bad_address_is_refused(command, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        command("connect", *arguments)


def test_a_wrong_token_installs_nothing(command, file, live_server):
    with pytest.raises(CommandError, match="unknown or revoked"):
        command("connect", "--url", live_server.url, "--token", "zdt_wrong")
    assert json.loads(file.read_text()) == THEIRS


def test_status_notices_stale_hooks_and_an_old_server(command, file, monkeypatch):
    monkeypatch.setattr("sessions_app.local_server.running_version", lambda: "")
    assert "not connected" in command("status")
    command("connect")
    assert "Claude Code is connected" in command("status")
    file.write_text(file.read_text().replace("/sessions_app", "/old/sessions_app"))
    assert "hooks are stale" in command("status")
    command("connect")
    assert "/old/" not in file.read_text()
    command("disconnect")
    monkeypatch.setattr("sessions_app.local_server.running_version", lambda: "0.1")
    assert "An old server, version 0.1" in command("status")
