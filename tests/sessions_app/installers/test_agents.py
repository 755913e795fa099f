"""`connect`, `disconnect` and `status` with Codex and Gemini. tests/system/test_agents.py has the real clients."""

import json
import shutil
import subprocess
import sys
import tomllib

import pytest
from django.core.management import CommandError

from sessions_app.client_state import local_state
from sessions_app.common.commented_json import without_comments
from sessions_app.ingest.scanner import local_transcripts
from sessions_app.installers import choosing, codex, installer

CONFIG = """\
# Mine
model = "gpt-5"  # for now

[mcp_servers.docs]
command = "docs"

# Folders
[projects."/shop"]
trust_level = "trusted"
"""
SETTINGS = """\
{
  // Mine
  "hooks": {
    "BeforeTool": [
      {
        "hooks": [
          {
            "type": "command",
            /* always */
            "command": "audit"
          }
        ]
      }
    ]
  }
}
"""
THEIR_GROUP = {"hooks": [{"type": "command", "command": "audit"}]}


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """The only folder on the PATH."""
    monkeypatch.setattr("sessions_app.local_server.running_version", lambda: "")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    (tmp_path / "bin").mkdir()
    return tmp_path / "bin"


def saved(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


@pytest.fixture
def config(home):
    return saved(home / ".codex/config.toml", CONFIG)


@pytest.fixture
def gemini_settings(home):
    return saved(home / ".gemini/settings.json", SETTINGS)


def connected():
    return [agent.provider for agent in choosing.connected()]


def test_every_installed_agent_is_connected_and_left_as_it_was(command, home, config, gemini_settings):
    said = command("connect")
    assert "Connected Claude Code" in said and "Connected Gemini" in said
    assert "Connected Codex" not in said and "until you trust them" in said
    once, token = (config.read_text(), gemini_settings.read_text()), local_state().connection()["mcp_token"]
    assert tomllib.loads(once[0])["mcp_servers"]["toldonce"]["http_headers"] == {"Authorization": f"Bearer {token}"}
    assert json.loads(without_comments(once[1]))["mcpServers"]["toldonce"]["url"].endswith("/mcp")
    assert "trusted_hash" not in once[0]
    assert {file.stat().st_mode & 0o777 for file in (config, gemini_settings)} == {0o600}
    assert "prompt" in tomllib.loads((home / ".gemini/commands/remember.toml").read_text())
    command("connect")
    assert (config.read_text(), gemini_settings.read_text()) == once

    command("disconnect")
    assert (config.read_text(), gemini_settings.read_text()) == (CONFIG, SETTINGS)
    assert json.loads((home / ".codex/hooks.json").read_text()) == {}
    assert not list(home.rglob("*remember*"))


def test_an_agent_is_found_on_the_path_and_never_run(command, home, programs):
    shutil.rmtree(home / ".claude")
    saved(programs / "gemini", f"#!/bin/sh\n: > {home}/ran\n").chmod(0o755)
    command("connect")
    command("status")
    assert connected() == ["gemini"] and [path.name for path in home.iterdir()] == [".gemini"]


def test_with_no_agent_claude_code_is_set_up(command, home):
    shutil.rmtree(home / ".claude")
    command("connect")
    assert connected() == ["claude"]


def test_agents_can_be_picked(command, config):
    command("connect", "--agent", "gemini", "--agent", "claude")
    assert connected() == ["claude", "gemini"] and config.read_text() == CONFIG
    assert "ok Codex is left out" in command("status")
    command("disconnect", "--agent", "claude")
    assert connected() == ["gemini"] and local_state().connection()
    command("disconnect", "--agent", "gemini")
    assert not local_state().connection()


def test_a_new_token_reaches_the_agents_that_were_not_picked(command, user, config):
    command("connect")
    user.devices.all().delete()
    command("connect", "--agent", "claude")
    assert local_state().connection()["mcp_token"] in config.read_text()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".codex/config.toml", "model = "),
        (".codex/config.toml", "mcp_servers = 1"),
        (".codex/hooks.json", '{"hooks": {"Stop": 1}}'),
        (".gemini/settings.json", '{"a": 1 /* open'),
    ],
)
def test_one_agents_broken_settings_are_named_and_cost_no_other(command, home, name, text):
    file = saved(home / name, text)
    for action, expected in (("connect", ["claude"]), ("disconnect", [])):
        with pytest.raises(CommandError, match=name):
            command(action)
        assert connected() == expected and list(file.parent.iterdir()) == [file] and file.read_text() == text
    assert file.name in command("status").replace("\n", "")


@pytest.mark.parametrize(
    "text",
    [
        "",
        'model = "o3"',
        '\ufeffmodel = "o3"\r\n',
        'mcp_servers = { docs = { command = "docs" } }\n',
        'mcp_servers.docs.command = "docs"\nmodel = "o3"\n',
        '[mcp_servers]\ndocs = { command = "docs" }\n',
        '[mcp_servers.a]\ncommand = "a"\n[tui]\nx = 1\n[mcp_servers.b]\ncommand = "b"\n',
    ],
)
def test_codexs_config_means_the_same_however_it_is_written(command, config, text):
    config.write_text(text)
    before = tomllib.loads(text.lstrip("\ufeff"))
    for _ in range(2):
        command("connect", "--agent", "codex")
        after = tomllib.loads(config.read_text())
        assert set(after["mcp_servers"].pop("toldonce")) == {"url", "http_headers"}
        assert after == {"mcp_servers": {}} | before
    command("disconnect")
    assert tomllib.loads(config.read_text()) == before


