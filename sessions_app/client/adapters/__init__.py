"""One adapter for each agent, which knows the format of that agent's hooks and the files that it starts with."""

from importlib import import_module
from typing import Any, Protocol, cast

from sessions_app.client.answer import HookAnswer
from sessions_app.client.hook_input import HookInput
from sessions_app.client.state import State

Payload = dict[str, Any]  # a hook's input or output, as the agent spells it


class Adapter(Protocol):
    """The functions that each adapter module has."""

    def decode(self, state: State, payload: Payload) -> list[HookInput]:
        """Returns the events that a hook's input stands for: usually one, but a patch has one for each file."""

    def encode(self, state: State, payload: Payload, answer: HookAnswer) -> Payload:
        """Returns the output of the hook that was given `payload`."""

    def instructions(self, root: str, folder: str, transcript: str) -> dict[str, str] | None:
        """Returns the text, by name, of the files that a session started in `folder` is sure to load.

        Those in `~/` apply to every project. None means that this session may load other files than usual, or none.
        """

    def own_memory(self, transcript: str) -> dict[str, str]:
        """Returns the text, by name, of the notes that the agent keeps for itself about the project."""


def hook_adapter(provider: str) -> Adapter:
    """Returns the adapter for one of `PROVIDERS`. It is imported only now, since a hook needs no other."""
    return cast(Adapter, import_module(f"{__name__}.{provider}_hooks"))
