"""Each passage's session and weight, held in memory by id. SQLite takes ten times as long to look them up as to search.

It never goes stale: a passage is not changed, its id is not used again, and the text index names no deleted one.
"""

from dataclasses import dataclass

import numpy as np
from django.db import connection
from numpy.typing import NDArray

_FIRST = 'SELECT id, "key" FROM learning_passage ORDER BY id LIMIT 1'
_NEWER = """
SELECT GROUP_CONCAT(id), GROUP_CONCAT(session_id), GROUP_CONCAT(CAST(weight * 100 AS INTEGER))
FROM learning_passage INDEXED BY passage_weights WHERE id >= %s
"""


@dataclass(frozen=True)
class Table:
    first: object  # the oldest passage; in another database, it is another
    sessions: NDArray[np.int32]
    hundredths: NDArray[np.int32]  # of the weight


_table = _EMPTY = Table(None, np.zeros(0, np.int32), np.zeros(0, np.int32))


def current(size: int) -> Table:
    """The table, brought up to date and at least `size` long."""
    global _table
    with connection.cursor() as cursor:
        first = cursor.execute(_FIRST).fetchone()
        known = _table if _table.first == first else _EMPTY
        if size <= len(known.sessions):
            return known
        ids, sessions, hundredths = map(numbers, cursor.execute(_NEWER, [len(known.sessions)]).fetchone())
    more = (0, max(size, ids.max(initial=0) + 1) - len(known.sessions))
    table = Table(first, np.pad(known.sessions, more), np.pad(known.hundredths, more))
    table.sessions[ids], table.hundredths[ids] = sessions, hundredths
    _table = table
    return table


def numbers(listed: str | None) -> NDArray[np.int64]:
    """What `GROUP_CONCAT` listed, which is much faster to fetch than rows."""
    return np.fromstring(listed or "", np.int64, sep=",")
