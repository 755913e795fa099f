"""Taking out of a stored session what it did in some folders, as an upload does for the folders that are ignored."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.db import transaction

from sessions_app.common.side_files import SOURCE_PREFIX
from sessions_app.common.withholding import Withholder
from sessions_app.database.transaction_locks import lock_history
from sessions_app.ingest import archive, storage, totals, uploads
from sessions_app.models import Chunk, Session, Source
from sessions_app.projects.finding import folders_up_to, last_part
from sessions_app.transcripts.events import PART, Event, Kind

_PLAIN_RUN = re.compile(r"[a-z0-9_.-]+")  # `client` in "my client": it is spelled so in any JSON or shell line


@dataclass(frozen=True)
class Folders:
    """Some folders with all that is below them, except what is in `others`. Both are spelled as `address_of` does."""

    addresses: Collection[str]
    others: Collection[str] = ()

    def hold(self, path: str) -> bool:
        for folder in reversed(folders_up_to(path)):
            if folder in self.others or folder in self.addresses:
                return folder not in self.others
        return False

    def may_be_named_in(self, source: Source) -> bool:
        """Return false if the file cannot have a call in these folders. That is far quicker than reading its calls."""
        names = {max(_PLAIN_RUN.findall(last_part(folder)), key=len, default="").encode() for folder in self.addresses}
        texts = (chunk.lines.lower() for chunk in archive.chunks_of(source))
        return self.hold(source.session.cwd) or any(name in text for text in texts for name in names)


@contextmanager
def withholding_calls(session: Session, folders: Folders) -> Iterator[list[Event]]:
    """Take the arguments and output of its calls in `folders` out of a session's archive and events.

    It yields those calls inside its transaction, to remove what quotes them: a later run could not tell them apart.
    """
    call_ids: set[str] = set()
    handles: set[str] = set()
    rewritten = {}
    for source in filter(folders.may_be_named_in, session.sources.exclude(path__startswith=SOURCE_PREFIX)):
        withholder = Withholder(session.cwd, folders.hold)
        for chunk in archive.chunks_of(source):
            if (kept := withholder.apply(chunk.lines)) != chunk.lines:
                rewritten[chunk.id] = archive.pack(kept.split(b"\n")[:-1])
        call_ids |= withholder.call_ids
        handles |= withholder.handles
    if not rewritten:
        yield []
        return
    calls = storage.load(session.events.filter(kind=Kind.TOOL), tools=False)
    with transaction.atomic():
        lock_history(session.owner)
        for pk, data in rewritten.items():
            Chunk.objects.filter(id=pk).update(data=data)
        for side_file in archive.files_of(session).side_files:
            if (call_ids | handles).intersection(side_file.path.rpartition("/")[2].split(".")):
                side_file.chunks.all().delete()  # its source stays, so that no scan reads the file again
        _read_again(session)
        yield [call for call in calls if call.call_id.partition(PART)[0] in call_ids]


def _read_again(session: Session) -> None:
    """Read the rewritten archive. A call with no arguments is one event, where a patch was one for each file."""
    keys = uploads.reread(session)
    calls = session.events.filter(kind__in=(Kind.TOOL, Kind.SNAPSHOT))
    for pk, key in calls.exclude(kind=Kind.TOOL, call_id="").values_list("id", "key"):  # those came as JSON events
        if key not in keys:
            session.events.filter(id=pk).delete()
    totals.recount(session)
