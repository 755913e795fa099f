"""Cutting a conversation into turns: what the person said, and what the agent did about it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from sessions_app.transcripts.events import Event, Kind, Outcome

REACH = 4  # turns; a person may type several in a row, or run a command between them


@dataclass(slots=True)
class Turn:
    prompt: Event | None  # a typed turn, a command or a handed-over plan; None before the first
    events: list[Event] = field(default_factory=list)  # what followed, up to the next turn
    previous: "Turn | None" = field(default=None, repr=False, compare=False)  # skips turns that were rewound
    abandoned: bool = False  # the person rewound past it

    @property
    def typed(self) -> bool:
        return self.prompt is not None and self.prompt.typed

    @property
    def said(self) -> str:
        return self.prompt.text if self.prompt else ""

    @property
    def calls(self) -> list[Event]:
        return [event for event in self.events if event.kind == Kind.TOOL]

    @property
    def replies(self) -> list[Event]:
        return [event for event in self.events if event.kind == Kind.REPLY and event.text]

    @property
    def interrupted(self) -> bool:
        return any(event.kind == Kind.INTERRUPT or event.outcome == Outcome.REFUSED for event in self.events)

    @property
    def closing(self) -> Event | None:
        """The reply that ended the turn. One followed by a tool call was only narration."""
        for event in reversed(self.events):
            if event.kind in (Kind.TOOL, Kind.INTERRUPT):
                return None
            if event.kind == Kind.REPLY and event.text:
                return event
        return None

    @property
    def answered(self) -> "Turn | None":
        """The turn that this one responds to: the nearest in which the agent said or did something."""
        return next((other for other in self.earlier() if other.calls or other.replies), None)

    def earlier(self, limit: int = REACH) -> Iterator["Turn"]:
        """Yield the turns before this one, nearest first. Those that the person rewound past are left out."""
        if limit and self.previous:
            yield self.previous
            yield from self.previous.earlier(limit - 1)


def split_turns(events: Iterable[Event]) -> list[Turn]:
    """Return the main conversation's turns, in the order written. Subagents' events are left out."""
    turns: list[Turn] = []
    by_parent: dict[str, Turn] = {}  # by the uuid of the record before the turn's prompt
    for event in events:
        if event.agent:
            continue
        if event.typed or event.kind == Kind.COMMAND or event.detail.get("plan"):
            turn = Turn(event, previous=turns[-1] if turns else None)
            # A retry hangs from the same record as the prompt it replaces. Text typed mid-turn is no retry.
            if event.parent_uuid and event.detail.get("via") not in ("queued", "refusal"):
                if replaced := by_parent.get(event.parent_uuid):
                    _rewind(turn, replaced)
                by_parent[event.parent_uuid] = turn
            turns.append(turn)
        else:
            if not turns:
                turns.append(Turn(None))
            turns[-1].events.append(event)
    return turns


def _rewind(turn: Turn, replaced: Turn) -> None:
    """Put `turn` in the place of `replaced`, and abandon every turn from `replaced` on."""
    dropped = turn.previous
    while dropped and dropped is not replaced.previous:
        dropped.abandoned = True
        dropped = dropped.previous
    turn.previous = replaced.previous
    kept = turn.previous  # the person may have gone back to a branch that they had abandoned
    while kept and kept.abandoned:
        kept.abandoned = False
        kept = kept.previous
