import pytest

from learning.demo.transcript_writer import Transcript
from learning.feedback import detection, stage
from learning.feedback.labels import relabel
from learning.jobs.catch_up import catch_up
from learning.models.feedback import Feedback
from learning.models.jobs import Job
from sessions_app.common.errors import UserError

pytestmark = pytest.mark.usefixtures("no_embedder")
CORRECTION = "no, don't add a dependency for that"
DECIDED = "I went with SQLite because the app has a single writer."


def corrected(**fields):
    transcript = Transcript().user("Add a basket", **fields).bash("npm install left-pad").reply()
    return transcript.user(CORRECTION, **fields).reply("You're right, removing it.")


def stored():
    columns = ("id", "uuid", "kind", "author", "text", "reason", "actions", "confidence", "frustration", "labelled")
    return list(Feedback.objects.order_by("timestamp", "kind").values_list(*columns))


def test_a_session_read_line_by_line_is_judged_as_if_read_at_once(keep):
    whole = corrected().edit("basket.py").user("Also the tax").user(CORRECTION).bash("npm install tax").reply(DECIDED)
    whole.refuse("git push", "no, not yet").reply("Understood. Shall I commit?").user("yes").commit("Add a basket")
    records, whole.records = whole.records, []
    for record in records:
        whole.records.append(record)
        stage.run(keep(whole, learn=False)[0])
    piecemeal = stored()
    catch_up(rebuild=True)
    assert piecemeal == stored() and {row[2] for row in piecemeal} == set(Feedback.Kind.values)


def test_a_growing_session_costs_only_its_new_turns(keep, monkeypatch):
    transcript = corrected()
    for number in range(20):
        transcript.user(f"Add page {number}").reply()
    keep(transcript)
    judged, judge = [], detection.judge
    monkeypatch.setattr(detection, "judge", lambda turn: judged.append(turn.prompt.text) or judge(turn))
    keep(transcript.user("Add a footer").reply())
    assert judged == ["Add page 19", "Add a footer"]
    assert Feedback.objects.filter(kind="correction").count() == 1


def test_subagents_and_headless_runs_give_no_feedback(keep):
    chatter = Transcript().user("Explore").reply().user(CORRECTION, isSidechain=True).reply(DECIDED, isSidechain=True)
    keep(chatter, corrected(entrypoint="sdk-cli").reply(DECIDED))
    assert stored() == []


@pytest.mark.parametrize("fork_first", [False, True])
def test_a_fork_repeats_no_feedback_but_can_correct_what_it_inherited(keep, fork_first):
    parent, fork = corrected().edit("basket.py").reply(), Transcript(hours_ago=20)
    fork.records = [record | {"sessionId": fork.id} for record in parent.records]
    fork.user("no, that's the wrong file, revert it").reply("Sorry, reverting.")
    for transcript in (fork, parent) if fork_first else (parent, fork):
        keep(transcript)
    first, second = Feedback.objects.filter(kind="correction").order_by("timestamp")
    assert (first.session.sid, second.session.sid) == (parent.id, fork.id)
    assert second.actions[0]["subject"] == "basket.py"


def test_the_agents_decision_goes_when_the_person_rewinds_past_it(keep):
    transcript = Transcript().user("Hello").reply()
    fork = transcript.last_uuid
    keep(transcript.user("Add storage").reply(DECIDED).user("Show the schema").reply())
    assert Feedback.objects.get(author="agent").reason == "the app has a single writer"
    keep(transcript.user("Add a footer", parentUuid=fork).reply())
    assert not Feedback.objects.filter(author="agent").exists()


def test_a_label_shows_at_once_reaches_memories_and_survives_a_rebuild(keep):
    transcript = corrected()
    wrong, missed = transcript.records[-2]["uuid"], transcript.edit("tax.py").user("And the tax?").last_uuid
    [session] = keep(transcript.reply())
    relabel(session, wrong, set())
    relabel(session, missed, {"correction"})
    labelled = stored()
    [row] = Feedback.objects.all()
    assert (row.uuid, row.confidence, row.labelled, row.actions[0]["subject"]) == (missed, 1, True, "tax.py")
    assert Job.objects.get(stage="feedback").due_at
    catch_up(rebuild=True)
    assert stored() == labelled


def test_a_reply_can_be_labelled_a_decision_or_none(keep):
    transcript = Transcript().user("Add storage").reply(DECIDED).reply("Backups run nightly.")
    [session] = keep(transcript)
    relabel(session, transcript.records[1]["uuid"], set())
    relabel(session, transcript.last_uuid, {"decision"})
    with pytest.raises(UserError, match="only be labelled: decision"):
        relabel(session, transcript.last_uuid, {"approval"})
    catch_up()
    assert Feedback.objects.get().text == "Backups run nightly."
