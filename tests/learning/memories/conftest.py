import pytest

from learning.demo.transcript_writer import Transcript
from learning.models.memories import Memory

REFUSED = "error: direct deploys are not allowed for this app"


def said(*turns, days_ago=2, cwd="/home/dev/shop", branch="main"):
    transcript = Transcript(cwd, branch, hours_ago=24 * days_ago).user("Continue.").edit("cart.py").reply()
    for turn in turns:
        transcript.user(turn).edit("cart.py").reply()
    return transcript


def failed(fix="ship release web --staged", days_ago=2):
    transcript = Transcript(hours_ago=24 * days_ago).user("Ship it.")
    transcript.bash("ship release web --direct", f"Exit code 1\n{REFUSED}", failed=True)
    return transcript.bash(fix, "released").reply() if fix else transcript


def texts(**filters):
    return list(Memory.objects.filter(**filters).values_list("text", flat=True))


@pytest.fixture(params=["embedder", "no_embedder"])
def either_way(request):
    """With the embedding model, and with words alone."""
    request.getfixturevalue(request.param)
