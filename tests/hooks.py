"""Running the client's hooks in this process, with an agent's own input and output."""

from sessions_app.client import hook
from sessions_app.client.adapters import hook_adapter


def hook_answer(state, payload, provider="claude"):
    """Returns the neutral answer."""
    return hook.answer(state, hook_adapter(provider).decode(state, payload))


def hook_output(state, payload, provider="claude"):
    return hook_adapter(provider).encode(state, payload, hook_answer(state, payload, provider))


def before_call(state, payload):
    """Returns Claude Code's output for a PreToolUse, or None if the hook says nothing."""
    return hook_output(state, payload | {"hook_event_name": "PreToolUse"}) or None
