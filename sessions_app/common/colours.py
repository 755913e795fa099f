"""A terminal's colour codes, which commands leave in what they print."""

import re

AFTER_ESCAPE = r"\[[0-9;?]*[A-Za-z]"  # the [01;31m of ESC[01;31m; also other codes, such as ESC[2J


def strip_colours(text: str) -> str:
    """Return `text` without its colour codes."""
    return re.sub("\x1b" + AFTER_ESCAPE, "", text) if "\x1b" in text else text
