import json
from datetime import timedelta

import pytest
from django.utils import timezone

from learning.demo.transcript_writer import Transcript
from learning.memories import curation, effectiveness
from learning.models.guards import GuardHit
from learning.models.memories import Memory
from learning.models.serving import Serving
from sessions_app.models import Session
from tests.learning.serving.live import LiveSession

WRITTEN = "Invoices always live in Quetzal storage."
FILES = {"CLAUDE.md": WRITTEN}


@pytest.fixture
def session(keep, no_embedder):
    keep(Transcript().user("Add a cart").reply(), learn=False)
    return Session.objects.get()


@pytest.fixture
def rules(user, session, settings):
    """One rule that is told, one that a file states, and one for which there is no room."""
    settings.RULE_TOKENS = 30
    texts = ("Use uv.", WRITTEN, "Round every total half to even, " * 6)
    return [curation.remember(user, session.project, text) for text in texts]


def test_only_what_was_printed_counts_and_only_once(api, session, rules):
    answer = LiveSession(api, session.sid).start(instructions=FILES, printed=False)
    assert not Serving.objects.exists()
    receipt = {"session": session.sid, "at": 1000.5, "servings": answer["servings"]}
    for _ in range(2):
        api.send("receipts", {"receipts": [receipt]})
    assert [effectiveness.records(rules)[rule.pk].servings for rule in rules] == [1, 0, 0]


def test_show_lists_what_was_told_and_left_out(api, user, session, rules, command, signed_in):
    LiveSession(api, session.sid).start(instructions=FILES)
    GuardHit.objects.create(memory=rules[0], user=user, sid=session.sid, call_id="1", mode="block", subject="pip list")
    shown = command("show", session.sid)
    for expected in ("Use uv. (in the briefing)", f"{WRITTEN} (already in CLAUDE.md)", "(no room", "block: pip list"):
        assert expected in shown
    assert "already in CLAUDE.md" in signed_in.get(f"/sessions/{session.sid}").text
    assert len(json.loads(command("show", session.sid, "--json"))["left_out"]) == 2


def test_rules_lists_them_all(api, rules):
    live = LiveSession(api)
    live.start(instructions=FILES)
    listing = live.say("/rules")["context"]
    for heading, rule in zip(("this session", "instruction files", "when relevant"), rules, strict=True):
        assert f"{heading}:\n- {rule.label}: {rule.text}" in listing


def test_a_written_rule_is_told_if_it_had_to_be_repeated(api, user, session):
    rule = curation.remember(user, session.project, WRITTEN)
    assert "Quetzal" not in LiveSession(api).start(instructions=FILES)["context"]
    Memory.objects.update(last_seen_at=timezone.now() + timedelta(seconds=1))
    assert "Quetzal" in LiveSession(api).start(instructions=FILES)["context"]

    Memory.objects.update(status="suggested", session_count=3, last_seen_at=timezone.now() - timedelta(days=1))
    rule.refresh_from_db()
    curation.approve(rule)
    assert "Quetzal" in LiveSession(api).start(instructions=FILES)["context"]
