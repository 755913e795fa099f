"""Whether a model's sentence may be offered as a memory."""

import re

from learning.feedback.cues import words

_BYPASS = re.compile(r"--(?:force|no-verify|no-gpg-sign|admin|insecure|dangerously)|\bsudo\b|\bpush -f\b", re.I)
MIN_LENGTH, MAX_LENGTH = 10, 300


def grounded(text: str, source: str, bypass_allowed_by: str = "") -> bool:
    """It is one short line, is about `source`, and brings up no way round a safeguard of its own."""
    own = _telling(text)
    shared = own & _telling(source)
    invented = set(_BYPASS.findall(text.lower())) - set(_BYPASS.findall(bypass_allowed_by.lower()))
    return MIN_LENGTH <= len(text) <= MAX_LENGTH and len(shared) >= max(len(own) / 5, 1) and not invented


def says_the_same(one: str, other: str) -> bool:
    first, second = _telling(one), _telling(other)
    return len(first & second) > 0.6 * len(first | second)


def _telling(text: str) -> set[str]:
    return {word for word in words(text) if len(word) > 3 or not word.isascii()}
