"""The client's files on this machine."""

from django.conf import settings

from sessions_app.client.state import State


def local_state() -> State:
    return State(settings.DATA_DIR)
