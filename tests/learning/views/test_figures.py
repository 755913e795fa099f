"""Two places that give a figure for one thing give the same figure."""

import json
import re
from datetime import UTC, datetime
from html import unescape

import pytest
import time_machine

from learning.demo.transcript_writer import Transcript
from learning.feedback.labels import relabel
from learning.jobs.catch_up import catch_up
from learning.management import everyday
from learning.memories.curation import remember
from learning.memories.evidence import cite, turn_evidence
from learning.models.guards import GuardHit
from learning.models.memories import Memory
from learning.search.filters import Filters, matching_sessions

pytestmark = pytest.mark.usefixtures("no_embedder")


def test_a_hot_file_has_as_many_sessions_as_its_list(keep, signed_in):
    paths = ("cart.py", "cart.py", "tests/test_cart.py", "old/cart.py")
    keep(*(Transcript().user("Fix the cart").edit(path) for path in paths))
    rows = re.findall(r'href="([^"]+file=[^"]+)".*?"right">(\d+)<', signed_in.get("/projects/shop").text)
    assert sorted(int(count) for _, count in rows) == [1, 1, 2]
    for link, count in rows:
        assert signed_in.get(unescape(link)).context["page"].paginator.count == int(count)


@time_machine.travel(datetime(2030, 3, 26, 21, tzinfo=UTC))
def test_a_session_is_on_the_users_own_day_everywhere(keep, user, signed_in, api, command):
    user.time_zone = "Asia/Tokyo"
    user.save()
    keep(Transcript(hours_ago=1).user("Fix the cart").edit("a.py").edit("b.py").reply())
    signed_in.force_login(user)  # again, at the date travelled to
    [period] = signed_in.get("/metrics").context["periods"]
    [from_api] = api.read("metrics")["periods"]
    assert str(period.start) == from_api["start"] == "2030-03-27" and from_api["files"]
    assert [row["day"] for row in json.loads(command("usage", "--json"))["rows"]] == ["2030-03-27"]
    assert matching_sessions(user, Filters(since=period.start, until=period.start)).count() == 1
    here = everyday.Terminal(everyday.Place())
    assert "2030-03-27" in everyday.run_for(user, ["usage", "--since", "today", "--until", "today"], here).stdout


def test_relabelling_redraws_the_corrections_and_the_quality(keep, signed_in):
    [session] = keep(Transcript().user("Add a footer to the page").reply())
    assert '<details id="corrections" class="side" hidden>' in signed_in.get(f"/sessions/{session.sid}").text
    address = f"/sessions/{session.sid}/feedback/{session.events.get(kind='prompt').pk}"
    added = signed_in.post(address, {"kind": "correction"}, headers={"HX-Request": "true"}).text
    assert "1 correction in 1 turn" in added and "Add a footer" in added and added.count("hx-swap-oob") == 2


def test_a_curated_memory_claims_no_correction_that_was_taken_off(keep, user):
    [session] = keep(Transcript().user("Add a cart").bash("pip install a").user("no, use uv").reply())
    uuid = session.events.filter(kind="prompt").latest("id").uuid
    memory = Memory.objects.create(owner=user, text="Use uv.", kind="correction", status="active")
    cite(memory, turn_evidence([(session, uuid)]))
    relabel(session, uuid, set())
    catch_up()
    assert Memory.objects.get(id=memory.pk).support == "said in 1 session"


def test_an_ask_is_shown_as_overridden_whether_or_not_its_command_passed(keep, user, signed_in, command):
    work = Transcript().user("Set up").bash("pip install a").bash("pip install b", "Exit code 1", failed=True)
    [session] = keep(work.refuse("pip install c", "no"), learn=False)
    memory = remember(user, session.project, "Use uv.")
    for call in session.events.filter(tool_name="Bash"):
        GuardHit.objects.create(memory=memory, user=user, sid=session.sid, call_id=call.call_id, mode="ask")
    page = signed_in.get(f"/memories/{memory.pk}").text
    assert "3, 2 overridden" in page and page.count("ask, overridden") == 2
    assert command("memories", "show", memory.label).count("ask, overridden") == 2
