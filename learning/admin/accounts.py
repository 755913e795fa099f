"""Users, with their digests and devices."""

from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin as DjangoUserAdmin
from django.contrib.auth.forms import UserChangeForm
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from learning.admin.base import OwnedAdmin, time_column
from learning.models.digest import DigestSchedule
from learning.text.formatting import counted, listed
from learning.upkeep.handing_over import hand_over, projects_to_hand_over
from sessions_app.accounts import tokens
from sessions_app.api.auth import user_of
from sessions_app.models import Device, User, shared_with


class DeviceAdmin(OwnedAdmin[Device]):
    """A superuser sees every user's devices, to be able to revoke a lost laptop."""

    fields = ("name", "owner", "may_ingest")
    list_display = [
        *fields,
        time_column("created_at", "Created"),
        time_column("last_heard_at", "Last heard"),
        time_column("revoked_at", "Revoked"),
    ]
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
    heir = forms.ModelChoiceField(
        User.objects.filter(is_active=True).order_by("username"),
        required=False,
        label="Hand shared projects to",
        help_text="For an inactive user. The rules and guards of their shared projects become this member's.",
    )

    def clean_heir(self) -> User | None:
        heir: User | None = self.cleaned_data["heir"]
        if heir and not projects_to_hand_over(self.instance).filter(id__in=shared_with(heir)).exists():
            raise ValidationError("Choose a member of one of this user's shared projects.")
        return heir

    def clean(self) -> dict[str, Any] | None:
        """Refuse a change that would leave nobody to manage the accounts, and handing over for an active user."""
        if self.cleaned_data.get("heir") and self.cleaned_data.get("is_active", True):
            raise ValidationError("Only the projects of an inactive user can be handed over.")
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
        if obj is None:
            return self.add_fieldsets
        own = [(None, {"fields": ["email", "time_zone"]})]
        heir = ["heir"] if projects_to_hand_over(obj).exists() else []
        account = [("Account", {"fields": ["username", "password", "is_active", *heir, "is_staff", "is_superuser"]})]
        return own + account if request.user.is_superuser else own

    def get_inlines(self, request: HttpRequest, obj: User | None) -> list[Any]:
        return [DigestInline] if obj else []

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> forms.Field | None:
        if db_field.name != "time_zone":
            return super().formfield_for_dbfield(db_field, request, **options)
        zones = [(zone, zone) for zone in sorted(available_timezones())]
        return forms.ChoiceField(required=False, choices=[("", "The server's"), *zones])

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        if not change:
            obj.is_staff = True  # the admin shows users only their own rows, so every new user may enter
        super().save_model(request, obj, form, change)
        if heir := form.cleaned_data.get("heir"):
            for project in list(projects_to_hand_over(obj).filter(id__in=shared_with(heir))):
                successor = hand_over(project, heir)
                messages.success(request, f"{heir} has the rules of {project}, in the project {successor}.")
        if not obj.is_active and (left := [project.slug for project in projects_to_hand_over(obj)]):
            warning = f"The rules of {listed(left, 5)} still apply to the members, and nobody can change them."
            messages.warning(request, f"{warning} Open {obj} again to hand them to a member.")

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
        """Never: the confirmation page would list the user's private rows. Make them inactive instead."""
        return False
