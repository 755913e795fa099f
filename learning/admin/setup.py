"""Projects, devices, users and beat's schedules."""

from functools import partial
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin as DjangoUserAdmin
from django.contrib.auth.forms import UserChangeForm
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse

from learning.admin.base import OwnedAdmin, ReadOnlyInline, for_each, user_of
from learning.models.digest import DigestSchedule
from learning.text.formatting import counted
from sessions_app.accounts import tokens
from sessions_app.models import Device, Location, Project, User
from sessions_app.projects.ignoring import set_ignored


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
        return not project.ignored

    def view_on_site(self, project: Project) -> str:
        return reverse("project", args=[project.slug])

    @admin.action(description="Merge two, into the larger…")
    def merge(self, request: HttpRequest, projects: QuerySet[Project]) -> HttpResponse | None:
        if len(chosen := sorted(projects, key=self.size)) != 2:
            messages.error(request, "Choose two projects to merge.")
            return None
        return HttpResponseRedirect(reverse("merge-projects", args=[chosen[1].slug], query={"other": chosen[0].slug}))


class DeviceAdmin(OwnedAdmin[Device]):
    """A superuser sees everyone's, to be able to shut a lost laptop out."""

    list_display = fields = ("name", "owner", "may_ingest", "created_at", "last_heard_at", "revoked_at")
    list_display_links = None
    list_select_related = ["owner"]
    search_fields = ["name", "owner__username"]
    ordering = ["owner__username", "name"]
    actions = ["revoke"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Device]:
        return Device.objects.all() if request.user.is_superuser else super().get_queryset(request)

    @admin.action(description="Revoke")
    def revoke(self, request: HttpRequest, devices: QuerySet[Device]) -> None:
        messages.success(request, f"Revoked {counted(tokens.revoke(devices), 'token')}.")


class DigestInline(admin.StackedInline[DigestSchedule, User]):
    model = DigestSchedule
    verbose_name = "daily digest"
    can_delete = False
    min_num = 1

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    has_change_permission = has_add_permission


class AccountForm(UserChangeForm[User]):
    def clean(self) -> dict[str, Any] | None:
        """Refuse a change that would leave nobody to manage the accounts."""
        powers = ("is_active", "is_staff", "is_superuser")
        if not all(self.cleaned_data.get(power, True) for power in powers):
            # Locked, so that two superusers cannot each step down by counting on the other.
            superusers = User.objects.select_for_update().filter(**dict.fromkeys(powers, True)).order_by("id")
            if list(superusers) == [self.instance]:
                raise ValidationError("This is the last superuser. Make another user a superuser first.")
        return super().clean()


class UserAdmin(DjangoUserAdmin[User]):
    """Superusers manage everyone's account; others, their own address and time zone."""

    list_display = ("username", "email", "time_zone", "is_active", "is_superuser")
    list_filter = ()
    form = AccountForm

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        users = super().get_queryset(request)
        return users if request.user.is_superuser else users.filter(id=user_of(request).pk)

    def get_fieldsets(self, request: HttpRequest, obj: User | None = None) -> Any:
        own = [(None, {"fields": ["email", "time_zone"]})]
        account = [("Account", {"fields": ["username", "password", "is_active", "is_staff", "is_superuser"]})]
        return self.add_fieldsets if obj is None else own + account if request.user.is_superuser else own

    def get_inlines(self, request: HttpRequest, obj: User | None) -> list[Any]:
        return [DigestInline] if obj else []

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> forms.Field | None:
        if db_field.name != "time_zone":
            return super().formfield_for_dbfield(db_field, request, **options)
        zones = [(zone, zone) for zone in sorted(available_timezones())]
        return forms.ChoiceField(required=False, choices=[("", "The server's"), *zones])

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.is_staff = obj.is_staff or not change  # the admin shows each only their own, so it is for everyone
        super().save_model(request, obj, form, change)

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        if not request.user.is_superuser:  # this form does not ask for the old one
            raise PermissionDenied
        return super().user_change_password(request, id, form_url)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return True

    def has_view_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return True

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        """The page that asks would list the user's private rows. Make them inactive instead."""
        return False


class ScheduleAdmin(admin.ModelAdmin[Any]):
    """Beat's own admin needs inline scripts, and a broker to run a task from the web process."""

    list_display = ["name", "enabled", "interval", "crontab", "last_run_at"]
    list_select_related = ["interval", "crontab"]
    fields = ["name", "task", "enabled", "interval", "crontab", "last_run_at"]
    readonly_fields = ["task", "last_run_at"]

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_delete_permission = has_add_permission
