"""What differs between the agents, in one module each. `interface.Agent` lists what such a module provides.

The hook imports this package before every tool call, so nothing in it imports `dataclasses`, `pathlib` or `subprocess`.
"""

from sessions_app.common.agents import claude, codex, gemini
from sessions_app.common.agents.interface import Agent

# An agent's provider is its name in the database, the API and `--agent`.
CLAUDE_CODE = "claude"
CODEX = "codex"
GEMINI = "gemini"
AGENTS: dict[str, Agent] = {CLAUDE_CODE: claude, CODEX: codex, GEMINI: gemini}
PROVIDERS = tuple(AGENTS)

COMMAND_PREFIX = "toldonce-"  # goes before our slash command's name when the user has a command of that name


def agent(provider: str) -> Agent:
    """Return the module for one of `PROVIDERS`."""
    return AGENTS[provider]


def name_of(provider: str) -> str:
    """Return an agent's name as people write it. An agent that only sends JSON keeps the name that it gave."""
    return AGENTS[provider].NAME if provider in AGENTS else provider
