import pytest

from learning.demo.transcript_writer import Transcript
from tests.installation import git


@pytest.fixture
def slugs(keep):
    """Keeps a session begun in each folder, and returns their projects' slugs."""
    return lambda *folders: [
        one.project.slug for one in keep(*(Transcript(cwd).user("Hi") for cwd in folders), learn=False)
    ]


@pytest.fixture
def new_repository(home):
    """Makes a repository whose history is its own."""

    def make(name, remote="", first_commit=""):
        (path := home / name).mkdir(parents=True)
        git(path, "init", "-b", "main")
        git(path, "commit", "--allow-empty", "-m", first_commit or f"Start {name}")
        if remote:
            git(path, "remote", "add", "origin", f"https://example.com/{remote}.git")
        return path

    return make
