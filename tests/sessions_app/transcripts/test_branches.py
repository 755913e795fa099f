import pytest

from sessions_app.transcripts.branches import may_name_branch


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"command": "git switch -c cart"}, True),
        ({"command": "cd /work/shop && git status"}, True),
        ({"command": "git commit -m 'Explain cd in the guide'", "workdir": "/work/shop"}, True),
        ({"command": "git log"}, False),
        ({"command": "git status", "workdir": "/work/blog"}, False),
        ({"command": "cd ../blog && git status"}, False),
        ({"command": "git status; git -C ../blog status"}, False),
        ({"command": "ssh host 'git status'"}, False),
    ],
)
def test_only_git_in_the_sessions_folder_names_its_branch(arguments, expected):
    assert may_name_branch(arguments, "/work/shop") == expected
