"""What follows from sessions. Each subject's models are in a module of their own; import them from there."""

from learning.models import (
    audit,
    digest,
    feedback,
    guards,
    jobs,
    llm,
    memories,
    prediction,
    quality,
    search,
    serving,
    summaries,
)

__all__ = [
    "audit",
    "digest",
    "feedback",
    "guards",
    "jobs",
    "llm",
    "memories",
    "prediction",
    "quality",
    "search",
    "serving",
    "summaries",
]
