"""Learning from a project's events in order of time. Each step is predicted and scored before it is learned."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, tzinfo
from heapq import nlargest

from learning.prediction.candidates import candidates, named_files
from learning.prediction.conversation import Conversation, count_event, count_mentions
from learning.prediction.file_history import History
from learning.prediction.ranker import Ranker, best, shipped
from sessions_app.transcripts.events import Event

HORIZON = 5  # precision and recall look this many steps ahead, and never past the end of the turn
Totals = dict[tuple[int, date, str], Counter[str]]  # by session, day and method


@dataclass
class Guess:
    """Five files that one method named, and the files that were opened afterwards."""

    named: list[str]
    totals: Counter[str]
    opened: list[str] = field(default_factory=list)

    def add_to_totals(self) -> None:
        right = len(set(self.named) & set(self.opened))
        figures = {"steps": 1, "precision_5": right / 5, "recall_5": right / len(set(self.opened))}
        for top in (1, 3, 5):
            figures[f"hit_{top}"] = int(self.opened[0] in self.named[:top])
        self.totals.update(figures)


def baselines(history: History, files: Sequence[str]) -> dict[str, list[str]]:
    """Return five files by each simple method: the most recent ones, and those that most often followed this one."""
    followers = history.row("after", files[-1])
    return {
        "recent": list(dict.fromkeys(reversed(files)))[1:6],
        "transitions": nlargest(5, followers, key=followers.__getitem__),
    }


class Replay:
    def __init__(self, history: History, zone: tzinfo) -> None:
        self.history = history
        self.zone = zone
        self.ranker = Ranker(shipped(), history.adaptation)
        self.totals: Totals = defaultdict(Counter)
        self.conversations: dict[int, dict[str, Conversation]] = {}  # by session and agent
        self.guesses: dict[tuple[int, str], list[Guess]] = {}  # not scored yet, by session and agent

    def resume(self, session: int, root: str, earlier: Iterable[Event]) -> None:
        """Start following a session. `earlier` are its last events that were already learned."""
        self.conversations[session] = defaultdict(lambda: Conversation(root))
        for event in earlier:
            self.conversations[session][event.agent].advance(event)

    def learn(self, session: int, event: Event, scored: bool = True, predicted: bool = True) -> None:
        """Learn one event. Without `predicted` it is only counted; without `scored` it is left out of the accuracy."""
        conversation = self.conversations[session][event.agent]
        if event.typed:
            self._score_guesses(session, event.agent)
        if conversation.is_step(event):
            if predicted:
                self._predict(session, conversation, event, scored)
            else:
                count_mentions(self.history, named_files(self.history, conversation.moment), event.path)
        count_event(self.history, conversation, event)
        conversation.advance(event)

    def leave(self, session: int) -> None:
        """Stop following a session: score its waiting guesses, and keep the ranker's adaptation."""
        for agent in self.conversations.pop(session):
            self._score_guesses(session, agent)
        self.history.adaptation = self.ranker.adaptation.tolist()

    def _predict(self, session: int, conversation: Conversation, event: Event, scored: bool) -> None:
        found = candidates(self.history, conversation.moment)
        opened = found.paths.index(event.path) if event.path in found.paths else None
        chances = self.ranker.learn(found.features, opened)
        waiting = self.guesses.setdefault((session, event.agent), [])
        if scored and conversation.files:  # the baselines have nothing to say about a first file
            day = event.timestamp.astimezone(self.zone).date()
            named = baselines(self.history, conversation.files)
            named["ranker"] = [found.paths[row] for row in best(chances, 5)]
            waiting += [Guess(paths, self.totals[session, day, method]) for method, paths in named.items()]
        for guess in waiting:
            guess.opened.append(event.path)
        while waiting and len(waiting[0].opened) == HORIZON:
            waiting.pop(0).add_to_totals()
        count_mentions(self.history, found.named, event.path)

    def _score_guesses(self, session: int, agent: str) -> None:
        for guess in self.guesses.pop((session, agent), []):
            guess.add_to_totals()
