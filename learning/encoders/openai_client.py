"""The one `openai` client."""

import os
import threading
from functools import cache
from typing import TYPE_CHECKING

from django.conf import settings

if TYPE_CHECKING:
    from openai import OpenAI

DEFAULT_URL = "https://api.openai.com/v1"
TIMEOUT = 180  # seconds; a local model on a CPU is slow, and a job's lease is far longer
_connecting = threading.Lock()


def configured_client() -> "OpenAI":
    with _connecting:
        return connect(settings.LLM_URL or DEFAULT_URL, settings.LLM_API_KEY)


@cache
def connect(url: str, api_key: str) -> "OpenAI":
    """A client that knows only what it is given. It never retries: the job does, with the cap checked again."""
    # These belong to other programs, and no argument stops the library from sending OPENAI_CUSTOM_HEADERS.
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        os.environ.pop(name, None)
    import openai

    return openai.OpenAI(base_url=url, api_key=api_key or "none", timeout=TIMEOUT, max_retries=0)
