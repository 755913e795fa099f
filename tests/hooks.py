"""Running the client's hooks in this process, with an agent's own input and output."""

from sessions_app.accounts.tokens import create_token
from sessions_app.client import hook
from sessions_app.client.adapters import hook_adapter
from sessions_app.client.guards.saved_guards import SavedGuards
from sessions_app.client.state import CONNECTION
from sessions_app.client_state import local_state


def hook_answer(state, payload, provider="claude"):
    """Returns the neutral answer."""
    return hook.answer(state, hook_adapter(provider).decode(state, payload))


def hook_output(state, payload, provider="claude"):
    return hook_adapter(provider).encode(state, payload, hook_answer(state, payload, provider))


def before_call(state, payload):
    """Returns Claude Code's output for a PreToolUse, or None if the hook says nothing."""
    return hook_output(state, payload | {"hook_event_name": "PreToolUse"}) or None


def guards_at(state, folder):
    return [guard for found in SavedGuards(state).sets_at(folder) for guard in found.guards]


def connect_in_process(user):
    """Connects this machine to the test's database, with no server. Returns the client's state."""
    connection = {"url": "", "token": create_token(user, "laptop"), "mcp_token": "", "local": True}
    local_state().save(CONNECTION, connection)
    return local_state()
