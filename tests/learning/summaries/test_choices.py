import pytest

from learning.demo.transcript_writer import Transcript
from learning.models.memories import Memory
from learning.summaries.prose import choices
from sessions_app.transcripts.events import Author, Event, Kind

QUESTION = "Which queue should invoices use?"


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        (QUESTION, "Redis (Recommended)", [f"{QUESTION} → Redis"]),
        (QUESTION, "what is the difference?", []),
        ("Which invoice task is next?", "Rounding totals", []),
    ],
)
def test_only_an_answer_that_settles_something_is_a_choice(question, answer, expected):
    assert choices(Event(Kind.TOOL, Author.AGENT, None, detail={"answers": {question: answer}})) == expected


def test_a_choice_made_once_is_in_the_summary_briefing_and_search_but_not_in_review(keep, api):
    transcript = Transcript(hours_ago=30).user("Send the invoices in the background")
    transcript.tool("AskUserQuestion", {}, "answered", result={"answers": {QUESTION: "Quetzal streams"}})
    (session,) = keep(transcript.edit("invoices.py").reply("They are queued now."))
    choice = f"{QUESTION} → Quetzal streams"
    assert choice in session.summary.text
    assert choice in api.read("briefing", project="shop")["briefing"]
    assert [result["session"] for result in api.read("search", q="Quetzal")["results"]] == [session.sid]
    assert not Memory.objects.exists()
