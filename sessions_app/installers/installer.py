"""Putting Toldonce's hooks, commands and MCP server into an agent's settings, and taking them out again."""

import json
import os
import shlex
import shutil
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from sessions_app.client.shipper import ENTRY
from sessions_app.client_state import local_state
from sessions_app.common import slash_commands
from sessions_app.common.agents import AGENTS, name_of
from sessions_app.installers import proxies
from sessions_app.installers.settings_files import Json, SettingsFileError, read_json, write_json, write_text
from sessions_app.installers.slash_commands import is_ours

HOOK_SCRIPT = "sessions_app/client/entry.py"  # a hook whose command names this is ours
MCP_NAME = "toldonce"
PROGRAM_IS_GONE = (
    "Toldonce has moved or been uninstalled, so its guards and briefings are off. "
    "Run toldonce connect, or remove its hooks from the settings."
)


@dataclass(frozen=True)
class Obstacle:
    """Why a part of Toldonce will not work in an agent, and what the user can do about it."""

    text: str
    remedy: str


class Installer(ABC):
    """Edits one agent's settings. In every agent, each event has a list of groups: a matcher and its hooks."""

    provider: str  # also the name of the agent's program
    allows_comments = False  # in the agent's JSON files
    command_sign = "/"  # what the user types before a command's name

    @property
    def name(self) -> str:
        return name_of(self.provider)

    @property
    def home(self) -> Path:
        return Path(AGENTS[self.provider].home()).absolute()

    @property
    def hooks_file(self) -> Path:
        return self.home / "settings.json"

    @property
    def mcp_file(self) -> Path:
        return self.hooks_file

    @abstractmethod
    def hook_groups(self) -> dict[str, Json]:
        """Returns our group of hooks for each event."""

    @abstractmethod
    def commands(self) -> dict[str, str]:
        """Returns the text of each of our commands, by name. `{name}` in a text stands for its installed name."""

    def command_file(self, name: str) -> Path:
        return self.home / slash_commands.file_of(self.provider, name)

    @abstractmethod
    def obstacle(self) -> Obstacle | None:
        """Returns what in the agent's settings keeps our hooks from running, if anything does."""

    def mcp_obstacle(self, url: str) -> Obstacle | None:
        """Returns why the agent cannot safely use our MCP server at `url`, if it cannot."""
        is_registered = MCP_NAME in self.mcp_servers()
        if proxies.proxy_could_read(url, self.environment()):
            remedy = f"Add {proxies.host_of(url)} to NO_PROXY and no_proxy in your shell, then run `toldonce connect`."
            if is_registered:
                return Obstacle(f"{self.name} sends Toldonce's MCP calls, and their token, to your proxy.", remedy)
            return Obstacle(f"{self.name} was not given Toldonce's MCP server: your proxy would get its token.", remedy)
        return (
            None if is_registered else Obstacle(f"{self.name} lacks Toldonce's MCP server.", "Run `toldonce connect`.")
        )

    def environment(self) -> dict[str, str]:
        """Returns the environment that the agent would have if it were started from this shell."""
        return dict(os.environ)

    def exempt_from_proxy(self, host: str) -> None:  # noqa: B027 - not every agent has a setting for it
        """Adds `host` to NO_PROXY in the agent's settings, if the agent lets its settings override the shell."""

    def is_installed(self) -> bool:
        """Returns whether the agent is on this machine, without running it."""
        return self.home.is_dir() or bool(shutil.which(self.provider))

    def is_connected(self) -> bool:
        return bool(self._installed_hooks())

    def hooks_are_current(self) -> bool:
        wanted = {event: [group] for event, group in self.hook_groups().items()}
        return self._installed_hooks() == wanted

    def check_settings(self) -> None:
        """Raises `SettingsFileError` if a file that we would change cannot be understood."""
        self.read_hooks_file()
        self.mcp_servers()
        self.environment()

    def install(self, url: str, mcp_token: str) -> list[str]:
        """Adds our hooks, MCP server and commands. Returns notes for the user, one line each."""
        self.check_settings()
        self._set_hooks(self.hook_groups())
        if proxies.proxy_could_read(url, self.environment()):
            self.exempt_from_proxy(proxies.host_of(url))
        if not proxies.proxy_could_read(url, self.environment()):
            self.set_mcp_server(f"{url}/mcp", {"Authorization": f"Bearer {mcp_token}"})
        elif MCP_NAME in self.mcp_servers():
            self.remove_mcp_server()
        self.remove_commands()
        notes = [self._add_command(name, text) for name, text in self.commands().items()]
        return [note for note in notes if note]

    def uninstall(self) -> None:
        self.check_settings()
        if self.is_connected():
            self._set_hooks({})
        if MCP_NAME in self.mcp_servers():
            self.remove_mcp_server()
        self.remove_commands()

    def read_hooks_file(self) -> Json:
        """Returns all the settings in the file that lists the hooks."""
        config = read_json(self.hooks_file, self.allows_comments)
        hooks = config.get("hooks", {})
        if not isinstance(hooks, dict) or not all(_are_groups(hooks.get(event, [])) for event in self.hook_groups()):
            raise SettingsFileError(f"`hooks` in {self.hooks_file} is not lists of hook groups by event.")
        return config

    def mcp_servers(self) -> Json:
        """Returns the agent's MCP servers, by name."""
        servers = read_json(self.mcp_file, self.allows_comments).get("mcpServers", {})
        if not isinstance(servers, dict) or not isinstance(servers.get(MCP_NAME, {}), dict):
            raise SettingsFileError(f"`mcpServers` in {self.mcp_file} is not an object of servers.")
        return servers

    def set_mcp_server(self, url: str, headers: dict[str, str]) -> None:
        """Adds or updates our MCP server, keeping any options that the user gave it."""
        config = read_json(self.mcp_file, self.allows_comments)
        server = config.setdefault("mcpServers", {}).setdefault(MCP_NAME, {})
        server.update(type="http", url=url, headers=headers)
        write_json(self.mcp_file, config, private=True)

    def remove_mcp_server(self) -> None:
        config = read_json(self.mcp_file, self.allows_comments)
        del config["mcpServers"][MCP_NAME]
        write_json(self.mcp_file, _without_empty(config, "mcpServers"))

    def hook_command(self, event: str = "") -> str:
        """Returns the shell line that runs our hook. If Toldonce has moved or gone, it says so when a session starts.

        Python exits with status 2 when its script is missing, and an agent would take that as an order to block.
        """
        present = f"[ -x {shlex.quote(sys.executable)} ] && [ -r {shlex.quote(ENTRY)} ]"
        # -I: a json.py in the user's repository must not be imported. -S: the client needs no packages.
        python = shlex.join([sys.executable, "-I", "-S", ENTRY, local_state().data_folder])
        if event != "SessionStart":
            return f"{present} && {self.start_hook(python)}; exit 0"
        notice = shlex.quote(json.dumps({"systemMessage": PROGRAM_IS_GONE}))
        return f"if {present}; then {self.start_hook(python)}; else echo {notice}; fi; exit 0"

    def start_hook(self, python: str) -> str:
        """Returns the part of the hook's shell line that starts Python."""
        return f"{python} {self.provider}"

    def keeps_empty_group(self, later_groups: list[Json]) -> bool:
        """Returns whether our group must stay in its list, empty, when our hook is removed from it."""
        return False

    def has_command(self, name: str) -> bool:
        """Returns whether the agent already has a command or a skill of this name."""
        return os.path.lexists(self.command_file(name)) or (self.home / "skills" / name).exists()

    def installed_commands(self) -> list[Path]:
        """Returns the files of the commands that we installed."""
        files = (self.command_file(prefix + name) for name in self.commands() for prefix in ("", slash_commands.PREFIX))
        return [file for file in files if is_ours(file)]

    def remove_commands(self) -> None:
        for file in self.installed_commands():
            file.unlink()

    def _add_command(self, name: str, text: str) -> str:
        """Installs a command, under another name if the user has one of this name. Returns a note if they do."""
        clash = f"You have a {self.command_sign}{name} of your own, so Toldonce's is"
        for candidate in (name, slash_commands.PREFIX + name):
            if not self.has_command(candidate):
                write_text(self.command_file(candidate), text.replace("{name}", candidate))
                return "" if candidate == name else f"{clash} {self.command_sign}{candidate}."
        return f"{clash} left out."

    def _installed_hooks(self) -> dict[str, list[Json]]:
        """Returns the groups that hold a hook of ours, by event."""
        installed = {}
        for event, groups in self.read_hooks_file().get("hooks", {}).items():
            if _are_groups(groups) and any(map(_has_our_hook, groups)):
                installed[event] = [group for group in groups if _has_our_hook(group)]
        return installed

    def _set_hooks(self, wanted: dict[str, Json]) -> None:
        """Replaces our hooks with the `wanted` group for each event. An event that is left with no hooks is removed."""
        config = self.read_hooks_file()
        hooks = config.setdefault("hooks", {})
        for event in dict.fromkeys([*wanted, *self._installed_hooks()]):
            hooks[event] = self._with_our_group(hooks.get(event, []), wanted.get(event))
            if not hooks[event]:
                del hooks[event]
        write_json(self.hooks_file, _without_empty(config, "hooks"))

    def _with_our_group(self, groups: list[Json], ours: Json | None) -> list[Json]:
        """Returns one event's groups without our old hooks, and with `ours` where our old group was, or else last."""
        result = []
        for position, group in enumerate(groups):
            users_hooks = [hook for hook in group.get("hooks", []) if not _is_our_hook(hook)]
            if not _has_our_hook(group):
                result.append(group)
            elif ours and not users_hooks:
                result.append(ours)
                ours = None
            elif users_hooks or self.keeps_empty_group(groups[position + 1 :]):
                result.append(group | {"hooks": users_hooks})
        return [*result, ours] if ours else result


def hook_group(matcher: str, **hook: object) -> Json:
    """Returns a group of one command hook. With an empty `matcher`, it runs for every tool."""
    hooks = [{"type": "command", **hook}]
    return {"matcher": matcher, "hooks": hooks} if matcher else {"hooks": hooks}


def _without_empty(config: Json, key: str) -> Json:
    return {name: value for name, value in config.items() if value or name != key}


def _are_groups(groups: object) -> bool:
    if not isinstance(groups, list):
        return False
    return all(isinstance(group, dict) and isinstance(group.get("hooks", []), list) for group in groups)


def _is_our_hook(hook: object) -> bool:
    return isinstance(hook, dict) and HOOK_SCRIPT in str(hook.get("command"))


def _has_our_hook(group: Json) -> bool:
    return any(map(_is_our_hook, group.get("hooks", [])))
