"""The agents' names in the database, the API and `--agent`. A hook imports these without the modules in `agents`."""

CLAUDE_CODE = "claude"
CODEX = "codex"
GEMINI = "gemini"
PROVIDERS = (CLAUDE_CODE, CODEX, GEMINI)

COMMAND_PREFIX = "toldonce-"  # goes before our slash command's name when the user has a command of that name
