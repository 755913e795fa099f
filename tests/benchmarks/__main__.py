"""Measures an installation in a scratch folder: `python -m tests.benchmarks --help`."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import quote

import psutil

from sessions_app.client import shipper
from sessions_app.client.server import Server
from sessions_app.client.state import State
from sessions_app.transcripts.writer import Transcript
from tests.benchmarks.history import copy_history, make_history
from tests.installation import Installation, eventually, repository


def timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def megabytes(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def spread(seconds):
    p95 = statistics.quantiles(seconds, n=20)[-1]
    return f"median {statistics.median(seconds) * 1000:.0f} ms, p95 {p95 * 1000:.0f} ms"


def report(name, figure):
    print(f"{name:28}{figure}", flush=True)


def run_command(installation, *arguments):
    started = time.perf_counter()
    with installation.process(*arguments) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, installation.output
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return f"{time.perf_counter() - started:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), peak {peak:.0f} MB"


def parse_only(folder):
    for file in folder.rglob("*.jsonl"):
        for line in file.read_bytes().split(b"\n"):
            with suppress(ValueError):
                json.loads(line)


def new_turn(installation, shop):
    """Seconds from Stop to the session's summary."""
    transcript = Transcript(shop, hours_ago=0).user("Add gift cards to the checkout").reply()
    path = transcript.save(installation.home / "live")
    installation.hook("Stop", shop, transcript.id, transcript_path=str(path))
    return timed(lambda: eventually(lambda: installation.api(f"sessions/{transcript.id}")["summary"]))


def hook_time(installation, shop):
    bare = statistics.median(timed(lambda: subprocess.run([sys.executable, "-I", "-c", "pass"])) for _ in range(40))
    for event, given in {
        "SessionStart": {"source": "startup"},
        "UserPromptSubmit": {"prompt": "Add a refund route"},
        "PreToolUse": {"tool_name": "Bash", "tool_input": {"command": "ls | wc"}},
    }.items():
        seconds = [timed(lambda: installation.hook(event, shop, **given)) for _ in range(40)]  # noqa: B023
        report(f"{event} hook", f"{spread(seconds)}; {statistics.median(seconds) / bare:.1f} times a bare Python")


def idle_cost(server, settle):
    time.sleep(settle)
    processes = [psutil.Process(server.pid), *psutil.Process(server.pid).children()]
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(30)
    used = sum(sum(process.cpu_times()[:2]) for process in processes) - before
    sizes = [round(process.memory_info().rss / 1e6) for process in processes]
    return f"{used / 30:.1%} of a core, {sum(sizes)} MB resident {sizes}"


def one_person(work, history, options):
    installation, shop = Installation(work / "home", work / "data"), repository(work / "shop")
    installation.run("token", "creates the database")
    report("history", f"{megabytes(history):.0f} MB; json.loads alone takes {timed(lambda: parse_only(history)):.1f} s")
    report("import", run_command(installation, "import", history, "--no-learn"))
    report("stored", f"{megabytes(installation.data):.0f} MB")
    report("import again", run_command(installation, "import", history, "--no-learn"))
    report("learn", run_command(installation, "learn"))
    report("stored, with learning", f"{megabytes(installation.data):.0f} MB")
    sessions = [row for row in installation.export("sessions") if row["summary_title"]]
    briefing = "briefing?project=" + quote(Counter(row["project"] for row in sessions).most_common(1)[0][0])
    installation.run("remember", "Use uv.", "--command", "pip install", "--mode", "block", cwd=shop)
    with installation.serving() as server:
        installation.run("connect")
        report("briefing", spread([timed(lambda: installation.api(briefing)) for _ in range(100)]))
        queries = ["search?q=" + quote(row["summary_title"]) for row in sessions[:50]]
        report("search", spread([timed(lambda: installation.api(query)) for query in queries]))  # noqa: B023
        report("a new turn summarised", f"{new_turn(installation, shop):.1f} s")
        hook_time(installation, shop)
        report("idle", idle_cost(server, options.settle))

        make_history(work / "more", 150)
        with installation.process("import", work / "more", "--no-learn") as importing:
            time.sleep(3)
            turn, seconds = ThreadPoolExecutor().submit(new_turn, installation, shop), []
            while importing.poll() is None:
                seconds.append(timed(lambda: installation.api(briefing)))
                time.sleep(0.02)
        report("briefing during an import", spread(seconds))
        report("a new turn during an import", f"{turn.result():.1f} s")


def team(work, history, options):
    from tests import services

    files = sorted(file for file in history.rglob("*.jsonl") if not file.name.startswith("agent-"))
    with services.postgresql() as postgresql, ExitStack() as stack:
        webs = [Installation(work / f"web-{n}", work / "data", postgresql.url) for n in range(2)]
        for web in webs:
            stack.enter_context(web.serving("web"))
        script = "from sessions_app import accounts, models\nfor n in range({}):\n"
        script += " print(accounts.create_token(models.User.objects.create(username=n), 'laptop'))"
        tokens = webs[0].run("shell", "--no-imports", "-v0", "-c", script.format(options.devices)).split()
        seconds, start = [], threading.Barrier(len(tokens))

        class Timed(Server):
            def upload(self, query, gzipped):
                seconds.append(timed(lambda: Server.upload(self, query, gzipped)))

        def device(number):
            start.wait()
            for file in files[number :: len(tokens)]:
                shipper.ship_session(State(work / f"{number}"), Timed(webs[number % 2].url, tokens[number]), str(file))

        with ThreadPoolExecutor(len(tokens)) as pool:
            took = timed(lambda: list(pool.map(device, range(len(tokens)))))
    report(f"{len(tokens)} devices at once", f"{megabytes(history) / took:.1f} MB/s; an upload: {spread(seconds)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="real transcripts; without it a history is made up")
    parser.add_argument("--megabytes", type=int, default=200, help="of the made-up history")
    parser.add_argument("--copies", type=int, default=1, help="measure on this many copies of the folder")
    parser.add_argument("--settle", type=int, default=660, help="seconds of quiet before idle cost is measured")
    parser.add_argument("--devices", type=int, help="instead, ingest on PostgreSQL (see tests/services.py)")
    options = parser.parse_args()
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
    os.environ.setdefault("TIKTOKEN_CACHE_DIR", str(Path(__file__).parents[2] / ".cache/tiktoken"))
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        history = options.folder.absolute() if options.folder and options.copies == 1 else work / "history"
        if not options.folder:
            make_history(history, options.megabytes)
        elif options.copies > 1:
            for copy in range(options.copies):
                copy_history(options.folder, history, copy)
        (team if options.devices else one_person)(work, history, options)


main()
