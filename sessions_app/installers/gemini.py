"""Gemini's settings: `settings.json`, which may hold comments, and `commands/`."""

import os

from sessions_app.client.adapters.gemini_hooks import SUBAGENT_TOOL
from sessions_app.common.agents import GEMINI
from sessions_app.common.tools import part_of
from sessions_app.installers import slash_commands
from sessions_app.installers.installer import Installer, Obstacle, hook_group
from sessions_app.installers.settings_files import Json

HOOK_NAME = "toldonce"
GUARDED_TOOLS = "run_shell_command|write_file|replace"
MATCHERS = {
    "SessionStart": "",
    "BeforeAgent": "",
    "BeforeTool": f"^({GUARDED_TOOLS}|{SUBAGENT_TOOL})$",
    "AfterTool": f"^({GUARDED_TOOLS})$",
    "AfterAgent": "",
    "PreCompress": "manual",
    "SessionEnd": "",
}


class GeminiInstaller(Installer):
    provider = GEMINI
    allows_comments = True

    def hook_groups(self) -> dict[str, Json]:
        hook = {"name": HOOK_NAME, "timeout": 5000}  # milliseconds
        return {
            event: hook_group(matcher, command=self.hook_command(event), **hook) for event, matcher in MATCHERS.items()
        }

    def commands(self) -> dict[str, str]:
        return slash_commands.FOR_GEMINI

    def obstacle(self) -> Obstacle | None:
        options = part_of(self.read_hooks_file(), "hooksConfig")
        if options.get("enabled") is False:
            return Obstacle("Gemini's hooks are all turned off.", "Remove hooksConfig.enabled from its settings.")
        if HOOK_NAME in (options.get("disabled") or ()):
            return Obstacle("Toldonce's hooks are turned off in Gemini.", f"Type /hooks enable {HOOK_NAME} in Gemini.")
        if self._uses_sandbox():
            text = "Gemini's sandbox is on, and Toldonce's hooks do not work inside it."
            return Obstacle(text, "For briefings and guards, turn off tools.sandbox and GEMINI_SANDBOX.")
        return None

    def _uses_sandbox(self) -> bool:
        if variable := os.environ.get("GEMINI_SANDBOX", "").strip().lower():
            return variable not in ("0", "false")
        setting = part_of(self.read_hooks_file(), "tools").get("sandbox")  # true, "docker" or {"enabled": true}
        if isinstance(setting, dict):
            return bool(setting.get("enabled"))
        return bool(setting) and setting not in ("0", "false")
