"""Whether an LLM's sentence may be offered as a memory."""

from learning.text.safeguards import bypasses
from learning.text.similarity import opposed, share_of_words
from learning.text.words import terms_of

MIN_LENGTH, MAX_LENGTH = 10, 300


def grounded(text: str, source: str, bypass_allowed_by: str = "") -> bool:
    """Whether `text` is one short line that agrees with `source`, and adds no way round a safeguard."""
    own, theirs = terms_of(text), terms_of(source)
    agrees = share_of_words(own, theirs) >= 0.2 and not opposed(own, theirs)
    return MIN_LENGTH <= len(text) <= MAX_LENGTH and agrees and bypasses(text) <= bypasses(bypass_allowed_by)
