"""Merging and ignoring projects."""

from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse

from learning.admin.base import OwnedAdmin, ReadOnlyInline, for_each
from sessions_app.models import Location, Project
from sessions_app.projects.ignored import is_ignored, set_ignored


class LocationInline(ReadOnlyInline[Location]):
    model = Location
    fields = ["address"]


class ProjectAdmin(OwnedAdmin[Project]):
    list_display = ["slug", "remote", "size", "kept"]
    search_fields = ["slug", "remote"]
    fields = ["slug", "name", "remote", "kept"]
    inlines = [LocationInline]
    actions = [
        "merge",
        for_each("ignore", "Ignore new sessions", partial(set_ignored, ignored=True)),
        for_each("heed", "Stop ignoring", partial(set_ignored, ignored=False)),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Project]:
        return super().get_queryset(request).annotate(size=Count("sessions")).order_by("slug")

    @admin.display(description="Sessions", ordering="size")
    def size(self, project: Any) -> int:
        return int(project.size)

    @admin.display(description="New sessions are kept", boolean=True, ordering="ignored")
    def kept(self, project: Project) -> bool:
        return not is_ignored(project)

    def view_on_site(self, project: Project) -> str:
        return reverse("project", args=[project.slug])

    @admin.action(description="Merge two, into the larger…")
    def merge(self, request: HttpRequest, projects: QuerySet[Project]) -> HttpResponse | None:
        if len(projects) != 2:
            messages.error(request, "Choose two projects to merge.")
            return None
        smaller, larger = sorted(projects, key=self.size)
        return HttpResponseRedirect(reverse("merge-projects", args=[larger.slug], query={"other": smaller.slug}))
