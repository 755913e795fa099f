"""Taking a session up again in the agent that it ran in: the shell lines, and the download that restores it.

Each shell line is empty for an agent that only sends JSON.
"""

import shlex
import tarfile
import time
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import IO

from sessions_app.common.agents import AGENTS
from sessions_app.ingest import archive
from sessions_app.models import Session, Source
from sessions_app.transcripts.decoding import as_object
from sessions_app.transcripts.fields import as_text


def resume_command(session: Session) -> str:
    """Return the line that resumes the session in the folder that it began in, or "" if only subagents are kept."""
    if not session.events.main().exists() and session.events.exists():
        return ""
    resume = _resume(session)
    return f"cd {shlex.quote(session.cwd)} && {resume}" if resume and session.cwd else resume


def resume_elsewhere(session: Session) -> str:
    """Return the line that resumes the session in the current folder, if its agent can do that."""
    agent = AGENTS.get(session.provider)
    return _resume(session) if agent and agent.RESUMES_IN_ANY_FOLDER else ""


def restore_command(session: Session) -> str:
    """Return the line that unpacks the download in ~/Downloads for the agent, and resumes it in the current folder."""
    agent = AGENTS.get(session.provider)
    if not agent:
        return ""
    folder = agent.restore_folder(session)
    transcript_path = f"{folder}/{shlex.quote(transcript_name(session))}"
    resume = f"{agent.OPEN_FILE_COMMAND} {transcript_path}" if agent.OPEN_FILE_COMMAND else _resume(session)
    # -k keeps any of the agent's own files that are still there, since they have nothing redacted.
    return f"mkdir -p {folder} && tar -xkf ~/Downloads/{shlex.quote(download_name(session))} -C {folder}; {resume}"


def transcript_name(session: Session) -> str:
    """Return the name under which the agent looks for the session's main transcript."""
    agent = AGENTS.get(session.provider)
    return agent.transcript_name(session) if agent else f"{session.sid}.jsonl"


def download_name(session: Session) -> str:
    return session.sid.replace(":", "-") + ".tar"  # a browser would not save it with a colon


def download(session: Session) -> IO[bytes]:
    """Return a temporary tar file with all the session's files, laid out as its agent keeps them."""
    result = TemporaryFile()  # noqa: SIM115
    with tarfile.open(fileobj=result, mode="w") as tar:
        for path, parts in _files(session):
            # A path is the uploader's word, and must not lead out of the folder that it is unpacked in.
            member = tarfile.TarInfo("/".join(part for part in path.split("/") if part not in ("", "..")))
            member.mode = 0o600
            member.mtime = int(time.time())  # Claude Code deletes the files that it takes for old
            with TemporaryFile() as content:
                content.writelines(parts)
                member.size = content.tell()
                content.seek(0)
                tar.addfile(member, content)
    result.seek(0)
    return result


def _files(session: Session) -> Iterator[tuple[str, Iterable[bytes]]]:
    """Yield the path of each of the session's files, and its contents in parts."""
    files = archive.files_of(session)
    if files.main:
        yield transcript_name(session), archive.merged_lines(files.main)
    for path, copies in files.subagents.items():
        yield path, archive.merged_lines(copies)
    for path, text in _side_file_texts(files.side_files).items():
        if path.startswith(f"{session.sid}/"):  # the others are parts of files that all sessions share
            yield path, [text.encode()]


def _side_file_texts(sources: list[Source]) -> dict[str, str]:
    """Return each side file's text by its path. Of several versions, it is the longest."""
    texts: dict[str, str] = {}
    for line in archive.merged_lines(sources):
        record = as_object(line.decode())
        path = as_text(record.get("name"))
        texts[path] = max(texts.get(path, ""), as_text(record.get("text")), key=len)
    return texts


def _resume(session: Session) -> str:
    agent = AGENTS.get(session.provider)
    return f"{agent.RESUME_COMMAND} {shlex.quote(session.sid)}" if agent else ""
