"""Reading the words of one command: its program, its options and its operands."""

from collections.abc import Iterator

GIT_VALUE_OPTIONS = "-C -c --git-dir --work-tree"  # git's options before the subcommand that take a value


def program(word: str) -> str:
    """Return the name of a program, without its folder."""
    return word.rpartition("/")[2].rpartition("\\")[2].removesuffix(".exe")


def with_previous(words: list[str]) -> Iterator[tuple[str, str]]:
    """Yield `(previous, word)` for each word. The first word's `previous` is empty."""
    return zip(["", *words], words, strict=False)


def split_options(words: list[str], value_options: str) -> tuple[list[str], list[str]]:
    """Return the leading options, and the words after them.

    `value_options` names the options that take a value, such as "-u --user". Their values are in neither list.
    """
    options = []
    index = 0
    while index < len(words) and words[index].startswith("-"):
        options.append(words[index])
        is_pipefail = words[index + 1 : index + 2] == ["pipefail"]  # as in `bash -euo pipefail`
        index += 2 if words[index] in value_options.split() or is_pipefail else 1
    return options, words[index:]


def operands(words: list[str], value_options: str = "") -> list[str]:
    """Return the words that are neither options nor their values, nor empty as in `sed -i ''`."""
    end_of_options = words.index("--") if "--" in words else len(words)
    found = [
        word
        for previous, word in with_previous(words[:end_of_options])
        if not word.startswith("-") and previous not in value_options.split()
    ]
    return [word for word in found + words[end_of_options + 1 :] if word]


def is_short_options(word: str) -> bool:
    """Return whether a word is one or more short options, such as `-r` or `-rf`."""
    return word.startswith("-") and not word.startswith("--")
