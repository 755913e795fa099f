"""The types of the text in an LLM's answer, which is always redacted and on one line."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from learning.text.formatting import one_line
from sessions_app.transcripts.redaction import redact


def _as_list(given: object) -> object:
    """Returns a lone text as a list, and nothing as an empty one. Not every LLM keeps to a schema."""
    if not given:
        return []
    return [given] if isinstance(given, str) else given


Line = Annotated[str, AfterValidator(lambda text: one_line(redact(text), 1000))]
Lines = Annotated[list[Line], BeforeValidator(_as_list)]
