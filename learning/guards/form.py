"""The fields in which a person describes a guard, on the pages and in the admin."""

from typing import Any

from django import forms

from learning.guards.description import FIELDS, Description

# For each field of a guard: its label, and an example.
LABELS = {
    "commands": ("Commands", "git push --force"),
    "paths": ("Paths being changed", "src/gen/**"),
    "contents": ("Text being written", "console.log("),
    "containing": ("Only if its line holds", "Co-Authored-By"),
    "unless": ("Unless the command is", "uv run pytest"),
    "on_branch": ("Only on the branches", "main"),
    "require": ("Must succeed first", "make test || pytest"),
    "require_edit": ("Must be edited too", "CHANGELOG.md"),
    "only_in": ("Only in the files", "server/**"),
    "not_in": ("Not in the files", "*.test.ts"),
}
_WATCHED = ("commands", "paths", "contents")  # the other fields are conditions


class PatternsField(forms.Field):
    """The patterns of one field of a guard, typed one to a line."""

    def __init__(self, name: str) -> None:
        label, example = LABELS[name]
        plain = {"autocapitalize": "off", "spellcheck": "false", "data-one-line": True}
        widget = forms.Textarea({"rows": 2, "class": "mono", "placeholder": f"such as {example}", **plain})
        super().__init__(label=label, required=False, widget=widget)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        return [line for line in (value or "").splitlines() if line.strip()]


class GuardForm(forms.Form):
    commands = PatternsField("commands")
    paths = PatternsField("paths")
    contents = PatternsField("contents")
    containing = PatternsField("containing")
    unless = PatternsField("unless")
    on_branch = PatternsField("on_branch")
    require = PatternsField("require")
    require_edit = PatternsField("require_edit")
    only_in = PatternsField("only_in")
    not_in = PatternsField("not_in")

    def watched(self) -> list[forms.BoundField]:
        self.fields["commands"].widget.attrs["autofocus"] = True
        return [self[name] for name in _WATCHED]

    def conditions(self) -> list[forms.BoundField]:
        return [self[name] for name in FIELDS if name not in _WATCHED]

    def has_conditions(self) -> bool:
        return any(field.value() for field in self.conditions())

    def description(self) -> Description:
        """Return what was entered. Whether it could ever trip is not checked here."""
        self.is_valid()
        return Description.from_dict(self.cleaned_data)
