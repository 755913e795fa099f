"""The admin, arranged by what people come to it for."""

from functools import wraps
from typing import Any

from django.contrib import admin
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.core.exceptions import BadRequest
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.utils import timezone
from django_celery_beat.models import CrontabSchedule, IntervalSchedule, PeriodicTask

from learning.admin import accounts, memories, projects, sessions
from learning.admin.base import time_column
from learning.models.feedback import Feedback
from learning.models.memories import Memory
from learning.models.quality import QualityAnchor
from learning.models.summaries import Summary
from learning.views.base import as_id
from sessions_app.api.auth import user_of
from sessions_app.models import Device, Project, Session, User


class TimingAdmin(admin.ModelAdmin[Any]):
    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Never: deleting an interval or a crontab deletes the tasks that run by it."""
        return False


class ScheduleAdmin(TimingAdmin):
    """Replaces beat's own admin, which needs inline scripts, and a broker to run a task from the web process."""

    list_display = ["name", "enabled", "interval", "crontab", time_column("last_run_at", "Last run")]
    list_select_related = ["interval", "crontab"]
    fields = ["name", "task", "enabled", "interval", "crontab", "last_run_at"]
    readonly_fields = ["task", "last_run_at"]

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


# Each section's models, with their titles and admins
SECTIONS: dict[str, dict[Any, tuple[str, type[admin.ModelAdmin[Any]]]]] = {
    "Curation": {
        Memory: ("Memories", memories.MemoryAdmin),
        Feedback: ("Feedback", sessions.FeedbackAdmin),
        Session: ("Sessions", sessions.SessionAdmin),
        QualityAnchor: ("Quality anchors", sessions.QualityAnchorAdmin),
        Summary: ("Summaries", sessions.SummaryAdmin),
    },
    "Setup": {
        Project: ("Projects", projects.ProjectAdmin),
        Device: ("Devices", accounts.DeviceAdmin),
        User: ("Users and digests", accounts.UserAdmin),
    },
    "Schedules": {
        PeriodicTask: ("Periodic tasks", ScheduleAdmin),
        IntervalSchedule: ("Intervals", TimingAdmin),
        CrontabSchedule: ("Crontabs", TimingAdmin),
    },
}


class CurationSite(admin.AdminSite):
    site_header = site_title = "Toldonce admin"
    enable_nav_sidebar = False
    index_title = "Curate in bulk"

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        allowed = {one["model"]: one for app in super().get_app_list(request) for one in app["models"]}
        sections = [
            {
                "name": section,
                "app_label": section.lower(),
                "app_url": "/admin/",
                "models": [allowed[model] | {"name": name} for model, (name, _) in models.items() if model in allowed],
            }
            for section, models in SECTIONS.items()
        ]
        return [section for section in sections if section["models"]]

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        """Wrap each of the admin's views, to check the chosen ids and to show times in the user's zone."""

        @wraps(view)
        def wrapper(request: HttpRequest, *args: Any, **options: Any) -> Any:
            if not all(map(as_id, request.POST.getlist(ACTION_CHECKBOX_NAME))):  # Django would raise a ValueError
                raise BadRequest("A chosen row's id is not a number.")
            with timezone.override(user_of(request).zone):
                response = view(request, *args, **options)
                return response.render() if isinstance(response, TemplateResponse) else response

        return super().admin_view(wrapper, cacheable)


site = CurationSite()
for models in SECTIONS.values():
    for model, (_, model_admin) in models.items():
        site.register(model, model_admin)
