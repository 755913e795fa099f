import random
import shutil
from itertools import permutations

import pytest

from learning.demo.transcript_writer import Transcript
from sessions_app.common import pieces
from sessions_app.ingest import archive, uploads
from sessions_app.ingest.scanner import scan
from sessions_app.models import Event, Session, SkippedLine, Source
from sessions_app.projects.finding import Place


def fork_of(parent, hours_later=1):
    fork = Transcript(hours_ago=30 - hours_later)
    fork.records = [record | {"sessionId": fork.id} for record in parent.records]
    return fork


def counts(transcript):
    return Session.objects.values_list("user_messages", "tool_calls", "output_tokens").get(sid=transcript.id)


def test_a_reply_in_several_records_counts_once(keep):
    (session,) = keep(
        Transcript().user("Hi").reply("a", "m1", 9).reply("b", "m1", 159).reply("c", "m2", 1), learn=False
    )
    assert (session.assistant_messages, session.input_tokens, session.output_tokens) == (2, 200, 160)


def test_only_new_bytes_are_read_and_a_half_written_line_waits(user, folder):
    transcript = Transcript().user("One").bash("ls", "a.py").user("Two")
    path, data = transcript.save(folder), transcript.data()
    path.write_bytes(data[: data.index(b"a.py")])
    first = scan(user, [folder])
    assert (first.events, first.problems) == (2, [f"{path}, line 3: unfinished; it is read once it is whole"])
    transcript.save(folder)
    assert scan(user, [folder]).events == 1
    assert Event.objects.get(kind="tool").tool_output == "a.py"
    assert scan(user, [folder]).total == 0
    assert b"".join(archive.transcript(Session.objects.get())) == data


def test_a_rewritten_moved_or_vanished_file_loses_and_repeats_nothing(user, folder):
    transcript = Transcript().user("One").reply("First draft")
    transcript.save(folder)
    scan(user, [folder])
    del transcript.records[-1]
    path = transcript.reply("Other draft").save(folder)
    scan(user, [folder])
    shutil.move(path, folder.parent / path.name)
    scan(user, [folder.parent])
    (folder.parent / path.name).unlink()
    scan(user, [folder.parent])
    assert [event.text for event in Event.objects.order_by("id")] == ["One", "First draft", "Other draft"]
    assert len(list(archive.transcript(Session.objects.get()))) == 3


def test_broken_and_oversized_lines_are_reported_and_unknown_records_kept(user, folder):
    transcript = Transcript().user("One").add("from-the-future", x=[1]).user("x" * (pieces.MAX_LINE * 2)).user("Two")
    path = transcript.save(folder)
    path.write_bytes(transcript.data() + b"{not json\n")
    assert [problem.partition(": ")[0] for problem in scan(user, [folder]).problems] == [
        f"{path}, line {n}" for n in (3, 5)
    ]
    assert "16 MiB" in SkippedLine.objects.get(line=3).cause
    assert counts(transcript)[0] == 2
    assert b"from-the-future" in b"".join(archive.transcript(Session.objects.get()))


@pytest.mark.parametrize("name", ["", "agent-a1.jsonl", "{}/subagents/agent-a1.jsonl"])
def test_each_subagent_layout_joins_its_session(user, folder, name):
    transcript = Transcript().user("Explore").reply()
    if name:
        transcript.save(folder)
        transcript.records, transcript.cwd = [], "/somewhere/else"
    transcript.user("Look", isSidechain=True, agentId="a1").bash("ls", isSidechain=True, agentId="a1")
    transcript.save(folder, name.format(transcript.id))
    scan(user, [folder])
    assert counts(transcript) == (1, 1, 20)
    assert Session.objects.get().cwd == "/home/dev/shop"


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_shared_history_counts_once_in_any_order(keep, order):
    parent = Transcript().user("Add a cart").reply(tokens=100)
    fork = fork_of(parent).user("Now checkout").reply(tokens=20)
    family = [parent.user("Now tests").reply(tokens=400), fork, fork_of(fork, 2).user("Now tax").reply(tokens=3)]
    for number in order:
        keep(family[number], learn=False)
    assert [counts(one) for one in family] == [(2, 0, 500), (1, 0, 20), (1, 0, 3)]


