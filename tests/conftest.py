import json
from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection
from django.test import Client

from learning.encoders import embeddings
from learning.jobs.catch_up import catch_up
from learning.memories.earlier_clauses import clause_index
from sessions_app.accounts.tokens import create_token, local_user
from sessions_app.ingest.scanner import scan
from sessions_app.installers.proxies import EXEMPTION_VARIABLES, PROXY_VARIABLES
from sessions_app.models import Session, User
from tests.migrated import copy_migrated

pytest_plugins = ["tests.installation", "tests.scripted_llm"]
SLOW_FOLDERS = {"system", "browser"}
SLOW_FIXTURES = {"installation", "live_server", "keep"}
DATABASE_FIXTURES = {"db", "transactional_db", "live_server", "new_database"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the tests that use the database, and as slow those that start programs or learn from transcripts."""
    for item in items:
        if item.path.parent.name in SLOW_FOLDERS or SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker("slow")
        if item.get_closest_marker("django_db") or DATABASE_FIXTURES & set(item.fixturenames):
            item.add_marker("database")


@pytest.fixture(scope="session")
def django_db_keepdb(django_db_modify_db_settings):
    """On SQLite, has pytest-django take a copy of a database that is migrated already."""
    if connection.vendor == "sqlite":
        copy_migrated(connection.settings_dict["TEST"]["NAME"])
    return connection.vendor == "sqlite"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, settings):
    """Every test gets an empty home, data folder and folder for each agent."""
    home = tmp_path / "home"
    settings.DATA_DIR = tmp_path / "data"
    settings.DATA_DIR.mkdir()
    (home / ".claude/projects").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TOLDONCE_HOME", str(settings.DATA_DIR))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / ".claude"))
    for name in (*PROXY_VARIABLES, *EXEMPTION_VARIABLES, "GEMINI_SANDBOX", "SSH_CONNECTION"):
        monkeypatch.delenv(name, raising=False)
    for name in ("CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_DISABLE_CLAUDE_MDS", "CLAUDE_PID"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CODEX_HOME", str(home / ".codex"))
    monkeypatch.setenv("GEMINI_CLI_HOME", str(home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    clause_index.cache_clear()  # it is kept by id, and each test's database gives out the same ids again
    return home


@pytest.fixture(autouse=True)
def patient_hooks(monkeypatch):
    """A hook's deadline counts from the start of its process, so here, in the tests' process, it has long passed."""
    monkeypatch.setattr("sessions_app.client.handlers.LEAST_WAIT", 600)


@pytest.fixture
def folder(home):
    """Where Claude Code keeps one project's transcripts."""
    return home / ".claude/projects/-folder"


@pytest.fixture
def user(db):
    return local_user()


@pytest.fixture
def other_user(user):
    return User.objects.create_user("sam", password="a long enough password")


@pytest.fixture
def keep(user, folder):
    """Imports transcripts, learns from them unless told not to, and returns their sessions."""

    def keep(*transcripts, owner=user, learn=True):
        scan(owner, [transcript.save(folder) for transcript in transcripts])
        if learn:
            assert [job.error for job in catch_up()] == []
        return [Session.objects.get(owner=owner, sid=transcript.id) for transcript in transcripts]

    return keep


class Api(Client):
    """Routes under /api/agents/, with a device token."""

    def __init__(self, user, **token):
        super().__init__(headers={"X-Agents-Token": create_token(user, "laptop", **token)})

    def read(self, route, **query):
        response = self.get(f"/api/agents/{route}", query)
        assert response.status_code == 200, response.content
        return response.json()

    def send(self, route, body, content_type="application/json", **options):
        data = body if isinstance(body, bytes) else json.dumps(body)
        return self.post(f"/api/agents/{route}", data, content_type, **options)


@pytest.fixture
def api(user):
    return Api(user)


@pytest.fixture
def signed_in(client, user):
    client.force_login(user)
    return client


@pytest.fixture
def command(user):
    """Runs a command in this process and returns what it printed."""

    def command(*arguments):
        call_command(*map(str, arguments), stdout=(printed := StringIO()), stderr=printed)
        return printed.getvalue()

    return command


@pytest.fixture
def embedder():
    return embeddings.embedder() or pytest.skip("the embedding model is not downloaded")


@pytest.fixture
def no_embedder(settings, tmp_path):
    settings.EMBEDDING_MODEL = str(tmp_path / "no-model")
