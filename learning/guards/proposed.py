"""The shape in which an LLM proposes a guard. It is told `explanation.GUARDS_EXPLAINED`."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from learning.llm.questions import Line


def _as_list(given: object) -> object:
    """Return a lone pattern as a list, and nothing as an empty one. Not every LLM keeps to a schema."""
    if not given:
        return []
    return [given] if isinstance(given, str) else given


Lines = Annotated[list[Line], BeforeValidator(_as_list)]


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
