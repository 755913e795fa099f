import random
import string

import pytest
import zstandard
from django.apps import apps
from django.db import connection

from learning import tasks
from learning.demo.transcript_writer import Transcript
from learning.memories import curation
from learning.models.guards import Guard, GuardHit
from learning.models.llm import LlmReply
from learning.models.memories import Evidence, Memory
from learning.models.search import Passage
from learning.models.serving import Instructions
from learning.search import text_index
from learning.serving.local_client import refresh_from_database
from learning.upkeep import cleaning
from sessions_app.client import briefings
from sessions_app.ingest import archive
from sessions_app.models import Chunk, Session
from sessions_app.transcripts import decoding
from sessions_app.transcripts.redaction import MARK
from tests.hooks import connect_in_process

SECRET = "".join(random.Random(3).choices(string.ascii_lowercase + string.digits, k=32))


@pytest.fixture
def keep_unredacted(keep, monkeypatch):
    """Imports and learns as a release would whose redaction missed every secret."""

    def keep_unredacted(*transcripts):
        with monkeypatch.context() as patch:
            patch.setattr(decoding, "suspect_spans", lambda data: [])
            sessions = keep(*transcripts)
        Session.objects.update(redaction_version=1)
        return sessions

    return keep_unredacted


def leaking():
    transcript = Transcript().user(f"No, always use STRIPE_KEY={SECRET} for the checkout")
    return transcript.bash(f"mysql -u root -p{SECRET} shop", "ok").reply(f"I set STRIPE_KEY={SECRET}.")


def tables_with(text):
    """Return the names of the models with a row that holds `text`."""
    found = {model.__name__ for model in apps.get_models() if text in str(list(model._base_manager.values()))}
    archived = (zstandard.decompress(bytes(chunk.data)) for chunk in Chunk.objects.all())
    return found | {"Chunk" for data in archived if text.encode() in data}


def test_a_secret_leaves_the_archive_and_all_that_came_from_it(keep_unredacted, command, user):
    [session] = keep_unredacted(leaking())
    rule = curation.remember(user, session.project, "Use the live key.")
    Memory.objects.filter(id=rule.pk).update(text=f"Pay with {SECRET}.")
    Evidence.objects.create(
        memory=rule, session=session, uuid="1", quote=f"…{SECRET[9:]} for", timestamp=rule.created_at
    )
    GuardHit.objects.create(memory=rule, user=user, sid=session.sid, call_id="1", subject=f"pay {SECRET[:20]}")
    LlmReply.objects.create(session=session, task="summary", subject="1", content={"text": [f"Key {SECRET}"]})
    state = connect_in_process(user)
    Guard.objects.update_or_create(memory=rule, defaults={"patterns": {"commands": ["pay"]}, "mode": "block"})
    refresh_from_database()
    briefings.save(state, "/home/dev/shop", f"<toldonce>\n- Pay with {SECRET}. [m1]\n</toldonce>")
    assert tables_with(SECRET) >= {"Chunk", "Event", "Passage", "Summary", "Memory", "LlmReply"}
    events = dict(session.events.values_list("id", "key"))

    command("learn")

    assert tables_with(SECRET[10:20]) == set()
    assert not Passage.objects.filter(text_index.holding(SECRET)).exists()
    assert Passage.objects.filter(text_index.holding("checkout")).exists()
    assert dict(session.events.values_list("id", "key")) == events
    assert Memory.objects.filter(id=rule.pk, status="active", text=f"Pay with {MARK}.").exists()
    refresh_from_database()
    assert state.names("briefings") == []
    assert MARK in str(state.load_all("guards")) and SECRET not in str(state.load_all("guards"))


def test_the_worker_cleans_when_it_starts(keep_unredacted):
    keep_unredacted(leaking())
    tasks.prepare()
    assert tables_with(SECRET) == set()


def test_only_the_secret_changes(keep_unredacted, user):
    key = f"SECRET_KEY = 'django-insecure-{SECRET}'\nDATABASE_URL=postgres://shop:postgres@db/shop"
    plain, transcript = Transcript().user("Add a cart"), Transcript().user("Read it").bash("cat settings", key)
    untouched, session = keep_unredacted(plain, transcript)
    rule = curation.remember(user, session.project, "Never use insecure postgres settings.")
    passages = list(Passage.objects.filter(session=untouched).order_by("id").values())
    cleaning.clean_stored()
    wanted = transcript.data().replace(f"django-insecure-{SECRET}".encode(), MARK.encode())
    assert decoding.read_lines(b"".join(archive.transcript(session))).records == decoding.read_lines(wanted).records
    assert b"".join(archive.transcript(untouched)) == plain.data()
    assert list(Passage.objects.filter(session=untouched).order_by("id").values()) == passages
    assert Memory.objects.get(id=rule.pk).text == "Never use insecure postgres settings."


def test_a_torn_line_is_cleaned_too(keep_unredacted):
    [session] = keep_unredacted(Transcript().user("Add a cart"))
    torn = archive.pack([f'{{"type":"user","text":"DBPASS={SECRET}\\nand th'.encode()])
    Chunk.objects.create(source=session.sources.get(), generation=0, data=torn)
    cleaning.clean_stored()
    assert tables_with(SECRET) == set()


def test_what_came_from_no_session_is_cleaned_and_a_guard_keeps_its_pattern(keep, user):
    [session] = keep(Transcript().user("Add a cart"))
    rule = curation.remember(user, session.project, "Never log in as root.")
    Guard.objects.create(memory=rule, patterns={"contents": [f"DBPASS={SECRET}"]}, mode="block")
    Instructions.objects.create(project=session.project, files={"CLAUDE.md": f"Run with DBPASS={SECRET} set."})
    cleaning.clean_stored()
    assert tables_with(SECRET) == {"Guard"}


def test_an_interrupted_run_is_finished_by_the_next_and_then_none_is_made(
    keep_unredacted, monkeypatch, django_assert_num_queries
):
    keep_unredacted(leaking(), leaking())
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(cleaning, "_scrub_rows", lambda rows, scrubber: 1 / 0)
        cleaning.clean_stored()
    assert "Chunk" in tables_with(SECRET)
    cleaning.clean_stored()
    assert tables_with(SECRET) == set()
    with django_assert_num_queries(2):
        cleaning.clean_stored()


def test_a_session_that_an_older_server_inserts_counts_as_outdated(keep):
    """The migration gives existing rows the same default."""
    keep(Transcript().user("Add a cart"))
    assert Session.objects.get().redaction_version > 1
    columns = ", ".join(
        f'"{column.column}"' for column in Session._meta.fields if column.name not in ("id", "sid", "redaction_version")
    )
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO sessions_app_session (sid, {columns}) SELECT 'old', {columns} FROM sessions_app_session"
        )
    assert Session.objects.get(sid="old").redaction_version == 1
