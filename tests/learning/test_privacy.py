"""What a token reaches of another user's work. The pages and the admin are in views/test_privacy.py."""

import pytest
from django.utils import timezone

from learning.memories import curation
from learning.reports.digest import mail
from learning.reports.digest.compose import compose
from sessions_app.client import project_lists
from sessions_app.client.state import State
from sessions_app.models import Membership, Project
from tests.hooks import before_call
from tests.installation import repository
from tests.learning.mcp.test_tools import Agent
from tests.learning.views.furniture import furnish

SECRET = "zebrafish"
REMOTE = "example.com/team/shop"


@pytest.fixture
def private(keep, other_user):
    """Its project has the folder and the remote of the user's own."""
    things = furnish(keep, other_user, SECRET, "shop")
    curation.remember(other_user, None, f"Everywhere {SECRET}")
    Project.objects.update(remote=REMOTE)
    return things


def hook(api, event, **given):
    place = {"cwd": "/home/dev/shop", "remote": REMOTE, "machine": "laptop"}
    body = {"hook_event_name": event, "session_id": "new", "source": "startup", "repository": place}
    return api.send("hooks", body | given)


def everything_reached(api, user, things):
    """Each GET route of the schema, the routes that take a question, each MCP tool and the digest."""
    sid, slug, agent = things.session.sid, things.project.slug, Agent(user)
    for route, methods in api.read("openapi.json")["paths"].items():
        for named in ({}, {"project": slug}, {"session": sid}) if "get" in methods else ():
            yield api.get(route.replace("{sid}", sid), named | {"q": "build done"}).text
    for event in ("SessionStart", "SubagentStart", "UserPromptSubmit"):
        yield hook(api, event, prompt="Rule for the build").text
    yield api.send("context", {"cwd": "/home/dev/shop", "files": ["src/a.py"], "text": "Build src"}).text
    yield api.send("refresh", {"machine": "laptop", "memories": list(range(100))}).text
    for tool in agent.send("tools/list").json()["result"]["tools"]:
        for named in ({}, {"project": slug}, {"cwd": "/home/dev/shop"}, {"session": sid}):
            if tool["name"] != "suggest_memory":
                yield agent.send("tools/call", name=tool["name"], arguments=named).text
    if digest := compose(user, timezone.now()):
        yield from (mail.as_text(digest), mail.as_html(digest))


def test_the_same_folder_and_remote_give_no_access(api, keep, user, private):
    furnish(keep, user, "ordinary", "shop")
    answers = list(everything_reached(api, user, private))
    assert sum("ordinary" in answer for answer in answers) > 15
    assert [answer for answer in answers if SECRET in answer] == []


def test_an_invitation_gives_nothing_until_it_is_accepted(api, user, private):
    Membership.objects.create(project=private.project, user=user)
    assert [answer for answer in everything_reached(api, user, private) if SECRET in answer] == []


def test_a_member_gets_the_rules_and_guards_but_no_private_evidence(api, keep, user, other_user, tmp_path):
    shared, private = furnish(keep, other_user, "common", "shop"), furnish(keep, other_user, SECRET, "other")
    curation.suggest(other_user, shared.project, shared.rule.text, "agent", evidence=[(private.session, private.turn)])
    Project.objects.filter(id=shared.project.pk).update(remote=REMOTE)
    Membership.objects.create(project=shared.project, user=user, accepted=True)

    output = hook(api, "SessionStart").json()
    assert "Rule common" in output["context"]
    clone, state = repository(tmp_path / "clone", f"https://{REMOTE}.git"), State(tmp_path / "laptop")
    project_lists.save(state, "guards", str(clone), output["guards"])
    write = {"tool_name": "Write", "cwd": str(clone), "tool_input": {"file_path": "a.py", "content": "common"}}
    assert before_call(state, write)["hookSpecificOutput"]["permissionDecision"] == "deny"

    answers = "".join(everything_reached(api, user, shared))
    assert SECRET not in answers and private.session.sid not in answers and "Suggested common" not in answers
