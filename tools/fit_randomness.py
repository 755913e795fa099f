"""Fit the table with which redaction tells random characters from code and English.

    python tools/fit_randomness.py

It counts neighbouring characters in the Python standard library and in Django's Python and JavaScript.
"""

import math
import re
import sysconfig
from collections import Counter
from itertools import cycle, pairwise
from pathlib import Path

import django

from sessions_app.transcripts.redaction.randomness import CHARACTERS, TABLE

SKIPPED_FOLDERS = {"site-packages", "test", "tests", "encodings", "lib2to3", "xregexp", "i18n"}
DATA = re.compile(r"\\[xuU]|0x|\d[A-Za-z]+\d|\w{40}")  # \x1b, 0xff, 9d41c7


def source_words() -> set[str]:
    """Return each distinct run of characters between spaces, and snake_case names as other languages spell them."""
    words = set()
    for root in Path(sysconfig.get_path("stdlib")), Path(django.__file__).parent:
        for path in root.rglob("*"):
            if path.suffix in (".py", ".js") and not SKIPPED_FOLDERS & set(path.relative_to(root).parts):
                words.update(word for word in path.read_text(errors="replace").split() if not DATA.search(word))
    names = {name for word in words for name in re.findall(r"[a-z]+(?:_[a-z]+)+", word)}
    camel_case = {re.sub(r"_(.)", lambda match: match[1].upper(), name) for name in names}
    joined = {name.replace("_", joint) for name, joint in zip(sorted(names), cycle(["-", "?.", "-", "::", "->"]))}
    return words | camel_case | joined | {name.upper() for name in names}


def main() -> None:
    counts = Counter(pair for word in source_words() for pair in pairwise(word))
    rows = []
    for first in CHARACTERS:
        total = sum(counts[first, second] + 1 for second in CHARACTERS)
        bits = (round(math.log2(total / (counts[first, second] + 1))) for second in CHARACTERS)
        rows.append("".join(f"{min(cost, 15):x}" for cost in bits))
    TABLE.write_text("\n".join(rows) + "\n")


if __name__ == "__main__":
    main()
