"""Which agents on this machine to connect."""

from argparse import ArgumentParser
from collections.abc import Sequence

from sessions_app.common.agents import CLAUDE_CODE
from sessions_app.installers.claude import ClaudeCode
from sessions_app.installers.codex import Codex
from sessions_app.installers.gemini import Gemini
from sessions_app.installers.installer import Installer
from sessions_app.installers.settings_files import Unusable

INSTALLERS: dict[str, Installer] = {one.provider: one for one in (ClaudeCode(), Codex(), Gemini())}


def add_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--agent", action="append", choices=list(INSTALLERS), help="only this agent; it can be repeated"
    )


def installed() -> list[Installer]:
    """The agents that are on this machine. If none is found, Claude Code, which may be installed later."""
    return [agent for agent in INSTALLERS.values() if agent.is_installed()] or [INSTALLERS[CLAUDE_CODE]]


def connected() -> list[Installer]:
    """The agents that have our hooks, of those whose settings can be read."""
    return [agent for agent in sound(list(INSTALLERS.values()))[0] if agent.is_connected()]


def named(providers: Sequence[str]) -> list[Installer]:
    return [agent for provider, agent in INSTALLERS.items() if provider in providers]


def sound(agents: list[Installer]) -> tuple[list[Installer], list[str]]:
    """Those whose settings can be read, and a line about each of the others."""
    readable, faults = [], []
    for agent in agents:
        try:
            agent.check()
            readable.append(agent)
        except Unusable as error:
            faults.append(f"{agent.name}'s settings were left as they are: {error} Fix that and try again.")
    return readable, faults
