"""Which memories an agent's instruction files, or its own memory, already state."""

import re
from functools import lru_cache

from learning.jobs import queue
from learning.memories.audit.blocks import blocks_of
from learning.memories.audit.file_rules import retire_removed, store_file
from learning.models.audit import InstructionFile
from learning.models.memories import Memory
from learning.models.serving import Instructions
from learning.text.sentences import split_sentences
from learning.text.similarity import already_states
from learning.text.wording import IN_BACKTICKS, Terms, terms_of
from sessions_app.client.instruction_files import MAX_FILE, MAX_FILES
from sessions_app.common.guards.judge import runs
from sessions_app.models import Project, User
from sessions_app.transcripts.redaction import redact

_CLAUSE_END = re.compile(r"(?<=;)\s+|\*\*:|:\*\*| [-—] | because ")  # "**Style**: use tabs - never spaces"
_WRAPPED = re.compile(r"(?<=[\w,`])\n *(?=[a-z`])")  # a line break in mid-sentence
_AGAINST = re.compile(r"n't\b|\b(?:never|not|avoid|forbidden|instead of)\b", re.I)  # "Never run"


class Written:
    """Instruction files, to ask whether they state a memory. `files` holds their text by name."""

    def __init__(self, files: dict[str, str]) -> None:
        self._files = dict(list(files.items())[: 3 * MAX_FILES])

    def stating(self, memory: str) -> str:
        """Returns the name of a file that states `memory`, or an empty string."""
        said = terms_of(memory)
        for name, text in self._files.items():
            if any(already_states(one, said) for one in _statements(text[:MAX_FILE])):
                return name
        return ""

    def holds(self, rule: Memory) -> bool:
        """Returns whether a file states the rule, or has the line that the rule was read from."""
        has_line = rule.line_text and any(rule.line_text in text for text in self._files.values())
        return bool((has_line and rule.origin == Memory.Origin.FILE) or self.stating(rule.text))

    def advising(self, command: str) -> str:
        """Returns the first line, as "CLAUDE.md:12", that says to run a command that fits this pattern. Else ""."""
        for name, text in self._files.items():
            for block in blocks_of(text):
                for code in IN_BACKTICKS.finditer(block.text):
                    is_forbidden = _AGAINST.search(f"{block.lead} {block.text[: code.start()]}")
                    if command.lstrip("=").split()[0] in code[1] and runs(command, code[1]) and not is_forbidden:
                        return f"{name}:{block.first_line}"
        return ""


def note_instructions(
    user: User,
    project: Project | None,
    files: dict[str, str],
    own_memory: dict[str, dict[str, str]] | None = None,
    branch: str | None = None,
) -> None:
    """Stores the files that a session started with and its agent's own notes, and marks the memories they state."""
    if not project or project.owner_id != user.pk:
        return
    kept = Instructions.objects.get_or_create(project=project)[0]
    before = kept.own_memory
    kept.files = redacted_files(files)
    kept.own_memory = before | {agent: redacted_files(notes) for agent, notes in (own_memory or {}).items()}
    kept.save()
    _follow_audited(project, kept.files)
    retire_removed(project, branch)
    mark_written(project)
    if any(notes != before.get(agent, {}) for agent, notes in kept.own_memory.items()):
        queue.request("memories", [project], now=True)


def _follow_audited(project: Project, files: dict[str, str]) -> None:
    """Updates the audited files that have changed. One that is missing may only be another agent's."""
    for file in InstructionFile.objects.filter(project=project, name__in=files):
        if file.text != files[file.name]:
            store_file(project, file.name, files[file.name])
            queue.request("memories", [project], now=True)  # the reader follows it


def audit_session_files(project: Project) -> None:
    """Adds to the audit the files that the latest session started with, for where the repository cannot be read."""
    files = Instructions.objects.filter(project=project).values_list("files", flat=True).first() or {}
    known = dict(InstructionFile.objects.filter(project=project).values_list("name", "text"))
    for name, text in files.items():
        if name not in known and text not in known.values() and not name.startswith("memory/"):
            store_file(project, name, text)


def instruction_files_of(project: Project) -> Written:
    """Returns the files that the project's latest session started with."""
    return Written(Instructions.objects.filter(project=project).values_list("files", flat=True).first() or {})


def agents_memory(project: Project) -> Written:
    """Returns what the agents that work in `project` have noted for themselves."""
    kept = Instructions.objects.filter(project=project).values_list("own_memory", flat=True).first() or {}
    return Written({name: text for notes in kept.values() for name, text in notes.items()})


def mark_written(project: Project) -> None:
    """Brings `Memory.written_in`, which the pages show, up to date. Each briefing goes by its own session's files.

    Only a file for every project can state a memory for every project.
    """
    kept = Instructions.objects.filter(project=project).first()
    files = kept.files if kept else {}
    everywhere = Written({name: text for name, text in files.items() if name.startswith("~/")})
    if project.memberships.filter(accepted=True).exists():  # the others have none of the owner's private files
        files = {name: text for name, text in files.items() if not name.startswith(("~/", "memory/", "CLAUDE.local"))}
    advice = Written(dict(InstructionFile.objects.filter(project=project).values_list("name", "text")) | files)
    memories = Memory.objects.in_scope(project.owner_id, project)
    if not kept:  # no session has said what it loads, so a memory for everywhere is left as it is
        memories = memories.filter(project=project)
    for memory in memories.filter(status__in=(Memory.Status.ACTIVE, Memory.Status.SUGGESTED), line_text=""):
        name = (Written(files) if memory.project_id else everywhere).stating(memory.text)
        comes_from = advice.advising(memory.command) if memory.command and memory.project_id else ""
        if (name, comes_from) != (memory.written_in, memory.comes_from):
            Memory.objects.filter(id=memory.pk).update(written_in=name, comes_from=comes_from)


@lru_cache(2 * MAX_FILES)  # every session of a project starts with much the same files
def _statements(text: str) -> list[Terms]:
    """Returns the terms of each line of a Markdown file, and of each clause in a line."""
    lines = [line for line in _WRAPPED.sub(" ", text).split("\n") if not line.startswith("#")]
    parts = {part for line in lines for part in (line, *split_sentences(_CLAUSE_END.sub("\n", line)))}
    return [terms for part in parts if len(part) < 1000 and (terms := terms_of(part)).words]


def redacted_files(files: dict[str, str]) -> dict[str, str]:
    return {redact(name)[:300]: redact(text)[:MAX_FILE] for name, text in list(files.items())[:MAX_FILES]}
