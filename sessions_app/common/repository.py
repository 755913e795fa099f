"""Which repository a folder belongs to, read from git's own files: running git would cost a hook too much."""

from __future__ import annotations

import os

_WORKTREE_FOLDERS = ("/.claude/worktrees/", "/.worktrees/", "/.worktree/", "-worktrees/", ".worktrees/")
_BRANCH_PREFIXES = ("feature", "feat", "fix", "bugfix", "hotfix", "chore", "release", "claude", "codex")


def resolve(cwd: str) -> dict[str, str]:
    """`root` (this worktree), `main` (the main worktree), `remote` (normalised) and `branch`.

    A folder in no repository is its own root. So is one that is gone, as most of an old history's are;
    if its name shows that it was a worktree, it still joins its repository.
    """
    cwd = normalise_folder(cwd)
    if os.path.isdir(cwd):
        return _on_disk(cwd) or {"root": cwd, "main": cwd, "remote": "", "branch": ""}
    slashed = cwd.replace("\\", "/")
    main = next((cwd[: slashed.index(mark)] for mark in _WORKTREE_FOLDERS if mark in slashed), cwd)
    found = _on_disk(main)
    if not found or found["root"] == os.path.expanduser("~"):  # a home kept in git does not own every lost folder
        return {"root": cwd, "main": main, "remote": "", "branch": ""}
    return found | {"root": found["root"] if main == cwd else cwd, "branch": ""}


def copy_keys(place: dict[str, str]) -> list[str]:
    """The keys for what is saved about a repository, freshest first. A new remote or a move leaves one unchanged."""
    return [key for key in (place["remote"], clone_stamp(place["main"]), place["main"]) if key]


def clone_stamp(main: str) -> str:
    """A name for this very clone, which outlives moving it or changing its remote. Empty outside git.

    It is the inode and time of something that git makes with a repository and then leaves alone.
    """
    for name in ("description", "objects/info") if os.path.isabs(main) else ():
        try:
            status = os.stat(os.path.join(_git_folder(main), name))
        except (OSError, ValueError):
            continue
        return f"{status.st_ino:x}-{status.st_mtime_ns:x}"
    return ""


def cloned_from(main: str) -> str:
    """The main worktree of the repository on this machine that `main` has for its origin, or nothing."""
    url = _remote_url(_read(os.path.join(_git_folder(main), "config"))).removeprefix("file://")
    source = os.path.realpath(os.path.join(main, url)).removesuffix("/.git")
    return resolve(source)["main"] if url and clone_stamp(source) else ""


def worktrees(main: str) -> list[str]:
    """The folders of the repository's other worktrees."""
    folder = os.path.join(_git_folder(main), "worktrees")
    records = [os.path.join(folder, name) for name in os.listdir(folder)] if os.path.isdir(folder) else []
    links = [(record, _read(os.path.join(record, "gitdir"))) for record in records]
    return [os.path.dirname(os.path.normpath(os.path.join(record, link))) for record, link in links if link]


def normalise_folder(folder: str) -> str:
    """`C:/shop/` and `c:\\shop` are both `c:\\shop`, and `/shop/` is `/shop`."""
    if folder[1:3] in (":\\", ":/"):
        return folder[0].lower() + folder[1:].replace("/", "\\").rstrip("\\")
    return folder.rstrip("/") or folder


def is_within(folder: str, top: str) -> bool:
    """Whether `folder` is `top` or lies below it."""
    folder, top = normalise_folder(folder), normalise_folder(top).rstrip("/")
    return folder == top or folder.startswith((top + "/", top + "\\"))


def worktree_home(folder: str) -> tuple[str, str]:
    """For a folder such as `/a/worktrees/shop/issue-57`: the repository's name, and `/a/worktrees/shop`.

    Both are empty for a folder of any other shape.
    """
    parts = folder.replace("\\", "/").split("/")
    for at, part in enumerate(parts[:-2]):
        if part.lstrip(".") in ("worktrees", "wt") or parts[at - 1 : at + 1] == ["conductor", "workspaces"]:
            if parts[at - 1] == ".codex":  # ~/.codex/worktrees/1f3a/shop
                return parts[at + 2], ""
            if parts[at + 1] not in _BRANCH_PREFIXES:
                return parts[at + 1], folder[: len("/".join(parts[: at + 2]))]
    return "", ""


def find_root(folder: str) -> str:
    """The top of the worktree that holds `folder`, or nothing."""
    while os.path.isabs(folder):
        if os.path.exists(os.path.join(folder, ".git")):
            return folder
        folder, name = os.path.split(folder)
        if not name:
            break
    return ""


def relative_path(path: str, root: str) -> str:
    """`path` as the repository names it, whichever worktree inside `root` it lies in; nothing if outside."""
    path, root = path.replace("\\", "/"), root.replace("\\", "/").rstrip("/") + "/"
    if path[: len(root)].lower() == root.lower() and len(root) > 1:
        path = path[len(root) :]
    elif path.startswith(("/", "~")) or path[1:2] == ":":
        return ""
    path = os.path.normpath(path)
    for mark in _WORKTREE_FOLDERS[:3]:
        if path.startswith(mark[1:]):
            path = path[len(mark) - 1 :].partition("/")[2]
    return "" if path in (".", "..") or path.startswith("../") or len(path) > 500 else path


def normalise_remote(url: str) -> str:
    """`git@Host:a/b.git` and `https://user:secret@host/a/b` are both `host/a/b`. A local path is no remote."""
    scheme, separator, rest = url.strip().partition("://")
    if not separator:
        rest = scheme.replace(":", "/", 1) if ":" in scheme.partition("/")[0] else scheme
    host, _, path = rest.partition("/")
    host = host.rpartition("@")[2].partition(":")[0]
    path = path.partition("?")[0].strip("/").removesuffix(".git")
    return f"{host}/{path}".lower() if host.strip(".~") and path else ""


def _on_disk(folder: str) -> dict[str, str] | None:
    if not (root := find_root(folder)):
        return None
    git = os.path.join(root, ".git")
    if os.path.isfile(git):
        git = os.path.join(root, _read(git).removeprefix("gitdir:").strip())
    common = os.path.realpath(os.path.join(git, _read(os.path.join(git, "commondir"))))
    head = _read(os.path.join(git, "HEAD"))
    return {
        "root": root,
        "main": common.removesuffix("/.git"),
        "remote": normalise_remote(_remote_url(_read(os.path.join(common, "config")))),
        "branch": head.removeprefix("ref: refs/heads/") if head.startswith("ref: refs/heads/") else "",
    }


def _git_folder(main: str) -> str:
    """A bare repository and a submodule have their git folder for `main`."""
    return main if os.path.isfile(os.path.join(main, "HEAD")) else os.path.join(main, ".git")


def _remote_url(config: str) -> str:
    section, urls = "", dict[str, str]()
    for line in map(str.strip, config.splitlines()):
        name, _, value = line.partition("=")
        if line.startswith("["):
            section = line
        elif section.startswith("[remote ") and name.strip() == "url":
            urls.setdefault(section, value.strip().strip('"'))
    return urls.get('[remote "origin"]') or next(iter(urls.values()), "")


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read().strip()
    except OSError:
        return ""
