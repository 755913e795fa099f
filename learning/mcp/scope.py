"""Which project a tool call is about. The server is not told the agent's folder."""

from rest_framework import serializers

from learning.mcp.json_rpc import Json
from sessions_app.api.serializers import Serializer
from sessions_app.common.errors import UserError
from sessions_app.models import Project, User
from sessions_app.projects.finding import named_project, project_for_folder


def text_argument(description: str) -> serializers.CharField:
    return serializers.CharField(default="", allow_blank=True, max_length=4000, help_text=description)


class InProject(Serializer):
    project = text_argument("The project's name, as the briefing gives it.")
    cwd = text_argument("Your working directory, if you do not know the project's name.")


def project_of(user: User, given: Json, required: bool = False) -> Project | None:
    """Returns the project that the arguments name. Raises UserError if it is unknown, or missing though `required`."""
    if not (given["project"] or given["cwd"] or required):
        return None
    if project := named_project(user, given["project"]) or project_for_folder(user, given["cwd"]):
        return project
    known = ", ".join(Project.objects.visible_to(user).values_list("slug", flat=True)[:30])
    raise UserError(f"Give the `project` or the `cwd` of a known project. There are: {known or 'none yet'}.")
