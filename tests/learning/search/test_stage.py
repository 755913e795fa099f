import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from learning.demo.transcript_writer import Transcript
from learning.encoders import embeddings
from learning.encoders.vectors import FULL, unpack
from learning.models.search import ChunkVector, Passage, SessionVector
from learning.search import chunks, embedding_stage, passages, stage, text_index, vector_index
from learning.search.similar import similar_sessions
from sessions_app.ingest import storage
from sessions_app.models import Session
from sessions_app.transcripts.turns import split_turns


class Letters:
    """Embeds a text as its counts of letters, and notes what it was given."""

    max_tokens = 256

    def __init__(self, size):
        self.name, self.size, self.texts = f"letters-{size}", size, []

    def embed(self, texts, exact=True):
        self.texts += texts
        return embeddings.normalise([np.bincount([ord(c) % self.size for c in t], minlength=self.size) for t in texts])


@pytest.fixture
def letters(no_embedder, monkeypatch):
    def use(size=16):
        model = Letters(size)
        monkeypatch.setattr(embeddings, "embedder", lambda: model)
        return model

    return use


@pytest.fixture
def index(keep):
    def index(*transcripts, **options):
        sessions = keep(*transcripts, learn=False, **options)
        for session in sessions:
            stage.run(session)
            embedding_stage.run(session)
        return sessions

    return index


def holding(term):
    return Passage.objects.filter(text_index.holding(term))


def test_only_what_was_said_is_embedded_in_four_kinds(keep):
    transcript = Transcript().user("Add a **cart**").reply("Looking.").bash("ls", "private").reply("Added it.")
    [session] = keep(transcript.user("Test it").reply("It passes.\n```\ncode\n```"), learn=False)
    assert [(chunk.kind, chunk.text) for chunk in chunks.chunks_of(split_turns(storage.timeline(session)), 48)] == [
        ("user", "Add a cart"),
        ("assistant", "Added it"),
        ("combined", "Add a cart\nAdded it"),
        ("user", "Test it"),
        ("assistant", "It passes"),
        ("combined", "Test it\nIt passes"),
        ("summary", "GOAL: Add a cart\nRESULT: It passes"),
    ]


def test_a_routine_turn_in_the_middle_of_a_session_is_not_embedded(keep):
    prompts = ["Go on", "yes, commit and push", "Round the invoice totals to cents", "Thanks"]
    transcript = Transcript()
    for prompt in prompts:
        transcript.user(prompt).reply()
    [session] = keep(transcript, learn=False)
    found = chunks.chunks_of(split_turns(storage.timeline(session)), 32)
    assert [chunk.text for chunk in found if chunk.kind == "user"] == [prompts[0], *prompts[2:]]


