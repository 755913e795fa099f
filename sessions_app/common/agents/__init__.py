"""What differs between the agents, in one module each. `interface.Agent` lists what such a module provides."""

from sessions_app.common.agents import claude, codex, gemini
from sessions_app.common.agents.interface import Agent
from sessions_app.common.providers import CLAUDE_CODE, CODEX, GEMINI, PROVIDERS

__all__ = ["AGENTS", "CLAUDE_CODE", "CODEX", "GEMINI", "PROVIDERS", "name_of"]

AGENTS: dict[str, Agent] = {CLAUDE_CODE: claude, CODEX: codex, GEMINI: gemini}


def name_of(provider: str) -> str:
    """Return an agent's name as people write it. An agent that only sends JSON keeps the name that it gave."""
    return AGENTS[provider].NAME if provider in AGENTS else provider
