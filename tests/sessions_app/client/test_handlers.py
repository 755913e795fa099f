"""The client's side of the hooks, in this process, against a live server."""

import pytest

from learning.memories import curation
from learning.models.memories import Memory
from sessions_app.accounts.tokens import create_token
from sessions_app.client import protocol, shipper, shipping
from sessions_app.client.answer import HookAnswer
from sessions_app.client.server import Server
from sessions_app.client.state import CONNECTION
from sessions_app.client_state import local_state
from sessions_app.common.failure_causes import cause_of
from tests.hooks import hook_answer
from tests.installation import free_port

NOT_FOUND = "Exit code 127\nbash: yarn: command not found"


@pytest.fixture
def fire(command, user, home, live_server, monkeypatch, no_embedder):
    """Answers a hook as the installed client does."""
    monkeypatch.setattr(shipper, "start", lambda state: None)
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    (home / "shop").mkdir()
    command("connect", "--url", live_server.url, "--token", create_token(user, "laptop"))

    def fire(event, **fields):
        given = {"hook_event_name": event, "session_id": "s", "cwd": str(home / "shop"), "transcript_path": "/no.jsonl"}
        return hook_answer(local_state(), given | fields)

    return fire


def lose_the_server(live_server):
    """Returns what brings it back."""
    state = local_state()
    before = state.text(CONNECTION)
    state.save_text(CONNECTION, before.replace(live_server.url, f"http://127.0.0.1:{free_port()}"))
    return lambda: state.save_text(CONNECTION, before)


def test_a_prompt_from_the_agent_or_a_script_makes_no_rule(fire, monkeypatch):
    fire("PreToolUse", tool_name="CronCreate", tool_input={"prompt": "/remember One."})
    fire("Stop", session_crons=[{"prompt": "/remember Two."}])
    fire("UserPromptSubmit", prompt="/remember One.")
    fire("UserPromptSubmit", prompt="/remember Two.")
    fire("UserPromptSubmit", prompt="/remember Three.", agent_id="a1")
    fire("UserPromptSubmit", prompt="/remember Four.")
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    fire("UserPromptSubmit", prompt="/remember Five.")
    assert [memory.text for memory in Memory.objects.all()] == ["Four."]


def test_a_users_own_remember_is_not_taken_for_ours(fire, command, home):
    (home / ".claude/commands/remember.md").write_text("Write it in NOTES.md")
    command("connect")
    fire("UserPromptSubmit", prompt="/remember Buy milk.")
    fire("UserPromptSubmit", prompt="/toldonce-remember Use uv.")
    assert [memory.text for memory in Memory.objects.all()] == ["Use uv."]


def test_remember_says_why_it_did_nothing(fire, command, live_server):
    lose_the_server(live_server)
    assert "not answering" in fire("UserPromptSubmit", prompt="/remember Use uv.").notice
    assert fire("UserPromptSubmit", prompt="Add a cart") == HookAnswer()
    command("pause")
    assert "did not go through: it is paused" in fire("UserPromptSubmit", prompt="/remember Use uv.").notice


def test_a_session_that_started_without_the_server_gets_the_rules_once_it_is_back(fire, command, live_server):
    command("remember", "Use uv.", "--everywhere")
    bring_back = lose_the_server(live_server)
    assert fire("SessionStart", source="startup").context == ""
    bring_back()
    assert ["Use uv." in fire("UserPromptSubmit", prompt="carry on").context for _ in "12"] == [True, False]


def test_a_known_failure_is_answered_with_no_server_until_it_is_dismissed(fire, command, user, live_server):
    pitfall = Memory.objects.create(owner=user, text="Use pnpm.", key=cause_of("yarn build", NOT_FOUND))
    fire("SessionStart", source="startup")
    bring_back = lose_the_server(live_server)

    def told(line, error):
        return fire("PostToolUseFailure", tool_name="Bash", tool_input={"command": line}, error=error).context

    assert told("pytest", "Exit code 1\n1 failed") == ""
    assert "Use pnpm." in told("yarn test", NOT_FOUND).partition("<notes>")[2]
    curation.dismiss(pitfall)
    bring_back()
    shipping.run(local_state())
    assert told("yarn test", NOT_FOUND) == ""


def blocks_pip(fire):
    return bool(fire("PreToolUse", tool_name="Bash", tool_input={"command": "pip install x"}).refusal)


def test_a_dismissed_or_reworded_rule_leaves_the_saved_briefing(fire, user, live_server):
    texts = ("Use uv.", "Write short commits.", "Money is in cents.")
    dismissed, reworded, _ = (curation.remember(user, None, text) for text in texts)
    fire("SessionStart", source="startup")
    curation.dismiss(dismissed)
    Memory.objects.filter(id=reworded.pk).update(text="Write long commits.")
    shipping.run(local_state())
    lose_the_server(live_server)
    saved = fire("SessionStart", source="startup").context
    assert [text in saved for text in texts] == [False, False, True]


def test_a_change_on_a_page_reaches_the_guards_with_no_hook(fire, command, signed_in, monkeypatch):
    command("remember", "Use uv.", "--everywhere", "--command", "pip", "--mode", "block")
    fire("SessionStart", source="startup")
    assert blocks_pip(fire)
    monkeypatch.setattr(shipper, "start", shipping.run)
    route = f"/api/agents/memories/{Memory.objects.get().pk}"
    assert signed_in.patch(route, {"status": "retired"}, content_type="application/json").status_code == 200
    assert not blocks_pip(fire)


def test_a_client_with_a_lower_protocol_number_is_told_and_keeps_its_guards(fire, command, monkeypatch):
    command("remember", "Use uv.", "--everywhere", "--command", "pip", "--mode", "block")
    fire("SessionStart", source="startup")
    request = Server.request
    older = {protocol.VERSION_HEADER: str(protocol.VERSION - 1)}
    monkeypatch.setattr(Server, "request", lambda *arguments, **options: request(*arguments, headers=older, **options))
    answer = fire("SessionStart", source="startup")
    assert "too old for its server" in answer.notice and "Use uv." in answer.context
    assert "too old for its server" in command("status")
    assert blocks_pip(fire)
