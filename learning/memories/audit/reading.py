"""Having a model read instruction files: the reader, or the agent in a session. Each version is read once."""

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import ValidationError

from learning.guards.advice import with_advice
from learning.guards.description import Description
from learning.llm.asking import Llm, ask, room_for
from learning.memories.audit.blocks import blocks_of
from learning.memories.audit.file_rules import update_rules
from learning.memories.audit.question import READ_FILE, FileAnswer
from learning.memories.reader.answers import adds_a_bypass
from learning.memories.reader.in_session import ROOM
from learning.models.audit import InstructionFile, StoredRule
from learning.text.fence import fence
from sessions_app.common.errors import UserError
from sessions_app.models import Project
from sessions_app.transcripts import llm_tokens


@dataclass(frozen=True)
class Part:
    """As many of a file's unread lines as fit in one request. For a usual file, that is all of them."""

    file: InstructionFile
    lines: range
    record: str

    @property
    def name(self) -> str:
        return f"{self.file.version}-{self.lines.start}"


def read_files(llm: Llm, project: Project, retry: bool = False) -> list[str]:
    """Has the LLM read the files that are unread, and returns the names of those for which it gave no usable answer.

    Such a file is sent again only with `retry`. Raises what `ask` does.
    """
    failed = []
    for file in unread_files(project):
        while not file.is_read and (retry or not file.reading["failed"]):
            part = _next_part(file, room_for(READ_FILE))
            if answer := ask(llm, READ_FILE, part.record):
                _store_answer(part, answer)
            else:
                file.save_reading(file.reading | {"failed": True})
                failed.append(file.name)
                break
    return failed


def unread_files(project: Project) -> list[InstructionFile]:
    return [file for file in InstructionFile.objects.filter(project=project) if not file.is_read]


def offer_part(project: Project) -> str:
    """Returns the next part for the agent in a session to read, and how to answer. Empty if every file is read."""
    for file in unread_files(project):
        part = _next_part(file, ROOM)
        step = f'Call this tool again with part="{part.name}" and that JSON as `answer`.'
        return "\n\n".join([READ_FILE.prompt, fence(part.record), step])
    return ""


def take_answer(project: Project, name: str, answer: object) -> list[str]:
    """Stores an agent's answer to the part called `name`. Returns why each dropped guard was dropped."""
    parts = (_next_part(file, ROOM) for file in unread_files(project))
    part = next((one for one in parts if one.name == name), None)
    if not part:
        raise UserError("That part is answered already, or its file has changed. Call again with no `answer`.")
    try:
        return _store_answer(part, FileAnswer.model_validate(answer))
    except ValidationError as error:
        raise UserError(f"The answer needs the lists `checked` and `judgement`. {error.errors()[0]['msg']}.") from None


def _next_part(file: InstructionFile, room: int) -> Part:
    first = file.reading["lines_read"] + 1
    last = first
    shown = [f"File: {file.name}"]
    for number, line in enumerate(file.lines[first - 1 :], first):
        numbered = f"{number}| {line}" if line.strip() else ""
        room -= llm_tokens.count(numbered, llm_tokens.CHAT) + 1
        if room < 0 and number > first:
            break
        shown.append(numbered)
        last = number
    return Part(file, range(first, last + 1), "\n".join(shown))


def _store_answer(part: Part, answer: FileAnswer) -> list[str]:
    """Stores the rules, and returns why each dropped guard was dropped. Its rule is kept, as one for judgement."""
    file = part.file
    rules = []
    faults = []
    for_judgement = set(answer.judgement)
    for rule in answer.checked:
        try:
            if rule.line not in part.lines or not file.lines[rule.line - 1].strip():
                raise UserError("The file has no rule on that line.")
            if not rule.text or adds_a_bypass(rule.text, file.text):
                raise UserError("The text is not the file's.")
            guard = with_advice(Description.from_dict(rule.guard.model_dump()), rule.text)
            rules.append(StoredRule(line=rule.line, text=rule.text, guard=guard.as_dict()))
        except UserError as error:
            faults.append(f"Line {rule.line}: {error}")
            for_judgement.add(rule.line)
    rules += _rules_at(file, for_judgement.intersection(part.lines) - {rule["line"] for rule in rules})
    file.save_reading({"lines_read": part.lines[-1], "rules": file.reading["rules"] + rules, "failed": False})
    update_rules(file)
    return faults


def _rules_at(file: InstructionFile, lines: set[int]) -> Iterator[StoredRule]:
    """Yields each block that holds one of the lines, as a rule with no guard."""
    for block in blocks_of(file.text):
        if lines.intersection(range(block.first_line, block.last_line + 1)):
            yield StoredRule(line=block.first_line, text=block.text, guard={})
