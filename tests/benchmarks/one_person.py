"""What one person waits for, on SQLite."""

import sqlite3
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from urllib.parse import quote

import psutil

from learning.demo.transcript_writer import Transcript
from tests.benchmarks.history import make_history
from tests.benchmarks.measuring import bare_parse, beside_bare_python, cost_of, median_and_p95, megabytes, report, timed
from tests.installation import Installation, eventually, repository


def first_import(work, history):
    """Until every session's words are indexed, which follows the newest sessions' summaries."""
    installation, floor = new_installation(work / "first"), bare_parse(history)
    indexed = "SELECT COUNT(*) > 0 AND COUNT(due_at) = 0 FROM learning_job WHERE stage = 'search'"
    database = sqlite3.connect(installation.data / "toldonce.sqlite3")
    with closing(database), installation.process("import", history):
        seconds = timed(lambda: eventually(lambda: database.execute(indexed).fetchone()[0], 3600))
    report("searchable and briefed", f"{seconds:.1f} s, {seconds / floor:.1f} times the bare parse")


def learning(work, history):
    installation, floor = new_installation(work / "learned"), bare_parse(history)
    report("history", f"{megabytes(history):.0f} MB; the bare parse takes {floor:.1f} s")
    report("import", cost_of(installation, "import", history, "--no-learn"))
    report("stored", f"{megabytes(installation.data):.0f} MB")
    report("import again", cost_of(installation, "import", history, "--no-learn"))
    cost = cost_of(installation, "learn")
    report("learn", f"{cost}; its CPU is {cost.cpu / floor:.1f} times the bare parse")
    report("stored, with learning", f"{megabytes(installation.data):.0f} MB")


def waits(work, settle):
    """With the server running on what `learning` left."""
    installation, shop = Installation(work / "learned/home", work / "learned/data"), work / "shop"
    if not shop.exists():
        installation.run("remember", "Use uv.", "--command", "pip install", "--mode", "block", cwd=repository(shop))
    installation.token = installation.run("token", f"benchmark {time.time()}").strip()
    sessions = [row for row in installation.export("sessions") if row["summary_title"]]
    project, cwd = Counter((row["project"], row["cwd"]) for row in sessions).most_common(1)[0][0]
    briefing = partial(installation.api, "briefing?project=" + quote(project))
    with installation.serving() as server:
        installation.run("connect", "--agent", "claude")
        report("briefing", median_and_p95([timed(briefing) for _ in range(100)]))
        searches = [partial(installation.api, "search?q=" + quote(row["summary_title"])) for row in sessions[::7][:70]]
        report("search", median_and_p95([timed(search) for search in searches]))
        report("a new turn summarised", f"{new_turn(installation, shop):.1f} s")
        hooks(installation, shop, cwd)
        for command in (
            ("search", "failing test after rebase"),
            ("sessions",),
            ("memories",),
            ("briefing",),
            ("usage",),
        ):
            report(f"toldonce {command[0]}", beside_bare_python(partial(installation.run, *command, cwd=shop)))
        report("idle", idle_cost(server, settle))

        make_history(more := work / f"more-{time.time()}", 150)
        with installation.process("import", more, "--no-learn") as importing:
            time.sleep(1)
            turn, seconds = ThreadPoolExecutor().submit(new_turn, installation, shop), []
            while importing.poll() is None:
                seconds.append(timed(briefing))
                time.sleep(0.02)
        report("briefing during an import", median_and_p95(seconds))
        report("a new turn during an import", f"{turn.result():.1f} s")


def new_installation(folder):
    installation = Installation(folder / "home", folder / "data")
    installation.run("token", "creates the database")
    return installation


def new_turn(installation, shop):
    """Seconds from Stop to the session's summary."""
    transcript = Transcript(shop, hours_ago=0).user("Add gift cards to the checkout").reply()
    path = transcript.save(installation.home / "live")
    installation.hook("Stop", shop, transcript.id, transcript_path=str(path))
    return timed(lambda: eventually(lambda: installation.api(f"sessions/{transcript.id}")["summary"]))


def hooks(installation, shop, busiest):
    """The first two are told that they run in the busiest project's folder, which need not be on this machine."""
    for event, given in {
        "SessionStart": {"source": "startup", "cwd": busiest},
        "UserPromptSubmit": {"prompt": "Add a refund route", "cwd": busiest},
        "PreToolUse": {"tool_name": "Bash", "tool_input": {"command": "ls | wc"}},
    }.items():
        report(f"{event} hook", beside_bare_python(partial(installation.hook, event, shop, **given)))


def idle_cost(server, settle):
    time.sleep(settle)
    processes = [psutil.Process(server.pid), *psutil.Process(server.pid).children(recursive=True)]
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(30)
    used = sum(sum(process.cpu_times()[:2]) for process in processes) - before
    sizes = [round(process.memory_info().rss / 1e6) for process in processes]
    return f"{used / 30:.1%} of a core, {sum(sizes)} MB resident {sizes}"
