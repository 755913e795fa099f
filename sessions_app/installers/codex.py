"""Codex's settings: `hooks.json`, `config.toml` and `skills/`. Only the user may mark a hook as trusted."""

import json
import re
import shutil
from difflib import SequenceMatcher
from hashlib import sha256
from io import StringIO
from pathlib import Path
from typing import Any

import tomlkit
from dotenv import dotenv_values
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from sessions_app.common.agents import CODEX
from sessions_app.common.tools import part_of
from sessions_app.installers import slash_commands
from sessions_app.installers.installer import MCP_NAME, Installer, Obstacle, hook_group
from sessions_app.installers.settings_files import Json, SettingsFileError, read_text, write_text

GUARDED_TOOLS = "Bash|apply_patch"
# In tokens, which Codex counts as four bytes each. Its default, 2,500, would cut a briefing in Chinese short.
CONTEXT_LIMIT = 8000
ONLY_WHEN_TYPED = "policy:\n  allow_implicit_invocation: false\n"
# For Codex's `.env`, which overrides the shell. Codex fills in the variables at each start.
PROXY_EXEMPTION = """\
# Added by `toldonce connect`, so that Codex reaches Toldonce directly and not through a proxy.
NO_PROXY="HOST,${NO_PROXY},${no_proxy}"
no_proxy="${NO_PROXY}"
"""
HOW_TO_TRUST = "Start `codex` and trust them when it asks, or with /hooks."


class CodexInstaller(Installer):
    provider = CODEX
    command_sign = "$"  # Codex takes no custom slash commands, so ours are skills

    @property
    def hooks_file(self) -> Path:
        return self.home / "hooks.json"

    @property
    def mcp_file(self) -> Path:
        return self.home / "config.toml"

    def hook_groups(self) -> dict[str, Json]:
        command = self.hook_command()
        briefing = {"timeout": 5, "additionalContextLimit": CONTEXT_LIMIT}
        return {
            "SessionStart": hook_group("", command=self.hook_command("SessionStart"), **briefing),
            **dict.fromkeys(("UserPromptSubmit", "SubagentStart"), hook_group("", command=command, **briefing)),
            **dict.fromkeys(("PreToolUse", "PostToolUse"), hook_group(GUARDED_TOOLS, command=command, timeout=5)),
            "Stop": hook_group("", command=command, timeout=5),
            "SessionEnd": hook_group("", command=command, timeout=3),  # the most that Codex allows
        }

    def keeps_empty_group(self, later_groups: list[Json]) -> bool:
        """Codex trusts a hook by its position in the list, so the user's later hooks must not move up."""
        return bool(later_groups)

    def obstacle(self) -> Obstacle | None:
        config = self._config().unwrap()
        if part_of(config, "features").get("hooks") is False:
            return Obstacle("Codex's hooks are all turned off.", f"Remove `hooks = false` from {self.mcp_file}.")
        listed = self.read_hooks_file().get("hooks", {})
        for event, group in self.hook_groups().items():
            label = re.sub(r"\B([A-Z])", r"_\1", event).lower()  # PreToolUse is pre_tool_use
            position = listed[event].index(group) if group in listed.get(event, []) else None
            state = self._hook_state(config, f"{label}:{position}:0")
            if state.get("enabled") is False:
                return Obstacle(f"Toldonce's {event} hook is turned off in Codex.", "Turn it on with /hooks in Codex.")
            if state.get("trusted_hash") != _fingerprint(label, group):
                return Obstacle("Codex will not run Toldonce's hooks until you trust them.", HOW_TO_TRUST)
        return None

    def environment(self) -> dict[str, str]:
        own = dotenv_values(stream=StringIO(read_text(self.home / ".env")))
        return super().environment() | {name: value or "" for name, value in own.items()}

    def exempt_from_proxy(self, host: str) -> None:
        file = self.home / ".env"
        write_text(file, f"{read_text(file).rstrip()}\n{PROXY_EXEMPTION.replace('HOST', host)}".lstrip())

    def mcp_servers(self) -> Json:
        servers = self._config().unwrap().get("mcp_servers", {})
        if not isinstance(servers, dict) or not isinstance(servers.get(MCP_NAME, {}), dict):
            raise SettingsFileError(f"`mcp_servers` in {self.mcp_file} is not a table of servers.")
        return servers

    def set_mcp_server(self, url: str, headers: dict[str, str]) -> None:
        header_table = tomlkit.inline_table()
        header_table.update(headers)
        server = {"url": url, "http_headers": header_table}
        config = self._config()
        servers: Any = config.get("mcp_servers", {})
        if MCP_NAME in servers:
            servers[MCP_NAME].update(server)
        elif isinstance(servers, InlineTable):
            servers[MCP_NAME] = server
        text = tomlkit.dumps(config)
        if MCP_NAME not in servers:  # append it: tomlkit would put the table among dotted keys, changing them
            text = f"{text.rstrip()}\n\n{tomlkit.dumps({'mcp_servers': {MCP_NAME: server}})}".lstrip()
        write_text(self.mcp_file, text, private=True)

    def remove_mcp_server(self) -> None:
        config: Any = self._config()
        del config["mcp_servers"][MCP_NAME]
        text = _with_comments_of(read_text(self.mcp_file), tomlkit.dumps(config))
        write_text(self.mcp_file, text.removesuffix("\n") if text.endswith("\n\n") else text)

    def commands(self) -> dict[str, str]:
        return slash_commands.FOR_CODEX

    def has_command(self, name: str) -> bool:
        return super().has_command(name) or (Path.home() / ".agents/skills" / name).exists()

    def install(self, url: str, mcp_token: str) -> list[str]:
        notes = super().install(url, mcp_token)
        for skill in self.installed_commands():
            write_text(skill.parent / "agents/openai.yaml", ONLY_WHEN_TYPED)
        return notes or ["In Codex, /remember is typed as $remember."]

    def remove_commands(self) -> None:
        for skill in self.installed_commands():
            shutil.rmtree(skill.parent)

    def _hook_state(self, config: Json, hook: str) -> Json:
        """Returns what Codex saved about a hook, such as `stop:0:0`. Its key may have links resolved."""
        for home in (self.home.resolve(), self.home):
            if state := part_of(config, "hooks", "state", f"{home / 'hooks.json'}:{hook}"):
                return state
        return {}

    def _config(self) -> tomlkit.TOMLDocument:
        try:
            return tomlkit.parse(read_text(self.mcp_file))
        except TOMLKitError as error:
            raise SettingsFileError(f"{self.mcp_file} is not valid TOML ({error}).") from None


def _fingerprint(label: str, group: Json) -> str:
    """Returns the hash that Codex saves when the user trusts a hook. It covers the event, matcher and options."""
    identity = group | {"event_name": label, "hooks": [{"async": False} | group["hooks"][0]]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{sha256(text.encode()).hexdigest()}"


def _with_comments_of(before: str, after: str) -> str:
    """Returns the TOML text `after` with the comment lines of `before` that it lost.

    When tomlkit removes a table, it also removes the comments above the next table.
    """
    old_lines = before.splitlines(keepends=True)
    new_lines = after.splitlines(keepends=True)
    changes = SequenceMatcher(None, old_lines, new_lines, autojunk=False).get_opcodes()
    lines = []
    for change, old_start, old_end, new_start, new_end in changes:
        lines += new_lines[new_start:new_end]
        if change != "equal":
            lines += [line for line in old_lines[old_start:old_end] if line.lstrip().startswith("#")]
    return "".join(lines)
