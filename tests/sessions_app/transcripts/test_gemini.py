from datetime import UTC, datetime

import pytest

from sessions_app.transcripts.parsed import Parsed, TokenCounts
from sessions_app.transcripts.readers import READERS
from tests.sessions_app.transcripts.writers import Gemini


def read(transcript):
    parsed = Parsed(transcript.id, transcript.cwd, datetime.now(UTC), cwd=transcript.cwd)
    READERS["gemini"](transcript.records, parsed)
    return parsed


def said(transcript):
    return [(event.kind, event.text) for event in read(transcript).events if event.text]


def calls(transcript):
    events = (event for event in read(transcript).events if event.kind == "tool")
    return [(call.tool_name, call.subject, call.outcome, call.tool_output) for call in events]


def test_only_what_was_typed_is_the_persons():
    gemini = Gemini().user("<hook_context>&lt;toldonce&gt;Use pnpm</hook_context>")
    gemini.user("<hook_context>Use pnpm</hook_context>\n\nAdd a cart")
    gemini.user("The body of the command", displayContent=[{"text": "/ship now"}])
    gemini.user("Read @a.py\n--- Content from referenced files ---\nprint(1)")
    gemini.user("System: Please continue.").user("I ran the following shell command:\n```sh\nls\n```\n\nIt said: a")
    gemini.user("Toldonce guard: run the tests first").add("info", "An update is available")
    assert said(gemini) == [
        ("prompt", "Add a cart"),
        ("prompt", "/ship now"),
        ("prompt", "Read @a.py"),
        ("notice", "System: Please continue."),
        ("command", "!ls"),
        ("notice", "Toldonce guard: run the tests first"),
    ]


@pytest.mark.parametrize(
    ("status", "output", "outcome", "kept"),
    [
        ("success", "Output: built<hook_context>A pitfall</hook_context>\nProcess Group PGID: 9", "ok", "built"),
        (
            "success",
            "Command: make\nDirectory: (root)\nOutput: no\nError: (none)\nExit Code: 2\nSignal: 0",
            "failed",
            "Exit code 2\nno",
        ),
        ("error", "Tool execution blocked: use pnpm", "blocked", None),
        ("error", "params must have a command", "failed", None),
        ("cancelled", "[Operation Cancelled] Reason: User denied execution.", "refused", None),
    ],
)
def test_how_a_command_ended(status, output, outcome, kept):
    gemini = Gemini().call("run_shell_command", {"command": "make"}, output, status)
    assert calls(gemini) == [("Bash", "make", outcome, kept or output)]


def test_a_reply_written_three_times_counts_once():
    parsed = read(Gemini().call("replace", {"file_path": "src/a.py", "old_string": "x", "new_string": "y"}))
    assert [(event.path, event.edits) for event in parsed.events if event.is_edit] == [("src/a.py", [("x", "y")])]
    assert [used for _, used in parsed.usage.values()] == [TokenCounts("gemini-3-flash-preview", 100, 10, 40)]


def test_our_own_answers_are_not_kept():
    gemini = Gemini().call("mcp_toldonce_search_sessions", {"query": "cart"}, "Use pnpm")
    assert calls(gemini) == [("mcp__toldonce__search_sessions", "cart", "ok", "")]


def test_what_is_rewound_or_patched_away_is_kept_also_after_a_resume():
    gemini = Gemini()
    prompt = gemini.raw({"$set": {"sessionId": gemini.id}}).user("Clean up").last
    gemini.call("run_shell_command", {"command": "rm -r data"}, "User denied execution.", "cancelled")
    gemini.raw({"$patch": {"removeIds": [gemini.last["id"]]}}).add("info", "Request cancelled.")
    gemini.raw({"$rewindTo": prompt["id"]}).raw({"$set": {"messages": []}})
    assert [kind for kind, _ in said(gemini)] == ["prompt", "interrupt"]
    assert calls(gemini)[0][1:3] == ("rm -r data", "refused")


def test_the_turns_that_compression_copies_count_once():
    gemini = Gemini().user("Add a cart").reply()
    old = [record["id"] for record in gemini.records if "id" in record]
    gemini.raw({"$set": {"sessionId": gemini.id}}).user("<state_snapshot>A cart</state_snapshot>")
    gemini.user("Add a cart").add("gemini", "Done.").raw({"$patch": {"removeIds": old}}).user("Add a cart")
    assert [kind for kind, _ in said(gemini)] == ["prompt", "reply", "compaction", "prompt"]


@pytest.mark.parametrize(
    ("typed", "kind"),
    [
        ("/rules", "command"),
        ("/toldonce-audit", "command"),
        ("/allow m12", "command"),
        ("/remember\nUse pnpm", "command"),
        ("/rules/cart.md is out of date", "prompt"),
    ],
)
def test_our_own_commands_are_no_typed_turns(typed, kind):
    assert said(Gemini().user("The body of the command", displayContent=[{"text": typed}])) == [(kind, typed)]
