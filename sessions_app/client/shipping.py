"""What the shipper does: it sends transcripts and guard hits, and refreshes the copies."""

import gzip
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypedDict

from sessions_app.client import ignoring, redacting, refreshing
from sessions_app.client.protocol import MAX_RECEIPTS, HookRequest
from sessions_app.client.server import NoAnswer, Refused, Server, Unavailable
from sessions_app.client.shipper import QueuedTranscript
from sessions_app.client.state import DAY, State
from sessions_app.client.workplaces import workplace
from sessions_app.common import pieces, transcript_files, withholding
from sessions_app.common.agents import AGENTS
from sessions_app.common.guards.record import MAX_HITS, MAX_SUBJECT
from sessions_app.common.locks import take_lock

BATCH = 20  # queue entries that are sent before the queue is listed again
LINGER = 1.5  # seconds; the final reply, and the records after it, can reach the file after Stop has fired
WATCHED_SECONDS = 2 * DAY  # after a session's last prompt
LONGEST_WAIT = 300  # seconds, when the server asks for a pause
MAX_ATTEMPTS = 1000  # at one file
_REJECTED = (400, 413)  # the server will never take what was sent


class SentSoFar(TypedDict, total=False):
    """How much of a file the server has."""

    offset: int
    fingerprint: int  # of the bytes before the offset
    stamp: str  # the file's, once all of it is sent
    unwanted: bool  # the server has forgotten or ignores the session


def run(state: State) -> None:
    """Refreshes the copies and empties the queue. A failure is saved for `status` to report."""
    if not (server := Server.connected(state)):
        return
    if state.text("fault").startswith("Sending"):
        state.remove("fault")  # what failed is tried again below
    try:
        with _failing_alone(state, server, "a request for the rules"):
            refreshing.from_server(state, server)
        _empty_queue(state)
    except (Unavailable, redacting.CannotRedact) as error:
        state.save_text("fault", f"Sending failed: {error}")


def ship_session(state: State, server: Server, transcript: str) -> str:
    """Sends a transcript with its subagents and side files. Returns the session's id, or nothing if it is kept out."""
    if not (about := _describe(transcript)):
        return ""
    place = workplace(state, about["cwd"])
    place["remote"] = place["remote"] or about["remote"]
    if ignoring.keeps_out(state, about["session"], transcript, about["cwd"], place):
        return ""
    session = {**about, **place}
    is_ignored = ignoring.path_test(state)
    for path in (transcript, *AGENTS[about["provider"]].companions(transcript)):
        with suppress(FileNotFoundError, PermissionError):
            stamp = pieces.stamp(path)
            if _is_due(state, path, stamp) and (part := _describe(path)) and part["session"] == about["session"]:
                read_pieces = partial(withholding.read_pieces, path, about["cwd"], is_ignored)
                _ship_file(state, server, path, session, stamp, read_pieces)
    for side_file in withholding.side_files(about["provider"], transcript, about["cwd"], is_ignored):
        if _is_due(state, side_file.source, side_file.stamp):
            with suppress(FileNotFoundError, PermissionError):
                _ship_file(state, server, side_file.source, session, side_file.stamp, side_file.read_pieces)
    return about["session"]


def _is_due(state: State, path: str, stamp: str) -> bool:
    sent: SentSoFar = state.load(state.name_for("cursors", path))
    return sent.get("stamp") != stamp and not sent.get("unwanted")


def _empty_queue(state: State) -> None:
    """Sends until only the entries that failed are left. The next shipper tries those again."""
    failed: set[str] = set()
    while server := Server.connected(state):
        lock = take_lock(state.path("shipper.lock"))
        if not lock:  # another shipper is at work, and will see what was added
            return
        with lock:
            _ship_batch(state, server, failed)
        if failed.issuperset(state.names("queue")):
            return


def _ship_batch(state: State, server: Server, failed: set[str]) -> None:
    """Sends the newest queue entries and the watched sessions, then the guard hits. It adds to `failed`."""
    queued = [name for name in state.names("queue") if name not in failed][-BATCH:]
    watched = [name for name in state.names("watched") if name not in failed]
    for name in [*reversed(queued), *watched]:
        failed.add(name)
        with _failing_alone(state, server, str(state.load(name).get("path"))):
            _ship_entry(state, server, name)
            failed.remove(name)
    _ship_records(state, server, "hits", "guards/hits", MAX_HITS, "guard hits")
    _ship_records(state, server, "receipts", "receipts", MAX_RECEIPTS, "what sessions were told")
    if any(state.load(name) for name in queued if name not in failed):  # these linger
        time.sleep(LINGER / 2)


