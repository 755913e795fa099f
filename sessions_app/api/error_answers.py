"""Turns exceptions into answers. Every error is `{"detail": "the cause"}`."""

import logging
from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.core.exceptions import ObjectDoesNotExist
from django.db import InterfaceError, OperationalError
from rest_framework import serializers
from rest_framework.response import Response

from sessions_app.common.errors import NotAllowedError, UserError

BAD_INPUT = (UserError, serializers.ValidationError, ObjectDoesNotExist)  # the errors that a caller can correct
MAX_CAUSES = 10

logger = logging.getLogger(__name__)


class Error(serializers.Serializer[Any]):
    detail = serializers.CharField()


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    """Returns the answer to an expected error. For any other it returns None, so Django logs it and answers 500."""
    from rest_framework.views import exception_handler  # imported late, since that module imports this one

    if isinstance(error, ObjectDoesNotExist):
        return Response({"detail": explain(error)}, 404)
    if isinstance(error, BAD_INPUT):
        return Response({"detail": explain(error)}, 403 if isinstance(error, NotAllowedError) else 400)
    if isinstance(error, OperationalError | InterfaceError):
        logger.error("The database could not be used: %s", error)
        cause = str(error).partition("\n")[0]
        detail = f"The database could not be used, and nothing was stored: {cause}"
        return Response({"detail": detail}, 503, headers={"Retry-After": "5"})
    return exception_handler(error, context)


def explain(error: Exception) -> str:
    """Returns what to tell the caller about one of the `BAD_INPUT` errors."""
    if isinstance(error, serializers.ValidationError):
        return " ".join(islice(_causes(error.detail), MAX_CAUSES))
    return str(error)


def _causes(detail: Any, field: str = "") -> Iterator[str]:
    """Yields each message of a serializer's nested errors after its field's path, as in `events[2].role: …`."""
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _causes(inner, field if name == "non_field_errors" else f"{field}.{name}".lstrip("."))
    elif isinstance(detail, list):
        for number, inner in enumerate(detail):
            yield from _causes(inner, field if isinstance(inner, str) else f"{field}[{number}]")
    else:
        yield f"{field}: {detail}" if field else str(detail)
