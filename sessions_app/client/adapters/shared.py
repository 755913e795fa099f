"""The parts of a hook's input and output that the agents spell alike."""

from sessions_app.client.adapters import Payload
from sessions_app.client.answer import HookAnswer
from sessions_app.client.hook_input import HookInput
from sessions_app.common import tools


def decode_common_fields(provider: str, payload: Payload) -> HookInput:
    """Returns the input with the event and tool still under the agent's own names."""
    return HookInput(
        event=payload["hook_event_name"],
        provider=provider,
        session=tools.text_of(payload, "session_id"),
        cwd=tools.text_of(payload, "cwd"),
        transcript=tools.text_of(payload, "transcript_path"),
        source=tools.text_of(payload, "source"),
        was_cleared=payload.get("reason") == "clear",
        prompt=tools.text_of(payload, "prompt"),
        tool=tools.text_of(payload, "tool_name"),
        arguments=tools.part_of(payload, "tool_input"),
        call_id=tools.text_of(payload, "tool_use_id"),
        was_sent_back=bool(payload.get("stop_hook_active")),
    )


def encode_in_claude_format(event: str, answer: HookAnswer) -> Payload:
    """Returns a hook's output in Claude Code's format, which Codex reads too."""
    specific: Payload = {}
    if answer.context:
        specific["additionalContext"] = answer.context
    if answer.arguments:
        specific["updatedInput"] = answer.arguments
    if answer.refusal or answer.question:
        specific["permissionDecision"] = "deny" if answer.refusal else "ask"
        specific["permissionDecisionReason"] = answer.refusal or answer.question
    output: Payload = {"hookSpecificOutput": {"hookEventName": event, **specific}} if specific else {}
    if answer.send_back:
        output |= {"decision": "block", "reason": answer.send_back}
    if answer.notice:
        output["systemMessage"] = answer.notice
    return output
