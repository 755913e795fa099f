"""What the reader has found in a project so far, and the suggestions that follow from it."""

from dataclasses import dataclass, field
from math import log
from typing import Any

from learning.memories.observations import DECISION, Observation
from learning.memories.suggest.draft import Draft
from learning.models.feedback import Feedback
from learning.models.llm import Reading
from sessions_app.models import Project

SCORES = {"clear": 1.6, "likely": 1.0, "maybe": 0.6}
SESSIONS_NEEDED = {"clear": 1, "likely": 3, "maybe": 3}
DECISION_BONUS = 0.6  # of all findings, decisions are the likeliest to be kept


@dataclass(frozen=True)
class Finding:
    """One turn's support for one topic. It is whole in itself, so that forgetting another session harms nothing."""

    topic: str  # shared by the findings of one memory, whatever its words come to be
    text: str  # empty if the turn only takes something back
    kind: str
    certainty: str
    everywhere: bool = False
    top_tier: bool = False
    guard: dict[str, Any] | None = None
    quote: str = ""
    overturns: str = ""  # a topic


@dataclass
class Topic:
    latest: Finding
    members: list[Observation] = field(default_factory=list)
    overturns: str = ""

    @property
    def sessions(self) -> int:
        return len({member.session_id for member in self.members})

    @property
    def score(self) -> float:
        return SCORES[self.latest.certainty] + 0.6 * log(self.sessions)

    @property
    def is_suggested(self) -> bool:
        """A fact or principle is seldom said twice, and a rule that most sessions need should not have to be."""
        latest = self.latest
        once_is_enough = latest.certainty == "likely" and (latest.kind == DECISION or latest.top_tier)
        return once_is_enough or self.sessions >= SESSIONS_NEEDED[latest.certainty] or bool(memory_of(latest.topic))


def topic_of(memory_id: int) -> str:
    """The topic of a memory that the reader did not make, or that a person has reviewed."""
    return f"m{memory_id}"


def memory_of(topic: str) -> int:
    return int(topic[1:]) if topic.startswith("m") else 0


def topics_in(project: Project) -> list[Topic]:
    """Best first, without those that the person has since overturned."""
    readings = Reading.objects.filter(session__project=project).exclude(findings=[])
    corrections = Feedback.objects.filter(session__project=project, frustration__gt=0)
    frustration = dict(corrections.values_list("uuid", "frustration"))
    topics: dict[str, Topic] = {}
    for reading in readings.order_by("timestamp", "uuid"):
        for finding in (Finding(**stored) for stored in reading.findings):
            topics.pop(finding.overturns, None)
            if finding.text:
                topic = topics.setdefault(finding.topic, Topic(finding))
                topic.latest, topic.overturns = finding, finding.overturns or topic.overturns
                member = Observation(reading.uuid, reading.timestamp, finding.kind, finding.quote)
                member.session_id, member.frustration = reading.session_id, frustration.get(reading.uuid, 0)
                topic.members.append(member)
    return sorted(topics.values(), key=lambda topic: -topic.score)


def reader_drafts(project: Project) -> list[Draft]:
    """What the reader is unsure of is left out until it recurs."""
    return [
        Draft(
            topic.members,
            topic.latest.kind,
            topic.latest.text,
            topic.score + DECISION_BONUS * (topic.latest.kind == DECISION),
            topic.latest.top_tier,
            topic.latest.everywhere,
            outright=topic.latest.certainty == "clear",
            by_llm=True,
            guard=topic.latest.guard,
            repeats=memory_of(topic.latest.topic),
            overturns=memory_of(topic.overturns),
        )
        for topic in topics_in(project)
        if topic.is_suggested
    ]


def turns_read(project: Project) -> set[str]:
    """The uuids of the turns for which the reader's findings stand in for those made without it."""
    return set(Reading.objects.filter(session__project=project, kinds__isnull=False).values_list("uuid", flat=True))
