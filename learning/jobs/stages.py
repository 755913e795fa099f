"""The stages of learning, and what each follows."""

from dataclasses import dataclass
from datetime import timedelta
from enum import IntEnum
from importlib import import_module

from learning.jobs import saved_state
from learning.models.jobs import Target
from learning.models.llm import any_llm
from sessions_app.models import Project

# How many jobs of a lane one worker runs at once. Lanes keep slow work from delaying a summary or a search.
LANES = {"quick": 1, "slow": 1, "llm": 3}


class Wave(IntEnum):
    """A history is learned a wave at a time, so that what people wait for comes first.

    A stage belongs to a later wave than the stages that it follows, so a wave's jobs can run side by side.
    """

    WORDS = 0  # enough to search and to brief, and it needs no download
    FEEDBACK = 1
    OBSERVATIONS = 2
    MEMORIES = 3
    EMBEDDINGS_AND_FILES = 4
    THE_REST = 5


@dataclass(frozen=True)
class Stage:
    """One step of learning. Its module has:

    - `VERSION`, which is raised to have everything derived again.
    - `run(session or project)`, which is safe to repeat and may raise `RetryAt`. If it returns true, the stages that
      follow it skip their rest. To carry on from where it stopped, it uses `saved_state`.
    - Optionally `reset(session or project)`, which drops the rows that `run` would otherwise keep.
    """

    name: str
    module: str
    wave: Wave
    lane: str = "slow"
    after: tuple[str, ...] = ()  # the stages that it follows; with none, it runs whenever its session changes
    per_project: bool = False
    rest: timedelta = timedelta(0)  # the least time between two runs, unless a request is urgent
    embeds: bool = False  # it is run again when the embedding model changes

    @property
    def enabled(self) -> bool:
        return self.lane != "llm" or any_llm()

    def run(self, target: Target) -> bool:
        return bool(import_module(self.module).run(target))

    def reset(self, target: Target) -> None:
        """Has the next run derive everything again."""
        saved_state.clear(self.name, target)
        if reset := getattr(import_module(self.module), "reset", None):
            reset(target)

    @property
    def code_version(self) -> str:
        return str(import_module(self.module).VERSION)

    @property
    def version(self) -> str:
        from learning.encoders import embeddings

        return f"{self.code_version} {embeddings.embedder_name()}" if self.embeds else self.code_version


STAGES = {
    stage.name: stage
    for stage in (
        Stage("summary", "learning.summaries.stage", Wave.WORDS, lane="quick"),
        Stage("search", "learning.search.stage", Wave.WORDS, lane="quick"),
        Stage("feedback", "learning.feedback.stage", Wave.FEEDBACK),
        Stage("observations", "learning.memories.extract.stage", Wave.OBSERVATIONS, after=("feedback",), embeds=True),
        Stage(
            "memories",
            "learning.memories.suggest.stage",
            Wave.MEMORIES,
            after=("observations",),
            per_project=True,
            rest=timedelta(hours=1),
            embeds=True,
        ),
        Stage(
            "backtests",
            "learning.guards.stage",
            Wave.MEMORIES,
            after=("feedback",),
            per_project=True,
            rest=timedelta(minutes=5),
        ),
        Stage("embeddings", "learning.search.embedding_stage", Wave.EMBEDDINGS_AND_FILES, embeds=True),
        Stage("files", "learning.prediction.stage", Wave.EMBEDDINGS_AND_FILES, after=("summary",), per_project=True),
        Stage("quality", "learning.quality.stage", Wave.THE_REST, after=("feedback", "embeddings")),
        Stage(
            "llm memories",
            "learning.memories.reader.stage",
            Wave.EMBEDDINGS_AND_FILES,  # so that it does not queue behind a history's summaries
            lane="llm",
            after=("memories",),
            per_project=True,
        ),
        Stage("llm session", "learning.summaries.llm_stage", Wave.THE_REST, lane="llm", after=("summary",)),
    )
}


def reset_stages(target: Target) -> list[str]:
    """Has a session's or a project's stages derive everything again, and returns their names.

    The LLM's stages are left alone, since their answers were paid for.
    """
    is_project = isinstance(target, Project)
    stages = [stage for stage in STAGES.values() if stage.per_project == is_project and stage.lane != "llm"]
    for stage in stages:
        stage.reset(target)
    return [stage.name for stage in stages]