def test_what_the_user_adds_after_our_server_stays(command, config):
    config.write_text("")
    command("connect")
    config.write_text(config.read_text() + "enabled = false\n\n# Looks\n[tui]\nx = 1\n")
    command("connect")
    assert tomllib.loads(config.read_text())["mcp_servers"]["toldonce"]["enabled"] is False
    command("disconnect")
    assert config.read_text().strip() == "# Looks\n[tui]\nx = 1"


def test_the_users_codex_hooks_keep_the_places_that_they_are_trusted_at(command, home):
    file = saved(home / ".codex/hooks.json", json.dumps({"hooks": {"Stop": [THEIR_GROUP]}}))
    command("connect")
    hooks = json.loads(file.read_text().replace("/sessions_app", "/old/sessions_app"))
    hooks["hooks"]["Stop"].append(THEIR_GROUP)
    file.write_text(json.dumps(hooks))
    for action in ("connect", "disconnect"):
        command(action)
        assert (
            json.loads(file.read_text())["hooks"]["Stop"][::2] == [THEIR_GROUP] * 2 and "/old/" not in file.read_text()
        )


def test_status_reads_codexs_trust(command, home, config):
    command("connect")
    assert "until you trust them" in command("status")
    labels = "session_start user_prompt_submit subagent_start pre_tool_use post_tool_use stop session_end"
    for label, group in zip(labels.split(), codex.CodexInstaller().hook_groups().values(), strict=True):
        table = f'[hooks.state."{home}/.codex/hooks.json:{label}:0:0"]'
        config.write_text(f'{config.read_text()}{table}\ntrusted_hash = "{codex._fingerprint(label, group)}"\n')
    trusted = config.read_text()
    assert "Connected Codex" in command("connect") and "Codex is connected" in command("status")
    for text, problem in (
        (trusted.replace("sha256:", "sha256:0", 1), "until you trust them"),
        (trusted + "enabled = false\n", "SessionEnd hook is turned off"),
        (trusted + "[features]\nhooks = false\n", "hooks are all turned off"),
    ):
        config.write_text(text)
        assert problem in command("status") and config.read_text() == text


@pytest.mark.parametrize("options", [{"enabled": False}, {"disabled": ["toldonce"]}])
def test_hooks_that_are_turned_off_in_gemini_are_reported(command, gemini_settings, options):
    gemini_settings.write_text(json.dumps({"hooksConfig": options}))
    assert "turned off" in command("connect") and "turned off" in command("status")


def test_a_users_own_remember_is_left_alone(command, home):
    theirs = [
        saved(home / name, "Mine") for name in (".codex/skills/remember/SKILL.md", ".gemini/commands/remember.toml")
    ]
    said = command("connect")
    assert "Toldonce's is $toldonce-remember." in said and "Toldonce's is /toldonce-remember." in said
    assert "name: toldonce-remember\n" in (home / ".codex/skills/toldonce-remember/SKILL.md").read_text()
    command("disconnect")
    assert [file.read_text() for file in theirs] == ["Mine"] * 2 and not list(home.rglob("toldonce-*"))


@pytest.mark.parametrize("provider", ["codex", "gemini"])
@pytest.mark.parametrize("fault", ["no Python", "no script", "a Python that cannot start"])
def test_a_hook_blocks_nothing_after_an_uninstall(provider, fault, tmp_path, monkeypatch):
    if fault == "no script":
        monkeypatch.setattr(installer, "ENTRY", str(tmp_path / "gone"))
    else:
        monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    if fault == "a Python that cannot start":
        saved(tmp_path / "python", "#!/bin/sh\nexit 127\n").chmod(0o755)
    done = subprocess.run(choosing.INSTALLERS[provider].hook_command(), shell=True, input=b"{}", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_behind_a_proxy_our_address_is_exempted_or_the_mcp_server_is_left_out(
    command, home, config, gemini_settings, monkeypatch
):
    command("connect")
    assert not (home / ".codex/.env").exists() and "NO_PROXY" not in (home / ".claude/settings.json").read_text()
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "wiki.internal, localhost")
    assert "Claude Code sends Toldonce's MCP calls, and their token, to your proxy" in command("status")

    codex_env = saved(home / ".codex/.env", "MINE=1")
    for _ in range(2):
        assert command("connect").count("was not given Toldonce's MCP server") == 1
    claude_env = json.loads((home / ".claude/settings.json").read_text())["env"]
    assert claude_env == dict.fromkeys(("NO_PROXY", "no_proxy"), "wiki.internal,localhost,127.0.0.1")
    assert codex_env.read_text().startswith("MINE=1\n") and codex_env.read_text().count("127.0.0.1") == 1
    assert "zdt_" in config.read_text() and "zdt_" not in gemini_settings.read_text()
    assert "Gemini was not given" in command("status") and "Claude Code is connected" in command("status")

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert "proxy" not in command("connect") and "zdt_" in gemini_settings.read_text()


@pytest.mark.parametrize(
    ("sandbox", "variable", "is_on"),
    [
        (True, "", True),
        ({"enabled": True}, "", True),
        ({"enabled": False}, "", False),
        (False, "docker", True),
        (True, "0", False),
    ],
)
def test_geminis_sandbox_is_reported(command, gemini_settings, monkeypatch, sandbox, variable, is_on):
    gemini_settings.write_text(json.dumps({"tools": {"sandbox": sandbox}}))
    monkeypatch.setenv("GEMINI_SANDBOX", variable)
    assert ("sandbox is on" in command("connect")) == ("sandbox is on" in command("status")) == is_on


def test_the_transcripts_of_geminis_mac_sandbox_are_found(home):
    transcript = saved(home / ".cache/.gemini/tmp/shop/chats/session-1.jsonl", "{}\n")
    assert list(map(str, local_transcripts())) == [str(transcript)]
