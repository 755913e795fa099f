"""What a hook is told, whichever agent ran it. Each adapter decodes its agent's input into this."""

from typing import Any, NamedTuple

from sessions_app.common import tools


class HookInput(NamedTuple):
    """One event of a session. Events have Claude Code's names, and tools those in `common.tools`."""

    event: str  # SessionStart, SubagentStart, UserPromptSubmit, PreToolUse, PostToolUse[Failure], Stop or SessionEnd
    provider: str
    session: str
    cwd: str
    transcript: str = ""  # its path
    launched_in: str = ""  # the folder that the session began in, if the agent tells
    source: str = ""  # how the session started: startup, clear, resume, fork or compact
    was_cleared: bool = False  # the session is ending because the person typed /clear
    prompt: str = ""
    command: str = ""  # which of our slash commands the prompt is, if any
    scripted: bool = False  # a script or another agent sent the prompt
    scheduled: tuple[str, ...] = ()  # prompts that the agent will send itself later
    tool: str = ""
    arguments: dict[str, Any] = {}
    call_id: str = ""
    ending: tools.Ending = "succeeded"  # of a call that has ended
    output: str = ""  # all that it printed
    was_sent_back: bool = False  # a hook has already stopped the agent from finishing this turn

    @property
    def is_waited_for(self) -> bool:
        """Whether the person is waiting for the answer: to a slash command, or before they are asked about a call."""
        return bool(self.command) or self.tool in tools.APPROVAL_TOOLS
