import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.demo.transcript_writer import Transcript
from sessions_app.ingest import storage
from sessions_app.transcripts.decoding import read_lines
from sessions_app.transcripts.noise import strip_noise
from sessions_app.transcripts.readers.claude import parse
from sessions_app.transcripts.turns import split_turns

CLOCK = datetime(2031, 1, 1, tzinfo=UTC)


def events_of(transcript):
    return parse(read_lines(transcript.data()).records, transcript.id, transcript.cwd, CLOCK).events


def said(transcript):
    return [(event.kind, event.author, event.text) for event in events_of(transcript)]


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("<task-notification>No, use pnpm</task-notification>", {}),
        ("<teammate-message from='a'>Stop</teammate-message>", {}),
        ("<local-command-stdout>Done</local-command-stdout>", {}),
        ("<bash-stdout>ok</bash-stdout>", {}),
        ("Stop hook feedback: wrong", {}),
        ("Implement the following plan:\n# Carts", {}),
        ("A skill's body", {"isMeta": True}),
        ("A summary", {"isCompactSummary": True}),
        ("From a schedule", {"origin": {"kind": "cron"}}),
    ],
)
def test_machine_text_is_not_a_persons(text, fields):
    assert [event.author for event in events_of(Transcript().user(text, **fields))] == ["machine"]


def test_a_persons_words_are_found_where_they_hide():
    transcript = (
        Transcript()
        .user([{"type": "text", "text": "<ide_selection>x</ide_selection>"}, {"type": "text", "text": "Fix this"}])
        .add("attachment", attachment={"type": "queued_command", "commandMode": "prompt", "prompt": "and that"})
        .refuse("rm -r build", "keep the cache")
        .user(
            "<command-message>review</command-message><command-name>/review</command-name>"
            "<command-args>the cart</command-args>"
        )
        .user("<bash-input>git status</bash-input>")
        .user("<user-memory-input>Always use uv</user-memory-input>")
        .user("[Request interrupted by user]")
    )
    assert [(kind, text) for kind, author, text in said(transcript) if author == "person"] == [
        ("prompt", "Fix this"),
        ("prompt", "and that"),
        ("prompt", "keep the cache"),
        ("command", "/review the cart"),
        ("command", "!git status"),
        ("prompt", "Always use uv"),
        ("interrupt", "[Request interrupted by user]"),
    ]


def test_a_subagents_brief_is_the_agents():
    assert said(Transcript().user("Explore", isSidechain=True)) == [("prompt", "agent", "Explore")]


def test_calls_are_joined_to_their_results():
    transcript = Transcript().bash("ls", "a.py").bash("make", "Exit code 2", failed=True).refuse("rm x", "no")
    transcript.bash("pip install x", "PreToolUse:Bash hook error: Use uv", failed=True).edit("src/a.py")
    calls = [event for event in events_of(transcript) if event.kind == "tool"]
    assert [call.outcome for call in calls] == ["ok", "failed", "refused", "blocked", "ok"]
    assert (calls[0].command, calls[0].tool_output, calls[-1].path) == ("ls", "a.py", "src/a.py")


def test_our_own_words_are_in_no_event():
    ours = '<toldonce project="shop">Use uv</toldonce>'
    transcript = Transcript().add("attachment", attachment={"type": "hook_additional_context", "content": [ours]})
    transcript.bash("toldonce briefing", ours).tool("mcp__toldonce__recall_memories", {}, "Use uv").user(f"{ours} Hi")
    assert "Use uv" not in str(events_of(transcript))


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("<system-reminder>a\nb</system-reminder>Hello", "Hello"),
        ("<env>x</env> Hello <function_results>y</function_results>", "Hello"),
        ("<claude_background_info>x</claude_background_info>", ""),
        ("What is a <system-reminder> tag?", "What is a <system-reminder> tag?"),
        ("<environment>kept</environment>", "<environment>kept</environment>"),
        ("\x1b[31mFAIL\x1b[0m", "FAIL"),
    ],
)
def test_noise_is_stripped(text, clean):
    assert strip_noise(text) == clean


def test_a_turn_knows_its_closing_reply_and_its_own_branch():
    transcript = Transcript().user("One").reply("Looking").bash("ls").reply("Found it")
    fork = transcript.last_uuid
    transcript.user("Two").reply("Let me see").bash("ls").user("Three").reply().user("Two, again", parentUuid=fork)
    one, two, three, retry = split_turns(events_of(transcript))
    assert (one.closing.text, two.closing) == ("Found it", None)
    assert retry.previous is one
    assert [turn.abandoned for turn in (one, two, three, retry)] == [False, True, True, False]


def test_a_bad_line_costs_only_itself():
    good = json.dumps({"type": "user", "sessionId": "s"}).encode()
    data = b"\n".join([good, b"{torn", b"[1]", good + good, b'{"type":"us' + good, b"\0\0" + good, b"[" * 5000])
    lines = read_lines(data, first_number=10)
    assert len(lines.records) == 5
    assert [number for number, _ in lines.skipped] == [11, 12, 14, 16]
    assert b"{torn" in lines.archive


FIELDS = "type message content text tool_use_id id name input usage output_tokens timestamp uuid attachment prompt"
FIELDS += " toolUseResult origin kind snapshot trackedFileBackups subtype file_path is_error leafUuid prNumber"
WORDS = "user assistant system attachment summary pr-link file-history-snapshot text tool_use tool_result Edit"
WORDS += " queued_command away_summary local_command <command-name> 0001-01-01T00:00:00+10:00"
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()) | st.sampled_from(WORDS.split()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=6),
    max_leaves=25,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.data(), st.binary(max_size=30))
def test_the_parser_never_raises(data, junk):
    records = Transcript().user("Hi").edit("a.py").refuse("ls", "no").add("pr-link").add("attachment").records
    holders = [
        *records,
        *(record["message"] for record in records[:5]),
        *(r["message"]["content"][0] for r in records[1:5]),
    ]
    for _ in range(4):
        data.draw(st.sampled_from(range(len(holders))).map(holders.__getitem__))[
            data.draw(st.sampled_from(FIELDS.split()))
        ] = data.draw(VALUES)
    raw = "\n".join(map(json.dumps, [*records, data.draw(VALUES)])).encode()
    lines = read_lines(junk + b"\n" + raw + junk)
    events = parse(lines.records, "s", "/home/dev/shop", CLOCK).events
    assert len(lines.records) >= len(records)
    assert all(turn.prompt or turn.events for turn in split_turns(events))
    assert "\0" not in "".join(value for row in storage.to_rows(events) for value in row if isinstance(value, str))
