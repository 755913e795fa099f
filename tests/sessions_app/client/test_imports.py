"""Imports are most of a hook's time, so each event must do without the slow modules that it has no use for."""

import json
import subprocess
import sys

import pytest

from sessions_app.client.shipper import ENTRY
from sessions_app.client.state import CONNECTION, State
from tests.installation import free_port, repository

GUARDS = "sessions_app.common.guards.judge"
AGENTS = "sessions_app.common.agents"
SLOW = {
    *(GUARDS, AGENTS, "sessions_app.client.shipping", "sessions_app.transcripts", "http.client", "urllib.request"),
    *("subprocess", "shutil", "gzip", "hashlib", "tempfile", "pathlib", "dataclasses", "inspect", "logging"),
}
CALL = {"tool_name": "Bash", "tool_input": {"command": "ls | wc"}}


@pytest.mark.parametrize(
    ("provider", "event", "fields", "needed"),
    [
        ("claude", "SessionStart", {"source": "startup"}, {"http.client", "subprocess"}),
        ("claude", "UserPromptSubmit", {"prompt": "Add a cart"}, {"http.client"}),
        ("claude", "PreToolUse", CALL, {GUARDS}),
        ("claude", "PostToolUse", CALL, {GUARDS}),
        ("codex", "UserPromptSubmit", {"prompt": "Add a cart"}, {AGENTS, "http.client"}),
        ("codex", "PreToolUse", CALL, {AGENTS, GUARDS}),
        ("gemini", "BeforeAgent", {"prompt": "Add a cart"}, {AGENTS, "http.client"}),
        ("gemini", "BeforeTool", CALL | {"tool_name": "run_shell_command"}, {AGENTS, GUARDS}),
    ],
)
def test_an_event_imports_only_the_slow_modules_that_it_needs(home, tmp_path, provider, event, fields, needed):
    state = State(tmp_path / "data")
    state.save(CONNECTION, {"url": f"http://127.0.0.1:{free_port()}", "token": "t", "mcp_token": "m", "local": True})
    given = {"hook_event_name": event, "session_id": "s", "cwd": str(repository(home / "shop"))} | fields
    command = [sys.executable, "-I", "-S", "-X", "importtime", ENTRY, state.data_folder, provider]
    done = subprocess.run(command, input=json.dumps(given), capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (imported & SLOW, state.text("fault")) == (needed, "")
