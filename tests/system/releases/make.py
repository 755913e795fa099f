"""Writes this release's upgrade fixture: `python -m tests.system.releases.make`."""

import gzip
import os
from dataclasses import asdict
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.conf import settings  # noqa: E402

from learning.demo.transcript_writer import Transcript  # noqa: E402
from learning.feedback.labels import relabel  # noqa: E402
from learning.guards.description import Description  # noqa: E402
from learning.guards.editing import set_guard  # noqa: E402
from learning.jobs import checkpoints  # noqa: E402
from learning.jobs.catch_up import catch_up  # noqa: E402
from learning.memories.curation import remember  # noqa: E402
from learning.memories.reader.findings import Finding  # noqa: E402
from learning.memories.undo import recorded  # noqa: E402
from learning.models.llm import Reading  # noqa: E402
from learning.quality.anchors import set_label  # noqa: E402
from sessions_app.accounts.tokens import local_user  # noqa: E402
from sessions_app.common.pieces import Piece  # noqa: E402
from sessions_app.database import (  # noqa: E402
    backups,
    migrating,
)
from sessions_app.ingest import uploads  # noqa: E402
from sessions_app.models import Session  # noqa: E402
from sessions_app.projects.finding import Place  # noqa: E402

migrating.ensure_migrated()
checkpoints.LONG = 0
for hours_ago in (50, 20):
    transcript = Transcript(hours_ago=hours_ago).user("Add a cart").bash("pip install rich").user("No, use uv")
    transcript.edit("cart.py").reply()
    origin = uploads.Origin(local_user(), transcript.id, Place(transcript.cwd, transcript.cwd, transcript.cwd))
    uploads.ingest_piece(origin, uploads.find_source(origin, "made-up.jsonl"), Piece(0, 0, transcript.data()))
catch_up()
first = Session.objects.earliest("started_at")
set_label(first, "great")
relabel(first, first.events.get(text="No, use uv").uuid, {"decision"})
rule = remember(first.owner, first.project, "Use uv.")
with recorded(first.owner, [rule]):
    set_guard(rule, Description(commands=("pip install",), unless=("pip install -e",)), "block")
asked = first.events.get(text="Add a cart")
finding = asdict(Finding("cart", "The shop has one cart for each visitor.", "decision", "maybe", quote="Add a cart"))
Reading.objects.create(session=first, uuid=asked.uuid, timestamp=asked.timestamp, kinds=[], findings=[finding])
backups.back_up(saved := settings.DATA_DIR / "saved")
Path(__file__).with_name(f"{settings.VERSION}.sqlite3.gz").write_bytes(gzip.compress(saved.read_bytes()))
