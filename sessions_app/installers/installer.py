"""Putting Toldonce's hooks, commands and MCP server into an agent's settings, and taking them out again."""

import os
import shlex
import shutil
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from sessions_app.client.shipper import ENTRY
from sessions_app.client_state import local_state
from sessions_app.common.agents import COMMAND_PREFIX, name_of
from sessions_app.installers.settings_files import Json, Unusable, read_json, write_json, write_text
from sessions_app.installers.slash_commands import is_ours

OURS = "sessions_app/client/entry.py"
MCP_NAME = "toldonce"


@dataclass(frozen=True)
class Obstacle:
    """Why hooks that are installed will not run, and what the user can do about it."""

    text: str
    remedy: str


class Installer(ABC):
    """All three agents list hooks in the same shape: by event, groups of hooks with a matcher."""

    provider: str  # also the name of its program
    allows_comments = False  # in its JSON
    command_sign = "/"

    @property
    def name(self) -> str:
        return name_of(self.provider)

    @property
    @abstractmethod
    def home(self) -> Path: ...

    @property
    def hooks_file(self) -> Path:
        return self.home / "settings.json"

    @property
    def mcp_file(self) -> Path:
        return self.hooks_file

    @abstractmethod
    def hook_groups(self) -> dict[str, Json]:
        """Our group of hooks for each event."""

    @abstractmethod
    def commands(self) -> dict[str, str]:
        """The text of each of our commands, by name. `{name}` in it stands for the name that it gets."""

    @abstractmethod
    def command_file(self, name: str) -> Path: ...

    @abstractmethod
    def obstacle(self) -> Obstacle | None: ...

    def is_installed(self) -> bool:
        """Whether the agent is on this machine. It is never run to find out."""
        return self.home.is_dir() or bool(shutil.which(self.provider))

    def is_connected(self) -> bool:
        return bool(self._installed_hooks(self.read_hooks()))

    def hooks_are_current(self) -> bool:
        wanted = {event: [group] for event, group in self.hook_groups().items()}
        return self._installed_hooks(self.read_hooks()) == wanted

    def check(self) -> None:
        """Raises `Unusable` unless every file that would be changed is sound."""
        self.read_hooks()
        self.read_mcp()

    def install(self, url: str, mcp_token: str) -> list[str]:
        """Returns what the user should know about it, a line each."""
        self.check()
        self._set_hooks(self.hook_groups())
        self.set_mcp_server(f"{url}/mcp", {"Authorization": f"Bearer {mcp_token}"})
        self.remove_commands()
        return [note for name, text in self.commands().items() if (note := self._add_command(name, text))]

    def uninstall(self) -> None:
        self.check()
        if self.is_connected():
            self._set_hooks({})
        if MCP_NAME in self.read_mcp():
            self.remove_mcp_server()
        self.remove_commands()

    def read_hooks(self) -> Json:
        """The whole of the file that lists the hooks."""
        config = read_json(self.hooks_file, self.allows_comments)
        hooks = config.get("hooks", {})
        if not isinstance(hooks, dict) or not all(_are_groups(hooks.get(event, [])) for event in self.hook_groups()):
            raise Unusable(f"`hooks` in {self.hooks_file} is not lists of hook groups by event.")
        return config

    def read_mcp(self) -> Json:
        """The MCP servers, by name."""
        servers = read_json(self.mcp_file, self.allows_comments).get("mcpServers", {})
        if not isinstance(servers, dict) or not isinstance(servers.get(MCP_NAME, {}), dict):
            raise Unusable(f"`mcpServers` in {self.mcp_file} is not an object of servers.")
        return servers

    def set_mcp_server(self, url: str, headers: dict[str, str]) -> None:
        """Options that the user gave our server stay."""
        config = read_json(self.mcp_file, self.allows_comments)
        server = config.setdefault("mcpServers", {}).setdefault(MCP_NAME, {})
        server.update(type="http", url=url, headers=headers)
        write_json(self.mcp_file, config, private=True)

    def remove_mcp_server(self) -> None:
        config = read_json(self.mcp_file, self.allows_comments)
        del config["mcpServers"][MCP_NAME]
        write_json(self.mcp_file, {name: value for name, value in config.items() if value or name != "mcpServers"})

    def hook_command(self) -> str:
        """Ends with status 0 whatever happens, since others block the prompt: Python's is 2 for a missing script."""
        present = f"[ -x {shlex.quote(sys.executable)} ] && [ -r {shlex.quote(ENTRY)} ]"
        # -I: a json.py in the user's repository must not be imported. -S: the client needs no packages.
        python = shlex.join([sys.executable, "-I", "-S", ENTRY, local_state().data_folder])
        return f"{present} && {self.runner(python)}; exit 0"

    def runner(self, python: str) -> str:
        return f"{python} {self.provider}"

    def keeps_place(self, later_groups: list[Json]) -> bool:
        """Whether a group of ours must stay, empty, when its hook is removed."""
        return False

    def is_taken(self, name: str) -> bool:
        """Whether the user has a command or a skill of this name."""
        return os.path.lexists(self.command_file(name)) or (self.home / "skills" / name).exists()

    def own_commands(self) -> list[Path]:
        files = (self.command_file(prefix + name) for name in self.commands() for prefix in ("", COMMAND_PREFIX))
        return [file for file in files if is_ours(file)]

    def remove_commands(self) -> None:
        for file in self.own_commands():
            file.unlink()

    def _add_command(self, name: str, text: str) -> str:
        """Returns a line for the user if their own command has the usual name. That one is never touched."""
        free = next((one for one in (name, COMMAND_PREFIX + name) if not self.is_taken(one)), None)
        if free:
            write_text(self.command_file(free), text.replace("{name}", free))
        ours = f"{self.command_sign}{free}" if free else "left out"
        return f"You have a {self.command_sign}{name} of your own, so Toldonce's is {ours}." if free != name else ""

    def _installed_hooks(self, config: Json) -> dict[str, list[Json]]:
        listed = {event: groups for event, groups in config.get("hooks", {}).items() if _are_groups(groups)}
        ours = {event: list(filter(_has_our_hook, groups)) for event, groups in listed.items()}
        return {event: groups for event, groups in ours.items() if groups}

    def _set_hooks(self, wanted: dict[str, Json]) -> None:
        """Put `wanted` where our hooks are, else last. The groups, events and `hooks` key that this empties go."""
        config = self.read_hooks()
        events = [*wanted, *(event for event in self._installed_hooks(config) if event not in wanted)]
        hooks = config.setdefault("hooks", {})
        for event in events:
            groups, ours = list[Json](), [wanted[event]] if event in wanted else []
            for number, group in enumerate(before := hooks.get(event, [])):
                theirs = [hook for hook in group.get("hooks", []) if not _is_our_hook(hook)]
                if not _has_our_hook(group):
                    groups.append(group)
                elif ours and not theirs:
                    groups.append(ours.pop())
                elif theirs or self.keeps_place(before[number + 1 :]):
                    groups.append(group | {"hooks": theirs})
            hooks[event] = groups + ours
            if not hooks[event]:
                del hooks[event]
        write_json(self.hooks_file, {name: value for name, value in config.items() if value or name != "hooks"})


def hook_group(matcher: str, **hook: object) -> Json:
    return ({"matcher": matcher} if matcher else {}) | {"hooks": [{"type": "command", **hook}]}


def _are_groups(groups: object) -> bool:
    return isinstance(groups, list) and all(
        isinstance(g, dict) and isinstance(g.get("hooks", []), list) for g in groups
    )


def _is_our_hook(hook: object) -> bool:
    return isinstance(hook, dict) and OURS in str(hook.get("command"))


def _has_our_hook(group: Json) -> bool:
    return any(map(_is_our_hook, group.get("hooks", [])))
