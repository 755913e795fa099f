import pytest

from learning.jobs.catch_up import catch_up
from learning.models.memories import Memory, Observation
from sessions_app.transcripts.writer import Transcript
from tests.learning.memories.conftest import REFUSED, failed, texts

pytestmark = pytest.mark.usefixtures("no_embedder")


def twice(*calls):
    transcripts = [Transcript(hours_ago=hours).user("Go on.") for hours in (30, 50)]
    for transcript in transcripts:
        for call in calls:
            transcript.bash(*call)
    return transcripts


def test_a_failure_in_two_sessions_is_a_pitfall_with_what_worked_and_a_guard(keep):
    keep(failed())
    assert texts() == []
    keep(failed(days_ago=1))
    memory = Memory.objects.get()
    assert memory.text == f"`ship release web --direct` fails with “{REFUSED}”; `ship release web --staged` worked."
    assert (memory.kind, memory.tier, memory.session_count) == ("pitfall", "longterm", 2)
    assert (memory.guard.pattern.lstrip("="), memory.guard.mode) == ("ship release web --direct", "off")


def test_a_step_that_was_missing_is_named(keep):
    keep(*twice(("make test-db", "FATAL: role shop does not exist", True), ("make db-up",), ("make test-db", "ok")))
    assert texts() == ["`make test-db` fails with “FATAL: role shop does not exist”; it worked after `make db-up`."]


def test_a_missing_program_is_seen_through_a_pipe(keep):
    keep(*twice(("python seed.py | tail", "bash: python: command not found"), ("python3 seed.py | tail", "ok")))
    assert texts() == ["`python seed.py` fails with “python: command not found”; `python3 seed.py` worked."]


@pytest.mark.parametrize(
    "calls",
    [
        [("pytest -q", "FAILED test_cart - AssertionError", True), ("pytest -q -x", "ok")],
        [("npm run lint", "error: unused variable", True), ("npm run lint -- --fix", "ok")],
        [("git merge main", "Automatic merge failed; fix conflicts", True), ("git merge --continue",)],
        [("ship release web", "PreToolUse: error: not allowed", True), ("ship release web --later",)],
    ],
)
def test_ordinary_work_and_blocked_calls_are_no_pitfalls(keep, calls):
    keep(*twice(*calls))
    assert texts() == []


@pytest.mark.parametrize(
    "fix",
    [
        "ship release web --force",
        "ship release web --no-verify",
        "ship release web -f",
        "sudo ship release web --staged",
        "SKIP_CHECKS=1 ship release web --staged",
    ],
)
def test_a_way_round_a_safeguard_is_never_taught(keep, fix):
    keep(*(failed(fix, days) for days in (1, 2, 3)))
    assert texts() == [f"`ship release web --direct` fails with “{REFUSED}”."]


def test_a_fix_that_arrives_in_a_later_upload_is_found(keep):
    live = failed(fix="", days_ago=1)
    keep(failed(fix=""), live)
    keep(live.bash("ship release web --staged", "released"))
    assert texts()[0].endswith("`ship release web --staged` worked.")
    for _ in range(3):
        for _ in range(6):
            live.bash("ls")
        keep(live)
    grown = sorted(map(str, Observation.objects.values_list("uuid", "detail")))
    catch_up(rebuild=True)
    assert sorted(map(str, Observation.objects.values_list("uuid", "detail"))) == grown
