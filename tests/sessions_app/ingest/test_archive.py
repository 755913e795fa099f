"""The archive outlives the agent's files, whatever the agent does to them, and gives a whole session back."""

import io
import json
import shutil
import subprocess
import tarfile

import pytest

from learning.demo.transcript_writer import Transcript
from sessions_app import resuming
from sessions_app.common import side_files
from sessions_app.ingest import archive, uploads
from sessions_app.ingest.scanner import local_transcripts, scan
from sessions_app.models import Chunk, Event, Forgotten, Session, Source
from sessions_app.transcripts.redaction import MARK
from tests.sessions_app.transcripts.writers import Codex

SECRET = "ghp_" + "a1B2" * 9


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def whole_session(folder):
    """Save a session with a subagent and a large tool result, and return its transcript's path."""
    main = Transcript().user("Audit the packages").reply()
    path = main.save(folder)
    subagent = Transcript().user("Look", isSidechain=True, agentId="a1", sessionId=main.id)
    write(path.with_suffix("") / "subagents/agent-a1.jsonl", subagent.data().decode())
    write(path.with_suffix("") / "subagents/agent-a1.meta.json", '{"agentType": "Explore"}')
    write(path.with_suffix("") / "tool-results/b1.txt", f"naïve\r\n{SECRET}\nleft-pad is out of date\n")
    return path


def downloaded():
    with resuming.download(Session.objects.get()) as file, tarfile.open(fileobj=file) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_pages_command_restores_every_file_redacted_and_replaces_none(user, home, signed_in):
    project = home / ".claude/projects/-home-dev-shop"
    path = whole_session(project)
    originals = contents(project)
    assert scan(user, local_transcripts()).problems == []
    session = Session.objects.get()
    response = signed_in.get(f"/sessions/{session.sid}/download")
    (home / "Downloads").mkdir()
    (home / "Downloads" / response.filename).write_bytes(response.getvalue())
    restore = ["bash", "-c", "claude() { :; }; " + resuming.restore_command(session)]
    subprocess.run(restore, check=True, capture_output=True)
    assert contents(project) == originals
    shutil.rmtree(project)
    subprocess.run(restore, check=True)
    assert contents(project) == {name: data.replace(SECRET.encode(), MARK.encode()) for name, data in originals.items()}
    assert b"".join(archive.transcript(session, subagents=False)) == path.read_bytes()
    assert b"left-pad" in b"".join(archive.transcript(session))


def test_a_result_is_kept_once_though_it_appears_later_or_is_touched_or_emptied(user, folder):
    path = Transcript().user("Audit").save(folder)
    scan(user, [path])
    for text in ("left-pad", "left-pad", ""):
        write(path.with_suffix("") / "tool-results/b1.txt", text)
        scan(user, [path])
    assert (Chunk.objects.count(), scan(user, [path]).total) == (3, 0)
    assert downloaded()[f"{path.stem}/tool-results/b1.txt"] == b"left-pad"


def test_a_result_past_the_limit_keeps_whole_lines_of_its_start_and_end(user, folder):
    path = Transcript().user("Audit").save(folder)
    write(path.with_suffix("") / "tool-results/b1.txt", "first\n" + ("\1" * 99 + "\n") * 40_000 + "verdict\n")
    assert scan(user, [folder]).problems == []
    kept = downloaded()[f"{path.stem}/tool-results/b1.txt"]
    assert side_files.MAX_SIZE - 200 < len(kept) < side_files.MAX_SIZE + 200
    first, note, last = (line for line in kept.splitlines() if line != b"\1" * 99)
    assert (first, b"left out" in note, last) == (b"first", True, b"verdict")


def test_no_link_is_followed_and_nothing_is_kept_of_a_forgotten_session(user, folder, home):
    path = whole_session(folder)
    (path.with_suffix("") / "tool-results/link.txt").symlink_to(write(home / "diary", "Dear diary"))
    scan(user, [folder])
    assert b"Dear diary" not in b"".join(downloaded().values())
    Session.objects.all().delete()
    Forgotten.objects.create(owner=user, provider="claude", sid=path.stem)
    scan(user, [folder])
    assert not Source.objects.exists()


def test_an_uploaded_path_cannot_lead_out_of_the_download(user, folder):
    path = whole_session(folder)
    scan(user, [folder])
    Source.objects.filter(path__endswith="a1.jsonl").update(path=f"/x/{path.stem}/../../../agent-a1.jsonl")
    assert f"{path.stem}/agent-a1.jsonl" in downloaded()


@pytest.mark.parametrize("moved", [False, True])
def test_an_emptied_file_blanks_nothing_even_when_the_archive_is_read_again(user, folder, moved):
    transcript = Transcript().user("Where do invoices go?").bash("ls", "ledger").reply("To the ledger.")
    original = transcript.save(folder).read_bytes()
    scan(user, [folder])
    kept = list(Event.objects.order_by("id").values())
    for record in transcript.records:
        record["message"]["content"] = ""
    transcript.save(folder / "elsewhere" if moved else folder)
    scan(user, [folder])
    uploads.reread(Session.objects.get())
    assert list(Event.objects.order_by("id").values()) == kept
    assert downloaded() == {f"{transcript.id}.jsonl": original}


def test_an_emptied_codex_file_blanks_nothing(user, home):
    thread = Codex(older=True).user("Where do invoices go?").reply("To the ledger.")
    original = thread.save(home).read_bytes()
    scan(user, local_transcripts())
    thread.records = [json.loads(line.replace(b"To the ledger.", b"")) for line in io.BytesIO(original)]
    thread.save(home)
    scan(user, local_transcripts())
    uploads.reread(Session.objects.get())
    assert Event.objects.get(kind="reply").text == "To the ledger."
    assert list(downloaded().values()) == [original]


def test_a_call_gets_the_result_that_only_a_later_copy_of_its_file_has(user, home):
    thread = Codex().user("List").call("exec_command", {"cmd": "ls"})
    thread.save(home)
    scan(user, local_transcripts())
    thread.printed("ledger").save(home, "archived_sessions")
    scan(user, local_transcripts())
    call = Event.objects.filter(kind="tool").values_list("outcome", "tool_output")
    assert call.get() == ("ok", "ledger")
    uploads.reread(Session.objects.get())
    assert call.get() == ("ok", "ledger")
