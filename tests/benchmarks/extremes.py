"""Whether cost follows the new data: a very long session, many tiny ones, and an upload of nothing."""

import gzip
import urllib.error
import urllib.request
from pathlib import Path

import psutil

from learning.demo.transcript_writer import Transcript
from tests.benchmarks.measuring import cost_of, report
from tests.benchmarks.one_person import new_installation
from tests.installation import DIRECT


def one_more_turn(work):
    installation, transcript = new_installation(work / "long"), Transcript(hours_ago=200)

    def grow(turns):
        for _ in range(turns):
            transcript.user(f"Rename the helper in module {len(transcript.records)} and update its callers")
            for _ in range(4):
                transcript.bash("grep -rn helper src", "src/module.py: total = helper(order, prices)\n" * 40)
            transcript.reply("Renamed it.")
        transcript.save(installation.folder)
        return cost_of(installation, "import").cpu

    for turns in (20, 1600):
        grow(turns)
        report(f"one more turn after {turns:,}", f"{min(grow(1), grow(1)):.1f} s of CPU, with Python's start")


def tiny_sessions(work):
    installation = new_installation(work / "tiny")
    for number in range(2000):
        Transcript(hours_ago=number + 2).user(f"What does error {number} mean?").reply().save(installation.folder)
    report("2,000 sessions of one turn", cost_of(installation, "import"))


def empty_records(work):
    installation, body = new_installation(work / "empty"), gzip.compress(b"{}\n" * (10 << 20))
    with installation.serving() as server:
        headers = {"X-Agents-Token": installation.token, "Content-Encoding": "gzip"}
        headers["Content-Type"] = "application/x-ndjson"
        upload = urllib.request.Request(f"{installation.url}/api/agents/ingest?session=s", body, headers)
        try:
            status = DIRECT.open(upload).status
        except urllib.error.HTTPError as error:
            status = error.code
        peak = max(map(peak_megabytes, psutil.Process(server.pid).children()))
    report(f"{len(body) // 1000} KB of empty records", f"answered {status}; the largest process reached {peak:.0f} MB")


def peak_megabytes(process):
    """Only Linux keeps the peak; elsewhere this is the present size."""
    if (status := Path(f"/proc/{process.pid}/status")).exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1e3
    return process.memory_info().rss / 1e6
