"""Claude Code's settings: `settings.json`, `.claude.json` and `commands/`."""

import os
from pathlib import Path

from sessions_app.common import tools
from sessions_app.common.agents import CLAUDE_CODE, claude
from sessions_app.installers import proxies, slash_commands
from sessions_app.installers.installer import Installer, Obstacle, hook_group
from sessions_app.installers.settings_files import Json, write_json

GUARDED_TOOLS = (*tools.SHELL_TOOLS, *tools.WRITE_TOOLS)
TOOLS_BY_EVENT = {
    "PreToolUse": (*GUARDED_TOOLS, *tools.CAPTURE_TOOLS),
    "PostToolUse": (*GUARDED_TOOLS, *tools.APPROVAL_TOOLS),
    "PostToolUseFailure": GUARDED_TOOLS,
}
EVENTS = ("SessionStart", "UserPromptSubmit", *TOOLS_BY_EVENT, "SubagentStart", "Stop", "SessionEnd")


class ClaudeCodeInstaller(Installer):
    provider = CLAUDE_CODE

    @property
    def mcp_file(self) -> Path:
        return (self.home if os.environ.get(claude.HOME_VARIABLE) else Path.home()) / ".claude.json"

    def hook_groups(self) -> dict[str, Json]:
        return {
            event: hook_group("|".join(TOOLS_BY_EVENT.get(event, ())), command=self.hook_command(event), timeout=5)
            for event in EVENTS
        }

    def start_hook(self, python: str) -> str:
        """Lets Python take the shell's place. That is safe in Claude Code, where only exit status 2 blocks."""
        return f"exec {python}"

    def commands(self) -> dict[str, str]:
        front_matter = f"---\n{slash_commands.MARK}\ndisable-model-invocation: true\n"
        return {name: front_matter + text for name, text in slash_commands.FOR_CLAUDE_CODE.items()}

    def environment(self) -> dict[str, str]:
        own = tools.part_of(self.read_hooks_file(), "env")
        return super().environment() | {name: str(value) for name, value in own.items()}

    def exempt_from_proxy(self, host: str) -> None:
        """These values replace the shell's, so the hosts that the shell exempts are copied into them."""
        exemptions = proxies.exemptions_with(host, self.environment(), os.environ)
        config = self.read_hooks_file()
        config["env"] = tools.part_of(config, "env") | dict.fromkeys(proxies.EXEMPTION_VARIABLES, exemptions)
        write_json(self.hooks_file, config)

    def obstacle(self) -> Obstacle | None:
        if self.read_hooks_file().get("disableAllHooks"):
            return Obstacle("Claude Code's hooks are all turned off.", "Remove disableAllHooks from its settings.")
        return None
