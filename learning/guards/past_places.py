"""Which worktree a past call worked in. The folders may be gone, so this goes by their paths alone."""

import re
from collections.abc import Iterable

from django.conf import settings

from sessions_app.common.shell.folders import Surroundings

# The `/.worktrees/fix` of `/shop/.worktrees/fix/src`, and the `-worktrees/fix` of `/shop-worktrees/fix`.
_WORKTREE = re.compile(r"(/\.claude/|/\.?|[-.])worktrees/[^/]+")


class PastPlaces(Surroundings):
    """The surroundings of a past session, whose project is known to have had worktrees at `roots`."""

    def __init__(self, cwd: str, root: str, roots: Iterable[str], everywhere: bool) -> None:
        super().__init__(cwd.replace("\\", "/"), root.replace("\\", "/"), wrappers=settings.GUARD_WRAPPERS)
        self.everywhere = everywhere  # the guard acts outside the project too
        self._roots = sorted({self.root, *(one.replace("\\", "/") for one in roots if one)}, key=len, reverse=True)

    def known_worktree(self, folder: str) -> str:
        """Return the top of the project's worktree that holds `folder`, or "" if it seems to be in none."""
        folder = folder.replace("\\", "/")
        for root in self._roots:
            if folder.startswith(root) and (named := _WORKTREE.match(folder, len(root))):
                return folder[: named.end()]
            if f"{folder}/".startswith(f"{root}/"):
                return root
        # Where an earlier call left the shell is not recorded, so `cd ..` may have led back into the worktree.
        return self.root if folder == self.cwd or self.root.startswith(f"{folder}/") else ""

    def worktree(self, folder: str) -> str:
        return self.known_worktree(folder) or folder

    def judged_in(self, folder: str) -> str:
        """Return the worktree in which the guard judges what is done in `folder`, or "" if it does not act there."""
        return self.known_worktree(folder) or (self.root if self.everywhere else "")

    def belongs_to(self, root: str, folder: str) -> bool:
        return self.judged_in(folder) == root
