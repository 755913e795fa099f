"""Downloading and uploading a rules file, and accepting what a repository's own file offers."""

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from learning.memories.rules_files.exporting import export_rules
from learning.memories.rules_files.file_format import read_rules
from learning.memories.rules_files.importing import import_rules
from learning.memories.rules_files.offers import accept, waiting_offers
from learning.text.formatting import counted
from learning.views.base import (
    act_on_unchanged,
    back,
    chosen_project,
    own_scope,
    report,
    seen_stamps,
    stamped_ids,
    view,
)
from sessions_app.client import rules_file
from sessions_app.common.errors import UserError
from sessions_app.models import User


@view("GET")
def download(request: HttpRequest, user: User) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="rules.toml"'}
    text = export_rules(user, chosen_project(request, user))
    return HttpResponse(text, "application/toml; charset=utf-8", headers=headers)


@view("POST")
def upload(request: HttpRequest, user: User) -> HttpResponse:
    if not (file := request.FILES.get("file")):
        raise UserError("Choose a rules file first.")
    name = str(file.name)
    rules = read_rules(rules_file.text_of(file.read(rules_file.MAX_BYTES + 4)), name)
    imported = import_rules(user, own_scope(user, request.POST.get("scope")), rules, name, by_token=False)
    return back(request, f"{name}: {imported}", otherwise=reverse("memories"))


@view("POST")
def accept_all(request: HttpRequest, user: User) -> HttpResponse:
    """Accept the offers that the page showed, and no others."""
    seen = seen_stamps(request)
    waiting = list(waiting_offers(user, None).filter(id__in=stamped_ids(seen)))
    record, done = act_on_unchanged(request, waiting, accept, seen)
    report(request, f"Accepted {counted(done, 'offer')} of {rules_file.NAME}.", record)
    return back(request, otherwise=reverse("review"))
