"""The fields in which a person describes a guard, on the pages and in the admin."""

from typing import Any

from django import forms

from learning.guards.description import FIELDS, Description

_WATCHED = ("commands", "paths", "contents")  # the other fields are conditions


class PatternsField(forms.Field):
    """The patterns of one field of a guard, typed one to a line."""

    def __init__(self, label: str, example: str) -> None:
        plain = {"autocapitalize": "off", "spellcheck": "false", "data-one-line": True}
        widget = forms.Textarea({"rows": 2, "class": "mono", "placeholder": f"such as {example}", **plain})
        super().__init__(label=label, required=False, widget=widget)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        return [line for line in (value or "").splitlines() if line.strip()]


class GuardForm(forms.Form):
    commands = PatternsField("Commands", "git push --force")
    paths = PatternsField("Paths being changed", "src/gen/**")
    contents = PatternsField("Text being written", "console.log(")
    containing = PatternsField("Only if its line holds", "Co-Authored-By")
    unless = PatternsField("Unless the command is", "uv run pytest")
    on_branch = PatternsField("Only on the branches", "main")
    require = PatternsField("Must succeed first", "make test || pytest")
    require_edit = PatternsField("Must be edited too", "CHANGELOG.md")
    only_in = PatternsField("Only in the files", "server/**")
    not_in = PatternsField("Not in the files", "*.test.ts")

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
