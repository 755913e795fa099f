"""The admin, arranged by what people come to it for."""

from functools import wraps
from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.utils import timezone
from django_celery_beat.models import CrontabSchedule, IntervalSchedule, PeriodicTask

from learning.admin import memories, sessions, setup
from learning.admin.base import user_of
from learning.models.feedback import Feedback
from learning.models.memories import Memory
from learning.models.quality import QualityAnchor
from learning.models.summaries import Summary
from sessions_app.models import Device, Project, Session, User

SECTIONS: dict[str, dict[Any, tuple[str, type[admin.ModelAdmin[Any]]]]] = {
    "Curation": {
        Memory: ("Memories", memories.MemoryAdmin),
        Feedback: ("Feedback", sessions.FeedbackAdmin),
        Session: ("Sessions", sessions.SessionAdmin),
        QualityAnchor: ("Quality anchors", sessions.QualityAnchorAdmin),
        Summary: ("Summaries", sessions.SummaryAdmin),
    },
    "Setup": {
        Project: ("Projects", setup.ProjectAdmin),
        Device: ("Devices", setup.DeviceAdmin),
        User: ("Users and digests", setup.UserAdmin),
    },
    "Schedules": {
        PeriodicTask: ("Periodic tasks", setup.ScheduleAdmin),
        IntervalSchedule: ("Intervals", admin.ModelAdmin),
        CrontabSchedule: ("Crontabs", admin.ModelAdmin),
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
        @wraps(view)
        def in_own_zone(request: HttpRequest, *args: Any, **options: Any) -> Any:
            with timezone.override(user_of(request).zone):
                response = view(request, *args, **options)
                return response.render() if isinstance(response, TemplateResponse) else response

        return super().admin_view(in_own_zone, cacheable)


site = CurationSite()
for models in SECTIONS.values():
    for model, (_, model_admin) in models.items():
        site.register(model, model_admin)
