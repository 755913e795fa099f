"""Receipts for what a hook printed. The server counts a memory as told only once the shipper brings it one."""

import os
import time

from sessions_app.client.answer import HookAnswer
from sessions_app.client.hook_input import HookInput
from sessions_app.client.protocol import Receipt
from sessions_app.client.state import State

MAX_RECEIPTS = 50  # in one request


def save(state: State, given: HookInput, printed: HookAnswer) -> None:
    receipt = Receipt(session=given.session[:200], cwd=given.cwd, at=time.time(), servings=list(printed.servings))
    state.save(f"receipts/{time.time_ns()}-{os.urandom(4).hex()}", receipt)
