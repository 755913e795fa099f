"""Admins that show each user only their own rows, superusers included."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.contrib import admin, messages
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.contenttypes.models import ContentType
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html

from learning.text.formatting import counted, moment
from learning.views.base import turn_url
from sessions_app.api.auth import user_of
from sessions_app.common.errors import UserError

M = TypeVar("M", bound=Model)


class OwnedAdmin(admin.ModelAdmin[M]):
    """Lists the user's own rows. Only its actions change them, unless it is `editable`."""

    owner_field = "owner"
    editable = False
    list_per_page = 50
    show_facets = admin.ShowFacets.NEVER

    def get_queryset(self, request: HttpRequest) -> QuerySet[M]:
        return super().get_queryset(request).filter(**{self.owner_field: request.user})

    def has_module_permission(self, request: HttpRequest) -> bool:
        return True

    def has_view_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return self.editable

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        """Never: deleting here would leave behind what was learned. The dashboard has Forget for that."""
        return False

    def log_change(self, request: HttpRequest, obj: M, message: Any) -> LogEntry:
        """Log an edit without the row's text, which must not outlive a forgotten session."""
        return LogEntry.objects.create(
            user=user_of(request),
            content_type=ContentType.objects.get_for_model(obj),
            object_id=str(obj.pk),
            object_repr=f"{self.opts.verbose_name} {obj.pk}",
            action_flag=CHANGE,
            change_message="Edited",
        )


class ReadOnlyInline(admin.TabularInline[M, Any]):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission


def for_each(name: str, description: str, do: Callable[[Any], object]) -> Callable[..., None]:
    """Return an action that calls `do` on each chosen row. A UserError is shown, and leaves that row as it was."""

    @admin.action(description=description)
    def action(model_admin: admin.ModelAdmin[Any], request: HttpRequest, rows: QuerySet[Any]) -> None:
        done = 0
        for row in rows:
            try:
                do(row)
                done += 1
            except UserError as error:
                messages.error(request, str(error))
        if done:
            count = counted(done, str(model_admin.opts.verbose_name), str(model_admin.opts.verbose_name_plural))
            messages.success(request, f"{description}: done for {count}.")

    action.__name__ = name
    return action


def time_column(field: str, heading: str) -> Callable[[Any], str]:
    """Return a column that shows a time as the dashboard does. Django's own wording is twice as wide."""

    @admin.display(description=heading, ordering=field)
    def time(row: Model) -> str:
        when = getattr(row, field)
        return moment(when) if when else "-"

    return time


def session_link(sid: str, uuid: str = "", text: str = "Read the session") -> str:
    return format_html('<a href="{}">{}</a>', turn_url(sid, uuid), text)
