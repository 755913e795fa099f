"""Splitting a Markdown file into paragraphs, list items and lines of code."""

import re
from dataclasses import dataclass

_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\[[ x]\]\s+)?")  # "- ", "2. ", "- [ ] "
_FENCE = re.compile(r"\s*(```|~~~)")
_COMMENT = re.compile(r"(^|\s)#.*")  # the end of "make test  # slow"


@dataclass
class MarkdownBlock:
    first_line: int
    last_line: int
    text: str  # on one line, without its bullet or bold marks. A line of code is put in backticks.
    lead: str  # of an item or a line of code: the paragraph that introduces it, or else the heading
    heading: str
    is_code: bool = False


def blocks_of(text: str) -> list[MarkdownBlock]:
    blocks: list[MarkdownBlock] = []
    heading = ""
    lead = ""
    in_code = False
    paragraph = None
    for number, line in enumerate(text.split("\n"), 1):
        words = _without_bold(line).strip()
        if _FENCE.match(line):
            in_code = not in_code
        elif in_code:
            if code := _COMMENT.sub("", line).strip().removeprefix("$ "):
                blocks.append(MarkdownBlock(number, number, f"`{code}`", lead, heading, is_code=True))
        elif words.startswith("#"):
            heading = words.lstrip("# ")
            lead = heading
        elif item := _ITEM.match(words):
            blocks.append(MarkdownBlock(number, number, words[item.end() :], lead, heading))
        elif words and blocks and blocks[-1].last_line == number - 1 and not words.startswith("|"):
            blocks[-1].text += f" {words}"
            blocks[-1].last_line = number
        elif words:
            paragraph = MarkdownBlock(number, number, words, "", heading)
            blocks.append(paragraph)
        if paragraph and paragraph.last_line == number:
            lead = paragraph.text
    return blocks


def _without_bold(line: str) -> str:
    """Returns the line without `**`, other than in backticks, where it is a glob."""
    parts = line.split("`")
    return "`".join(part if index % 2 else part.replace("**", "") for index, part in enumerate(parts))
