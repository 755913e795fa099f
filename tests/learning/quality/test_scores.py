from dataclasses import replace

import numpy as np
import pytest

from learning.demo.transcript_writer import Transcript
from learning.models.quality import Quality
from learning.quality.anchors import set_label
from learning.quality.behaviour import Behaviour, Correction, observe
from learning.quality.explanations import explain, next_to_label
from learning.quality.neighbours import VALUES, Point, judge
from learning.upkeep.forgetting import forget_session
from sessions_app.ingest import storage
from sessions_app.models import Membership
from sessions_app.transcripts.turns import split_turns

CALM = Behaviour(turns=6, calls=20)
ROUGH = Behaviour(turns=6, corrections=4, corrected_turns=4, streak=3, ending=1, frustration=0.9, calls=20)


def smooth(**options):
    return Transcript(**options).user("Add a cart").edit("cart.py").reply("Added.").user("Great, thanks").reply()


def rough():
    transcript = Transcript().user("Add a cart").edit("cart.py").reply("Added.")
    for said in ("No, that's wrong. I told you not to do that", "It is still broken, you did not fix it"):
        transcript.user(said).edit("cart.py").reply("Sorry.")
    return transcript


def score(session):
    return Quality.objects.get(session=session).score


def test_behaviour_is_counted_from_the_turns(keep):
    transcript = Transcript().user("Add a cart").edit("cart.py").bash("make", "Error", failed=True).user("No")
    first = transcript.last_uuid
    second = transcript.edit("cart.py").user("[Request interrupted by user]").user("Still no").last_uuid
    [session] = keep(transcript.edit("other.py").user("Commit"), learn=False)
    corrections = {first: Correction(0.5, 0), second: Correction(1, 0.4)}
    assert observe(split_turns(storage.timeline(session)), corrections, calls=4, failures=1) == Behaviour(
        turns=4,
        corrections=1.5,
        corrected_turns=2,
        streak=1,
        ending=0.5,
        frustration=0.4,
        interrupts=1,
        calls=4,
        failures=1,
        rework=1,
    )


def test_calls_that_change_nothing_are_counted_too(keep):
    [session] = keep(Transcript().user("Add a cart").edit("cart.py").bash("make", "Error", failed=True).bash("ls"))
    stored = Quality.objects.get(session=session).behaviour
    assert (stored["calls"], stored["failures"]) == (3, 1)


@pytest.mark.parametrize("sign", ["corrections", "streak", "ending", "frustration", "interrupts", "failures", "rework"])
def test_each_bad_sign_lowers_the_score(sign):
    assert replace(CALM, **{sign: 1}).score() < CALM.score()


def test_reasons_name_what_happened_with_the_weightiest_first():
    assert CALM.reasons() == ["No corrections in 6 turns"]
    assert ROUGH.reasons()[0] == "4 corrections in 6 turns"


def test_an_anchor_moves_sessions_that_resemble_it_in_behaviour_and_subject():
    here, there = np.eye(2, dtype=np.float32)
    points = [Point(ROUGH, here), Point(ROUGH, there), Point(CALM, here)]
    verdicts = judge(points, [Point(ROUGH, here)], ["great"])
    alike, other_subject, other_behaviour = (
        v.score - p.behaviour.score() for v, p in zip(verdicts, points, strict=True)
    )
    assert 0 < other_subject < alike / 4 and 0 < other_behaviour < alike / 4


def test_with_no_anchors_the_score_is_from_behaviour_and_says_so(keep, api):
    good, bad = keep(smooth(), rough())
    assert 1 > score(good) > 0.7 > score(bad) > 0
    answer = api.read(f"sessions/{bad.sid}/quality")
    assert (answer["score"], answer["behaviour_alone"], answer["anchors"]) == (score(bad), True, [])
    assert "2 corrections in 3 turns" in answer["reasons"]


def test_a_session_in_which_nothing_happened_has_no_score(keep, api):
    [session] = keep(Transcript().user("<command-name>/clear</command-name>"))
    assert api.read(f"sessions/{session.sid}")["quality_score"] is None
    assert api.get(f"/api/agents/sessions/{session.sid}/quality").status_code == 404


@pytest.mark.parametrize("undo", [lambda session: set_label(session, None), forget_session])
def test_labelling_scores_other_sessions_again_until_it_is_undone(keep, user, undo):
    anchor, twin = keep(smooth(), smooth())
    before = score(twin)
    set_label(anchor, "bad")
    explanation = explain(twin, user)
    assert score(anchor) == VALUES["bad"] < explanation.score == score(twin) < before
    assert [(near.session, near.label) for near in explanation.anchors] == [(anchor, "bad")]
    assert not explanation.behaviour_alone
    undo(anchor)
    assert score(twin) == before


def test_anchors_serve_later_sessions_and_outlast_a_rebuild_without_a_model(no_embedder, keep, command):
    [anchor] = keep(smooth(), learn=False)
    set_label(anchor, "bad")
    [later] = keep(smooth())
    lowered = score(later)
    command("learn", "--rebuild")
    assert score(later) == lowered < CALM.score() - 0.1 and explain(anchor).reasons[0] == "Labelled bad"


def test_anchors_stay_with_their_owner(keep, user, other_user):
    [mine] = keep(smooth())
    shared, private = keep(smooth(), smooth(cwd="/home/sam/secret"), owner=other_user)
    Membership.objects.create(project=shared.project, user=user, accepted=True)
    set_label(private, "bad")
    assert explain(mine, user).behaviour_alone
    assert explain(shared, user).anchors == explain(shared).anchors == [] != explain(shared, other_user).anchors


def test_the_session_to_label_next_is_the_most_doubtful_unlabelled_one(keep, user, other_user):
    clear, doubtful = keep(smooth(), rough())
    assert (next_to_label(user), next_to_label(other_user)) == (doubtful, None)
    set_label(doubtful, "meh")
    assert next_to_label(user) == clear


def test_only_a_signed_in_owner_labels(keep, api, signed_in, user, other_user):
    def put(client, session, label):
        return client.put(f"/api/agents/sessions/{session.sid}/label", {"label": label}, "application/json").status_code

    [mine], [theirs] = keep(smooth()), keep(smooth(), owner=other_user)
    assert (put(api, mine, "bad"), put(signed_in, mine, "awful"), put(signed_in, theirs, "bad")) == (403, 400, 404)
    Membership.objects.create(project=theirs.project, user=user, accepted=True)
    assert (put(signed_in, theirs, "bad"), put(signed_in, mine, "great")) == (403, 200)
    assert api.read(f"sessions/{mine.sid}")["quality_label"] == "great"
