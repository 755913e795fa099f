"""Translating each agent's hook input and output."""

from importlib import import_module
from typing import Any


def hook_adapter(provider: str) -> Any:
    """The module that knows the hooks of one of `PROVIDERS`, such as `codex_hooks`."""
    return import_module(f"{__name__}.{provider}_hooks")
