"""What all routes share: checking input, and describing themselves in OpenAPI."""

from collections.abc import Callable
from typing import Any, TypeVar

from drf_spectacular.utils import extend_schema
from rest_framework import serializers

from sessions_app.api.errors import Error
from sessions_app.projects.finding import Place

View = TypeVar("View", bound=Callable[..., Any])


class Serializer(serializers.Serializer[Any]):
    @classmethod
    def checked(cls, data: Any) -> dict[str, Any]:
        """The validated values; otherwise a 400 that names the field."""
        serializer = cls(data=data)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)


class Page(Serializer):
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=50)
    offset = serializers.IntegerField(min_value=0, max_value=10**9, default=0)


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

    @staticmethod
    def place(given: dict[str, Any]) -> Place:
        root = given["root"] or given["cwd"]
        known_by = {name: given[name] for name in ("remote", "machine", "clone", "first_commit", "cloned_from")}
        return Place(given["cwd"], root, given["main"] or root, **known_by)


def route(answer: Any, query: type[Serializer] | None = None, body: Any = None, **more: Any) -> Callable[[View], View]:
    responses = {200: answer, "4XX": Error, 503: Error}
    return extend_schema(parameters=[query] if query else [], request=body, responses=responses, **more)
