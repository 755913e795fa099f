"""Every error is `{"detail": "the cause"}`."""

import logging
from collections.abc import Iterator
from typing import Any

from django.core.exceptions import ObjectDoesNotExist
from django.db import InterfaceError, OperationalError
from rest_framework import serializers
from rest_framework.response import Response


class Error(serializers.Serializer[Any]):
    detail = serializers.CharField()


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    from rest_framework.views import exception_handler  # which loads this module

    if isinstance(error, ObjectDoesNotExist):
        return Response({"detail": str(error)}, 404)
    if isinstance(error, OperationalError | InterfaceError):
        logging.getLogger(__name__).error("The database could not be used: %s", error)
        detail = f"The database could not be used, and nothing was stored: {str(error).partition(chr(10))[0]}"
        return Response({"detail": detail}, 503, headers={"Retry-After": "5"})
    response = exception_handler(error, context)
    if response is not None and isinstance(error, serializers.ValidationError):
        response.data = {"detail": " ".join(list(_causes(error.detail))[:10])}
    return response


def _causes(detail: Any, field: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _causes(inner, field if name == "non_field_errors" else f"{field}.{name}".lstrip("."))
    elif isinstance(detail, list):
        for number, inner in enumerate(detail):
            yield from _causes(inner, field if isinstance(inner, str) else f"{field}[{number}]")
    else:
        yield f"{field}: {detail}" if field else str(detail)
