"""Which agents on this machine to connect."""

from argparse import ArgumentParser
from collections.abc import Iterable, Sequence

from sessions_app.common.agents import CLAUDE_CODE
from sessions_app.installers.claude import ClaudeCodeInstaller
from sessions_app.installers.codex import CodexInstaller
from sessions_app.installers.gemini import GeminiInstaller
from sessions_app.installers.installer import Installer
from sessions_app.installers.settings_files import SettingsFileError

INSTALLERS: dict[str, Installer] = {
    installer.provider: installer for installer in (ClaudeCodeInstaller(), CodexInstaller(), GeminiInstaller())
}


def add_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--agent", action="append", choices=list(INSTALLERS), help="only this agent; repeat the flag for several"
    )


def chosen(providers: Sequence[str] | None) -> list[Installer]:
    """Returns the agents named with --agent, or without that flag, the installed ones."""
    if not providers:
        return installed()
    return [agent for provider, agent in INSTALLERS.items() if provider in providers]


def installed() -> list[Installer]:
    """Returns the agents on this machine. If there is none, returns Claude Code, which may be installed later."""
    return [agent for agent in INSTALLERS.values() if agent.is_installed()] or [INSTALLERS[CLAUDE_CODE]]


def connected() -> list[Installer]:
    """Returns the agents whose settings can be read and have our hooks."""
    agents, _ = with_readable_settings(INSTALLERS.values())
    return [agent for agent in agents if agent.is_connected()]


def with_readable_settings(agents: Iterable[Installer]) -> tuple[list[Installer], list[str]]:
    """Returns the agents whose settings can be read, and an error message for each of the others."""
    readable, faults = [], []
    for agent in agents:
        try:
            agent.check_settings()
            readable.append(agent)
        except SettingsFileError as error:
            faults.append(f"{agent.name}'s settings were left as they are: {error} Fix that and try again.")
    return readable, faults
