"""`memories`, `guards` and `review`."""

import sys

import pytest
from django.core.management import CommandError
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from learning.management import keys
from learning.models.guards import Guard
from learning.models.memories import Memory
from sessions_app.projects.finding import ensure_project, local_place


@pytest.fixture
def suggestions(user, shop):
    project = ensure_project(user, local_place(str(shop)))
    texts = ("Use uv.", "Write atomic commits.", "Keep functions short.")
    return [Memory.objects.create(owner=user, project=project, text=text) for text in texts]


@pytest.fixture
def review(command, monkeypatch):
    """Runs `review` with these keys pressed."""

    def review(pressed, *flags):
        with create_pipe_input() as keyboard, create_app_session(keyboard, DummyOutput()):
            monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
            keyboard.send_text(pressed)
            keyboard.close()
            return command("review", *flags)

    return review


def statuses():
    return list(Memory.objects.order_by("id").values_list("status", flat=True))


def test_a_memorys_words_tier_and_scope_are_edited_and_undone(command, as_json, suggestions):
    label = suggestions[0].label
    assert "longterm (told if there is room)" in command("memories")
    said = command("memories", "edit", label, "--text", "Use rye.", "--tier", "anchors", "--scope", "everywhere")
    assert said == f"{label} is suggested, everywhere, anchors (told first): Use rye.\n"
    command("memories", "undo", label)
    (row,) = as_json("memories", "show", label)
    assert (row["text"], row["tier"], row["project"]) == ("Use uv.", "longterm", "shop")
    with pytest.raises(CommandError, match="no change"):
        command("memories", "undo", label)


@pytest.mark.parametrize("rest", [["edit"], ["approve", "--tier=anchors"], ["edit", "--scope=everywhere", "--text= "]])
def test_a_bad_edit_changes_nothing(command, suggestions, rest):
    before = list(Memory.objects.values())
    with pytest.raises(CommandError):
        command("memories", rest[0], suggestions[0].label, *rest[1:])
    assert list(Memory.objects.values()) == before


def test_replace_says_what_it_retired(command, suggestions):
    old, new, alone = suggestions
    command("memories", "approve", old.label)
    Memory.objects.filter(id=new.pk).update(replaces=old)
    assert f"Retired {old.label}: Use uv." in command("memories", "replace", new.label)
    assert "none was retired" in command("memories", "replace", alone.label)
    command("memories", "undo", new.label)
    assert statuses() == ["active", "suggested", "active"]


def test_a_guard_is_set_listed_tried_and_removed(command, as_json, suggestions):
    label = suggestions[0].label
    assert "only once it is approved" in command("guards", "set", label, "--command", "pip install", "--path", "*.lock")
    assert "none matches" in command("guards", "try", "pip install rich")
    command("memories", "approve", label)
    command("guards", "set", label, "--mode", "block")
    assert "blocks the command `pip install`" in command("guards")
    assert "blocks it: `pip install rich`" in command("guards", "try", "cd api && pip install rich")
    assert [row["matched"] for row in as_json("guards", "try", "rm uv.lock")] == ["uv.lock"]
    assert "none matches" in command("guards", "try", "echo pip install")
    command("guards", "set", label, "--command", "git commit", "--on-branch", "main", "--require", "make test")
    assert "blocks it, if `make test` is still due" in command("guards", "try", "git commit")
    assert "Removed" in command("guards", "remove", label) and as_json("guards") == []


@pytest.mark.parametrize("rest", [["set"], ["set", "--mode=block"], ["set", "--path=/etc"], ["remove"]])
def test_a_bad_guard_is_refused(command, suggestions, rest):
    with pytest.raises(CommandError):
        command("guards", rest[0], suggestions[0].label, *rest[1:])
    assert not Guard.objects.exists()


def test_each_key_decides_one_suggestion(review, suggestions):
    said = review("a?\rsdq")
    assert statuses() == ["active", "suggested", "dismissed"]
    assert "3 of 3" in said and said.endswith("1 suggestion left.\n")


def test_undo_goes_back_even_from_the_end(review, suggestions):
    review("aaduudq")
    assert statuses() == ["active", "dismissed", "suggested"]


def test_a_suggestion_is_shaped_before_it_is_approved(review, suggestions):
    review("e\x7f, not pip.\rtwgpip install\rbaq")
    rule = Memory.objects.get(status="active")
    assert (rule.text, rule.tier, rule.project) == ("Use uv, not pip.", "anchors", None)
    assert (rule.guard.patterns["commands"], rule.guard.mode) == (["pip install"], "block")


def test_words_that_were_not_seen_are_not_approved(review, suggestions, monkeypatch):
    def choose(*_, pressed=iter("aq")):  # noqa: B008
        Memory.objects.filter(id=suggestions[0].pk).update(text="Use pip.")
        return next(pressed)

    monkeypatch.setattr(keys, "choose", choose)
    said = review("")
    assert "has changed since it was shown" in said and "Use pip." in said and "active" not in statuses()


def test_review_points_to_other_projects(review, suggestions, user):
    Memory.objects.update(project=ensure_project(user, local_place("/home/dev/blog")))
    assert "Other projects have 3" in review("")
    review("aq", "--all-projects")
    assert statuses()[0] == "active"


def test_review_needs_a_terminal(command):
    with pytest.raises(CommandError, match="memories approve"):
        command("review")
