"""Memories, evidence and observations as the releases before 1.2.0 stored them."""

import pytest
from django.core.management import call_command

from learning.jobs.catch_up import catch_up
from learning.models.memories import Memory, StoredObservation, Undo
from tests.learning.memories.conftest import said
from tests.migrated import go_back_to_old_columns

QUESTION = "can we not send receipts by mail?"
REWORDED = "Don't send receipts by mail."


@pytest.mark.django_db(transaction=True)
def test_rules_stay_with_true_quotes_and_only_reworded_suggestions_go(keep, user, no_embedder):
    (session,) = keep(said(f"That works. {QUESTION}"), learn=False)
    turn = session.events.get(text__contains=QUESTION)
    cited = {"session_id": session.pk, "uuid": turn.uuid, "timestamp": turn.timestamp}
    apps = go_back_to_old_columns()

    def store(table, **fields):
        return apps.get_model("learning", table).objects.create(**fields)

    try:
        for text, fields in ((REWORDED, {}), ("Approved.", {"status": "active"}), ("Bought.", {"origin": "llm"})):
            memory = store("Memory", owner_id=user.pk, project_id=session.project_id, text=text, **fields)
            store("Evidence", memory=memory, quote=REWORDED, **cited)
        store("StoredObservation", kind="pitfall", key="a key with no cause", weight=0, **cited)
        store("Undo", owner_id=user.pk, before={"Memory": {"7": {"id": 7, "branch": ""}, "8": None}})
    finally:
        call_command("migrate", verbosity=0)

    assert not StoredObservation.objects.exists()
    assert Undo.objects.get().before == {"Memory": {"7": {"id": 7}, "8": None}}
    catch_up()
    kept = Memory.objects.order_by("id").values_list("text", "evidence__quote")
    assert list(kept) == [("Approved.", QUESTION), ("Bought.", QUESTION)]
