"""The state of one conversation as its events go by, and what each event adds to the project's history."""

from dataclasses import dataclass, field

from learning.prediction.candidates import MAX_TEXT, MAX_TRAIL, Moment
from learning.prediction.file_history import History
from learning.prediction.mentions import Mention
from learning.prediction.paths import name_words, symbols
from sessions_app.transcripts.events import FILE_TOOLS, Event, Kind

KINDS = (Kind.PROMPT, Kind.COMMAND, Kind.NOTICE, Kind.COMPACTION, Kind.TOOL, Kind.SNAPSHOT)
MAX_PIECE = 4000  # characters that one event adds to the text


@dataclass
class Conversation:
    """A session's main conversation, or one subagent's."""

    root: str
    files: list[str] = field(default_factory=list)  # opened, oldest first, none twice in a row
    changed: list[str] = field(default_factory=list)  # in order of first edit
    snapshot: list[str] = field(default_factory=list)  # the files that the client last backed up
    text: str = ""  # the end of what was said and printed
    branch: str = ""
    prompt: str = ""  # the latest prompt
    searched: str = ""  # Grep and Glob patterns since the last step

    @property
    def moment(self) -> Moment:
        return Moment(self.files, self.text, self.branch, self.root)

    def is_step(self, event: Event) -> bool:
        """Return whether `event` is a step: a call on a file other than the last one opened."""
        return bool(event.path) and self.files[-1:] != [event.path] and not event.file_is_missing

    def is_first_edit(self, event: Event) -> bool:
        return bool(event.path) and event.is_edit and event.path not in self.changed

    def advance(self, event: Event) -> None:
        self.branch = event.branch or self.branch
        if self.is_step(event):
            self.files = [*self.files, event.path][-MAX_TRAIL:]
            self.searched = ""
        if self.is_first_edit(event):
            self.changed.append(event.path)
        if event.kind == Kind.SNAPSHOT:
            self.snapshot = event.detail["files"][:100]
        if event.kind == Kind.PROMPT or event.detail.get("plan"):
            self.prompt = event.text[:600]
        if pattern := event.search_pattern:
            self.searched = f"{self.searched}\n{pattern}"[-500:]
            self._add_text(pattern)
        if event.tool_name not in FILE_TOOLS:
            self._add_text(event.text or event.tool_output)

    def _add_text(self, text: str) -> None:
        if text:
            self.text = f"{self.text}\n{text[:MAX_PIECE]}"[-MAX_TEXT:]


def count_event(history: History, conversation: Conversation, event: Event) -> None:
    """Add what `event` shows to the history. Call it before `conversation.advance(event)`."""
    if event.file_is_missing:
        if event.path in history.files:
            history.files[event.path].missing = True
        return
    if conversation.is_step(event):
        _count_step(history, conversation, event)
    if event.path:
        file = history.file(event.path)
        file.missing = False
        file.tokens += event.output_tokens
        file.edits += event.is_edit
        file.reads += not event.is_edit
        written = "\n".join(new[:3000] for _, new in event.edits)
        history.link("symbol", symbols(written)[:12], event.path)
    if conversation.is_first_edit(event):
        history.pair("with", conversation.changed[-10:], event.path)
    # A snapshot is written ahead of the edit that it backs up, so counting it at once would give that edit away.
    if event.typed:
        for path in conversation.snapshot:
            history.file(path).snapshots += 1
    history.trim()


def count_mentions(history: History, named: dict[str, Mention], opened: str) -> None:
    """Count the files that the text named before `opened` was opened.

    A file named by its whole path is added to the history, so that its bare name finds it later.
    """
    for path, mention in named.items():
        if mention.whole or path in history.files:
            file = history.file(path)
            file.named += 1
            file.followed += path == opened


def _count_step(history: History, conversation: Conversation, event: Event) -> None:
    path = event.path
    files = conversation.files
    history.open(path, event.timestamp.timestamp(), first_in_session=path not in files)
    history.link("after", files[-1:], path)
    history.pair("near", [other for other in dict.fromkeys(files[-4:]) if other != path], path)
    history.link("symbol", symbols(conversation.searched), path)
    if path not in files:
        history.link("branch", {"", event.branch}, path)  # "" stands for all branches
        if len(files) < 3:
            history.link("opening", [""], path)
        history.link("word", name_words(f"{conversation.searched} {conversation.prompt}")[:25], path)
