"""The one `openai` client."""

import os
import threading
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from django.conf import settings

from sessions_app.client.server import is_loopback

if TYPE_CHECKING:
    from openai import OpenAI

DEFAULT_URL = "https://api.openai.com/v1"
TIMEOUT = 600  # seconds; a local model on a CPU is slow, and a job's lease is longer
_connecting = threading.Lock()


def configured_client() -> "OpenAI":
    with _connecting:
        return connect(settings.LLM_URL or DEFAULT_URL, settings.LLM_API_KEY)


@cache
def connect(url: str, api_key: str) -> "OpenAI":
    """Return a client that ignores the `OPENAI_*` variables. It never retries: the job does, after checking the cap."""
    # These belong to other programs, and no argument stops the library from sending OPENAI_CUSTOM_HEADERS.
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        os.environ.pop(name, None)
    import openai

    # What is meant for this machine must not go to a proxy that HTTP_PROXY names.
    http = openai.DefaultHttpxClient(trust_env=not is_loopback(urlsplit(url).hostname or ""))
    return openai.OpenAI(base_url=url, api_key=api_key or "none", timeout=TIMEOUT, max_retries=0, http_client=http)
