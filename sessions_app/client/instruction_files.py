"""Reading the files in which people already write their rules down."""

import os

MAX_FILES = 60
MAX_FILE = 40_000  # characters
MAX_TOTAL = 200_000


def read(paths: dict[str, str]) -> dict[str, str]:
    """Returns the text of each file in `paths` that exists, under the same name."""
    files: dict[str, str] = {}
    for name, path in list(paths.items())[:MAX_FILES]:
        room = MAX_TOTAL - sum(map(len, files.values()))
        if text := _text(path, min(MAX_FILE, room)):
            files[name] = text
    return files


def markdown_in(folder: str, prefix: str) -> dict[str, str]:
    """Returns the paths of the Markdown files below `folder`. Their names have `prefix` in place of the folder."""
    paths = (os.path.join(inner, name) for inner, _, names in os.walk(folder) for name in names if name.endswith(".md"))
    return {prefix + path.removeprefix(folder): path for path in sorted(paths)}


def _text(path: str, limit: int) -> str:
    # A cloned repository could link CLAUDE.md to any file of the user's.
    if not os.path.isfile(path) or not os.path.realpath(path).endswith(".md"):
        return ""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            text = file.read(limit)
    except OSError:
        return ""
    return text if len(text) < limit else text.rpartition("\n")[0]  # half a secret might escape redaction
