"""The shape in which an LLM proposes a guard. It is told `explanation.GUARDS_EXPLAINED`."""

from pydantic import BaseModel

from learning.llm.answer_fields import Lines


class ProposedGuard(BaseModel):
    """The fields of `Patterns`. `Description.from_dict(guard.model_dump()).checked()` says whether they are sound."""

    commands: Lines = []
    paths: Lines = []
    contents: Lines = []
    containing: Lines = []
    unless: Lines = []
    on_branch: Lines = []
    require: Lines = []
    require_edit: Lines = []
    only_in: Lines = []
    not_in: Lines = []
