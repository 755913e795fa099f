"""Which repository a folder belongs to, read from git's own files: running git would cost a hook too much."""

from __future__ import annotations

import os

_WORKTREE_FOLDERS = ("/.claude/worktrees/", "/.worktrees/", "/.worktree/", "-worktrees/", ".worktrees/")


def resolve(cwd: str) -> dict[str, str]:
    """`root` (this worktree), `main` (the main worktree), `remote` (normalised) and `branch`.

    A folder in no repository is its own root. So is one that is gone, as most of an old history's are;
    if its name shows that it was a worktree, it still joins its repository.
    """
    cwd = cwd.rstrip("/") or cwd
    if not os.path.isabs(cwd) or os.path.isdir(cwd):
        return _on_disk(cwd) or {"root": cwd, "main": cwd, "remote": "", "branch": ""}
    main = next((cwd.partition(mark)[0] for mark in _WORKTREE_FOLDERS if mark in cwd), cwd)
    found = _on_disk(main)
    if not found or found["root"] == os.path.expanduser("~"):  # a home kept in git does not own every lost folder
        return {"root": cwd, "main": main, "remote": "", "branch": ""}
    return found | {"root": found["root"] if main == cwd else cwd, "branch": ""}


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
