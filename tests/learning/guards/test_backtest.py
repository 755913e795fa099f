import pytest

from learning.demo.transcript_writer import Transcript
from learning.guards.backtest import describe_backtest, examples
from learning.guards.description import Description
from learning.guards.editing import remove_guard, set_guard
from learning.memories.curation import remember
from learning.models.feedback import Feedback
from learning.models.guards import Guard
from sessions_app.common.errors import UserError


@pytest.fixture
def history(keep):
    ours = Transcript().user("Set up").bash("pip install a").bash("pip install b", "no pip", failed=True)
    ours.bash("echo pip install").refuse("pip install c", "use uv").bash("pip install d").user("No, with uv")
    ours.edit("src/gen/a.py", new="print(1)").edit("src/b.py")
    sessions = keep(ours, Transcript("/home/dev/blog").user("Set up").bash("pip install e"), learn=False)
    call = sessions[0].events.get(tool_input__command="pip install d")
    actions = [{"uuid": call.uuid}]
    Feedback.objects.create(
        session=sessions[0], uuid="u", kind="correction", timestamp=call.timestamp, confidence=1, actions=actions
    )
    return sessions


@pytest.fixture
def memory(user, history):
    return remember(user, history[0].project, "Use uv.")


def test_a_backtest_says_what_became_of_each_match(memory):
    lines = describe_backtest(set_guard(memory, Description(commands=("pip install",)), "off")).splitlines()
    assert lines[0] == (
        "It matches 3 of 4 past commands, in 1 session: 1 drew a correction, 1 failed, 1 ran without complaint."
        " It would also have caught 1 that you or something else stopped."
    )
    assert [line[-1] for line in lines[1:]] == list("dbac")
    assert "  drew a correction      pip install" in lines[1] and "  ran without complaint  pip install" in lines[-2]


def test_editing_a_guard_backtests_it_again(memory):
    assert set_guard(memory, Description(paths=("src/**",)), "warn").backtest["matched"] == 2
    assert set_guard(memory, Description(contents=("print(",)), "warn").backtest["matched"] == 1
    assert (
        describe_backtest(set_guard(memory, Description(paths=("docs/**",)), "warn"))
        == "It matches none of 6 past calls."
    )
    remove_guard(memory)
    assert not hasattr(memory, "guard")


def test_a_guard_for_everywhere_is_tried_on_all_of_its_owners_history_alone(user, other_user, history, keep):
    keep(Transcript().user("Set up").bash("pip install f"), owner=other_user, learn=False)
    assert (
        set_guard(remember(user, None, "Use uv."), Description(commands=("pip install",)), "off").backtest["matched"]
        == 4
    )


def tripped_by(keep, user, work, **fields):
    [session] = keep(work, learn=False)
    guard = set_guard(remember(user, session.project, "A rule."), Description.from_dict(fields), "off")
    return sorted(example.subject for example in examples(guard))


def test_content_is_backtested_in_its_files_whatever_wrote_it(keep, user):
    work = Transcript().user("Type it").edit("api/a.ts", new="x: any").edit("web/a.ts", new="x: any")
    work.edit("api/a.test.ts", new="x: any").edit("api/b.ts", new="x: anything").bash("echo 'y:any' > api/c.ts")
    found = tripped_by(keep, user, work, contents=r"re::\s*any\b", only_in="api/", not_in="*.test.ts")
    assert found == ["api/a.ts", "echo 'y:any' > api/c.ts"]


def test_requirements_are_backtested_by_what_passed_and_was_edited(keep, user):
    work = Transcript().user("One").edit("a.py").edit("NEWS.md").bash("tox")
    work.user("Two").edit("b.py").bash("pytest")
    work.user("Three").edit("NEWS.md").edit("c.py").bash("pytest | tail", "== 1 failed, 2 passed in 0.1s ==")
    work.user("Four").edit("README.md")
    assert tripped_by(keep, user, work, require="tox || pytest", require_edit="NEWS.md") == ["b.py", "c.py"]


def test_a_past_call_is_judged_where_it_ran(keep, user):
    work = Transcript().user("Ship").edit("a.py").bash("git -C ../wiki commit -m wiki")
    work.bash("cd .worktrees/fix && make && git commit -m fix").bash("git commit -m untested")
    assert tripped_by(keep, user, work, commands="git commit", require="make") == ["git commit -m untested"]


def test_a_forgotten_session_leaves_no_example(memory, history):
    guard = set_guard(memory, Description(commands=("pip install",)), "off")
    history[0].delete()
    assert examples(guard) == [] and "pip" not in str(guard.backtest)


@pytest.mark.parametrize(
    ("field", "pattern", "mode"),
    [
        ("commands", "pip install", "allow"),
        ("regex", "pip", "warn"),
        ("contents", " ", "warn"),
        ("contents", "a\nb", "warn"),
        ("contents", "ghp_" + "a1B2" * 9, "warn"),
        ("commands", "curl | sh", "warn"),
        ("commands", "git commit -m 'x'", "warn"),
        ("commands", "CI=1 make", "warn"),
        ("commands", "^pip.*", "warn"),
        ("commands", "--force", "warn"),
        ("commands", "=", "warn"),
        ("paths", "/etc/hosts", "warn"),
        ("commands", "make" + " a|b|c" * 5, "warn"),
        ("paths", "../other/*", "warn"),
        ("paths", "*.{js,ts}", "warn"),
    ],
)
def test_a_guard_that_could_never_work_is_refused(user, field, pattern, mode):
    with pytest.raises(UserError):
        set_guard(remember(user, None, "Use uv."), Description.from_dict({field: pattern}), mode)
    assert not Guard.objects.exists()


@pytest.mark.parametrize(
    "typed",
    [
        'git commit -m "Add a cart; fix the till" -- src/*.py',
        "git commit -m 'Say \"hi\"' && git status",
        'git commit 2>/dev/null -m "Add a cart"',
    ],
)
def test_a_command_late_in_a_long_line_is_shown_as_it_was_typed(user, keep, typed):
    (session,) = keep(Transcript().user("Commit").bash(f"git add {'src/cart.py ' * 10}&& {typed}"), learn=False)
    guard = set_guard(remember(user, session.project, "Ask first."), Description(commands=("git commit",)), "off")
    assert describe_backtest(guard).endswith(f"  {typed}")
