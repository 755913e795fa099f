"""Reading a rules file. Any mistake in it raises a UserError that names the line."""

import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from learning.guards.description import FIELDS, Description
from learning.guards.editing import default_mode
from learning.memories.curation import clean_text
from learning.memories.rules_files.file_rule import FileRule
from learning.models.guards import Guard
from learning.models.memories import Memory
from learning.text.formatting import one_line
from sessions_app.client.rules_file import MAX_BYTES, NOT_TEXT
from sessions_app.common.errors import UserError

MAX_RULES = 500
_RULE_KEYS = ("text", "kind", "tier", "project", "everywhere", "guard")
_RULE_HEADER = re.compile(r"""\s*\[\[\s*["']?rule["']?\s*\]\]""")  # [[rule]]
_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")  # " (at line 3, column 8)"


class BadLineError(UserError):
    def __init__(self, name: str, line: int, cause: str) -> None:
        printable = "".join(character if character.isprintable() else " " for character in cause)
        super().__init__(f"{name}, line {line}: {one_line(printable, 400)} Nothing was changed.")


@dataclass(frozen=True)
class _Span:
    """Some lines of a file. `tomllib` gives no positions, so a key's line is found in the text."""

    name: str
    lines: list[str]  # of the whole file
    start: int
    end: int

    def at_key(self, key: str) -> "_Span":
        """Returns the span from the line that sets `key`, as `key = 1`, `[rule.key]` or `a = { key = 1 }` do."""
        return self._from(rf"""(?:^|[\[.{{,])\s*["']?{re.escape(key)}["']?\s*[=.\]]""")

    def at_text(self, text: str) -> "_Span":
        return self._from(rf"""["']{re.escape(text)}["']""")

    def error(self, cause: object) -> BadLineError:
        return BadLineError(self.name, self.start + 1, str(cause))

    def _from(self, expression: str) -> "_Span":
        numbers = (number for number in range(self.start, self.end) if not self.lines[number].lstrip().startswith("#"))
        start = next((number for number in numbers if re.search(expression, self.lines[number])), self.start)
        return _Span(self.name, self.lines, start, self.end)


def read_rules(text: str, name: str) -> list[FileRule]:
    """Returns the rules in the text of the file called `name`."""
    if len(text.encode(errors="replace")) > MAX_BYTES:
        raise UserError(f"{name} is larger than {MAX_BYTES // 1000} KB, a rules file's limit. Nothing was changed.")
    lines = text.split("\n")
    whole = _Span(name, lines, 0, len(lines))
    document = _parse(text, whole)
    _check_keys(document, ["rule"], whole)
    tables = document.get("rule", [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise whole.at_key("rule").error("Start each rule with `[[rule]]`, in double brackets.")
    if len(tables) > MAX_RULES:
        raise UserError(f"{name} has more than {MAX_RULES} rules, a rules file's limit. Nothing was changed.")
    starts = [number for number, line in enumerate(lines) if _RULE_HEADER.match(line)]
    spans = [_Span(name, lines, start, end) for start, end in zip(starts, [*starts[1:], len(lines)], strict=False)]
    if len(spans) != len(tables):  # they are written as one inline array
        spans = [whole] * len(tables)
    rules: dict[tuple[str, str, bool], FileRule] = {}
    for table, span in zip(tables, spans, strict=True):
        rule = _rule(table, span)
        first = rules.setdefault((rule.text.casefold(), rule.project, rule.everywhere), rule)
        if first != rule:
            raise span.error(f"The rule at line {first.line} has the same text. Make the two one rule.")
    return list(rules.values())


def _parse(text: str, whole: _Span) -> dict[str, Any]:
    if NOT_TEXT in text:
        raise BadLineError(whole.name, text.count("\n", 0, text.index(NOT_TEXT)) + 1, "Save the file as UTF-8.")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        position = _POSITION.search(str(error))
        line = int(position[1]) if position and position[1] else text.rstrip().count("\n") + 1
        raise BadLineError(whole.name, line, f"This is not TOML: {_POSITION.sub('', str(error))}.") from None


def _rule(table: dict[str, Any], span: _Span) -> FileRule:
    _check_keys(table, _RULE_KEYS, span)
    if not isinstance(table.get("text"), str):
        raise span.at_key("text").error('A rule needs its words in quotes, as in `text = "Use uv, not pip."`.')
    try:
        text = clean_text(table["text"])
    except UserError as error:
        raise span.at_key("text").error(error) from None
    project = table.get("project", "")
    if not isinstance(project, str) or not project.isprintable():
        raise span.at_key("project").error("`project` is a project's remote or name, in quotes.")
    everywhere = table.get("everywhere", False)
    if not isinstance(everywhere, bool) or (everywhere and project):
        raise span.at_key("everywhere").error("`everywhere` is true or false, and does not go with `project`.")
    kind = _choice(table, "kind", Memory.Kind.values, span) or FileRule.kind
    tier = _choice(table, "tier", Memory.Tier.values, span) or FileRule.tier
    guard, mode = _guard(table["guard"], span.at_key("guard")) if "guard" in table else (Description(), "")
    return FileRule(text, kind, tier, guard, mode, project, everywhere, line=span.start + 1)


def _guard(table: object, span: _Span) -> tuple[Description, str]:
    """Returns a guard's patterns and its mode."""
    if not isinstance(table, dict):
        raise span.error("A rule has one guard, under `[rule.guard]`.")
    _check_keys(table, ("mode", *FIELDS), span)
    for name, value in table.items():
        if not all(isinstance(one, str) and one for one in (value if isinstance(value, list) else [value])):
            raise span.at_key(name).error(f"`{name}` takes text in quotes.")
    given = Description.from_dict(table)
    if fault := _fault_in(given):
        # The line to name is that of the pattern, or else the field, which has the same fault by itself.
        for name, patterns in given.as_dict().items():
            for suspects in (*([pattern] for pattern in patterns), patterns):
                if suspects and _fault_in(Description.from_dict({name: suspects})) == fault:
                    raise span.at_key(name).at_text(suspects[0]).error(fault)
        raise span.error(fault)
    return given.checked(), _choice(table, "mode", Guard.Mode.values, span) or default_mode(given)


def _fault_in(description: Description) -> str:
    try:
        description.checked()
    except UserError as error:
        return str(error)
    return ""


def _choice(table: dict[str, Any], key: str, choices: list[str], span: _Span) -> str:
    if key in table and table[key] not in choices:
        raise span.at_key(key).error(f"`{key}` is one of {', '.join(choices)}.")
    return str(table.get(key, ""))


def _check_keys(table: dict[str, Any], known: Collection[str], span: _Span) -> None:
    for key in table:
        if key not in known:
            similar = get_close_matches(key, known, 1)
            hint = f"Did you mean `{similar[0]}`?" if similar else f"The keys here are: {', '.join(known)}."
            raise span.at_key(key).error(f"There is no key `{one_line(key, 40)}`. {hint}")
