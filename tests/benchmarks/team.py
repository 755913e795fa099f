"""Many devices that ship at once, to two web processes on PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from sessions_app.client import shipping
from sessions_app.client.server import Server
from sessions_app.client.state import State
from tests import services
from tests.benchmarks.measuring import median_and_p95, megabytes, report, timed
from tests.installation import Installation


def devices(work, history, count):
    files = sorted(file for file in history.rglob("*.jsonl") if not file.name.startswith("agent-"))
    with services.postgresql() as postgresql, ExitStack() as stack:
        webs = [Installation(work / f"web-{n}", work / "data", postgresql.url) for n in range(2)]
        for web in webs:
            stack.enter_context(web.serving("web"))
        script = "from sessions_app import models\nfrom sessions_app.accounts import tokens\nfor n in range({}):\n"
        script += " print(tokens.create_token(models.User.objects.create(username=n), 'laptop'))"
        tokens = webs[0].run("shell", "--no-imports", "-v0", "-c", script.format(count)).split()
        seconds, start = [], threading.Barrier(len(tokens))

        class Timed(Server):
            def upload(self, query, gzipped):
                seconds.append(timed(lambda: Server.upload(self, query, gzipped)))

        def device(number):
            start.wait()
            for file in files[number :: len(tokens)]:
                shipping.ship_session(State(work / f"{number}"), Timed(webs[number % 2].url, tokens[number]), str(file))

        with ThreadPoolExecutor(len(tokens)) as pool:
            took = timed(lambda: list(pool.map(device, range(len(tokens)))))
    report(
        f"{len(tokens)} devices at once", f"{megabytes(history) / took:.1f} MB/s; an upload: {median_and_p95(seconds)}"
    )
