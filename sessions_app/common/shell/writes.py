"""The files that a command changes, as far as its words say."""

import os
from itertools import takewhile
from typing import NamedTuple

from sessions_app.common.shell.folders import WorkingFolder
from sessions_app.common.shell.syntax import Command
from sessions_app.common.shell.words import (
    GIT_VALUE_OPTIONS,
    is_short_options,
    operands,
    program,
    split_options,
    with_previous,
)

_REMOVE = ("rm", "rmdir", "unlink")
# In the next three tables, each program has its options that take a value.
_WRITE = {"tee": "", "touch": "-d -r -t", "truncate": "-s -r --size"}  # these change every operand
_COPY = {"cp": "-S -t", "mv": "-S -t", "ln": "-S -t", "install": "-m -o -g -t", "rsync": "-e --exclude --include"}
_IN_PLACE = {"sed": "-e -f --expression --file", "gsed": "-e -f --expression --file", "perl": "-e -E", "ruby": "-e"}
_POWERSHELL_NAMES = {"remove-item": "rm", "copy-item": "cp", "move-item": "mv"}
_POWERSHELL_WRITE = ("set-content", "add-content", "clear-content", "out-file", "new-item")
FILE_CHANGING_PROGRAMS = (*_WRITE, *_REMOVE, *_COPY, *_IN_PLACE, *_POWERSHELL_NAMES, *_POWERSHELL_WRITE)
# Every line that changes a file holds one of these texts, once the line is in lower case.
SIGNS_OF_CHANGE = (">", "of=", "inplace", *FILE_CHANGING_PROGRAMS)


class FileChange(NamedTuple):
    path: str
    recursive: bool = False  # if the path is a folder, everything inside it changes too
    text: str = ""  # what a here-document, `echo` or `printf` writes to the file
    appends: bool = False  # whether `text` is added to the file's end, rather than replacing the file


def printed_by(command: Command) -> str:
    """Return the text that a command prints, as far as the line shows it."""
    name = program(command.words[0]) if command.words else ""
    arguments = command.words[1:]
    if name in ("cat", "tee"):
        return "".join(command.inputs)
    if name == "echo":
        options = list(takewhile(lambda word: word in ("-n", "-e", "-ne", "-en"), arguments))
        text = " ".join(arguments[len(options) :]) + ("" if "n" in "".join(options) else "\n")
        return text.replace("\\n", "\n") if "e" in "".join(options) else text
    if name == "printf" and arguments:
        template, *values = arguments
        first, *rest = template.replace("\\n", "\n").split("%s")
        text = ""
        while rest and values:  # the template is used again until the values run out
            text += first + "".join((values.pop(0) if values else "") + part for part in rest)
        return text or first
    return ""


def changed_by(words: list[str], folder: WorkingFolder) -> list[FileChange]:
    """Return the changes that a command makes. A relative path is relative to `folder`."""
    name = program(words[0])
    name = _POWERSHELL_NAMES.get(name.lower(), name)
    arguments = words[1:]
    if name == "git":
        _, git_words = split_options(arguments, GIT_VALUE_OPTIONS)
        leaves_files = {"--cached", "-n", "--dry-run"} & set(git_words)
        return changed_by(git_words, folder) if git_words[:1] in (["rm"], ["mv"]) and not leaves_files else []
    if name in _REMOVE:
        return [FileChange(path, recursive=True) for path in folder.expand(operands(arguments))]
    if name in _COPY:
        return _changed_by_copying(name, arguments, folder)
    return [FileChange(path) for path in folder.expand(_files_written(name, arguments))]


def _files_written(name: str, arguments: list[str]) -> list[str]:
    if name in _WRITE:
        return operands(arguments, _WRITE[name])
    if name in _IN_PLACE and any(map(_is_in_place_option, arguments)):
        files = operands(arguments, _IN_PLACE[name])
        script_is_an_option = any(word.partition("=")[0] in _IN_PLACE[name].split() for word in arguments)
        return files if script_is_an_option else files[1:]
    if name in ("awk", "gawk") and "inplace" in arguments:
        files = operands(arguments, "-i -v -F -f")
        return files if "-f" in arguments else files[1:]  # without -f, the first operand is the script
    if name.lower() in _POWERSHELL_WRITE:
        return operands(arguments, "-Value -Encoding -ItemType")[:1]
    if name == "dd":
        return [word.removeprefix("of=") for word in arguments if word.startswith("of=")]
    return []


def _is_in_place_option(word: str) -> bool:
    """Return whether a word is `--in-place` or holds `-i`, as `-pi.bak` does and Perl's `-Mstrict` does not."""
    if not is_short_options(word):
        return word.startswith("--in-place")
    return not word.startswith(("-M", "-I")) and "i" in word.partition(".")[0]


def _changed_by_copying(name: str, arguments: list[str], folder: WorkingFolder) -> list[FileChange]:
    """Return the copies that `cp` or a program like it makes, and for `mv` the sources too."""
    sources = folder.expand(operands(arguments, _COPY[name]))
    target = _target_folder_option(name, arguments)
    if target:
        is_into_folder = True
    elif len(sources) >= 2:
        target = sources.pop()
        is_into_folder = len(sources) > 1 or target.endswith(("/", ".")) or folder.has_folder(target)
    else:
        return []
    copies = [target]
    if is_into_folder:
        copies = [os.path.join(target, os.path.basename(source.rstrip("/"))) for source in sources]
    copies_folders = name == "cp" and any(is_short_options(word) and set(word) & set("rRa") for word in arguments)
    # `cp -r a/. b` adds to the folder b, and does not replace it.
    changes = [FileChange(path, recursive=copies_folders and not path.endswith(".")) for path in copies]
    if name == "mv":
        changes += [FileChange(source, recursive=True) for source in sources]
    return changes


def _target_folder_option(name: str, arguments: list[str]) -> str:
    """Return the value of `-t` or `--target-directory`, or "" if neither is given."""
    for previous, word in with_previous(arguments):
        if previous == "-t" and name != "rsync":  # rsync's -t keeps the files' times
            return word
        if word.startswith("--target-directory="):
            return word.partition("=")[2]
    return ""
