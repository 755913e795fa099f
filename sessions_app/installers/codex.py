"""Codex's settings: `hooks.json`, `config.toml` and `skills/`. Its trust in a hook is read, and never written."""

import json
import re
import shutil
from difflib import SequenceMatcher
from hashlib import sha256
from pathlib import Path
from typing import Any

import tomlkit
from django.conf import settings
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from sessions_app.common.agents import CODEX
from sessions_app.common.tools import part_of
from sessions_app.installers import slash_commands
from sessions_app.installers.installer import MCP_NAME, Installer, Obstacle, hook_group
from sessions_app.installers.settings_files import Json, Unusable, read_text, write_text

GUARDED_TOOLS = "Bash|apply_patch"
# In Codex's tokens of four bytes. Its usual 2,500 would cut the middle out of a briefing in Chinese.
CONTEXT_LIMIT = 8000
ONLY_WHEN_TYPED = "policy:\n  allow_implicit_invocation: false\n"
HOW_TO_TRUST = "Start `codex` and trust them when it asks, or with /hooks."


class Codex(Installer):
    provider = CODEX
    command_sign = "$"  # it has no slash commands but its own

    @property
    def home(self) -> Path:
        return Path(settings.CODEX_DIR)

    @property
    def hooks_file(self) -> Path:
        return self.home / "hooks.json"

    @property
    def mcp_file(self) -> Path:
        return self.home / "config.toml"

    def hook_groups(self) -> dict[str, Json]:
        command = self.hook_command()
        briefing = hook_group("", command=command, timeout=5, additionalContextLimit=CONTEXT_LIMIT)
        return {
            **dict.fromkeys(("SessionStart", "UserPromptSubmit", "SubagentStart"), briefing),
            **dict.fromkeys(("PreToolUse", "PostToolUse"), hook_group(GUARDED_TOOLS, command=command, timeout=5)),
            "Stop": hook_group("", command=command, timeout=5),
            "SessionEnd": hook_group("", command=command, timeout=3),  # the most that it allows
        }

    def keeps_place(self, later_groups: list[Json]) -> bool:
        """Trust goes by position, so the user's later hooks would lose it if they moved up."""
        return bool(later_groups)

    def obstacle(self) -> Obstacle | None:
        config = self._config().unwrap()
        if part_of(config, "features").get("hooks") is False:
            return Obstacle("Codex's hooks are all turned off.", f"Remove `hooks = false` from {self.mcp_file}.")
        listed = self.read_hooks().get("hooks", {})
        for event, group in self.hook_groups().items():
            label = re.sub(r"\B([A-Z])", r"_\1", event).lower()  # PreToolUse is pre_tool_use
            place = listed[event].index(group) if group in listed.get(event, []) else None
            keys = (f"{home / 'hooks.json'}:{label}:{place}:0" for home in (self.home.resolve(), self.home))
            state = next(filter(None, (part_of(config, "hooks", "state", key) for key in keys)), {})
            if state.get("enabled") is False:
                return Obstacle(f"Toldonce's {event} hook is turned off in Codex.", "Turn it on with /hooks in Codex.")
            if state.get("trusted_hash") != _fingerprint(label, group):
                return Obstacle("Codex will not run Toldonce's hooks until you trust them.", HOW_TO_TRUST)
        return None

    def read_mcp(self) -> Json:
        servers = self._config().unwrap().get("mcp_servers", {})
        if not isinstance(servers, dict) or not isinstance(servers.get(MCP_NAME, {}), dict):
            raise Unusable(f"`mcp_servers` in {self.mcp_file} is not a table of servers.")
        return servers

    def set_mcp_server(self, url: str, headers: dict[str, str]) -> None:
        inline = tomlkit.inline_table()
        inline.update(headers)
        config, server = self._config(), {"url": url, "http_headers": inline}
        servers: Any = config.get("mcp_servers", {})
        if MCP_NAME in servers:
            servers[MCP_NAME].update(server)
        elif isinstance(servers, InlineTable):
            servers[MCP_NAME] = server
        text = tomlkit.dumps(config)
        if MCP_NAME not in servers:  # at the end: tomlkit would put it between dotted keys, and change their meaning
            text = f"{text.rstrip()}\n\n{tomlkit.dumps({'mcp_servers': {MCP_NAME: server}})}".lstrip()
        write_text(self.mcp_file, text, private=True)

    def remove_mcp_server(self) -> None:
        config: Any = self._config()
        del config["mcp_servers"][MCP_NAME]
        text = _with_comments_of(read_text(self.mcp_file), tomlkit.dumps(config))
        write_text(self.mcp_file, text.removesuffix("\n") if text.endswith("\n\n") else text)

    def commands(self) -> dict[str, str]:
        return {"remember": slash_commands.REMEMBER_IN_CODEX}

    def command_file(self, name: str) -> Path:
        return self.home / "skills" / name / "SKILL.md"

    def is_taken(self, name: str) -> bool:
        return super().is_taken(name) or (Path.home() / ".agents/skills" / name).exists()

    def install(self, url: str, mcp_token: str) -> list[str]:
        notes = super().install(url, mcp_token)
        for skill in self.own_commands():
            write_text(skill.parent / "agents/openai.yaml", ONLY_WHEN_TYPED)
        return notes or ["In Codex, /remember is typed as $remember."]

    def remove_commands(self) -> None:
        for skill in self.own_commands():
            shutil.rmtree(skill.parent)

    def _config(self) -> tomlkit.TOMLDocument:
        try:
            return tomlkit.parse(read_text(self.mcp_file))
        except TOMLKitError as error:
            raise Unusable(f"{self.mcp_file} is not valid TOML ({error}).") from None


def _fingerprint(label: str, group: Json) -> str:
    """The hash that Codex saves when the user trusts a hook: of its event, matcher and options, as sorted JSON."""
    identity = group | {"event_name": label, "hooks": [{"async": False} | group["hooks"][0]]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{sha256(text.encode()).hexdigest()}"


def _with_comments_of(before: str, after: str) -> str:
    """`after`, with the comment lines that it lost. To tomlkit, those above a table belong to the table before it."""
    old, new, lines = before.splitlines(keepends=True), after.splitlines(keepends=True), []
    for change, old_from, old_to, new_from, new_to in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        lost = old[old_from:old_to] if change != "equal" else []
        lines += [*new[new_from:new_to], *(line for line in lost if line.lstrip().startswith("#"))]
    return "".join(lines)
