"""A history with known totals, and checking that an installation holds exactly that."""

from learning.demo.transcript_writer import Transcript
from tests.installation import eventually


def history(sessions=30, turns=8):
    transcripts = [Transcript(f"/home/dev/project-{n % 3}", hours_ago=100 - n) for n in range(sessions)]
    for number, transcript in enumerate(transcripts):
        for turn in range(turns):
            transcript.user(f"Work on part {turn} of feature {number}").bash("make", "output " * 2000).reply()
    return transcripts


def assert_whole(rows, transcripts):
    """Nothing lost, nothing counted twice, everything summarised."""
    expected = {one.id: (turns := len(one.records) // 4, turns, 20 * turns) for one in transcripts}
    assert {row["id"]: (row["user_messages"], row["tool_calls"], row["output_tokens"]) for row in rows} == expected
    assert all(row["summary"] for row in rows)


def learned(installation, count):
    def done():
        rows = installation.api("sessions?limit=1000")["sessions"]
        return len(rows) == count and all(row["summary"] and row["quality_score"] is not None for row in rows) and rows

    return eventually(done, seconds=300)