def _ship_entry(state: State, server: Server, name: str) -> None:
    """Sends the session of a queued or watched entry, and removes the entry once nothing more is expected."""
    entry: QueuedTranscript = state.load(name)
    if not (isinstance(entry.get("path"), str) and isinstance(entry.get("at"), int | float)):
        state.remove(name)
        return
    with _skipped_if_rejected(state, entry["path"]):
        session = ship_session(state, server, entry["path"])
        if session and entry.get("ended") and (about := _describe(entry["path"])):
            ended = HookRequest(hook_event_name="SessionEnd", session_id=session, provider=about["provider"])
            server.post("hooks", ended)
    if not 0 <= time.time() - entry["at"] < (WATCHED_SECONDS if name.startswith("watched/") else LINGER):
        state.remove(name)


def _ship_records(state: State, server: Server, folder: str, route: str, per_request: int, what: str) -> None:
    """Sends the hits or the receipts in `folder`, oldest first, and removes them. `what` names them in a fault."""
    with _failing_alone(state, server, what):
        while names := state.names(folder)[:per_request]:
            records = [record for name in names if (record := state.load(name))]
            for hit in records if folder == "hits" else ():  # an earlier release saved them unredacted
                hit["subject"] = redacting.redacted(hit.get("subject", ""))[:MAX_SUBJECT]
            if is_ignored := ignoring.path_test(state):  # a project may have been ignored since a record was saved
                kept_out = ignoring.kept_out(state)
                records = [one for one in records if not (one["session"] in kept_out or is_ignored(one.get("cwd", "")))]
            with _skipped_if_rejected(state, f"A record of {what}"):
                server.post(route, {folder: records})
            state.remove(*names)


@contextmanager
def _failing_alone(state: State, server: Server, what: str) -> Iterator[None]:
    """Reports a failure and carries on, unless all the rest would fail in the same way."""
    try:
        yield
    except (Refused, NoAnswer) as error:
        server.check_token()  # which raises in an outage
        state.save_text("fault", f"Sending {what} failed: {error}")
    except (Unavailable, redacting.CannotRedact):
        raise
    except Exception as error:
        redacting.save_fault(state, f"Sending {what}", error)


@contextmanager
def _skipped_if_rejected(state: State, what: str) -> Iterator[None]:
    """Reports what the server will never take, so that it is not tried again."""
    try:
        yield
    except Refused as error:
        if error.status not in _REJECTED:
            raise
        state.save_text("fault", f"{what} was not sent: {error}")


def _ship_file(
    state: State,
    server: Server,
    path: str,
    about: dict[str, object],
    stamp: str,
    read_pieces: Callable[[int, int], Iterable[pieces.Piece]],
) -> None:
    """Sends what the server lacks of one file. `about` is the part of the query that describes the session."""
    name = state.name_for("cursors", path)
    sent: SentSoFar = {"offset": 0, "fingerprint": 0} | state.load(name)
    for _ in range(MAX_ATTEMPTS):
        try:
            for piece in read_pieces(sent["offset"], sent["fingerprint"]):
                query = {"offset": piece.offset, "fingerprint": piece.fingerprint}
                query["restart"] = int(piece.offset < sent["offset"])
                if piece.skip:
                    query["skip_to"], query["skip_fingerprint"] = piece.skip
                else:
                    query["end"], query["end_fingerprint"] = piece.end, piece.end_fingerprint
                data = piece.data if server.is_own else redacting.redacted_lines(piece.data)
                server.upload({**about, **query, "source": path}, gzip.compress(data, compresslevel=3))
                sent = SentSoFar(offset=piece.end, fingerprint=piece.end_fingerprint)
                state.save(name, sent)
            state.save(name, {**sent, "stamp": stamp})
            return
        except Refused as error:
            if error.status == 409:  # the importer or another shipper got there first
                sent = SentSoFar(offset=error.answer["offset"], fingerprint=error.answer["fingerprint"])
            elif error.status == 429:
                time.sleep(min(error.retry_after, LONGEST_WAIT))
            elif error.status == 410:
                ignoring.keep_out(state, str(about["session"]))  # since `connect` removes the cursors
                state.save(name, SentSoFar(unwanted=True))
                return
            else:
                raise
    raise Refused(409, {"detail": f"it keeps turning {path} away"})


def _describe(path: str) -> transcript_files.TranscriptDescription | None:
    """Returns the session that a transcript holds, or nothing for a file that has nothing to send."""
    try:
        return transcript_files.describe(path) if os.path.isfile(path) else None
    except (OSError, transcript_files.NotATranscript):
        return None
