from datetime import timedelta

import pytest
from django.utils import timezone

from learning.demo.transcript_writer import Transcript
from learning.memories import curation
from learning.memories.tidying import reasons_to_tidy
from learning.models.guards import GuardHit
from learning.models.memories import Memory
from learning.models.serving import Serving
from sessions_app.common.guards.record import ALLOWED
from tests.learning.memories.conftest import said

pytestmark = pytest.mark.usefixtures("no_embedder")


def test_a_rule_is_worth_tidying_if_unserved_or_overridden_but_not_for_working(keep, user, command):
    session, *_ = keep(*(said(days_ago=days) for days in range(1, 100, 10)), learn=False)
    texts = ("Be brief.", "Use tabs.", "Never push.")
    working, unserved, overridden = (curation.remember(user, session.project, text) for text in texts)
    assert "No rule needs tidying" in command("memories", "--tidy", "--all-projects")
    long_ago = timezone.now() - timedelta(days=200)
    Memory.objects.update(activated_at=long_ago)
    Serving.objects.create(memory=working, user=user, sid="s", via="briefing", at=long_ago)
    for call in "abc":
        GuardHit.objects.create(memory=overridden, user=user, sid="s", call_id=call, mode=ALLOWED)
    reasons = reasons_to_tidy(list(Memory.objects.all()))
    assert reasons == {unserved.pk: ["never served"], overridden.pk: ["always overridden"]}
    printed = command("memories", "--tidy", "--all-projects")
    assert "worth tidying: never served" in printed and working.text not in printed


def test_sessions_show_which_files_and_commands_are_gone(keep, user, signed_in):
    before = Transcript(hours_ago=50).user("Go").edit("src/old.py").edit("back.py").edit("notes.md").bash("shipit now")
    after = Transcript(hours_ago=20).user("Go").bash("git rm src/old.py back.py && git rm --cached notes.md")
    for program in ("shipit", "neverhad"):
        after.bash(f"{program} now", f"Exit code 127\nbash: {program}: command not found", failed=True)
    session, _ = keep(before, after.edit("back.py"), learn=False)
    for name in ("old.py", "back.py", "notes.md", "shipit", "neverhad"):
        curation.remember(user, session.project, f"Take care with `{name}`.")
    reasons = reasons_to_tidy(list(Memory.objects.all()))
    assert list(reasons.values()) == [["`old.py` is gone"], ["`shipit` is gone"]]
    page = signed_in.get("/memories?tidy=1").text
    assert "<code>old.py</code> is gone." in page and "back.py" not in page
