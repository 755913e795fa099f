"""The files that a command changes, as far as its words say."""

from __future__ import annotations

import os

from sessions_app.common.shell.commands import program, split_options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sessions_app.common.shell.steps import Folder

GIT_OPTIONS = "-C -c --git-dir --work-tree"  # those before the subcommand that take a value
# Programs that change every operand, and their options that take a value.
_CHANGE = {"tee": "", "touch": "-d -r -t", "truncate": "-s -r --size"}
_REMOVE = ("rm", "rmdir", "unlink")
_COPY = {"cp": "-S -t", "mv": "-S -t", "ln": "-S -t", "install": "-m -o -g -t", "rsync": "-e --exclude --include"}
_IN_PLACE = {"sed": "-e -f --expression --file", "gsed": "-e -f --expression --file", "perl": "-e -E", "ruby": "-e"}
_POWERSHELL = {"remove-item": "rm", "copy-item": "cp", "move-item": "mv"}
_POWERSHELL_WRITES = ("set-content", "add-content", "clear-content", "out-file", "new-item")
# Every line that changes a file holds one of these, in lower case.
SIGNS = (">", "of=", "inplace", *_CHANGE, *_REMOVE, *_COPY, *_IN_PLACE, *_POWERSHELL, *_POWERSHELL_WRITES)


def changed_by(words: list[str], folder: Folder) -> list[tuple[str, bool]]:
    """Each path, as seen from the folder that the command runs in, and whether all that is inside it goes too."""
    name, rest = program(words[0]), words[1:]
    name = _POWERSHELL.get(name.lower(), name)
    if name == "git" and (inner := split_options(rest, GIT_OPTIONS)[1])[:1] in (["rm"], ["mv"]):
        return [] if {"--cached", "-n", "--dry-run"} & set(inner) else changed_by(inner, folder)
    if name in _REMOVE:
        return [(path, True) for path in folder.expand(_operands(rest, ""))]
    if name in _COPY:
        return _copied(name, rest, folder)
    if name in _CHANGE:
        files = _operands(rest, _CHANGE[name])
    elif name in _IN_PLACE:
        files = _edited_in_place(name, rest)
    elif name in ("awk", "gawk") and "inplace" in rest:
        files = _operands(rest, "-i -v -F -f")["-f" not in rest :]
    elif name.lower() in _POWERSHELL_WRITES:
        files = _operands(rest, "-Value -Encoding -ItemType")[:1]
    else:
        files = [word[3:] for word in rest if name == "dd" and word.startswith("of=")]
    return [(file, False) for file in folder.expand(files)]


def _copied(name: str, rest: list[str], folder: Folder) -> list[tuple[str, bool]]:
    sources = folder.expand(_operands(rest, _COPY[name]))
    folders = [word for before, word in zip(["", *rest], rest, strict=False) if before == "-t" and name != "rsync"]
    folders += [word.partition("=")[2] for word in rest if word.startswith("--target-directory=")]
    if not folders and len(sources) < 2:
        return []
    target = folders[0] if folders else sources.pop()
    if folders or len(sources) > 1 or target.endswith(("/", ".")) or folder.has_folder(target):
        targets = [os.path.join(target, os.path.basename(source.rstrip("/"))) for source in sources]
    else:
        targets = [target]
    is_tree = name == "cp" and any(word[:1] == "-" != word[1:2] and set(word) & set("rRa") for word in rest)
    moved = [(source, True) for source in sources if name == "mv"]
    return [(path, is_tree and not path.endswith(".")) for path in targets] + moved


def _edited_in_place(name: str, rest: list[str]) -> list[str]:
    bundles = [word.partition(".")[0] for word in rest if word.startswith("-") and word[1:2] not in ("-", "M", "I")]
    if not (any("i" in bundle for bundle in bundles) or any(word.startswith("--in-place") for word in rest)):
        return []
    operands = _operands(rest, _IN_PLACE[name])
    has_script = any(word.partition("=")[0] in _IN_PLACE[name].split() for word in rest)
    return operands if has_script else operands[1:]


def _operands(words: list[str], with_value: str) -> list[str]:
    """The words that are neither options nor their values. An empty one, as in `sed -i ''`, is left out."""
    end = words.index("--") if "--" in words else len(words)
    pairs = zip(["", *words], words[:end], strict=False)
    found = [word for before, word in pairs if not word.startswith("-") and before not in with_value.split()]
    return [word for word in found + words[end + 1 :] if word]
