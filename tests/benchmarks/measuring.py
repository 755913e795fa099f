"""Timing things, and printing the figures."""

import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass


def timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def megabytes(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def median_and_p95(seconds):
    p95 = statistics.quantiles(seconds, n=20)[-1]
    return f"median {statistics.median(seconds) * 1000:.0f} ms, p95 {p95 * 1000:.0f} ms"


def report(name, figure):
    print(f"{name:34}{figure}", flush=True)


def bare_parse(folder):
    """Seconds for `json.loads` on every line, which is the scale for importing and learning."""

    def parse():
        for file in folder.rglob("*.jsonl"):
            for line in file.read_bytes().split(b"\n"):
                with suppress(ValueError):
                    json.loads(line)

    return min(timed(parse) for _ in range(2))


def beside_bare_python(action):
    """How long `action` takes, and the median of its ratios to a Python that does nothing, run in turn with it."""
    pairs = [(timed(action), timed(lambda: subprocess.run([sys.executable, "-I", "-c", "pass"]))) for _ in range(21)]
    ratio = statistics.median(ours / bare for ours, bare in pairs)
    return f"{median_and_p95([ours for ours, _ in pairs])}; {ratio:.1f} times a bare Python start"


@dataclass
class Cost:
    seconds: float
    cpu: float
    peak: float  # MB, of the largest process

    def __str__(self):
        return f"{self.seconds:.1f} s ({self.cpu:.1f} s of CPU), peak {self.peak:.0f} MB"


def cost_of(installation, *arguments):
    started = time.perf_counter()
    with installation.process(*arguments) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, installation.output
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak)
