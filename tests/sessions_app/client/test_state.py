import errno
import json
import os
from unittest.mock import Mock

import pytest
from django.core.management import CommandError
from django.db import OperationalError

from sessions_app import local_server
from sessions_app.client import project_lists
from sessions_app.client.state import CONNECTION
from sessions_app.client_state import local_state
from sessions_app.database import migrating
from tests.hooks import before_call

GUARD = {"memory": 1, "commands": ["pip"], "mode": "block", "text": "Use uv.", "everywhere": True}
SAVED = {"url": "http://127.0.0.1:9", "token": "a", "mcp_token": "b", "local": True}


@pytest.fixture
def state():
    state = local_state()
    project_lists.save(state, "guards", "", [GUARD])
    state.save_text(CONNECTION, json.dumps(SAVED))
    state.save_text("ignored", "/secret\n")
    state.save_text("paused", "1")
    state.machine()
    local_server.record_address("127.0.0.1", 9)
    return state


def blocks(state):
    given = {"tool_name": "Bash", "tool_input": {"command": "pip install x"}, "cwd": "/", "session_id": "s"}
    return "deny" in json.dumps(before_call(state, given))


@pytest.mark.parametrize("damage", [b"\0" * 18, b"\xff\xfe{"], ids=["zeros", "noise"])
def test_damaged_files_are_reported_and_connecting_repairs_them(state, settings, command, damage):
    for file in filter(os.path.isfile, (settings.DATA_DIR / "client").rglob("*")):
        file.write_bytes(damage)
    said = command("status")
    assert all(f"{what} is damaged" in said for what in ("The ignore list", "The saved connection", "A copy of guards"))
    assert "Connected" in command("connect")
    assert state.machine().isalnum()


def test_connecting_again_after_the_connection_was_lost_leaves_guards_on(state, command):
    state.remove(CONNECTION)
    command("connect")
    assert blocks(state)


def test_a_full_disk_leaves_guards_on_and_is_reported(state, command, monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "replace", full)
    project_lists.save(state, "guards", "", [GUARD | {"text": "Reworded."}])
    assert blocks(state)
    assert "No space left on device" in command("status")
    monkeypatch.setattr(migrating, "ensure_migrated", Mock(side_effect=OperationalError("disk I/O error")))
    assert "No space left on device" in command("status") + capsys.readouterr().out
    with pytest.raises(CommandError, match="No space left on device"):
        command("connect")
