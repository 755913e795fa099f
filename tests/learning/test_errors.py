"""A UserError is shown, bad input is refused with its cause, and any other exception is only logged."""

import pytest
from django.core.management import CommandError

from learning.demo.transcript_writer import Transcript
from learning.management import everyday
from learning.models.memories import Memory
from sessions_app.common.errors import UserError
from tests.learning.mcp.test_tools import Agent


@pytest.fixture
def storing_raises(monkeypatch):
    """Makes the storing of any memory raise the given error."""

    def storing_raises(error):
        def save(*args, **options):
            raise error

        monkeypatch.setattr("learning.models.memories.Memory.save", save)

    return storing_raises


def test_a_user_error_is_shown_by_a_route_a_tool_and_a_command(api, user, command, storing_raises):
    storing_raises(UserError("Try fewer words."))
    response = api.send("memories", {"text": "Use tabs."})
    assert (response.status_code, response.json()) == (400, {"detail": "Try fewer words."})
    assert Agent(user).call("suggest_memory", fails=True, text="Use tabs.", everywhere=True) == "Try fewer words."
    with pytest.raises(CommandError, match=r"^Try fewer words\.$"):
        command("remember", "Use tabs.", "--everywhere")


def test_any_other_exception_is_logged_and_not_shown(api, user, command, storing_raises, caplog):
    storing_raises(ValueError("a slip in the code"))
    agent = Agent(user)
    api.raise_request_exception = agent.raise_request_exception = False
    suggestion = {"text": "Use tabs.", "everywhere": True}
    for response in (
        api.send("memories", suggestion),
        agent.send("tools/call", name="suggest_memory", arguments=suggestion),
    ):
        assert response.status_code == 500
        assert response.json() == {"detail": "Toldonce failed. The server's log has the cause."}
    assert caplog.text.count("ValueError: a slip in the code") == 2
    with pytest.raises(ValueError, match="a slip in the code"):
        command("remember", "Use tabs.", "--everywhere")


@pytest.mark.parametrize(
    "query",
    ["sessions?limit=x", "sessions?offset=-1", "sessions?days_back=1e9", "search?since=2026-02-30", "metrics?by=x"],
)
def test_a_bad_parameter_is_named(api, query):
    response = api.get(f"/api/agents/{query}")
    assert response.status_code == 400
    assert response.json()["detail"].startswith(query.partition("?")[2].partition("=")[0] + ": ")


@pytest.mark.parametrize("route", ["sessions", "feedback", "search", "guards", "memories", "metrics", "briefing"])
def test_an_unknown_project_is_not_found_and_so_is_someone_elses(api, keep, other_user, route):
    keep(Transcript().user("Add a cart"), owner=other_user, learn=False)
    for name in ("shpo", "shop"):
        response = api.get(f"/api/agents/{route}", {"project": name})
        assert (response.status_code, response.json()) == (404, {"detail": f"There is no project named {name!r}."})


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("suggest_memory", {"text": "Use tabs.", "rewords": "m²"}),
        ("search_sessions", {"days_back": "soon"}),
        ("read_turns", {"project": "shop", "batch": "²-x", "answer": {"memories": 3}}),
        ("remember", {"replaces": "m" + "9" * 900, "quote": "never mind that"}),
        ("remember", {"rule": "No.", "project": "shop", "quote": "never do that", "guard": {"commands": [" "]}}),
    ],
)
def test_a_bad_argument_is_a_tool_error(user, keep, tool, arguments):
    keep(Transcript().user("Add a cart"), learn=False)
    assert Agent(user).call(tool, fails=True, **arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        ["remember", "caf\udce9", "--everywhere"],
        ["remember", " ", "--everywhere"],
        ["sessions", "--limit", "many"],
        ["sessions", "--since", "2026-02-30"],
        ["search", "--min-quality", "high"],
        ["memories", "approve", "m²"],
    ],
)
def test_a_bad_command_line_gets_one_line(user, arguments):
    outcome = everyday.run(arguments)
    assert outcome.status and outcome.stderr.startswith("toldonce: ") and outcome.stderr.count("\n") == 1


def test_import_finishes_as_the_user_that_it_was_given(command, user, other_user, folder):
    Memory.objects.create(owner=other_user, text="Use tabs.", origin=Memory.Origin.AGENT)
    printed = command("import", Transcript().user("Add a cart").save(folder), "--user", "sam")
    assert "1 suggestion to decide on" in printed
