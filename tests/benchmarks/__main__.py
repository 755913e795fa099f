"""Measures an installation in a scratch folder: `python -m tests.benchmarks --help`."""

import argparse
import os
import tempfile
from pathlib import Path

from tests.benchmarks import extremes, one_person, team
from tests.benchmarks.history import copy_history, make_history

PARTS = ("first", "learning", "waits", "extremes")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", type=Path, help="real transcripts; without it a history is made up")
parser.add_argument("--megabytes", type=int, default=200, help="of the made-up history")
parser.add_argument("--copies", type=int, default=1, help="measure on this many copies of the folder")
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="waits needs what learning leaves")
parser.add_argument("--work", type=Path, help="keep the installations in this folder")
parser.add_argument("--settle", type=int, default=660, help="seconds of quiet before idle cost is measured")
parser.add_argument("--devices", type=int, help="instead, ingest on PostgreSQL (see tests/services.py)")
options = parser.parse_args()
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
os.environ.setdefault("TIKTOKEN_CACHE_DIR", str(Path(__file__).parents[2] / ".cache/tiktoken"))

with tempfile.TemporaryDirectory() as scratch:
    work = (options.work or Path(scratch)).absolute()
    history = options.folder.absolute() if options.folder and options.copies == 1 else work / "history"
    if not options.folder and not history.exists():
        make_history(history, options.megabytes)
    elif options.copies > 1 and not history.exists():
        for copy in range(options.copies):
            copy_history(options.folder, history, copy)
    parts = () if options.devices else options.only
    if options.devices:
        team.devices(work, history, options.devices)
    if "first" in parts:
        one_person.first_import(work, history)
    if "learning" in parts:
        one_person.learning(work, history)
    if "waits" in parts:
        one_person.waits(work, options.settle)
    if "extremes" in parts:
        extremes.one_more_turn(work)
        extremes.tiny_sessions(work)
        extremes.empty_records(work)
