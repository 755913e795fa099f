import json

import pytest

from learning.models.feedback import Feedback
from sessions_app.models import Membership
from tests.learning.feedback.test_stage import CORRECTION, corrected

pytestmark = pytest.mark.usefixtures("no_embedder")


def put(client, session, kinds, uuid=None):
    route = f"/api/agents/feedback/{session.sid}/{uuid or session.events.get(text=CORRECTION).uuid}"
    return client.put(route, {"kinds": kinds}, "application/json")


def test_feedback_is_listed_filtered_and_exported(keep, api, command, capfd, django_assert_max_num_queries):
    session, *_ = keep(corrected(), corrected(), corrected())
    with django_assert_max_num_queries(5):
        everything = api.read("feedback")
    assert api.read("feedback", kind="correction", project=session.project.slug, limit=1)["total"] == 3
    assert api.read("feedback", kind="approval") == {"feedback": [], "total": 0}
    [row] = api.read("feedback", kind="correction", session=session.sid)["feedback"]
    assert (row["session"], row["text"], row["actions"][0]["tool"]) == (session.sid, CORRECTION, "Bash")
    command("export", "feedback")
    assert [json.loads(line) for line in capfd.readouterr().out.splitlines()] == everything["feedback"]


def test_a_signed_in_owner_relabels_and_a_token_cannot(keep, api, signed_in):
    [session] = keep(corrected())
    assert put(api, session, []).status_code == 403
    assert [row["kind"] for row in put(signed_in, session, ["approval"]).json()["feedback"]] == ["approval"]
    assert put(signed_in, session, []).json()["total"] == Feedback.objects.count() == 0


def test_a_bad_label_says_what_is_wrong(keep, signed_in):
    transcript = corrected()
    [session] = keep(transcript)
    assert put(signed_in, session, ["praise"]).status_code == 400
    assert put(signed_in, session, ["approval"], transcript.last_uuid).status_code == 400
    assert put(signed_in, session, [], "no-such-turn").status_code == 404
    assert put(signed_in, session, [], "a%00b").status_code in (400, 404)


def test_anothers_feedback_is_read_only_once_shared(keep, api, signed_in, user, other_user):
    [session] = keep(corrected(), owner=other_user)
    assert api.read("feedback")["total"] == 0 and put(signed_in, session, []).status_code == 404
    Membership.objects.create(project=session.project, user=user, accepted=True)
    assert api.read("feedback")["total"] > 0 and put(signed_in, session, []).status_code == 403
