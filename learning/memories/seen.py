"""An observation as plain data."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from learning.embeddings import Vectors

CORRECTION, PREFERENCE, DECISION, PITFALL = "correction", "preference", "decision", "pitfall"


@dataclass(slots=True, eq=False)
class Seen:
    uuid: str
    timestamp: datetime
    kind: str
    text: str
    weight: float = 0
    frustration: float = 0
    key: str = ""
    detail: dict[str, Any] = field(default_factory=dict)
    session_id: int = 0
    vector: Vectors | None = None
