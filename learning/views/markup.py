"""Transcript text as HTML. Any HTML in the text is escaped, and nothing that it links to is fetched."""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from learning.search import snippets
from learning.text.wording import IN_BACKTICKS

_MARKDOWN = MarkdownIt("js-default", {"html": False, "breaks": True}).disable("image")
_NOT_TEXT = re.compile(r"(<[^>]*>|&#?\w+;)")  # <a href="…"> and &amp;
_CONTEXT = 3  # unchanged lines shown around a change


def markdown(text: str) -> SafeString:
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):  # the page's own headings outrank a reply's
            token.tag = "h3" if token.tag <= "h2" else "h4"
        elif token.type == "table_open":  # it may scroll, so the keyboard has to reach it
            token.attrSet("tabindex", "0")
        elif alignment := token.attrs.pop("style", None):  # the content security policy allows no style
            token.attrSet("class", str(alignment).removeprefix("text-align:"))
        for link in (child for child in token.children or () if child.type == "link_open"):
            address = str(link.attrs["href"])
            # Any other address is a file of the repository, and would lead into this site.
            web = address.startswith(("https://", "http://"))
            link.attrs = {"href": address, "rel": "noreferrer nofollow"} if web else {}
    return SafeString(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def with_code(text: str) -> SafeString:
    """Return one line as HTML, with backticks as its only markup."""
    return mark_safe(IN_BACKTICKS.sub(r"<code>\1</code>", escape(text)))


def highlighted(html: str, terms: Collection[str]) -> SafeString:
    """Return `html`, which is already escaped, with `<mark>` around each search term in its text."""
    if not terms:
        return SafeString(html)
    parts = _NOT_TEXT.split(html)
    for number in range(0, len(parts), 2):  # the odd parts are tags and entities
        text = parts[number]
        pieces = snippets.pieces(text, snippets.matches(text, terms))
        parts[number] = "".join(f"<mark>{piece}</mark>" if marked else piece for piece, marked in pieces)
    return SafeString("".join(parts))


def diff(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Yield each line as `same`, `removed` or `added`, and a `gap` where unchanged lines are left out."""
    before = old.splitlines()
    after = new.splitlines()
    for number, group in enumerate(SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT)):
        if number:
            yield "gap", "…"
        for operation, start, end, new_start, new_end in group:
            if operation == "equal":
                yield from (("same", line) for line in before[start:end])
            else:
                yield from (("removed", line) for line in before[start:end])
                yield from (("added", line) for line in after[new_start:new_end])
