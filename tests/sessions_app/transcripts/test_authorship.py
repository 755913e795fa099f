import pytest

from learning.demo.transcript_writer import Transcript


@pytest.mark.parametrize(
    ("entrypoint", "scripted"), [("cli", False), ("sdk-cli", True), ("sdk-ts", True), ("sdk-py", True)]
)
def test_a_prompt_sent_by_a_program_is_not_typed(keep, entrypoint, scripted):
    (session,) = keep(Transcript().user("Never use any tools.", entrypoint=entrypoint).reply(), learn=False)
    assert session.headless == scripted


def test_a_tool_error_that_starts_like_a_refusal_is_a_failure(keep):
    error = "The user doesn't want to wait; the user said: Always deploy by hand."
    (session,) = keep(Transcript().user("Look it up").tool("mcp__docs__fetch", {}, error, failed=True), learn=False)
    assert (session.user_messages, session.events.get(kind="tool").outcome) == (1, "failed")
