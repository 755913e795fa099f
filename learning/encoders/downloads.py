"""The only two things Toldonce downloads, once each: the embedding model and tiktoken's tables."""

import logging

from django.conf import settings

from learning.encoders import embeddings
from sessions_app.transcripts import llm_tokens


def fetch_missing() -> None:
    """Download what is missing. If that fails, learning goes by words and estimates, and `status` says so."""
    if settings.OFFLINE:
        return
    for what, fetch in (("the embedding model", embeddings.fetch_model), ("the token tables", llm_tokens.fetch_tables)):
        try:
            fetch()
        except Exception as error:
            logging.getLogger(__name__).warning("Could not download %s: %s", what, error)
