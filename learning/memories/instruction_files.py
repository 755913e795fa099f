"""Which memories the user's instruction files already state. Those are not given to a session again."""

import re
from collections.abc import Iterator

from learning.models.guards import Instructions
from learning.models.memories import Memory
from learning.text.sentences import split_sentences
from learning.text.similarity import already_states
from learning.text.words import Terms, terms_of
from sessions_app.client.instruction_files import MAX_FILE, MAX_FILES
from sessions_app.models import Project, User
from sessions_app.transcripts.redaction import redact

_CLAUSE_END = re.compile(r"(?<=;)\s+|\*\*:|:\*\*| [-—] | because ")  # "**Style**: use tabs - never spaces"
_WRAPPED = re.compile(r"(?<=[\w,`])\n *(?=[a-z`])")  # a line break in mid-sentence


def note_instructions(user: User, project: Project | None, files: dict[str, str]) -> None:
    """Keep the files that a session started with, and mark what they state."""
    if project and project.owner_id == user.pk:
        kept = {redact(name)[:300]: redact(text)[:MAX_FILE] for name, text in list(files.items())[:MAX_FILES]}
        Instructions.objects.update_or_create(project=project, defaults={"files": kept})
        mark_written(project)


def mark_written(project: Project) -> None:
    """Bring `Memory.written_in` up to date. Only a file for every project can state a memory for every project."""
    if not (kept := Instructions.objects.filter(project=project).first()):
        return
    written = [(name, statement) for name, text in kept.files.items() for statement in statements(text)]
    global_ones = [pair for pair in written if pair[0].startswith("~/")]
    if project.memberships.filter(accepted=True).exists():  # the others have none of the owner's private files
        written = [pair for pair in written if not pair[0].startswith(("~/", "memory/", "CLAUDE.local"))]
    memories = Memory.objects.in_scope(project.owner_id, project)
    for memory in memories.filter(status__in=(Memory.Status.ACTIVE, Memory.Status.SUGGESTED)):
        said = terms_of(memory.text)
        name = next(
            (name for name, one in (written if memory.project_id else global_ones) if already_states(one, said)), ""
        )
        if name != memory.written_in:
            Memory.objects.filter(id=memory.pk).update(written_in=name)


def statements(text: str) -> Iterator[Terms]:
    """Each line of a Markdown file, and each clause of a line that has several."""
    for line in _WRAPPED.sub(" ", text).split("\n"):
        for part in dict.fromkeys([line, *split_sentences(_CLAUSE_END.sub("\n", line))]):
            if not line.startswith("#") and len(part) < 1000 and (terms := terms_of(part)).words:
                yield terms
