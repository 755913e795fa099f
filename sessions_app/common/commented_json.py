"""Reading JSON that holds comments, as Gemini's settings may."""

import re

STRING = r'"(?:[^"\\]|\\.)*"'  # "a \" b"
COMMENT = r"//[^\r\n]*|/\*[\s\S]*?\*/"  # // a, or /* b */


def without_comments(text: str) -> str:
    """Returns the text with spaces in place of its comments, so that all else stays at its line and column."""

    def blanked(found: re.Match[str]) -> str:
        return re.sub(".", " ", found[0]) if found["comment"] else found[0]

    return re.sub(f"{STRING}|(?P<comment>{COMMENT})", blanked, text)
