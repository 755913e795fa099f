"""Guards that release 1.1.0 stored as `kind`, `pattern` and `more`, and its records for undoing changes to them."""

import hashlib
import json

import pytest
from django.core.management import call_command

from learning.guards.description import Description
from learning.memories.undo import undo
from learning.models.guards import Guard
from sessions_app.common.errors import UserError
from sessions_app.common.guards.texts import is_added, line_holds
from tests.migrated import go_back_to_old_columns

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def old_model():
    """Returns a function that gives a model by name, as it is before `Guard.patterns` is filled."""
    apps = go_back_to_old_columns()
    yield lambda name: apps.get_model("learning", name).objects
    call_command("migrate", verbosity=0)


def old_stamp(memory, kind, pattern, more, mode):
    state = [memory.text, memory.kind, memory.status, memory.tier, None, False, kind, pattern, more, mode]
    return f"{memory.pk}-{hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()[:8]}"


def test_guards_keep_their_patterns_and_their_changes_can_still_be_undone(user, old_model):
    def guarded(text, kind, pattern, more):
        memory = old_model("Memory").create(owner_id=user.pk, text=text, status="active")
        return old_model("Guard").create(memory=memory, kind=kind, pattern=pattern, more=more, mode="block")

    def record(guard, before, *after):
        stamps = {str(guard.memory_id): old_stamp(guard.memory, *after, "block")}
        return old_model("Undo").create(owner_id=user.pk, before={"Guard": {str(guard.pk): before}}, stamps=stamps).pk

    def described(guard):
        return Description.of(Guard.objects.get(id=guard.pk))

    more = {"commands": ["yarn"], "on_branch": ["main"]}
    edited = guarded("Use pnpm.", "command", "npm", more)
    finish = guarded("Test first.", "finish", "make test", {"require": ["mypy"]})
    first = record(edited, {"kind": "path", "pattern": "a.lock"}, "command", "npm", {})
    second = record(edited, {"more": {}}, "command", "npm", more)
    with_exception = guarded("Use bundle exec.", "command", "rake", {})
    third = record(with_exception, {"pattern": "rails"}, "command", "rake", {})
    overtaken = record(finish, {"mode": "off"}, "finish", "pytest", {})

    call_command("migrate", verbosity=0)

    assert described(edited) == Description(commands=("npm", "yarn"), on_branch=("main",))
    assert described(finish) == Description(require=("make test", "mypy"))
    undo(user, second)
    assert described(edited) == Description(commands=("npm",))
    undo(user, first)
    assert described(edited) == Description(paths=("a.lock",))
    undo(user, third)
    assert described(with_exception) == Description(commands=("rails",), unless=("bundle exec rails",))
    with pytest.raises(UserError, match="later change"):
        undo(user, overtaken)


def test_what_a_rules_words_exempted_is_written_into_its_guard(user, old_model):
    cases = [
        ("Use uv run pytest.", "command", "pytest", {"commands": "pytest", "unless": ["uv run pytest", "uvx pytest"]}),
        ("Never run bare pytest.", "command", "pytest", {"commands": "=pytest"}),
        ("Never run prisma db push directly.", "command", "prisma db push", {"commands": "prisma db push"}),
        ("Use uv, not pip.", "command", "pip install", {"commands": "pip install"}),
        ("Don't use npx jest.", "command", "jest", {"commands": "jest"}),
        ("Never edit it; `rm uv.lock` instead.", "path", "uv.lock", {"paths": "uv.lock", "unless": "rm"}),
    ]
    for text, kind, pattern, _ in cases:
        memory = old_model("Memory").create(owner_id=user.pk, text=text, status="active")
        old_model("Guard").create(memory=memory, kind=kind, pattern=pattern, mode="block")

    call_command("migrate", verbosity=0)

    stored = [(Description.of(guard).checked(), guard.mode) for guard in Guard.objects.order_by("id")]
    assert stored == [(Description.from_dict(expected), "block") for *_, expected in cases]


def test_literal_text_that_starts_like_an_expression_is_still_literal(user, old_model):
    memory = old_model("Memory").create(owner_id=user.pk, text="No Erlang expressions.", status="active")
    more = {"commands": ["git commit"], "containing": ["re: [wip]"], "contents": ["print("], "unless": ["re:.*"]}
    old_model("Guard").create(memory=memory, kind="content", pattern="re:run(", more=more, mode="block")

    call_command("migrate", verbosity=0)

    described = Description.of(Guard.objects.get()).checked()
    content, ordinary = described.contents
    [containing] = described.containing
    assert ordinary == "print("
    assert is_added(content, "", "re:run(Text)")
    assert not is_added(content, "", "run(Text), core:run(Text)")
    assert line_holds(containing, "git commit -m 'Re: [WIP] login'")
    assert not line_holds(containing, "git commit -m 'wire: write it'")
    assert not line_holds(described.unless[0], "git commit")
