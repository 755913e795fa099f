"""Cutting text into sentences."""

import re

_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.S)
_MARKS = re.compile(r"^ *(?:[-*•>#]+ +|\d+[.)] +)+|\*+(?![./])", re.M)  # "- ", "2. ", "## ", "**"; not "*.py"
_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)\s+|(?<=[。！？])|\n")  # not after "e.g."


def split_sentences(text: str) -> list[str]:
    """Returns the sentences of `text`, stripped. The end of a line ends one too."""
    return [sentence for part in _END.split(text) if (sentence := part.strip())]


def without_code(text: str, instead: str = "") -> str:
    """Returns `text` without its fenced code blocks, of which the last may be unclosed."""
    return _CODE_BLOCK.sub(instead, text)


def sentences(markdown: str) -> list[str]:
    """Returns the sentences of Markdown, without code blocks, tables, list marks and emphasis."""
    found = split_sentences(_MARKS.sub("", without_code(markdown)))
    return [sentence for sentence in found if not sentence.startswith("|") and any(map(str.isalpha, sentence))]
