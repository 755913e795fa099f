"""Following one conversation's events, and counting what they show."""

from dataclasses import dataclass, field

from learning.prediction.features import MAX_TEXT, MAX_TRAIL, Moment
from learning.prediction.history import History
from learning.prediction.mentions import Mention
from learning.prediction.paths import name_words, symbols
from sessions_app.transcripts.events import FILE_TOOLS, Event, Kind

KINDS = (Kind.PROMPT, Kind.COMMAND, Kind.NOTICE, Kind.COMPACTION, Kind.TOOL, Kind.SNAPSHOT)
MAX_PIECE = 4000


@dataclass
class Conversation:
    """A session's main conversation, or one subagent's."""

    root: str
    files: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    snapshot: list[str] = field(default_factory=list)  # the files that the client last backed up
    text: str = ""
    branch: str = ""
    asked: str = ""  # the latest prompt
    searched: str = ""  # Grep and Glob patterns since the last change of file

    @property
    def moment(self) -> Moment:
        return Moment(self.files, self.text, self.branch, self.root)

    def turns_to(self, event: Event) -> bool:
        """Whether `event` is a step: a call on another file than the last."""
        return bool(event.path) and self.files[-1:] != [event.path] and not event.file_is_missing

    def first_changes(self, event: Event) -> bool:
        return bool(event.path) and event.is_edit and event.path not in self.changed

    def follow(self, event: Event) -> None:
        self.branch = event.branch or self.branch
        if self.turns_to(event):
            self.files, self.searched = [*self.files[1 - MAX_TRAIL :], event.path], ""
        if self.first_changes(event):
            self.changed.append(event.path)
        if event.kind == Kind.SNAPSHOT:
            self.snapshot = event.detail["files"][:100]
        if event.kind == Kind.PROMPT or event.detail.get("plan"):
            self.asked = event.text[:600]
        if pattern := event.search_pattern:
            self.searched = f"{self.searched}\n{pattern}"[-500:]
            self._hear(pattern)
        if event.tool_name not in FILE_TOOLS:
            self._hear(event.text or event.tool_output)

    def _hear(self, text: str) -> None:
        if text:
            self.text = f"{self.text}\n{text[:MAX_PIECE]}"[-MAX_TEXT:]


def count_event(history: History, conversation: Conversation, event: Event) -> None:
    """Add what `event` shows to the history. Call it before the conversation follows the event."""
    if event.file_is_missing:
        if event.path in history.files:
            history.files[event.path].missing = True
        return
    if conversation.turns_to(event):
        _count_step(history, conversation, event)
    if event.path:
        file = history.file(event.path)
        file.missing, file.tokens = False, file.tokens + event.output_tokens
        file.edits += event.is_edit
        file.reads += not event.is_edit
        history.link("symbol", symbols("\n".join(new[:3000] for _, new in event.edits))[:12], event.path)
    if conversation.first_changes(event):
        history.pair("with", conversation.changed[-10:], event.path)
    # A snapshot is written ahead of the edit that it backs up, so counting it at once would give that edit away.
    for path in conversation.snapshot if event.typed else ():
        history.file(path).snapshots += 1
    history.trim()


def count_mentions(history: History, named: dict[str, Mention], opened: str) -> None:
    """Count the files that the text named. One named in full becomes known, so that a bare name finds it later."""
    for path, mention in named.items():
        if mention.whole or path in history.files:
            file = history.file(path)
            file.named += 1
            file.followed += path == opened


def _count_step(history: History, conversation: Conversation, event: Event) -> None:
    path, files = event.path, conversation.files
    history.open(path, event.timestamp.timestamp(), first_in_session=path not in files)
    history.link("after", files[-1:], path)
    history.pair("near", [other for other in dict.fromkeys(files[-4:]) if other != path], path)
    history.link("symbol", symbols(conversation.searched), path)
    if path not in files:
        history.link("branch", {"", event.branch}, path)
        history.link("opening", [""] if len(files) < 3 else [], path)
        history.link("word", name_words(f"{conversation.searched} {conversation.asked}")[:25], path)
