"""An audit as a terminal shows it."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from learning.management.layout import hanging
from learning.management.memory_lines import label_of
from learning.memories.audit.breaks import AuditedRule
from learning.text.formatting import moment, one_line

MAX_CALLS = 20


def print_rules(console: Console, rules: Sequence[AuditedRule]) -> None:
    width = max((len(rule.source) for rule in rules), default=0)
    for rule in rules:
        start = Text.assemble(label_of(rule.memory), (f"{rule.source:<{width}}  ", "dim"))
        hanging(console, start, rule.memory.text)
        enforced = (f"; enforced ({rule.guard.mode})" if rule.guard and rule.is_enforced else "", "green")
        hanging(console, " " * len(start), Text.assemble((rule.verdict, "red" if rule.breaks else "dim"), enforced))


def print_calls(console: Console, rule: AuditedRule) -> None:
    """Prints the latest calls that broke the rule, each with its session's id for `toldonce show`."""
    for call in rule.breaks[:MAX_CALLS]:
        when = f"{moment(call.timestamp):>25}  {call.session[:8]}  "
        console.print(Text.assemble((when, "dim"), one_line(call.subject, max(console.width - len(when), 30))))
    if older := rule.breaks[MAX_CALLS:]:
        console.print(f"        and {len(older):,} before those", style="dim")
