import pytest

from tests.sessions_app.transcripts import test_codex, test_gemini
from tests.sessions_app.transcripts.writers import Codex, Gemini


@pytest.mark.parametrize(("make", "read"), [(Codex, test_codex.read), (Gemini, test_gemini.read)])
@pytest.mark.parametrize(
    ("command", "output", "branch"),
    [
        ("git switch -c cart", "Switched to a new branch 'cart'", "cart"),
        ("git add . && git commit -m x", "[fix/tax 1a2b3c4] x\n 1 file changed", "fix/tax"),
        ("git status --short", " M a.py", "dev"),
        ("cd ../blog && git status", "On branch drafts", "dev"),
        ("cat notes.txt", "On branch drafts", "dev"),
    ],
)
def test_the_branch_is_what_git_last_printed_in_the_sessions_folder(make, read, command, output, branch):
    transcript = make().bash("git status", "On branch dev\nnothing to commit").bash(command, output).reply()
    assert read(transcript).events[-1].branch == branch
