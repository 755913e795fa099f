"""What Codex's app adds to a thread: automations, imported turns and a name."""

import json

import pytest

from sessions_app.common.agents import codex
from sessions_app.ingest import archive, uploads
from sessions_app.ingest.scanner import local_transcripts, scan
from sessions_app.models import Event, Session
from sessions_app.transcripts.readers import codex as reader
from tests.sessions_app.transcripts.writers import Codex

SCHEDULED = "Automation: Triage\nAutomation ID: triage\nLast run: never\n\nNever edit files."
HEARTBEAT = "<heartbeat>\n<automation_id>watch</automation_id>\n<instructions>Check CI.</instructions>\n</heartbeat>"


def typed():
    return list(Event.objects.filter(author="person").order_by("id").values_list("text", flat=True))


def with_imported_turn():
    thread = Codex(older=True).note("task_started", turn_id="external-import-turn-1")
    return thread.note("user_message", message="Always deploy by hand").message("assistant", "Understood.")


@pytest.mark.parametrize(("source", "prompt"), [("automation", "Never edit files."), ("user", SCHEDULED)])
def test_an_automation_is_headless_until_the_person_joins_it(user, home, source, prompt):
    thread = Codex(thread_source=source).user(prompt).reply()
    thread.save(home)
    scan(user, local_transcripts())
    assert (typed(), Session.objects.get().headless) == ([], True)
    thread.user("Close the old tickets").reply().save(home)
    scan(user, local_transcripts())
    assert (typed(), Session.objects.get().headless) == (["Close the old tickets"], False)
    uploads.reread(Session.objects.get())
    assert not Session.objects.get().headless


def test_a_heartbeat_is_not_the_person(user, home):
    Codex().user("Watch the build").reply().user(HEARTBEAT).reply().save(home)
    scan(user, local_transcripts())
    assert (typed(), Session.objects.get().headless) == (["Watch the build"], False)


def test_only_what_follows_the_imported_turns_is_the_threads_own(user, home):
    with_imported_turn().user("Add tax").reply("Added.").save(home)
    scan(user, local_transcripts())
    assert [event.text for event in Event.objects.exclude(text="").order_by("id")] == ["Add tax", "Added."]


def test_reading_again_corrects_what_was_stored_as_typed(user, home, monkeypatch):
    with_imported_turn().user("Add tax").reply().user(HEARTBEAT).reply().save(home)
    with monkeypatch.context() as older_parser:
        older_parser.setattr(reader, "_IMPORTED_TURN", "unknown")
        older_parser.setattr(codex, "is_scheduled", lambda prompt: False)
        scan(user, local_transcripts())
    assert len(typed()) == 3
    uploads.reread(Session.objects.get())
    assert (typed(), Session.objects.get().user_messages) == (["Add tax"], 1)


def test_a_thread_keeps_its_latest_name_even_if_nothing_else_changes(user, home):
    thread = Codex().user("Why do the totals differ?")
    thread.save(home)
    for name in ("Totals", "Rounding", "Totals"):
        with (home / ".codex/session_index.jsonl").open("a") as index:
            for row in ({"id": thread.id, "thread_name": name}, {"id": "another", "thread_name": "Private"}):
                print(json.dumps(row), file=index)
        scan(user, local_transcripts())
        assert Session.objects.get().custom_title == name
    assert scan(user, local_transcripts()).total == 0
    uploads.reread(Session.objects.get())
    assert Session.objects.get().custom_title == "Totals"
    assert b"Private" not in b"".join(archive.transcript(Session.objects.get()))
