"""Projects: which one a folder belongs to, and mapping, merging, ignoring and sharing them."""

from sessions_app.projects.finding import (
    Place,
    ensure_project,
    find_project,
    local_place,
    named_project,
    project_for_folder,
)
from sessions_app.projects.ignoring import set_ignored
from sessions_app.projects.sharing import invite, is_offered, with_shared

__all__ = [
    "Place",
    "ensure_project",
    "find_project",
    "invite",
    "is_offered",
    "local_place",
    "named_project",
    "project_for_folder",
    "set_ignored",
    "with_shared",
]
