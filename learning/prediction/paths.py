"""What a path says by itself, and the words in names and text."""

import re
from functools import lru_cache
from math import log1p
from typing import NamedTuple

# The "Cart" and "Items" of `CartItems`
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
# `addToCart`, `cart_total`
_SYMBOL = re.compile(r"\b[A-Za-z][a-z0-9]++[A-Z_]\w++", re.ASCII)
# `test_cart`, `cart.spec`, `CartTests`
_TEST_MARK = re.compile(r"^test_|[._-](test|spec)s?$|(?<=[a-z])(Tests?|Spec)$")
# `src/tests`, `e2e/checkout`
_TEST_FOLDER = re.compile(r"(^|/)(tests?|specs?|__tests__|e2e)(/|$)")
_TEST_NAMES = {"go": "{}_test", "py": "test_{}", "rb": "{}_spec", "ex": "{}_test"}
_TEST_NAMES |= dict.fromkeys(("js", "jsx", "ts", "tsx"), "{}.test")
LATEST = 1200  # characters at the end of a text that count as its latest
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
    return Parts(folder, name, extension.lower(), subject, is_test, frozenset(name_words(subject)))


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


@lru_cache(1024)
def shared_depth(folder: str, other: str) -> float:
    """Return the share of `folder`'s leading names that `other` starts with too."""
    ours = folder.split("/")
    shared = 0
    for our_name, their_name in zip(ours, other.split("/"), strict=False):
        if our_name != their_name:
            break
        shared += 1
    return shared / len(ours)


def counterpart(path: str) -> str:
    """Return the usual name of a test's source or of a source's test, or "". The file may not exist."""
    folder, name, extension, subject, is_test, _ = parts(path)
    if extension not in _TEST_NAMES or not subject:
        return ""
    other = f"{subject if is_test else _TEST_NAMES[extension].format(subject)}.{extension}"
    return join(folder, other) if other != name else ""


def name_words(text: str) -> list[str]:
    """Return the lower-case words of a text in order. `CartItems` and `cart_item` give the same words."""
    return [word.lower().removesuffix("s") for word in dict.fromkeys(_WORD.findall(text))]


def symbols(text: str) -> list[str]:
    """Return the names from code in a text, such as `CartItem` and `add_to_cart`, each once."""
    return [name for name in dict.fromkeys(_SYMBOL.findall(text)) if 7 <= len(name) <= 60]


def nearness(distance: int) -> float:
    """Return a weight for a distance from the text's end: 1 at the end, and about 0 at the start."""
    return 1 - log1p(distance / 40) / 5.4


class Wording:
    """The words and code names in a text."""

    def __init__(self, text: str) -> None:
        self.words = set(name_words(text[-LATEST:]))
        self.symbols = symbols(text)[::-1][:50]
        self.latest_symbols = symbols(text[-LATEST:])
        self._squashed = _squash(text)
        self._spelled: dict[str, float] = {}

    def spells(self, name: str) -> float:
        """Return how near the end `name` last occurs, however it is cased or joined, or 0 if it does not."""
        if name not in self._spelled:
            at = self._squashed.rfind(_squash(name)) if len(name) > 2 else -1
            self._spelled[name] = 0.1 + nearness(len(self._squashed) - at) if at >= 0 else 0
        return self._spelled[name]


wording = lru_cache(4)(Wording)  # several steps in a row often share one text


def _squash(text: str) -> str:
    return text.lower().replace("_", "").replace("-", "")
