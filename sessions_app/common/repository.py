"""Which repository a folder belongs to, read from git's own files: running git would cost a hook too much."""

import os
from typing import NamedTuple, TypedDict

from sessions_app.common import reftable
from sessions_app.common.remotes import read_text, remote_of, remote_url

# Branches that are no one piece of work. The first two stand for no branch, or a detached HEAD.
TRUNKS = ("", "HEAD", "main", "master", "trunk", "develop", "dev")
_WORKTREES_INSIDE = ("/.claude/worktrees/", "/.worktrees/", "/.worktree/")  # shop/.worktrees/issue-57
_WORKTREES_BESIDE = ("-worktrees/", ".worktrees/")  # shop-worktrees/issue-57
_BRANCH_PREFIXES = ("feature", "feat", "fix", "bugfix", "hotfix", "chore", "release", "claude", "codex")
_MAX_PATH_LENGTH = 500


class Repository(TypedDict):
    """What git's files say about a folder."""

    root: str  # the top of the worktree that holds the folder
    main: str  # the top of the main worktree
    remote: str  # see `remotes.normalise_remote`
    branch: str


class WorktreeHint(NamedTuple):
    """What a path such as `/a/worktrees/shop/issue-57` says about its repository."""

    repository_name: str = ""  # shop
    parent: str = ""  # /a/worktrees/shop, which holds the repository's other worktrees too


def resolve(cwd: str) -> Repository:
    """Return the repository that holds `cwd`.

    A folder in no repository is its own root. So is a deleted folder, as most of an old history's are, unless a
    repository still lies above it or its path shows whose worktree it was.
    """
    cwd = normalise_folder(cwd)
    if os.path.isdir(cwd):
        return _read_repository(cwd) or Repository(root=cwd, main=cwd, remote="", branch="")
    main = _main_worktree_by_path(cwd)
    found = _read_repository(main)
    if not found or found["root"] == os.path.expanduser("~"):  # a home kept in git does not own every deleted folder
        return Repository(root=cwd, main=main, remote="", branch="")
    root = found["root"] if main == cwd else cwd
    return Repository(root=root, main=found["main"], remote=found["remote"], branch="")


def clone_stamp(main: str) -> str:
    """Return an id for this clone that survives moving it or changing its remote, or "" outside git.

    The id is the inode and time of a file that git creates with a repository and then leaves alone.
    """
    if not os.path.isabs(main):
        return ""
    for name in ("description", "objects/info"):
        try:
            status = os.stat(os.path.join(_git_folder(main), name))
        except (OSError, ValueError):
            continue
        return f"{status.st_ino:x}-{status.st_mtime_ns:x}"
    return ""


def cloned_from(main: str) -> str:
    """Return the folder on this machine that `main` has as its origin, or "" if the origin is elsewhere."""
    url = remote_url(os.path.join(_git_folder(main), "config")).removeprefix("file://")
    source = os.path.realpath(os.path.join(main, url)).removesuffix("/.git")
    return resolve(source)["main"] if url and clone_stamp(source) else ""


def worktrees(main: str) -> list[str]:
    """Return the folders of the repository's other worktrees."""
    folder = os.path.join(_git_folder(main), "worktrees")
    if not os.path.isdir(folder):
        return []
    found = []
    for name in os.listdir(folder):
        git_file = read_text(os.path.join(folder, name, "gitdir"))  # the worktree's `.git`, maybe as a relative path
        if git_file:
            found.append(os.path.dirname(os.path.normpath(os.path.join(folder, name, git_file))))
    return found


def normalise_folder(folder: str) -> str:
    """Return one spelling of a folder: `c:\\shop` for `C:/shop/`, and `/shop` for `/shop/`."""
    if folder[1:3] in (":\\", ":/"):
        return folder[0].lower() + folder[1:].replace("/", "\\").rstrip("\\")
    return folder.rstrip("/") or folder


def is_within(folder: str, top: str) -> bool:
    """Return whether `folder` is `top` or lies below it."""
    folder = normalise_folder(folder)
    top = normalise_folder(top).rstrip("/")
    return folder == top or folder.startswith((top + "/", top + "\\"))


def worktree_hint(folder: str) -> WorktreeHint:
    """Return what a path says about the repository that it is a worktree of. Most paths say nothing."""
    parts = folder.replace("\\", "/").split("/")
    for at, part in enumerate(parts[:-2]):
        if part.lstrip(".") in ("worktrees", "wt") or (part == "workspaces" and at > 1):  # a container has /workspaces
            if parts[at - 1] == ".codex":  # ~/.codex/worktrees/1f3a/shop
                return WorktreeHint(parts[at + 2])
            if parts[at + 1] not in _BRANCH_PREFIXES:
                parent_length = len("/".join(parts[: at + 2]))
                return WorktreeHint(parts[at + 1], folder[:parent_length])
    return WorktreeHint()


def find_root(folder: str) -> str:
    """Return the top of the worktree that holds `folder`, or "" outside git."""
    while os.path.isabs(folder):
        if os.path.exists(os.path.join(folder, ".git")):
            return folder
        folder, name = os.path.split(folder)
        if not name:
            break
    return ""


def relative_path(path: str, root: str) -> str:
    """Return `path` relative to `root`, or to the worktree inside `root` that holds it. Return "" if it is outside."""
    path = path.replace("\\", "/")
    root = root.replace("\\", "/").rstrip("/") + "/"
    if path[: len(root)].lower() == root.lower() and len(root) > 1:
        path = path[len(root) :]
    elif path.startswith(("/", "~")) or path[1:2] == ":":
        return ""
    path = os.path.normpath(path)
    for mark in _WORKTREES_INSIDE:
        if path.startswith(mark[1:]):
            path = path[len(mark) - 1 :].partition("/")[2]
    return "" if path in (".", "..") or path.startswith("../") or len(path) > _MAX_PATH_LENGTH else path


def _main_worktree_by_path(folder: str) -> str:
    """Return `/shop` for `/shop/.worktrees/a` or `/shop-worktrees/a`, and any other folder unchanged."""
    with_slashes = folder.replace("\\", "/")
    for mark in _WORKTREES_INSIDE + _WORKTREES_BESIDE:
        if mark in with_slashes:
            return folder[: with_slashes.index(mark)]
    return folder


def _read_repository(folder: str) -> Repository | None:
    root = find_root(folder)
    if not root:
        return None
    git = os.path.join(root, ".git")
    if os.path.isfile(git):  # in a linked worktree or a submodule, it names the git folder
        git = os.path.join(root, read_text(git).removeprefix("gitdir:").strip())
    common = os.path.realpath(os.path.join(git, read_text(os.path.join(git, "commondir"))))
    head = read_text(os.path.join(git, "HEAD")).removeprefix("ref: ")
    if head == "refs/heads/.invalid":  # what the file always says when the refs are kept in tables
        head = reftable.head(git)
    return Repository(
        root=root,
        main=common.removesuffix("/.git"),
        remote=remote_of(os.path.join(common, "config")),
        branch=head.removeprefix("refs/heads/") if head.startswith("refs/heads/") else "",
    )


def _git_folder(main: str) -> str:
    """Return the folder with git's files. For a bare repository or a submodule, that is `main` itself."""
    return main if os.path.isfile(os.path.join(main, "HEAD")) else os.path.join(main, ".git")