def test_the_end_of_a_long_session_and_the_start_of_a_long_turn_are_kept(keep, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_TURNS", 1)
    [session] = keep(Transcript().user("First").reply().user("Start " + "word " * 500 + "end"), learn=False)
    asked, _, summary = chunks.chunks_of(split_turns(storage.timeline(session)), 20)
    assert asked.text.startswith("Start") and asked.tokens <= 20 and summary.text.startswith("GOAL: First")


def test_a_session_is_reduced_to_the_token_weighted_mean_of_its_turns(letters, index):
    model = letters()
    [session] = index(Transcript().user("b").user("a a a"))
    stored = SessionVector.objects.get(session=session)
    expected = embeddings.normalise([np.array([1, 3]) @ model.embed(["b", "a a a"])])
    assert stored.model == model.name and np.allclose(unpack([stored.vector], FULL), expected, atol=1e-3)


def test_a_new_turn_costs_only_its_own_work(letters, index):
    model, transcript = letters(), Transcript().user("Add a cart").reply("Added it")
    index(transcript)
    before, model.texts = set(Passage.objects.values_list("id", flat=True)), []
    index(transcript)
    index(transcript.user("Test it").reply("It passes"))
    assert model.texts == ["It passes", "Test it"]
    assert before < set(Passage.objects.values_list("id", flat=True))


def test_a_long_session_is_embedded_from_its_ends_alone(letters, index, monkeypatch):
    model, transcript = letters(), Transcript()
    for module in (chunks, embedding_stage):
        monkeypatch.setattr(module, "MAX_TURNS", 2)
    for number in range(9):
        transcript.user(f"Round invoice totals {number}")
    index(transcript)
    assert model.texts == [f"Round invoice totals {number}" for number in (0, 7, 8)]


def test_a_session_indexed_as_it_grows_ends_as_if_indexed_whole(letters, index):
    def state():
        rows = (Passage, "key", "terms"), (ChunkVector, "key", "vector"), (SessionVector, "session", "vector")
        return [sorted(model.objects.values_list(*columns)) for model, *columns in rows]

    letters()
    transcript = Transcript()
    for step in range(3):
        index(transcript.user(f"Step {step}").reply("Looking"))
        [session] = index(transcript.bash(f"make {step}").reply("word " * 300))
    grown = state()
    for again in (stage, embedding_stage):
        again.reset(session)
        again.run(session)
    assert state() == grown


def test_long_text_is_split_between_words(keep):
    [session] = keep(Transcript().user("word " * 900), learn=False)
    texts = [one.text for one in passages.cut(storage.timeline(session)) if one.role == "user"]
    assert " ".join(texts).split() == ["word"] * 900 and max(map(len, texts)) <= passages.SIZE


def test_weights_follow_passages_that_come_and_go_between_searches(no_embedder, index):
    first, second = index(growing := Transcript().user("pelican"), Transcript().user("heron").reply("pelican"))
    both = {first.pk, second.pk}
    assert text_index.weights("pelican", both) == {first.pk: 2, second.pk: 1}
    index(growing.reply("a pelican again"))
    assert text_index.weights("pelican", both) == {first.pk: 3, second.pk: 1}
    stage.reset(first)
    assert text_index.weights("pelican", both) == {second.pk: 1}


def test_inherited_history_is_indexed_once(no_embedder, index):
    original, fork = Transcript().user("Feed the pelican").reply(), Transcript(hours_ago=1)
    fork.records = [record | {"sessionId": fork.id} for record in original.records]
    session, _ = index(original, fork.user("Carry on"))
    assert [row.session for row in holding("pelican")] == [session]


@pytest.mark.django_db(transaction=True)
def test_a_deleted_session_leaves_nothing_in_the_index(letters, index):
    letters()
    gone, _ = index(Transcript().user("zzpelican"), Transcript().user("heron"))
    gone.delete()
    text_index.purge()
    assert (holding("zzpelican").count(), holding("heron").count()) == (0, 1)
    assert (ChunkVector.objects.count(), SessionVector.objects.count()) == (3, 1)
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("SELECT block FROM learning_passage_index_data")
            blocks = b"".join(block for (block,) in cursor.fetchall())
        assert b"heron" in blocks and b"pelican" not in blocks


def test_similar_sessions_are_the_nearest_that_the_user_may_see(embedder, index, user, other_user):
    topics = ("The login form rejects good passwords", "Signing in fails with the right password", "Draw a sales chart")
    login, signing_in, _ = index(*(Transcript().user(topic) for topic in topics))
    index(Transcript().user(topics[0]), owner=other_user)
    assert [near.session for near in similar_sessions(user, login, 5)] == [signing_in]


@pytest.mark.django_db(transaction=True)
def test_vectors_of_different_models_are_never_compared(letters, index, user, api):
    letters(16)
    first, second, third = index(*(Transcript().user("Add a cart") for _ in range(3)))
    letters(24)
    embedding_stage.run(first)
    assert similar_sessions(user, first, 5) == []
    embedding_stage.run(second)
    assert [row["session"] for row in api.read(f"sessions/{first.sid}/similar")["results"]] == [second.sid]
    assert similar_sessions(user, third, 5) == []


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite scans its vectors")
def test_postgresql_can_answer_from_its_indexes(letters, index):
    model = letters()
    index(Transcript().user("Add a cart"))
    with CaptureQueriesContext(connection) as queries:
        vector_index.nearest(SessionVector.objects.all(), Session.objects.all(), model.embed(["cart"])[0], 5)
    [asked] = [query["sql"] for query in queries if "<#>" in query["sql"]]
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off")
        cursor.execute(f"EXPLAIN {asked}")
        assert "session_vectors_16" in str(cursor.fetchall())
    assert "learning_passage_index" in holding("cart").explain()
