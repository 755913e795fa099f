"""What sessions that began elsewhere did in a folder, before it was ignored."""

import pytest
from django.apps import apps

from learning.demo.transcript_writer import Transcript
from learning.jobs.catch_up import catch_up
from learning.memories import curation
from learning.memories.evidence import cite, turn_evidence
from learning.models.guards import GuardHit
from sessions_app.ingest import archive
from sessions_app.ingest.scanner import local_transcripts, scan
from sessions_app.models import Event, Project, Session, Source
from sessions_app.projects.ignored import set_ignored
from tests.sessions_app.transcripts.writers import Codex, Gemini

CLIENT = "/home/dev/client"
FILES = "".join(f"*** Add File: ../client/Quokka{number}.md\n+Quokka\n" for number in range(2))


def holding(word):
    """Returns the names of the tables, and of the archive, that have the word."""
    tables = {model.__name__: list(model._base_manager.values()) for model in apps.get_models()}
    tables["archive"] = [chunk.lines for source in Source.objects.all() for chunk in archive.chunks_of(source)]
    return {name for name, rows in tables.items() if word in str(rows).lower()}


@pytest.fixture
def visits(user, home, folder):
    """Sessions of each agent in `shop` that worked in `client`, with a saved output, guard hits and a citation."""
    Transcript(CLIENT).user("Start").save(folder)
    claude = Transcript().user("Add a cart").bash("make Pangolin").edit("../client/Quokka.md")
    claude.bash("cd ../client && make Quokka", "Error: no Quokka, saved to: /x/tool-results/b7x2.txt", failed=True)
    path = claude.reply().user("No, that is wrong. Do not run make there.").reply("You're right, sorry.").save(folder)
    (saved := path.with_suffix("") / "tool-results").mkdir(parents=True)
    (saved / "b7x2.txt").write_text("Quokka")
    (saved / "other.txt").write_text("Wombat")
    codex = Codex().user("Add tax").call("apply_patch", f"*** Begin Patch\n{FILES}*** End Patch").output("Quokka")
    codex.bash("ls Pangolin").reply().save(home)
    Gemini().user("Add a till").bash(f"cat {CLIENT}/a.md", "Quokka").bash("ls Pangolin").reply().save(home)
    scan(user, local_transcripts())
    catch_up()
    rule = curation.remember(user, None, "Never run make.")
    session = Session.objects.get(sid=claude.id)
    for call in session.events.commands():
        subject = call.tool_input["command"]
        GuardHit.objects.create(memory=rule, user=user, sid=claude.id, call_id=call.call_id, subject=subject)
        cite(rule, turn_evidence([(session, call.uuid)]))
    GuardHit.objects.create(memory=rule, user=user, sid="never-sent", call_id="c", subject=f"rm {CLIENT}/Quokka")
    assert holding("quokka") >= {"archive", "Event", "Evidence", "Feedback", "GuardHit", "Passage", "TouchedFile"}


@pytest.mark.parametrize("way", ["listed", "ignored project", "calls in"])
def test_forgetting_removes_them_and_nothing_else(way, visits, command, user):
    if way == "listed":
        command("ignore", CLIENT)
    elif way == "ignored project":
        set_ignored(Project.objects.get(slug="client"), True)
    command("forget", *(("--calls-in", CLIENT) if way == "calls in" else ("--project", "client")))
    assert holding("quokka") == set()
    scan(user, local_transcripts())
    assert catch_up(rebuild=True) == []
    assert holding("quokka") == set()
    assert holding("pangolin") >= {"archive", "Event", "Evidence", "GuardHit", "Passage"}
    assert holding("wombat") == {"archive"}
    assert Event.objects.filter(tool_input__command__icontains="Pangolin").count() == 3


def test_forgetting_a_project_that_is_not_ignored_leaves_other_sessions_whole(visits, command):
    command("forget", "--project", "client")
    assert holding("quokka") >= {"archive", "Event"}


def test_a_project_inside_the_forgotten_folder_keeps_its_calls(keep, command):
    above, _ = keep(Transcript("/srv").user("Look round"), Transcript("/srv/shop").user("Go").bash("ls Pangolin"))
    set_ignored(above.project, True)
    command("forget", "--project", above.project.slug)
    assert holding("pangolin") >= {"archive", "Event"}
