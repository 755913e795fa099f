"""Markdown as plain sentences."""

import re

_CODE_BLOCK = re.compile(r"^ *```.*?(?:^ *```|\Z)", re.S | re.M)
_MARKS = re.compile(r"^ *(?:[-*>#]+ +|\d+[.)] +)+|\*+(?![./])", re.M)
_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<! vs\.) +|(?<=[。！？])|\n")


def sentences(text: str) -> list[str]:
    """Without code blocks, tables, list marks and emphasis."""
    parts = (part.strip() for part in _END.split(_MARKS.sub("", _CODE_BLOCK.sub("", text))))
    return [part for part in parts if not part.startswith("|") and any(map(str.isalpha, part))]
