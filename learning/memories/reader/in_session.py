"""Having the agent in a session be the reader. It gets the batches, and gives the answers, that an LLM would."""

import hashlib

from django.db.models import QuerySet
from pydantic import ValidationError

from learning.jobs import queue
from learning.llm.backfill import count_unread
from learning.memories.reader.answers import store_answer
from learning.memories.reader.batches import Batch, next_batch
from learning.memories.reader.question import READ, ReaderAnswer
from learning.text.fence import fence
from learning.text.formatting import counted
from sessions_app.common.errors import UserError
from sessions_app.models import Project, Session

ROOM = 10_000  # tokens; Claude Code cuts a tool's result at 25,000
READER = "the agent in a session"


def offer_batch(project: Project, sessions: QuerySet[Session], with_instructions: bool) -> str:
    """Returns the next batch of turns and how to answer it, or a line saying that all are read."""
    if not (batch := next_batch(project, sessions, ROOM)):
        return "Every turn is read. What was found waits for the user's review; only they may approve it."
    left = count_unread(sessions) - sum(1 + len(turn.copies) for turn in batch.turns)
    step = f'Call this tool again with batch="{_name(batch)}" and that JSON as `answer`.'
    step += f" {counted(left, 'turn')} will be left."
    return "\n\n".join([*([READ.prompt] if with_instructions else []), fence(batch.record), step])


def take_answer(project: Project, sessions: QuerySet[Session], name: str, answer: object) -> str:
    """Store the answer to the batch called `name`, and say what came of it. Raises UserError if it cannot be taken."""
    # Turns typed since the batch was handed out are not part of it.
    size = name.partition("-")[0]
    batch = next_batch(project, sessions, ROOM, int(size)) if size.isdecimal() and len(size) < 5 else None
    if not batch or _name(batch) != name:
        raise UserError("That batch is answered already, or its memories have changed. Call again with no `answer`.")
    try:
        checked = ReaderAnswer.model_validate(answer)
    except ValidationError as error:
        causes = "; ".join(f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
        raise UserError(f"The answer does not fit the schema. {causes}") from None
    kept = store_answer(batch, checked, READER)
    queue.request("memories", [project], now=True)
    given = counted(len(checked.memories), "memory", "memories")
    return f"Read {counted(len(batch.turns), 'turn')}. Of {given}, {kept} quoted their turns rightly and were kept."


def _name(batch: Batch) -> str:
    return f"{len(batch.turns)}-{hashlib.sha256(batch.record.encode()).hexdigest()[:12]}"