def test_titles_are_kept_but_not_another_sessions(keep):
    ours, old = Transcript().user("Hi"), Transcript().user("Hello")
    ours.records += [{"type": "ai-title", "aiTitle": "Greeting"}, {"type": "custom-title", "customTitle": "Mine"}]
    old.records += [
        {"type": "summary", "summary": text, "leafUuid": one.last_uuid}
        for text, one in (("Theirs", ours), ("Own", old))
    ]
    assert [(one.title, one.custom_title) for one in keep(ours, old, learn=False)] == [
        ("Greeting", "Mine"),
        ("Own", ""),
    ]


def test_the_archive_rebuilds_events_in_place(keep):
    (session,) = keep(Transcript().user("Hi").bash("ls", "a.py"), learn=False)
    before = list(Event.objects.order_by("id").values())
    Event.objects.update(text="stale", tool_output="stale")
    uploads.reread(session)
    assert list(Event.objects.order_by("id").values()) == before


def stored():
    rows = [*Event.objects.order_by("id").values(), *Session.objects.values(), *Source.objects.values()]
    rows = [{name: value for name, value in row.items() if name not in ("id", "session_id")} for row in rows]
    return rows, list(archive.transcript(Session.objects.get())), sorted(SkippedLine.objects.values_list("line"))


@pytest.mark.parametrize("seed", range(12))
def test_any_split_with_any_repeats_gives_the_same_database(user, folder, seed):
    chance, transcript = random.Random(seed), Transcript()
    steps = [
        lambda: transcript.user(f"Task {chance.random()}"),
        lambda: transcript.reply("a", message := f"m{chance.random()}", 1).reply("b", message, 50),
        lambda: transcript.bash("make", "output " * chance.randrange(900), failed=chance.random() < 0.5),
        lambda: transcript.on(f"branch-{chance.randrange(3)}").edit("a.py"),
        lambda: transcript.refuse("rm x", "keep it"),
        lambda: transcript.user("Look", isSidechain=True),
        lambda: transcript.records.append({"type": "pr-link", "prNumber": chance.randrange(3)}),
        lambda: transcript.records.append({"type": "ai-title", "aiTitle": str(chance.random())}),
    ]
    transcript.user("Start")
    for _ in range(30):
        chance.choice(steps)()
    path = transcript.save(folder)
    path.write_bytes(transcript.data().replace(b"\n", b"\nbroken\n", 2))
    origin = uploads.Origin(user, transcript.id, Place(transcript.cwd, transcript.cwd))

    def upload(size):
        sent = []
        for piece in pieces.read_pieces(str(path), 0, 0, size):
            uploads.ingest_piece(origin, uploads.find_source(origin, "file"), piece)
            sent.append(piece)
            for repeat in chance.choices(sent, k=chance.randrange(3)):
                with pytest.raises(uploads.CursorMismatch):
                    uploads.ingest_piece(origin, uploads.find_source(origin, "file"), repeat)
        return stored()

    whole = upload(pieces.PIECE)
    Session.objects.all().delete()
    assert upload(chance.choice([1, 700, 5000])) == whole


def test_import_says_where_it_looked_and_names_a_missing_path(command, settings):
    assert "/home/.claude/projects" in (printed := command("import")) and "toldonce demo" in printed
    with pytest.raises(Exception, match="No such file or folder: /no/such"):
        command("import", "/no/such")


def test_linked_folders_are_read_once(user, home, tmp_path):
    projects = home / ".claude/projects"
    Transcript().user("Hi").save(tmp_path / "elsewhere")
    for name, target in (("-shop", tmp_path / "elsewhere"), ("-again", tmp_path / "elsewhere"), ("-loop", projects)):
        (projects / name).symlink_to(target)
    report = scan(user, [projects])
    assert (report.found, report.sessions) == (1, 1)


def test_a_file_of_very_many_short_lines_is_cut_into_pieces_that_a_server_takes(tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(data := b"\n" * 150_000 + b"{}\n" * 150_000)
    parts = [piece.data for piece in pieces.read_pieces(str(path), 0, 0)]
    assert b"".join(parts) == data and max(part.count(b"\n") for part in parts) <= pieces.MAX_LINES
