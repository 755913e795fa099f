"""What the guards with `require` know of each session, kept in one small file for the session."""

from sessions_app.client.state import State, file_name
from sessions_app.common.guards.judge import Progress
from sessions_app.common.guards.record import GuardRecord

KEPT_DAYS = 14


class SessionProgress:
    """One session's file, as it was read when this object was made."""

    def __init__(self, state: State, session: str) -> None:
        self._state = state
        self._name = f"progress/{file_name(session)}"
        saved = state.load(self._name)
        self.by_memory = {int(memory): Progress(**fields) for memory, fields in saved.get("guards", {}).items()}
        self.sent_back: bool = saved.get("sent_back", False)  # a guard has sent the agent back in this turn

    def of(self, guard: GuardRecord) -> Progress:
        return self.by_memory.get(guard.memory, Progress())

    def save(self) -> None:
        guards = {str(memory): progress._asdict() for memory, progress in self.by_memory.items()}
        self._state.save(self._name, {"guards": guards, "sent_back": self.sent_back})

    def end_turn(self, sent_back: bool) -> None:
        """Save that the next turn has not edited yet. The commands that have passed stay passed."""
        if not self.by_memory:
            return
        self.by_memory = {memory: progress._replace(edited=False) for memory, progress in self.by_memory.items()}
        self.sent_back = sent_back
        self.save()
        self._state.remove_older("progress", KEPT_DAYS)
