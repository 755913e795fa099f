from learning.demo.transcript_writer import Transcript
from learning.guards.description import Description
from learning.guards.editing import set_guard
from learning.jobs.catch_up import catch_up
from learning.memories import curation
from learning.serving.local_client import refresh_from_database
from learning.upkeep.merging import merge_projects
from sessions_app.client import briefings, shipper
from sessions_app.ingest import archive
from sessions_app.ingest.scanner import scan
from sessions_app.models import Project, Session
from tests.hooks import before_call, connect_in_process, guards_at
from tests.sessions_app.ingest.test_import import fork_of


def test_forgetting_a_session_leaves_its_fork_whole_and_it_does_not_come_back(keep, command, api, user, folder):
    parent = Transcript().user("Add a cart").reply(tokens=100)
    fork = fork_of(parent).user("Now checkout").reply(tokens=7)
    keep(parent, fork)
    command("forget", parent.id[:8])
    parent.user("More").save(folder)
    scan(user, [folder])
    assert api.send("ingest", parent.data(), "application/x-ndjson").status_code == 410
    left = Session.objects.get()
    assert (left.sid, left.user_messages, left.output_tokens) == (fork.id, 2, 107)
    assert b"".join(archive.transcript(left)) == fork.data()


def test_a_forgotten_project_does_not_come_back(keep, command, user, folder):
    keep(Transcript().user("One"), Transcript().user("Two"), Transcript("/home/dev/blog").user("Three"))
    assert "2 sessions" in command("forget", "--project", "shop")
    scan(user, [folder])
    assert [project.slug for project in Project.objects.all()] == ["blog"]


def test_merging_projects_keeps_sessions_memories_and_folders(keep, user):
    shop, old = (one.project for one in keep(Transcript().user("One"), Transcript("/home/dev/old").user("Two")))
    curation.remember(user, old, "Use uv.")
    merge_projects(shop, old)
    catch_up()
    keep(Transcript("/home/dev/old").user("Three"))
    assert (Project.objects.get(), shop.sessions.count(), shop.memories.count()) == (shop, 3, 1)


def test_forgetting_leaves_nothing_in_the_clients_files_and_other_guards_on(keep, command, user, settings):
    shop, blog = keep(Transcript().user("One"), Transcript("/home/dev/blog").user("Two"), learn=False)
    state = connect_in_process(user)
    for session, word in ((shop, "Quokka"), (blog, "Wombat")):
        rule = curation.remember(user, session.project, f"Never mail {word}.")
        set_guard(rule, Description(commands=("mail",)), "block")
        refresh_from_database()
        briefings.save(state, session.cwd, rule.text)
        call = {"tool_name": "Bash", "tool_input": {"command": f"mail {word}"}}
        assert before_call(state, call | {"cwd": session.cwd, "session_id": session.sid})
    shipper.enqueue(state, shop.sources.get().path)
    command("forget", "--project", "shop")
    refresh_from_database()
    left = b"".join(file.read_bytes() for file in (settings.DATA_DIR / "client").rglob("*") if file.is_file())
    assert b"Quokka" not in left and shop.sid.encode() not in left
    assert len(guards_at(state, blog.cwd)) == len(state.names("hits")) == 1
