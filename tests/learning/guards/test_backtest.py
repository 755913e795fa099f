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
        "It matches 4 of 5 past commands, in 1 session: 2 drew a correction, 1 failed, 1 ran without complaint."
    )
    assert [line[-1] for line in lines[1:]] == list("dcba")
    assert "  drew a correction      pip install" in lines[1] and "  ran without complaint  pip install" in lines[-1]


def test_editing_a_guard_backtests_it_again(memory):
    assert set_guard(memory, Description(paths=("src/**",)), "warn").backtest["matched"] == 2
    assert set_guard(memory, Description(contents=("print(",)), "warn").backtest["matched"] == 1
    assert (
        describe_backtest(set_guard(memory, Description(paths=("docs/**",)), "warn"))
        == "It matches none of 7 past calls."
    )
    remove_guard(memory)
    assert not hasattr(memory, "guard")


def test_a_guard_for_everywhere_is_tried_on_all_of_its_owners_history_alone(user, other_user, history, keep):
    keep(Transcript().user("Set up").bash("pip install f"), owner=other_user, learn=False)
    assert (
        set_guard(remember(user, None, "Use uv."), Description(commands=("pip install",)), "off").backtest["matched"]
        == 5
    )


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
        ("paths", "../other/*", "warn"),
        ("paths", "*.{js,ts}", "warn"),
    ],
)
def test_a_guard_that_could_never_work_is_refused(user, field, pattern, mode):
    with pytest.raises(UserError):
        set_guard(remember(user, None, "Use uv."), Description.from_dict({field: pattern}), mode)
    assert not Guard.objects.exists()
