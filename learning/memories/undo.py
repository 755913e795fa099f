"""Undoing a person's action on memories, and refusing an action on a memory that changed after it was shown.

A page sends the `Memory.stamp` of each memory that it showed. `recorded` compares the memories' rows before and after
an action and keeps the difference, so no action needs an opposite of its own.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import IntegrityError, connection, transaction
from django.db.models import Model, Q
from django.utils import timezone

from learning.memories.evidence import recount
from learning.models.guards import Guard, GuardHit
from learning.models.memories import Evidence, Memory, Undo
from learning.models.serving import Serving, TypedWords
from learning.text.formatting import listed
from sessions_app.common.errors import UserError
from sessions_app.models import User

KEPT_FOR = timedelta(days=1)
MODELS: dict[str, type[Model]] = {
    model.__name__: model for model in (Memory, Guard, Evidence, Serving, GuardHit, TypedWords)
}
Rows = dict[str, dict[str, Any]]  # by model and then by id, a row's values


class OutOfDateError(UserError):
    def __init__(self, labels: Sequence[str]) -> None:
        has = "has" if len(labels) == 1 else "have"
        it = "it" if len(labels) == 1 else "them"
        super().__init__(f"{listed(labels, 5)} {has} changed since this page was loaded, so nothing was done to {it}.")


def check_seen(memories: Iterable[Memory], seen: Collection[str]) -> None:
    """Raises OutOfDateError unless each memory's stamp is among `seen`. A caller that sends no stamp is not checked.

    Inside a transaction, the memories then stay as they are until it ends.
    """
    ids = [memory.pk for memory in memories]
    if connection.in_atomic_block:
        list(Memory.objects.select_for_update().filter(id__in=ids).order_by("id").values_list("id"))
    now = _stamps(ids)
    if seen and (changed := [f"m{pk}" for pk in ids if now.get(str(pk)) not in seen]):
        raise OutOfDateError(changed)


@contextmanager
def recorded(owner: User, memories: Iterable[Memory]) -> Iterator[Undo]:
    """Yields the record of what the block does to `memories`. It is saved afterwards, if anything changed."""
    memories = list(memories)
    acted_on = [memory.pk for memory in memories]
    acted_on += [one.replaces_id for one in memories if one.is_offered and one.replaces_id]  # approving retires it
    ids = list(Memory.objects.filter(Q(id__in=acted_on) | Q(replaces__in=acted_on)).values_list("id", flat=True))
    record = Undo(owner=owner)
    before = _rows(ids)
    yield record
    after = _rows(ids)
    record.before = {name: rows for name in MODELS if (rows := _difference(before[name], after[name]))}
    record.stamps = _stamps(acted_on)
    if record.before:
        Undo.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
        record.save()


def act_on_each(
    owner: User, memories: Sequence[Memory], action: Callable[[Memory], object], seen: Collection[str]
) -> tuple[Undo, list[Memory]]:
    """Does `action` to each memory whose stamp is in `seen`. Returns one undo record, and the memories left alone."""
    changed = [memory for memory in memories if seen and memory.stamp not in seen]
    unchanged = [memory for memory in memories if memory not in changed]
    with recorded(owner, unchanged) as record, transaction.atomic():
        check_seen(unchanged, seen)
        for memory in unchanged:
            action(memory)
    return record, changed


@transaction.atomic
def undo(owner: User, record_id: int) -> list[int]:
    """Puts back what a record holds, and returns the ids of the memories that this may have changed."""
    if not (record := Undo.objects.select_for_update().filter(owner=owner, id=record_id).first()):
        raise UserError("That has been undone already, or can no longer be.")
    now = _stamps(map(int, record.stamps))
    if changed := [f"m{pk}" for pk, stamp in record.stamps.items() if now.get(pk) != stamp]:
        raise UserError(f"That was not undone, because of a later change to {listed(changed, 5)}.")
    for name, model in MODELS.items():
        _put_back(model, record.before.get(name, {}))
    was = record.before.get("Memory", {})
    memories = Memory.objects.filter(id__in={*record.stamps, *was})
    # Only a memory that still stands can be replaced, and a rule replaces nothing.
    standing = Memory.objects.filter(owner=owner, status__in=(Memory.Status.ACTIVE, Memory.Status.SUGGESTED))
    memories.filter(Q(status=Memory.Status.ACTIVE) | ~Q(replaces__in=standing)).update(replaces=None)
    try:
        connection.check_constraints([MODELS[name]._meta.db_table for name in record.before])
    except IntegrityError:
        raise UserError("That can no longer be undone: a project or a session that it needs is gone.") from None
    for memory in memories:
        recount(memory)
    record.delete()
    return [memory.pk for memory in memories]


def last_change(owner: User, memory_id: int | None = None) -> Undo | None:
    """Returns the record of the owner's latest action that is still kept, or of their latest on one memory."""
    kept = Undo.objects.filter(owner=owner, created_at__gte=timezone.now() - KEPT_FOR).order_by("id")
    return (kept.filter(stamps__has_key=str(memory_id)) if memory_id else kept).defer("before").last()


def _stamps(ids: Iterable[int]) -> dict[str, str]:
    return {str(memory.pk): memory.stamp for memory in Memory.objects.filter(id__in=ids).select_related("guard")}


def _rows(ids: list[int]) -> Rows:
    found = {}
    for name, model in MODELS.items():
        rows = model._base_manager.filter(**{"id__in" if model is Memory else "memory__in": ids})
        found[name] = {row["id"]: row for row in rows.values()}
    as_json: Rows = json.loads(json.dumps(found, default=str))  # Django's own encoder rounds times
    return as_json


def _difference(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """Returns each changed row's old values by its id: all of them for a deleted row, and None for a new row."""
    changed = {
        pk: {name: value for name, value in row.items() if pk not in after or after[pk][name] != value}
        for pk, row in before.items()
        if after.get(pk) != row
    }
    return dict.fromkeys(after.keys() - before.keys()) | changed


def _put_back(model: type[Model], rows: dict[str, Any]) -> None:
    if model is Guard:  # any other new row came from a session, and not from the action
        Guard.objects.filter(id__in=[pk for pk, values in rows.items() if values is None]).delete()
    for pk, values in rows.items():
        if values and "id" not in values:
            model._base_manager.filter(pk=pk).update(**values)
    deleted = [model(**values) for values in rows.values() if values and "id" in values]
    model._base_manager.bulk_create(deleted, ignore_conflicts=True)
