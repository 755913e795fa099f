import re

import pytest

from learning.jobs.catch_up import catch_up
from learning.memories.reader import batches
from learning.models.llm import LlmCall
from sessions_app.accounts.tokens import create_token
from sessions_app.models import Membership
from tests.learning.memories.conftest import said, texts

FOUND = {"memories": [{"text": "Open pull requests as drafts.", "turns": [{"turn": 2, "quote": "as a draft"}]}]}


@pytest.fixture
def read_turns(client, user, no_embedder):
    def read_turns(by=user, **arguments):
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        message["params"] = {"name": "read_turns", "arguments": {"project": "shop"} | arguments}
        headers = {"Authorization": f"Bearer {create_token(by, 'agent', may_ingest=False)}"}
        return client.post("/mcp", message, "application/json", headers=headers).json()["result"]["content"][0]["text"]

    return read_turns


def name(text):
    return re.search(r'batch="(.+?)"', text)[1]


def test_the_agent_reads_batch_after_batch_with_no_llm_set_up(keep, read_turns, monkeypatch):
    monkeypatch.setattr(batches, "MAX_TURNS", 2)
    keep(said("yes, as a draft", "thanks"))
    first = read_turns()
    assert "Label the turns" in first and "2> yes, as a draft" in first and "1 turn will be left" in first
    second = read_turns(batch=name(first), answer=FOUND)
    assert "M1 (clear) Open pull" in second and "1> thanks" in second and "Label the turns" not in second
    assert "Every turn is read" in read_turns(batch=name(second), answer={"memories": []})
    catch_up()
    assert texts(status="suggested") == ["Open pull requests as drafts."] and not LlmCall.objects.exists()


def test_a_turn_typed_meanwhile_spoils_nothing_and_a_wrong_answer_is_explained(keep, read_turns):
    keep(transcript := said("yes, as a draft"))
    batch = name(read_turns())
    keep(transcript.user("and one more thing"))
    assert "memories: Field required" in read_turns(batch=batch, answer={"corrections": []})
    assert "1> and one more thing" in read_turns(batch=batch, answer=FOUND)
    assert "answered already" in read_turns(batch=batch, answer=FOUND)


def test_a_member_cannot_have_the_owners_turns_read(keep, read_turns, other_user):
    (session,) = keep(said("yes, as a draft"))
    Membership.objects.create(project=session.project, user=other_user, accepted=True)
    assert "Only a project's owner" in read_turns(by=other_user)
