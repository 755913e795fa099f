"""How the terminal shows a memory."""

from collections.abc import Mapping, Sequence

from rich.console import Console
from rich.text import Text

from learning.guards.backtest import describe_backtest, summary
from learning.guards.description import Description
from learning.guards.records import sentence_of
from learning.management.layout import hanging
from learning.memories import effectiveness, memory_lists
from learning.memories.losses import loss_by_action
from learning.models.guards import Guard
from learning.models.memories import Memory
from learning.text.formatting import counted, day, one_line
from sessions_app.models import Project, User

INDENT = " " * 8
MAX_QUOTES, MAX_HITS = 5, 15  # shown for one memory, without --all


def where(project: Project | None) -> str:
    return f"in {project}" if project else "everywhere"


def label_of(memory: Memory) -> Text:
    """Returns the memory's label, padded to the width of `INDENT`."""
    return Text(f"{memory.label:>6}  ", "cyan")


def guard_as_json(guard: Guard) -> dict[str, object]:
    return {"mode": guard.mode, "sentence": sentence_of(guard), **Description.of(guard).as_dict()}


def print_change(console: Console, what: str, memory: Memory) -> None:
    """Prints what happened to a memory, its text, and its guard if that is in force."""
    hanging(console, "", f"{what}: {memory.text}")
    if memory.status == Memory.Status.ACTIVE and (guard := getattr(memory, "guard", None)):
        hanging(console, "  ", sentence_of(guard), "dim")


def print_memories(
    console: Console,
    memories: Sequence[Memory],
    project: Project | None,
    to_tidy: Mapping[int, list[str]] | None = None,
) -> None:
    """Prints each memory with the facts to judge it by. Its scope is left out if that is `project`."""
    records = effectiveness.records(memories)
    for memory in memories:
        hanging(console, label_of(memory), memory.text)
        for line, style in _facts(memory, project, records[memory.pk]):
            hanging(console, INDENT, line, style)
        if reasons := to_tidy[memory.pk] if to_tidy else records[memory.pk].reasons_to_tidy:
            hanging(console, INDENT, f"worth tidying: {'; '.join(reasons)}", "yellow")


def print_in_full(console: Console, user: User, memory: Memory, everything: bool) -> None:
    """Prints a memory with its evidence, its guard's backtest and its guard's hits."""
    print_memories(console, memory_lists.as_seen_by(user, [memory]), None)
    lines = [f"It is {memory.status}."]
    evidence = list(memory_lists.evidence_for(user, memory))
    shown = evidence if everything else evidence[:MAX_QUOTES]
    lines += [f"{day(one.timestamp)}, session {one.session.sid[:8]}: {one.quote}" for one in shown]
    if more := len(evidence) - len(shown):
        lines.append(f"and {counted(more, 'earlier time')}: `toldonce memories show {memory.label} --all`")
    if memory.owner_id == user.pk and (guard := getattr(memory, "guard", None)):
        lines.append(f"Backtest: {summary(guard)}")
    hits = memory.hits.filter(user=user).with_overrides().order_by("-at")
    if count := hits.count():
        lines.append(f"{counted(count, 'guard hit')}, the latest first:")
    lines += [
        f"{day(hit.at)}, session {hit.sid[:8]}, {hit.outcome}: {hit.subject}"
        for hit in (hits if everything else hits[:MAX_HITS])
    ]
    for line in lines:
        hanging(console, INDENT, one_line(line, 1000))


def print_backtest(console: Console, guard: Guard) -> None:
    """Prints what a guard checks and would have stopped, with one line for each example."""
    counts, *examples = describe_backtest(guard).splitlines()
    hanging(console, "", f"{sentence_of(guard)}\n{counts}")
    for example in map(Text, examples):
        example.truncate(console.width, overflow="ellipsis")
        console.print(example)


def _facts(memory: Memory, project: Project | None, record: effectiveness.TrackRecord) -> list[tuple[str, str]]:
    """Returns the lines to print under a memory, each with its style."""
    notes = [memory.kind, memory.get_tier_display(), memory.support]
    if memory.last_seen_at:
        notes.append(f"last {day(memory.last_seen_at)}")
    if memory.project is None or memory.project != project:
        notes.append(where(memory.project))
    if memory.written_in:
        notes.append(f"{memory.written_in}:{memory.line}" if memory.line else f"already in {memory.written_in}")
    if memory.comes_from:
        notes.append(f"comes from following {memory.comes_from}")
    lines = [(one_line(", ".join(notes), 400), "dim")]
    if guard := getattr(memory, "guard", None):
        lines.append((sentence_of(guard), "dim"))
    if record.since:
        repeats = f"came up in {record.before} before it was active, {record.since} since"
        lines.append((f"{repeats}; served {counted(record.servings, 'time')}", "dim"))
    if record.not_working:
        lines.append(("not working: you still have to say it", "yellow"))
    if memory.cause_is_gone:
        lines.append(("Its command has worked since it last failed, so sessions are not told it.", "yellow"))
    if memory.is_taken_back:
        why = "The repository's rules file has dropped it" if memory.removed_from_file else "You asked to forget it"
        lines.append((f"{why}: `retire` it, or `approve` it again to keep it.", "yellow"))
    if old := memory.replaces:
        verb = "retires" if old.status == Memory.Status.ACTIVE else "dismisses"
        lines.append((f"`toldonce memories replace {memory.label}` {verb} {old.label}: {old.text}", "yellow"))
        if loss := loss_by_action(memory, "replace"):
            lines.append((loss, "yellow"))
        if memory.is_offered and (old_guard := getattr(old, "guard", None)):
            lines.append((f"The guard of {old.label}: {sentence_of(old_guard)}", "yellow"))
    return lines
