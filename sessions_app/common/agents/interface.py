"""What each agent's module provides. mypy checks the modules against `Agent`."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple, Protocol

from sessions_app.common.json_lines import Record
from sessions_app.common.side_files import SideFile
from sessions_app.common.tools import Call


class Heading(NamedTuple):
    """What a transcript says about the session that it belongs to."""

    session: str
    cwd: str  # the folder that the session began in; empty if the transcript does not say
    remote: str = ""  # as the agent recorded it


class KeptSession(Protocol):
    """The part of a stored session that an agent needs in order to take it up again."""

    @property
    def sid(self) -> str: ...

    @property
    def cwd(self) -> str: ...

    @property
    def started_at(self) -> datetime: ...


class Agent(Protocol):
    NAME: str  # as people write it
    HOME_VARIABLE: str  # the environment variable that moves its folder
    RESUME_COMMAND: str  # a session's id completes it
    RESUMES_IN_ANY_FOLDER: bool
    OPEN_FILE_COMMAND: str  # resumes a transcript by its path; empty if the agent finds a restored one by its id

    def home(self) -> str:
        """Return the agent's own folder, according to the environment."""

    def transcript_folders(self, home: str) -> list[str]:
        """Return the folders in which the agent keeps transcripts, the usual one first."""

    def find_transcripts(self, home: str) -> list[str]:
        """Return the paths of all the agent's transcripts."""

    def wrote(self, record: Record) -> bool:
        """Return whether a transcript's record is in this agent's format."""

    def heading(self, records: Iterable[Record], path: str) -> Heading | None:
        """Return the session that a transcript belongs to, or None while it holds no conversation.

        With an empty `path`, no other file is looked at.
        """

    def companions(self, path: str) -> list[str]:
        """Return the other files that may belong to a transcript's session, such as its subagents' transcripts."""

    def side_files(self, path: str) -> list[SideFile]:
        """Return what the agent keeps outside the transcript at `path`. Another agent's transcript has nothing."""

    def calls(self, name: str, arguments: object, cwd: str = "") -> list[Call]:
        """Translate one of the agent's tool calls into the names and arguments of `tools.py`."""

    def transcript_name(self, session: KeptSession) -> str:
        """Return the file name under which the agent looks for the session's transcript."""

    def restore_folder(self, session: KeptSession) -> str:
        """Return, quoted for a shell, the folder that a downloaded session is unpacked in."""
