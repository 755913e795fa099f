import pytest
from django.core.management import CommandError

from learning.memories import curation
from learning.models.memories import Memory
from tests.learning.memories.conftest import said, texts

RULE = "Never edit the generated client."


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch, no_embedder):
    (folder := tmp_path / "shop").mkdir()
    monkeypatch.chdir(folder)
    return folder


def test_remember_makes_the_project_and_an_active_anchor_once(command):
    assert "No memories yet" in command("memories")
    command("remember", "Use uv.")
    command("remember", "use uv.")
    assert texts(status="active", tier="anchors", project__slug="shop") == ["Use uv."]
    assert command("memories", "--markdown") == "- Use uv.\n"


def test_remember_shows_the_backtest_of_a_guard_that_warns(command, keep, here):
    keep(said(cwd=here).bash("pip install rich"))
    assert "pip install rich" in command("remember", "Use uv.", "--command", "pip install")
    assert Memory.objects.get().guard.mode == "warn"


@pytest.mark.parametrize("arguments", [[" "], ["Use uv.", "--mode", "block"], ["Use uv.", "--path", "/etc"]])
def test_a_bad_remember_leaves_no_memory(command, arguments):
    with pytest.raises(CommandError):
        command("remember", *arguments)
    assert texts() == []


def test_secrets_are_not_remembered(command):
    token = "ghp_" + "aB3" * 12
    command("remember", f"Deploy with {token}", "--everywhere")
    assert token not in texts(project=None)[0]


def test_suggestions_are_listed_shown_and_curated(command, keep, here):
    (session,) = keep(said(RULE, cwd=here))
    label = Memory.objects.get().label
    assert f"{label}  {RULE}" in command("memories")
    assert session.sid[:8] in command("memories", "show", label)
    with pytest.raises(CommandError, match="no memory m999"):
        command("memories", "approve", label, "m999")
    assert texts(status="active") == []
    command("memories", "approve", label)
    assert "0 of 0 sessions since" in command("memories", "show", label)
    command("memories", "dismiss", label)
    assert RULE not in command("memories")
    assert RULE in command("memories", "--all")


def test_a_second_pattern_joins_the_first_and_keeps_its_mode(command):
    command("remember", "Use uv.", "--command", "pip install", "--mode", "block")
    said = command("remember", "Use uv.", "--command", "pip freeze")
    assert "The guard blocks the command `pip install` or `pip freeze`" in said


def test_briefing_says_when_sessions_are_told_nothing(command, here):
    command("remember", "Use uv.")
    command("pause", "1h")
    assert "paused" in command("briefing")
    command("ignore", here)
    assert "Use uv." not in command("briefing")
    assert "off the list" in command("ignore", here, "--undo")
    assert "not on the list" in command("ignore", here, "--undo")


@pytest.mark.parametrize(("text", "left"), [(None, []), ("Leave the client alone.", ["Leave the client alone."])])
def test_forgetting_takes_a_reviewed_suggestion_unless_it_was_reworded(command, keep, text, left):
    (session,) = keep(said(RULE))
    curation.dismiss(memory := Memory.objects.get())
    curation.restore(memory)
    curation.edit(memory, text, tier="anchors")
    command("forget", session.sid)
    assert texts() == left


@pytest.mark.parametrize(("flag", "value", "cause"), [("--min-quality", "80", "0 and 1"), ("--since", "May", "a date")])
def test_a_bad_search_filter_names_the_cause(command, flag, value, cause):
    with pytest.raises(CommandError, match=cause):
        command("search", "cart", flag, value)
