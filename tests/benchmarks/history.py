"""Histories to measure on: a made-up one, or several distinct copies of a real one."""

import random
import re
from itertools import accumulate

from learning.demo.transcript_writer import Transcript

_ID = re.compile(rb"(?<=[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-)[0-9a-f]{4}(?=-[0-9a-f]{12})")


def make_history(folder, megabytes):
    """Words and files are drawn by Zipf's law, and most bytes are file contents, as in real transcripts."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucmpgb", k=chance.randint(2, 9))) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text(length):
        return " ".join(chance.choices(words, cum_weights=weights, k=length))

    written = number = 0
    while written < megabytes << 20:
        number += 1
        transcript = Transcript(f"/home/dev/project-{number % 12}", f"feature-{number // 40}", chance.uniform(1, 4000))
        for _ in range(chance.randint(1, 10)):
            transcript.user(text(20))
            for _ in range(chance.randint(1, 8)):
                path, content = f"src/{text(1)}.py", text(1200)
                transcript.tool("Read", {"file_path": f"{transcript.cwd}/{path}"}, content).edit(
                    path, text(40), text(50)
                )
                transcript.bash("make test", text(150), failed=chance.random() < 0.1)
            transcript.commit(text(6)).reply(text(120))
        written += transcript.save(folder / f"-project-{number % 12}").stat().st_size


def copy_history(source, folder, copy):
    """With other ids, so that the copy is no fork. Its sessions join the same projects."""
    mark = f"{copy:04x}".encode()
    for file in source.rglob("*.jsonl"):
        name = _ID.sub(mark, bytes(file.relative_to(source))).decode()
        (target := folder / str(copy) / name).parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(_ID.sub(mark, file.read_bytes()))
