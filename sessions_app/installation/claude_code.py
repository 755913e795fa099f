"""Installing Toldonce's hooks, slash commands and MCP server into Claude Code, and taking them out again."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from django.conf import settings

from sessions_app.client import tools
from sessions_app.client.shipper import ENTRY
from sessions_app.installation import slash_commands

Json = dict[str, Any]
GUARDED_TOOLS = (*tools.SHELL_TOOLS, *tools.WRITE_TOOLS)
TOOLS_BY_EVENT = {
    "PreToolUse": (*GUARDED_TOOLS, *tools.CAPTURE_TOOLS),
    "PostToolUse": (*GUARDED_TOOLS, *tools.APPROVAL_TOOLS),
    "PostToolUseFailure": GUARDED_TOOLS,
}
EVENTS = ("SessionStart", "UserPromptSubmit", *TOOLS_BY_EVENT, "SubagentStart", "Stop", "SessionEnd")
OURS = "sessions_app/client/entry.py"


class Unreadable(Exception):
    pass


def settings_file() -> Path:
    return Path(settings.CLAUDE_DIR) / "settings.json"


def mcp_file() -> Path:
    return (settings.CLAUDE_DIR if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"


def read_both() -> tuple[Json, Json]:
    """Claude Code's settings and its MCP configuration. Nothing is changed unless both are sound."""
    config, mcp = _read(settings_file()), _read(mcp_file())
    hooks = config.get("hooks", {})
    sound = isinstance(hooks, dict) and all(
        isinstance(groups, list) and all(isinstance(g, dict) and isinstance(g.get("hooks", []), list) for g in groups)
        for groups in hooks.values()
    )
    if not sound:
        raise Unreadable(f"`hooks` in {settings_file()} is not lists of hook groups by event. Nothing was changed.")
    if not isinstance(mcp.get("mcpServers", {}), dict):
        raise Unreadable(f"`mcpServers` in {mcp_file()} is not an object. Nothing was changed.")
    return config, mcp


def install(url: str, mcp_token: str) -> list[str]:
    """Returns what the user should know about it, a line each."""
    config, mcp = read_both()
    if not hooks_are_current(config):
        _remove_hooks(config)
        for event in EVENTS:
            config.setdefault("hooks", {}).setdefault(event, []).append(_group(event))
        _write(settings_file(), config)
    server = {"type": "http", "url": f"{url}/mcp", "headers": {"Authorization": f"Bearer {mcp_token}"}}
    mcp.setdefault("mcpServers", {})["toldonce"] = server
    _write(mcp_file(), mcp, private=True)
    return slash_commands.install()


def uninstall() -> None:
    config, mcp = read_both()
    if _remove_hooks(config):
        _write(settings_file(), config)
    if mcp.get("mcpServers", {}).pop("toldonce", None):
        _write(mcp_file(), {name: value for name, value in mcp.items() if value or name != "mcpServers"})
    slash_commands.uninstall()


def installed_hooks(config: Json) -> dict[str, list[Json]]:
    hooks = config.get("hooks", {})
    ours = {
        event: [group for group in groups if any(map(_is_ours, group.get("hooks", [])))]
        for event, groups in hooks.items()
    }
    return {event: groups for event, groups in ours.items() if groups}


def hooks_are_current(config: Json) -> bool:
    return installed_hooks(config) == {event: [_group(event)] for event in EVENTS}


def _runner() -> str:
    # -I: a json.py in the user's repository must not be imported. -S: the client needs no packages.
    return shlex.join([sys.executable, "-I", "-S", ENTRY, str(settings.DATA_DIR)])


def _group(event: str) -> Json:
    # Python exits 2 for a missing script, and that would block every prompt after an uninstall.
    command = f"[ -x {shlex.quote(sys.executable)} ] && [ -r {shlex.quote(ENTRY)} ] && exec {_runner()}; exit 0"
    matcher = {"matcher": "|".join(TOOLS_BY_EVENT[event])} if event in TOOLS_BY_EVENT else {}
    return matcher | {"hooks": [{"type": "command", "command": command, "timeout": 5}]}


def _is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and OURS in str(hook.get("command"))


def _remove_hooks(config: Json) -> bool:
    """Also the groups, events and `hooks` key that this leaves empty."""
    installed = installed_hooks(config)
    for event, groups in installed.items():
        for group in groups:
            group["hooks"] = [hook for hook in group["hooks"] if not _is_ours(hook)]
            if not group["hooks"]:
                config["hooks"][event].remove(group)
        if not config["hooks"][event]:
            del config["hooks"][event]
    if installed and not config["hooks"]:
        del config["hooks"]
    return bool(installed)


def _read(file: Path) -> Json:
    try:
        value = json.loads(file.read_bytes().strip() or "{}") if file.exists() else {}
    except ValueError as error:
        raise Unreadable(f"{file} is not valid JSON ({error}). Fix it and try again; nothing was changed.") from None
    if not isinstance(value, dict):
        raise Unreadable(f"{file} does not hold a JSON object. Nothing was changed.")
    return value


def _write(file: Path, value: Json, private: bool = False) -> None:
    file = file.resolve()  # a link into someone's dotfiles stays a link
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.toldonce")
    draft.touch(0o600)
    draft.write_bytes(json.dumps(value, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n")
    if file.exists() and not private:
        shutil.copymode(file, draft)
    draft.replace(file)
