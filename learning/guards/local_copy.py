"""Bringing this machine's copy of the guards up to date straight from the database, with no server."""

from django.db import transaction

from learning.guards.records import client_copy
from learning.models.guards import Guard
from sessions_app.accounts.tokens import device_for
from sessions_app.client.guards import saved_guards
from sessions_app.client_state import local_state
from sessions_app.common import repository
from sessions_app.models import Location


def refresh_local_copy() -> None:
    """Call it when a rule or a guard changes. It acts on commit, if this machine is connected here."""
    transaction.on_commit(_refresh, robust=True)


def _refresh() -> None:
    state = local_state()
    if not (token := state.connection().get("token")) or not (device := device_for(token)):
        return
    user = device.owner
    saved_guards.replace(state, "", client_copy(user, None))
    guarded = Guard.objects.exclude(mode=Guard.Mode.OFF).values_list("memory__project", "memory__project__remote")
    ids, remotes = {id for id, _ in guarded}, {remote for _, remote in guarded if remote}  # a remote may be shared
    for place in Location.objects.filter(owner=user, machine__in=("", state.machine())).select_related("project"):
        project = place.project
        if project.pk in ids or project.remote in remotes or saved_guards.has_guards(state, place.address):
            guards = [] if project.ignored else client_copy(user, project)
            # A folder's copy is also kept under its clone's stamp, which is read first.
            for key in filter(None, (place.address, repository.clone_stamp(place.address))):
                saved_guards.replace(state, key, [guard for guard in guards if not guard["everywhere"]])
