"""What a client is given to save, and what it makes of that with no server."""

from learning.serving.client_copies import project_copy
from learning.serving.local_client import refresh_from_database
from sessions_app.models import Location
from sessions_app.projects.finding import create_project, local_place
from tests.hooks import connect_in_process, hook_answer
from tests.installation import free_port, git, repository


def test_a_rule_made_with_the_server_down_reaches_a_subagent_in_a_new_worktree(user, home, command, monkeypatch):
    state = connect_in_process(user)
    state.save("connection.json", state.connection() | {"url": f"http://127.0.0.1:{free_port()}"})
    shop = repository(home / "shop")
    monkeypatch.chdir(shop)
    command("remember", "Money is stored as integer cents.")
    refresh_from_database()
    git(shop, "worktree", "add", home / "cart")
    start = {"hook_event_name": "SubagentStart", "session_id": "s1"}
    assert "integer cents" in hook_answer(state, start | {"cwd": str(home / "cart")}).context
    assert not hook_answer(state, start | {"cwd": str(repository(home / "blog"))}).context


def test_a_copy_names_the_subfolder_that_its_project_is_mapped_to(user, home):
    shop = repository(home / "shop")
    (shop / "docs/api").mkdir(parents=True)
    handbook = create_project(user, "handbook")
    Location.objects.create(owner=user, address=f"{shop}/docs", project=handbook, mapped=True)
    assert project_copy(user, local_place(f"{shop}/docs/api"), handbook, [])["subfolder"] == f"{shop}/docs"
    assert project_copy(user, local_place(str(shop)), None, [])["subfolder"] == ""
