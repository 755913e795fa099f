"""The little that a hook of Claude Code needs to know of the agents, so that it can do without `agents`."""

import os

# Their names in the database, the API and `--agent`.
CLAUDE_CODE = "claude"
CODEX = "codex"
GEMINI = "gemini"
PROVIDERS = (CLAUDE_CODE, CODEX, GEMINI)
CLAUDE_HOME_VARIABLE = "CLAUDE_CONFIG_DIR"


def claude_home() -> str:
    return os.path.expanduser(os.environ.get(CLAUDE_HOME_VARIABLE) or "~/.claude")
