"""Taking a memory out of the briefings that clients keep for when the server is down."""

from django.conf import settings

from learning.models.memories import Memory
from sessions_app.client import briefings
from sessions_app.client.state import State
from sessions_app.models import User


def withdraw(memory: Memory) -> None:
    """On this machine, at once. Other machines learn of it the next time a hook reaches the server."""
    briefings.drop_memories(State(settings.DATA_DIR), [memory.pk])


def withdrawn(user: User, memory_ids: list[int]) -> list[int]:
    standing = Memory.objects.visible_to(user).filter(status__in=(Memory.Status.ACTIVE, Memory.Status.SUGGESTED))
    return sorted(set(memory_ids) - set(standing.filter(id__in=memory_ids).values_list("id", flat=True)))
