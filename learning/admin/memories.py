"""Curating memories and their guards."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from learning.admin.base import OwnedAdmin, ReadOnlyInline, session_link
from learning.guards.backtest import describe_backtest
from learning.guards.description import FIELDS, Description
from learning.guards.editing import remove_guard, set_guard
from learning.guards.form import GuardForm
from learning.guards.records import sentence_of
from learning.memories import curation
from learning.memories.losses import UnacceptedLossError, check_accepted, describe_loss, loss_by_action
from learning.memories.undo import OutOfDateError, recorded
from learning.models.guards import Guard
from learning.models.memories import Evidence, Memory
from learning.text.formatting import counted, one_line
from learning.views.base import act_on_unchanged, confirm_loss, report, seen_stamps, stamped_ids
from sessions_app.api.auth import user_of
from sessions_app.common.errors import UserError

GUARD_FIELDS = (*FIELDS, "guard_mode")


class MemoryForm(GuardForm, forms.ModelForm[Memory]):
    text = forms.CharField(max_length=curation.MAX_TEXT, widget=forms.Textarea({"rows": 3, "class": "vLargeTextField"}))
    seen = forms.CharField(required=False, widget=forms.HiddenInput)
    accepted = forms.CharField(required=False, widget=forms.HiddenInput)  # the warning that was shown
    guard_mode = forms.ChoiceField(
        label="Mode", choices=Guard.Mode.choices, help_text="Save it off to see its backtest."
    )

    class Meta:
        model = Memory
        fields = ["text", "kind", "tier", "project"]

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        guard = getattr(self.instance, "guard", None)
        self.initial.update((Description.of(guard) if guard else Description()).as_dict())
        self.initial.update(guard_mode=guard.mode if guard else Guard.Mode.OFF, seen=self.instance.stamp)

    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("seen") not in ("", self.initial["seen"]):
            raise forms.ValidationError(f"{OutOfDateError([self.instance.label])} Open it again to see how it is now.")
        try:
            if description := Description.from_dict(self.cleaned_data):
                description.checked()
        except UserError as error:
            raise forms.ValidationError(str(error)) from None
        losses = [describe_loss(self.instance, "move", self.cleaned_data.get("project", self.instance.project))]
        if not description or self.cleaned_data.get("guard_mode") == Guard.Mode.OFF:
            losses.append(describe_loss(self.instance, "unguard"))
        try:
            check_accepted(losses, self.cleaned_data.get("accepted", ""))
        except UnacceptedLossError as loss:
            resent = QueryDict(mutable=True)
            resent.update(self.data)
            resent["accepted"] = str(loss)
            self.data = resent
            raise forms.ValidationError(f"{loss} Save again to go ahead.") from None


class EvidenceInline(ReadOnlyInline[Evidence]):
    model = Evidence
    fields = readonly_fields = ("quote", "timestamp", "turn")
    ordering = ["-timestamp"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Evidence]:
        return super().get_queryset(request).filter(session__owner=user_of(request)).select_related("session")

    def turn(self, evidence: Evidence) -> str:
        return session_link(evidence.session.sid, evidence.uuid, "Read the turn")


def memory_action(name: str, description: str, do: Callable[[Memory], object]) -> Callable[..., HttpResponse | None]:
    """Return an action on the chosen memories, skipping any changed since the list was shown. One Undo covers all."""

    @admin.action(description=description)
    def action(
        model_admin: admin.ModelAdmin[Memory], request: HttpRequest, memories: QuerySet[Memory]
    ) -> HttpResponse | None:
        seen = seen_stamps(request)
        if request.POST.get("select_across") == "1":  # "Select all" reaches rows that the page did not show
            shown = stamped_ids(seen)
            seen += [memory.stamp for memory in memories if memory.pk not in shown]
        try:
            check_accepted([loss_by_action(memory, name) for memory in memories], request.POST.get("accepted", ""))
            record, done = act_on_unchanged(request, list(memories), do, seen)
        except UnacceptedLossError as loss:
            return confirm_loss(request, loss)
        except UserError as error:
            messages.error(request, str(error))
            return None
        if done:
            report(request, f"{description}: done for {counted(done, 'memory', 'memories')}.", record)
        return None

    action.__name__ = name
    return action


class MemoryAdmin(OwnedAdmin[Memory]):
    editable = True
    form = MemoryForm
    inlines = [EvidenceInline]
    list_display = ["wording", "status", "tier", "kind", "scope", "sessions", "guarded"]
    list_filter = ["status", "tier", "kind", ("project", admin.RelatedOnlyFieldListFilter)]
    list_select_related = ["project", "guard"]
    search_fields = ["text"]
    readonly_fields = ["status", "support", "backtest"]
    fieldsets = [
        (None, {"fields": ["text", "kind", "tier", "project", "status", "support", "seen", "accepted"]}),
        ("Guard", {"fields": [*GUARD_FIELDS, "backtest"], "description": "One pattern a line. All empty: no guard."}),
    ]
    actions = [
        memory_action("approve", "Approve", curation.ACTIONS["approve"]),
        memory_action(
            "promote", f"Promote to {Memory.Tier.ANCHORS.label}", partial(curation.edit, tier=Memory.Tier.ANCHORS)
        ),
        memory_action(
            "demote", f"Demote to {Memory.Tier.LONGTERM.label}", partial(curation.edit, tier=Memory.Tier.LONGTERM)
        ),
        "merge",
        memory_action("dismiss", "Dismiss", curation.ACTIONS["dismiss"]),
        memory_action("retire", "Retire", curation.ACTIONS["retire"]),
        memory_action("restore", "Restore as a suggestion", curation.ACTIONS["restore"]),
    ]

    def action_checkbox(self, memory: Memory) -> SafeString:
        stamp = format_html('<input type="hidden" name="seen" value="{}">', memory.stamp)
        return format_html("{}{}", super().action_checkbox(memory), stamp)

    @admin.display(description="Memory", ordering="text")
    def wording(self, memory: Memory) -> str:
        return one_line(memory.text, 160)

    @admin.display(ordering="project")
    def scope(self, memory: Memory) -> str:
        return str(memory.project or "everywhere")

    @admin.display(description="Guard", ordering=F("guard__mode").asc(nulls_last=True))
    def guarded(self, memory: Memory) -> str:
        return memory.guard.mode if hasattr(memory, "guard") else "-"

    @admin.display(ordering="session_count")
    def sessions(self, memory: Memory) -> int:
        return memory.session_count

    def backtest(self, memory: Memory) -> str:
        if not hasattr(memory, "guard"):
            return "-"
        return format_html("{}<pre>{}</pre>", sentence_of(memory.guard), describe_backtest(memory.guard))

    def view_on_site(self, memory: Memory) -> str:
        return reverse("memory", args=[memory.pk])

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        own = user_of(request).projects.all()
        return super().formfield_for_foreignkey(db_field, request, queryset=own, empty_label="Everywhere")

    def save_model(self, request: HttpRequest, obj: Memory, form: MemoryForm, change: bool) -> None:
        # The admin holds a write transaction, and a backtest must not run inside one.
        transaction.on_commit(partial(_save, request, obj.pk, form))

    def message_user(
        self, request: HttpRequest, message: Any, level: Any = messages.INFO, *args: Any, **more: Any
    ) -> None:
        if level != messages.SUCCESS:  # `_save` says whether it was saved, and offers Undo
            super().message_user(request, message, level, *args, **more)

    @admin.action(description="Merge into the best of them…")
    def merge(self, request: HttpRequest, memories: QuerySet[Memory]) -> HttpResponse | None:
        """Redirect to the page that previews the merge. The memory that stays is a rule, or else the best scored."""
        if len(memories) < 2:
            messages.error(request, "Choose two or more memories to merge.")
            return None
        keep, *others = sorted(memories, key=lambda one: (one.status != Memory.Status.ACTIVE, -one.score, one.pk))
        query = {"panel": "preview", "other": [other.pk for other in others]}
        return HttpResponseRedirect(reverse("memory", args=[keep.pk], query=query))


def _save(request: HttpRequest, pk: int, form: MemoryForm) -> None:
    memory = Memory.objects.get(id=pk)
    given = form.cleaned_data
    changed = set(form.changed_data)
    with recorded(user_of(request), [memory]) as record:
        try:
            curation.edit(memory, given["text"], given["tier"], given["kind"])
            if "project" in changed:
                curation.set_scope(memory, given["project"])
            if changed & set(GUARD_FIELDS) and (description := form.description()):
                set_guard(memory, description, given["guard_mode"])
            elif changed & set(FIELDS):
                remove_guard(memory)
        except UserError as error:
            messages.error(request, str(error))
    if record.pk:
        report(request, f"{memory.label} is saved.", record)
