import pytest

from learning.demo.transcript_writer import Transcript
from learning.jobs import checkpoints, saved_state
from learning.jobs.stages import STAGES
from learning.models.jobs import Job
from learning.models.search import IndexedSize, Passage, TouchedFile
from learning.models.summaries import Summary, Work
from sessions_app.ingest import storage

RESUMING = [STAGES["summary"], STAGES["search"]]


@pytest.fixture
def grow(keep, monkeypatch):
    """Stores a transcript as it now stands and runs the stages. Returns the texts that they read."""
    monkeypatch.setattr(checkpoints, "LONG", 0)
    load, read = storage.load, []
    monkeypatch.setattr(storage, "load", lambda *given, **more: read.append(load(*given, **more)) or read[-1])

    def grow(transcript):
        [session] = keep(transcript, learn=False)
        read.clear()
        for stage in RESUMING:
            stage.run(session)
        texts, grown = {event.text for events in read for event in events}, derived()
        kept = list(Job.objects.all())
        for stage in RESUMING:
            saved_state.clear(stage.name, session)
            stage.run(session)
        assert derived() == grown  # as if it had been read whole
        Job.objects.bulk_update(kept, ["state"])
        return texts

    return grow


def derived():
    rows = [
        (Summary, "session", "title", "text", "files"),
        (Work, "session", "branch", "ended_at", "facts"),
        (Passage, "session", "key", "text"),
        (IndexedSize, "session", "size"),
        (TouchedFile, "session", "path"),
    ]
    return [list(model.objects.order_by(*columns[:2]).values_list(*columns)) for model, *columns in rows]


def two_turns():
    transcript = Transcript().user("Add a cart to the shop").edit("cart.py").commit("Add a cart").reply("Added.")
    return transcript.user("Now add refunds to it").edit("refunds.py").reply("Done.")


def test_a_new_turn_is_read_with_only_the_one_before_it(grow):
    grow(transcript := two_turns())
    for number in range(3):
        read = grow(transcript.user(f"Write test number {number}").edit("test.py").bash("make").reply("Written."))
        assert f"Write test number {number}" in read and "Add a cart to the shop" not in read


def test_a_result_that_comes_after_the_next_prompt_is_not_missed(grow):
    transcript = Transcript().user("Add a cart to the shop").bash("make", "Error: no pelican", failed=True)
    result = transcript.records.pop()
    grow(transcript.user("Now add refunds to it").reply())
    transcript.records.append(result)
    assert "Add a cart to the shop" in grow(transcript)


def test_a_rewind_to_an_earlier_turn_is_followed(grow):
    transcript = two_turns()
    parent = next(record for record in reversed(transcript.records) if "refunds to it" in str(record))["parentUuid"]
    grow(transcript.user("Write the tests for refunds").reply())
    transcript.user("Add gift cards instead").records[-1]["parentUuid"] = parent
    assert "Now add refunds to it" in grow(transcript.reply())
    grow(transcript.user("Test the gift cards").reply())
    assert "Now add refunds to it" not in grow(transcript.user("Commit the gift cards").reply())


def test_a_subagent_that_works_across_turns_is_read_whole(grow):
    def by_subagent(command):
        for record in transcript.bash(command).records[-2:]:
            record |= {"isSidechain": True, "agentId": "helper"}

    transcript = two_turns()
    by_subagent("make lint")
    grow(transcript.user("Write the tests for refunds").reply())
    by_subagent("make test")
    assert "Now add refunds to it" in grow(transcript)


def test_history_that_turns_out_to_be_anothers_is_dropped(grow):
    original, fork = two_turns(), Transcript(hours_ago=1)
    fork.records = [record | {"sessionId": fork.id} for record in original.records]
    grow(fork.user("Carry on with gift cards").reply().user("And test them").reply())
    grow(original)
    grow(fork)
    assert Passage.objects.filter(text="Add a cart to the shop").get().session.sid == original.id
