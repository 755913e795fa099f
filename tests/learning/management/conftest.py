import json

import pytest

from tests.installation import repository


@pytest.fixture(autouse=True)
def shop(home, monkeypatch, no_embedder):
    """The repository that commands are typed in."""
    monkeypatch.chdir(folder := repository(home / "shop", "git@example.com:team/shop.git"))
    return folder


@pytest.fixture
def as_json(command):
    return lambda *arguments: json.loads(command(*arguments, "--json"))
