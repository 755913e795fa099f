"""The stages of learning, and what each follows."""

from dataclasses import dataclass
from datetime import timedelta
from enum import IntEnum
from importlib import import_module

from learning.models.llm import any_llm

# How many jobs of a lane one worker runs at once. Lanes keep slow work from delaying a summary or a search.
LANES = {"quick": 1, "slow": 1, "llm": 3}


class Wave(IntEnum):
    """A history is learned a wave at a time, so that what people wait for comes first."""

    WORDS = 0  # enough to search, and the newest summaries, to brief from
    TURNS = 1
    MEMORIES = 2
    THE_REST = 3


@dataclass(frozen=True)
class Stage:
    """`module` has `VERSION` and `run(session or project)`, which is safe to repeat and may raise `RetryAt`.

    If it returns true, the stages that follow it run at once, whatever their limit.
    An incremental stage also has `reset`, which drops what it derived. It is called when `VERSION` changes.
    A stage that uses embeddings is run again when the embedding model changes.
    """

    name: str
    module: str
    lane: str = "slow"
    wave: Wave = Wave.WORDS
    after: tuple[str, ...] = ()  # nothing: whenever its session changes
    per_project: bool = False
    at_most_every: timedelta = timedelta(0)
    embeds: bool = False
    first: bool = False  # a project's job goes before those of sessions

    @property
    def enabled(self) -> bool:
        return self.lane != "llm" or any_llm()

    def run(self, target: object) -> bool:
        return bool(import_module(self.module).run(target))

    def reset(self, target: object) -> None:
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
        Stage("summary", "learning.summaries.stage", "quick", wave=Wave.TURNS),
        Stage("search", "learning.search.stage", "quick"),
        Stage("feedback", "learning.feedback.stage", wave=Wave.TURNS),
        Stage("observations", "learning.memories.extract.stage", wave=Wave.TURNS, after=("feedback",), embeds=True),
        Stage("embeddings", "learning.search.embedding_stage", wave=Wave.THE_REST, embeds=True),
        Stage("quality", "learning.quality.stage", wave=Wave.THE_REST, after=("feedback", "embeddings")),
        Stage("files", "learning.prediction.stage", wave=Wave.THE_REST, after=("summary",), per_project=True),
        Stage(
            "memories",
            "learning.memories.suggest.stage",
            wave=Wave.MEMORIES,
            after=("observations",),
            per_project=True,
            at_most_every=timedelta(hours=1),
            embeds=True,
        ),
        Stage(
            "backtests",
            "learning.guards.stage",
            wave=Wave.MEMORIES,
            after=("feedback",),
            per_project=True,
            at_most_every=timedelta(minutes=5),
        ),
        Stage("llm session", "learning.summaries.llm", "llm", after=("summary",)),
        Stage(
            "llm memories", "learning.memories.reader.stage", "llm", after=("memories",), per_project=True, first=True
        ),
    )
}
