"""Codex's and Gemini's files, from the disk to the database."""

import json
import random
from hashlib import sha256

import pytest
import zstandard

from learning.demo.transcript_writer import Transcript
from learning.jobs.catch_up import catch_up
from learning.models.memories import Memory
from sessions_app.common import pieces, transcript_files
from sessions_app.ingest import archive, uploads
from sessions_app.ingest.scanner import local_transcripts, scan
from sessions_app.models import Event, Session, Source, Usage
from sessions_app.projects.finding import Place
from tests.sessions_app.transcripts.test_codex import PATCH
from tests.sessions_app.transcripts.writers import Codex, Gemini


def counts():
    return list(Session.objects.order_by("provider").values_list("provider", "user_messages", "tool_calls"))


def test_each_agents_folder_is_read_and_what_recurs_across_them_is_learned(user, home, folder):
    rule, secret = "Never use npm in this repo, always use pnpm.", "ghp_" + "a1B2" * 9
    Transcript(hours_ago=90).user("Add a cart").reply().user(rule).reply().save(folder)
    Codex(hours_ago=60).user("Add tax").call("apply_patch", PATCH).output(secret).reply().user(rule).save(home)
    Gemini().user("Add a till").bash("env", secret).reply().user(rule).save(home)
    assert scan(user, local_transcripts()).problems == []
    assert counts() == [("claude", 2, 0), ("codex", 2, 1), ("gemini", 2, 1)]
    assert secret not in str([*Event.objects.values(), *(list(archive.transcript(s)) for s in Session.objects.all())])
    catch_up()
    assert Memory.objects.get(text__contains="pnpm").session_count == 3


def test_a_file_that_is_no_transcript_is_reported_and_none_makes_an_empty_session(user, home, command, tmp_path):
    Codex().save(home), Gemini().save(home)
    odd = {"a.jsonl": '{"cwd": "/x", "level": "info"}\n', "b.jsonl": "Dear diary", "session-c.json": '{\n"a": 1\n}'}
    for name, text in (odd | {"empty.jsonl": "", "begun.jsonl": '{"type": "us'}).items():
        (home / name).write_text(text)
    assert sorted(scan(user, [home]).problems) == [
        f"{home / name}: not a transcript of Claude Code, Codex or Gemini" for name in odd
    ]
    assert not Session.objects.exists()


def test_a_codex_file_that_is_archived_and_compressed_adds_only_what_is_new(user, home):
    codex = Codex().user("One").bash("ls").reply()
    codex.save(home)
    scan(user, local_transcripts())
    path = codex.user("Two").save(home, "archived_sessions")
    path.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(codex.data()))
    path.unlink()
    report = scan(user, local_transcripts())
    assert (report.events, report.problems, scan(user, local_transcripts()).total) == (1, [], 0)
    assert b"".join(archive.transcript(Session.objects.get())) == codex.data()
    path.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(codex.data())[:4] + b"\xff" * 40)
    assert "damaged" in scan(user, local_transcripts()).unreadable[0]


def test_codexs_remote_names_the_project_only_if_the_folder_is_gone(user, home, tmp_path):
    for cwd in ("/gone/one", "/gone/two", tmp_path):
        Codex(cwd).user("Hi").save(home)
    scan(user, local_transcripts())
    remotes = Session.objects.values_list("project__remote", flat=True)
    assert sorted(remotes) == ["", "example.com/acme/shop", "example.com/acme/shop"]


def test_subagents_join_their_session(user, home):
    codex, gemini = Codex(older=True).user("Explore"), Gemini().user("Explore")
    above = codex
    for depth in (1, 2):
        source = {"subagent": {"thread_spawn": {"parent_thread_id": above.id, "depth": depth}}}
        (above := Codex(hours_ago=30 - depth, older=True, source=source).user("Look").bash("ls")).save(home)
    Gemini(kind="subagent").user("Look").bash("ls").save(home, parent=gemini)
    codex.save(home), gemini.save(home)
    scan(user, local_transcripts())
    assert counts() == [("codex", 1, 2), ("gemini", 1, 1)]
    for session, main in zip(Session.objects.order_by("provider"), (codex, gemini), strict=True):
        assert b"".join(archive.transcript(session, subagents=False)) == main.data()


