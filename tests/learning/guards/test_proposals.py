import pytest

from learning.demo.transcript_writer import Transcript
from learning.guards.description import Description
from learning.guards.editing import set_guard
from learning.guards.implied import implied_guards
from learning.guards.proposals import propose_guard
from learning.guards.records import client_copy
from learning.models.guards import Guard
from learning.models.memories import Memory


@pytest.fixture
def memory(keep, user):
    work = Transcript().user("Go").bash("npm install && make docs && pytest && git add -A && find .")
    work.edit("yarn.lock").edit("app.js", new="console.log(1)").bash("python3 a.py").bash("python3 b.py")
    work.bash("python a.py", "not found", failed=True).bash("cargo test", "1 failed", failed=True).bash("cargo test")
    [session] = keep(work, learn=False)
    return lambda text, **more: Memory.objects.create(owner=user, project=session.project, text=text, **more)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Use pnpm, not npm.", "commands npm"),
        ("Use pnpm instead of npm install in this repo.", "commands npm install"),
        ("Don't use git add -A here.", "commands git add -A"),
        ("Never run `git reset --hard`.", "commands git reset --hard"),
        ("Use python -m pytest, not pytest.", "commands pytest; unless python -m pytest"),
        ("Never run bare pytest.", "commands =pytest"),
        ("Never run git stash", "commands git stash"),
        ("Never git checkout .", "commands git checkout ."),
        ("Never run destructive commands.", None),
        ("Never run git stash on Fridays.", None),
        ("Never force-push.", "commands git push --force|-f"),
        ("Don't push unless I say so.", "commands git push"),
        ("Don't edit files in src/gen/, they are generated.", "paths src/gen/"),
        ("Leave yarn.lock alone.", "paths yarn.lock"),
        ("Don't leave console.log in the code.", "contents console.log"),
        ("Don't make docs longer than a page.", None),
        ("Don't commit the lockfile.", None),
        ("Don't use git worktrees.", None),
        ("Don't run npm publish.", "commands npm publish"),
        ("Don't run pytest on the slow folder.", None),
        ("Use tabs, not spaces.", None),
        ("Always run pytest.", None),
    ],
)
def test_a_rule_gets_the_guard_it_implies(memory, text, expected):
    guard = propose_guard(memory(text))
    assert (guard and str(guard)) == (expected and f"off: {expected}")


def test_a_pronoun_is_no_command():
    assert list(implied_guards("The script is slow, so never run it.")) == []


def test_a_pitfall_gets_a_guard_only_on_what_mostly_fails(memory):
    assert propose_guard(memory("It is missing.", kind="pitfall", command="python")).patterns["commands"] == ["=python"]
    told = memory("`python X a.py` fails; `python3 a.py` worked.", kind="pitfall", command="python a.py")
    assert propose_guard(told).patterns["commands"] == ["=python a.py"]
    assert propose_guard(memory("It fails.", kind="pitfall", command="cargo test")) is None


def test_a_proposal_does_nothing_even_once_its_memory_is_active(memory, user):
    active = memory("Use pnpm, not npm.", status="active")
    assert propose_guard(active).backtest["matched"] == 1
    assert client_copy(user, active.project) == []


def test_a_proposal_follows_the_words_until_a_person_touches_it(memory):
    rule = memory("Use pnpm, not npm.")
    propose_guard(rule)
    rule.text = "Be brief."
    assert propose_guard(rule) is None and not Guard.objects.exists()
    set_guard(rule, Description(commands=("yarn",)), "block")
    rule.text = "Use pnpm, not npm."
    propose_guard(rule)
    assert str(Guard.objects.get()) == "block: commands yarn"
