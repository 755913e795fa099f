import pytest

from learning.demo.transcript_writer import Transcript
from sessions_app.transcripts import llm_tokens
from sessions_app.transcripts.llm_tokens import CHAT, EMBEDDING
from sessions_app.transcripts.plain_text import conversation_text
from tests.sessions_app.transcripts.test_parser import events_of

TEXT = "Refunds are a cent short. 請求書を送ってください. Round once per order, not per parcel."
both = pytest.mark.parametrize("encoding", [CHAT, EMBEDDING])


@pytest.mark.parametrize(
    ("encoding", "golden"),
    [
        (
            CHAT,
            (
                26,
                "Refunds are a cent short. 請",
                "送ってください. Round once per order, not per parcel.",
                "Refunds are a cent … , not per parcel.",
            ),
        ),
        (
            EMBEDDING,
            (
                27,
                "Refunds are a cent short. 請",
                "送ってください. Round once per order, not per parcel.",
                "Refunds are a cent … , not per parcel.",
            ),
        ),
    ],
)
def test_counting_and_cutting(encoding, golden):
    cuts = (
        llm_tokens.head(TEXT, 10, encoding),
        llm_tokens.tail(TEXT, 13, encoding),
        llm_tokens.head_and_tail(TEXT, 12, encoding),
    )
    assert (llm_tokens.count(TEXT, encoding), *cuts) == golden


@both
@pytest.mark.parametrize("cut", [llm_tokens.head, llm_tokens.tail, llm_tokens.head_and_tail])
def test_a_cut_fits_and_leaves_short_text_alone(encoding, cut):
    assert cut(TEXT, 100, encoding) == TEXT
    for limit in range(20):
        assert llm_tokens.count(cut(TEXT + "🎉" * 9, limit, encoding), encoding) <= limit


@both
def test_special_tokens_and_huge_runs_are_only_text(encoding):
    assert llm_tokens.count("<|endoftext|>", encoding) > 1
    assert llm_tokens.count(" " * 1_500_000, encoding) > 1000


@both
def test_with_a_damaged_table_the_estimate_errs_high(encoding, monkeypatch, tmp_path):
    samples = [TEXT, "def f(x):\n    return x[0] + 1  # TODO", "9d41c7e3b2a1 /usr/lib/x86_64", "Straße 🎉 привет"]
    exact = [llm_tokens.count(text, encoding) for text in samples]
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(llm_tokens, "_loaded", {})
    llm_tokens._table_file(encoding).write_text("damaged")
    assert all(true <= llm_tokens.count(text, encoding) for text, true in zip(samples, exact, strict=True))
    assert TEXT.startswith(llm_tokens.head(TEXT, 15, encoding))


@both
def test_a_transcript_reads_as_a_conversation(encoding):
    transcript = Transcript().user("Add a cart<env>x</env>").edit("cart.py").bash("make", "no rule", failed=True)
    transcript.user("Look", isSidechain=True).reply("Added.")
    assert conversation_text(events_of(transcript), encoding) == (
        "User: Add a cart\nTool Edit: cart.py\nTool Bash (failed): make\nno rule\nAgent: Added."
    )


@both
def test_a_long_transcript_keeps_its_first_message_and_its_end(encoding):
    transcript = Transcript().user("The goal")
    for number in range(40):
        transcript.reply(f"Start {number} " + "word " * 3000 + f"end {number}")
    lines = (text := conversation_text(events_of(transcript), encoding)).split("\n")
    assert 7000 < llm_tokens.count(text, encoding) <= 8000
    assert max(llm_tokens.count(line, encoding) for line in lines) <= 1000
    assert lines[:2] == ["User: The goal", "[… 33 messages left out …]"]
    assert lines[-1].startswith("Agent: Start 39") and lines[-1].endswith("end 39")
