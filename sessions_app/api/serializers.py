"""What all routes share: checking input, listing rows, and describing themselves in OpenAPI."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.fields import empty
from rest_framework.response import Response

from sessions_app.api.error_answers import Error
from sessions_app.models import Project, User
from sessions_app.projects.finding import named_project

View = TypeVar("View", bound=Callable[..., Any])


class Serializer(serializers.Serializer[Any]):
    @classmethod
    def checked(cls, data: Any, user: User | None = None) -> dict[str, Any]:
        """Returns the validated values, or raises an error that names the field. A ProjectField needs `user`."""
        serializer = cls(data=data, context={"user": user})
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)


class ProjectField(serializers.CharField):
    """Takes a project's name and gives the project, or None for no name. An unknown name is answered with 404."""

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=1000, **options)

    def run_validation(self, data: Any = empty) -> Project | None:
        name = super().run_validation(data)
        if not name:
            return None
        project = named_project(self.context["user"], name)
        if not project:
            raise Project.DoesNotExist(f"There is no project named {name!r}.")
        return project


class ProjectQuery(Serializer):
    project = ProjectField(default="", allow_blank=True)


class PageQuery(Serializer):
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=50)
    offset = serializers.IntegerField(min_value=0, max_value=10**9, default=0)


class Pagination:
    """Lists rows as `{name: [one page of rows], "total": count}`.

    DRF's own pagination would silently replace a bad `limit`, which a PageQuery refuses.
    """

    def __init__(self, name: str, row_serializer: type[serializers.Serializer[Any]]) -> None:
        self.name = name
        self.row_serializer = row_serializer
        fields = {name: row_serializer(many=True), "total": serializers.IntegerField()}
        self.schema = inline_serializer(f"{name.capitalize()}Page", fields)

    def answer(self, rows: QuerySet[Any], query: Mapping[str, Any]) -> Response:
        """Returns the page of `rows` that a checked PageQuery asks for."""
        page = rows[query["offset"] : query["offset"] + query["limit"]]
        return Response({self.name: self.row_serializer(page, many=True).data, "total": rows.count()})


def optional_text(max_length: int = 1000) -> serializers.CharField:
    return serializers.CharField(default="", allow_blank=True, max_length=max_length)


class PlaceSerializer(Serializer):
    """A folder and its repository, as the client resolved them."""

    # Short enough that PostgreSQL can index them whatever their characters.
    cwd = optional_text(600)
    root = optional_text(600)  # type: ignore[assignment]
    main = optional_text(600)
    remote = optional_text(600)
    machine = optional_text(100)
    clone = optional_text(64)
    first_commit = optional_text(64)
    cloned_from = optional_text(600)


def route(answer: Any, query: type[Serializer] | None = None, body: Any = None, **more: Any) -> Callable[[View], View]:
    """Describes a view in OpenAPI, by the serializers of its answer, its query string and its body."""
    responses = {200: answer, "4XX": Error, 503: Error}
    return extend_schema(parameters=[query] if query else [], request=body, responses=responses, **more)