def test_an_older_gemini_document_is_read_as_it_grows_and_its_folder_found_by_its_hash(user, home):
    gemini = Gemini(projectHash=sha256(b"/home/dev/shop").hexdigest())
    path = home / ".gemini/tmp/abc/chats/session-1.json"
    path.parent.mkdir(parents=True)
    for prompt in ("One", "Two"):
        gemini.user(prompt).call("read_file", {"absolute_path": "/home/dev/shop/src/a.py"})
        messages = list({record["id"]: record for record in gemini.records if "id" in record}.values())
        document = gemini.records[0] | {"lastUpdated": gemini.tick(), "messages": messages}
        path.write_text(json.dumps(document, indent=2), "utf-8-sig", newline="\r\n")
        assert scan(user, local_transcripts()).problems == []
    gemini.user("Three").write(path.with_suffix(".jsonl"))  # resuming copies it
    scan(user, local_transcripts())
    assert (counts(), Session.objects.get().cwd) == ([("gemini", 3, 2)], "/home/dev/shop")
    assert set(Event.objects.filter(kind="tool").values_list("path", flat=True)) == {"src/a.py"}


def busy_codex(chance):
    codex = Codex()
    steps = [
        lambda: codex.user(f"Task {chance.random()}"),
        lambda: codex.reply(),
        lambda: codex.bash("make", "output " * chance.randrange(900), chance.choice([0, 2, None])),
        lambda: codex.call("write_stdin", {"session_id": 7}).printed("more " * 500, chance.choice([0, 1, None])),
        lambda: codex.call("apply_patch", PATCH).output("Success"),
        lambda: (
            codex.call("exec", 'tools.exec_command({cmd:"ls"})').ran("ls", "a").ran("pwd", "", 1).script_output("a")
        ),
        lambda: (
            codex.call("exec", 'tools.exec_command({cmd:"up"})').script_output("starting").reply().ran("up", "done")
        ),
    ]
    return codex, steps


def busy_gemini(chance):
    gemini = Gemini()
    steps = [
        lambda: gemini.user(f"Task {chance.random()}"),
        lambda: gemini.reply(),
        lambda: gemini.bash("make", "output " * chance.randrange(900), chance.choice([0, 2])),
        lambda: gemini.raw({"$set": {"sessionId": "x"}}).user("Copy").raw({"$patch": {"removeIds": ["y"]}}),
    ]
    return gemini, steps


def stored():
    tables = (Event.objects.order_by("id"), Usage.objects.order_by("message_id"), Session.objects, Source.objects)
    rows = [row for table in tables for row in table.values()]
    return [{name: value for name, value in row.items() if name not in ("id", "session_id")} for row in rows]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("make", [busy_codex, busy_gemini])
def test_any_split_and_a_reread_give_the_same_rows_despite_bad_lines(user, home, make, seed):
    chance = random.Random(seed)
    transcript, steps = make(chance)
    transcript.user("Start")
    for _ in range(20):
        chance.choice(steps)()
    path = transcript.user("End").save(home)
    path.write_bytes(b"broken\n" + transcript.data().replace(b"\n", b'\n{"torn": "wri', 2))
    origin = uploads.Origin(
        user, transcript.id, Place(transcript.cwd, transcript.cwd), transcript_files.describe(str(path))["provider"]
    )

    def upload(size):
        Session.objects.all().delete()
        for piece in pieces.read_pieces(str(path), 0, 0, size):
            uploads.ingest_piece(origin, uploads.find_source(origin, "file"), piece)
        return stored()

    whole = upload(pieces.PIECE)
    assert Event.objects.filter(text="Start").exists()
    assert upload([1, 700, 5000][seed]) == whole
    uploads.reread(Session.objects.get())
    assert stored() == whole


def mangled(value, chance):
    if chance.random() < 0.06:
        return chance.choice([None, 5, -(2**63), 1.5, True, "", "x" * 900, [], [[]], {}, {"type": {}}, [{"text": 1}]])
    if isinstance(value, dict):
        return {name: mangled(item, chance) for name, item in value.items()}
    return [mangled(item, chance) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("make", [busy_codex, busy_gemini])
def test_fields_of_the_wrong_type_cost_only_their_record(user, home, make):
    for seed in range(25):
        transcript, steps = make(chance := random.Random(seed))
        for step in steps * 2:
            step()
        transcript.records = [mangled(record, chance) for record in transcript.records]
        transcript.user("The last word").save(home)
    scan(user, local_transcripts())
    assert Event.objects.filter(text="The last word").count() == 25
