"""What a path says by itself, and the words in names and text."""

import re
from functools import lru_cache
from itertools import takewhile
from operator import eq
from typing import NamedTuple

_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_SYMBOL = re.compile(r"\b(?=\w{7,60}\b)[A-Za-z][a-z0-9]+[A-Z_]\w+", re.ASCII)
_TEST_MARK = re.compile(r"^test_|[._-](test|spec)s?$|(?<=[a-z])(Tests?|Spec)$")
_TEST_FOLDER = re.compile(r"(^|/)(tests?|specs?|__tests__|e2e)(/|$)")
_TEST_NAMES = {"go": "{}_test", "py": "test_{}", "rb": "{}_spec", "ex": "{}_test"}
_TEST_NAMES |= dict.fromkeys(("js", "jsx", "ts", "tsx"), "{}.test")
PROSE = frozenset({"md", "mdx", "rst", "txt"})


class Parts(NamedTuple):
    folder: str
    name: str
    extension: str
    subject: str  # the name without extension and test mark: a test shares it with its source
    is_test: bool
    words: frozenset[str]


@lru_cache(4096)
def parts(path: str) -> Parts:
    folder, _, name = path.rpartition("/")
    stem, _, extension = name.rpartition(".")
    if not stem:
        stem, extension = name, ""
    subject = _TEST_MARK.sub("", stem)
    is_test = subject != stem or bool(_TEST_FOLDER.search(folder))
    return Parts(folder, name, extension.lower(), subject, is_test, frozenset(words(subject)))


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


@lru_cache(1024)
def shared_depth(folder: str, other: str) -> float:
    """How much of `folder` lies on the way to `other`."""
    ours = folder.split("/")
    return sum(takewhile(bool, map(eq, ours, other.split("/")))) / len(ours)


def counterpart(path: str) -> str:
    """The source beside a test, or the test beside a source, as its language usually names it. It may not exist."""
    folder, name, extension, subject, is_test, _ = parts(path)
    if extension not in _TEST_NAMES or not subject:
        return ""
    other = f"{subject if is_test else _TEST_NAMES[extension].format(subject)}.{extension}"
    return join(folder, other) if other != name else ""


def words(text: str) -> list[str]:
    """Lower-case words in order, with `CartItems` and `cart_item` read alike."""
    return [word.lower().removesuffix("s") for word in dict.fromkeys(_WORD.findall(text))]


def symbols(text: str) -> list[str]:
    """Names from code, such as `CartItem` and `add_to_cart`, each once."""
    return list(dict.fromkeys(_SYMBOL.findall(text)))


def squash(text: str) -> str:
    return text.lower().replace("_", "").replace("-", "")
