"""Who wrote the text of one of Claude Code's `user` records, and how a tool call ended."""

import re

from sessions_app.common.json_lines import Record
from sessions_app.common.tools import part_of
from sessions_app.transcripts.events import Author, Kind, Outcome
from sessions_app.transcripts.fields import as_text

# How the text starts that the client writes in the user's role: <task-notification>…, Stop hook feedback: …
_MACHINE = re.compile(
    r"<(task-notification|local-command-|teammate-message|bash-std|bash-notification|agent-|scheduled-task"
    r"|cross-session-message|ci-monitor-event|tick>|channel\s|(pre|post)-tool-use-hook)"
    r"|Implement the following plan:|Caveat: The messages below|Operation stopped by hook|Stop hook feedback"
    r"|Unknown (skill:|slash command|command:)|Continue from where you left off\.?$|Base directory for this skill"
    r"|Tool loaded\.$|\[Image: (source|original)[^\]]*\]$"
)
# <command-name>/review</command-name>
_COMMAND_PART = re.compile(r"<(command-name|command-args|bash-input|user-memory-input)>([^\0]{0,20000}?)</\1>")
# PreToolUse:Bash hook error: …, Permission to use Bash has been denied
_BLOCKED = re.compile(
    r"(<tool_use_error>)?(PreToolUse:|Toldonce guard|Hook PreToolUse|\S+ operation blocked by hook"
    r"|Permission (to use|for this)|Claude requested permissions|This (Bash )?command (requires approval|contains mul))"
)
# The client's own wording, in full: a tool's error may start with the same few words.
_INTERRUPTIONS = ("[Request interrupted by user]", "[Request interrupted by user for tool use]")
_REFUSAL = (
    r"The user doesn't want to (?:proceed with this tool use\. The tool use was rejected(?: \([^)]*\))?"
    r"|take this action right now)\."
)
# … The tool use was rejected. To tell you how to proceed, the user said:\nUse pnpm
_REFUSAL_WITH_WORDS = re.compile(
    rf"{_REFUSAL} (?:To tell you how to proceed, the user said"
    r"|The user provided the following reason for the rejection):"
)
# What the client says in the person's place, when they pick a button under the agent's questions
_CANNED_REASONS = ("The user wants to clarify these questions.", "The user has indicated they have provided enough")
_WHOLE_REFUSAL = re.compile(rf"{_REFUSAL}(?:$| STOP what you are doing)|{_REFUSAL_WITH_WORDS.pattern}")


def classify(text: str, record: Record) -> tuple[Kind, Author, str]:
    """Return the kind and the author of a record's text, whose noise is already stripped, and the words to keep."""
    if record.get("isCompactSummary") or text.startswith("This session is being continued from a previous"):
        return Kind.COMPACTION, Author.MACHINE, text
    origin = part_of(record, "origin").get("kind")
    if record.get("isMeta") or record.get("planContent") or origin not in (None, "human") or _MACHINE.match(text):
        return Kind.NOTICE, Author.MACHINE, text
    if record.get("isSidechain"):
        return Kind.PROMPT, Author.AGENT, text
    if text.startswith(_INTERRUPTIONS):
        return Kind.INTERRUPT, Author.PERSON, text
    if text.startswith(("<command-", "<bash-input", "<user-memory-input")):
        parts = {name: value.strip() for name, value in _COMMAND_PART.findall(text[:25000])}
        if "user-memory-input" in parts:
            return Kind.PROMPT, Author.PERSON, parts["user-memory-input"]
        if "bash-input" in parts:
            return Kind.COMMAND, Author.PERSON, "!" + parts["bash-input"]
        name = parts.get("command-name", "").removeprefix("/")
        return Kind.COMMAND, Author.PERSON, f"/{name} {parts.get('command-args', '')}".strip()
    return Kind.PROMPT, Author.PERSON, text


def is_scripted(record: Record) -> bool:
    """Return whether a program sent the prompt: `claude -p` (`sdk-cli`), or an Agent SDK (`sdk-ts`, `sdk-py`)."""
    return as_text(record.get("entrypoint")).startswith("sdk-")


def outcome_of(output: str, block: Record, record: Record) -> Outcome:
    if not block.get("is_error"):
        return Outcome.OK
    if record.get("toolDenialByPerson") or record.get("toolCallEnded") == "stopped_during_run":
        return Outcome.REFUSED
    if output.startswith(_INTERRUPTIONS) or _WHOLE_REFUSAL.match(output):
        return Outcome.REFUSED
    # A headless run writes "user-rejected" for every unanswered prompt, so a denial need not be a person's.
    return Outcome.BLOCKED if record.get("toolDenialKind") or _BLOCKED.match(output) else Outcome.FAILED


def refusal_words(output: str, record: Record) -> str:
    """Return what the person typed while refusing a tool call, if anything."""
    introduction = _REFUSAL_WITH_WORDS.match(output)
    in_output = output[introduction.end() :].partition("\n\nNote: ")[0] if introduction else ""
    words = (as_text(record.get("userFeedback")) or in_output).strip()
    return "" if words.startswith(_CANNED_REASONS) else words
