"""Sharing a project: inviting, answering an invitation, and leaving."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from learning.views.base import as_id, back, confirm, view
from sessions_app.models import Membership, User
from sessions_app.projects.sharing import invite


@view("POST")
def share(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    project = user.projects.get(slug=slug)
    if "remove" in request.POST:
        project.memberships.filter(id=as_id(request.POST.get("remove"))).delete()
        return back(request)
    membership = invite(project, request.POST.get("username", "").strip())
    if membership.accepted:
        return back(request, f"{membership.user} is a member already.")
    return back(request, f"{membership.user} is invited, and can accept on their home page.")


@view("GET", "POST")
def leave(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    membership = user.memberships.get(project__slug=slug, accepted=True)
    if request.method != "POST":
        consequence = (
            "You can no longer read its sessions, and its rules and guards stop applying on your machines. "
            f"Only {membership.project.owner} can invite you again."
        )
        return confirm(request, f"Leave {slug}?", consequence, "Leave", reverse("project", args=[slug]))
    membership.delete()
    messages.success(request, f"You have left {slug}.")
    return redirect("projects")


@view("POST")
def answer_invitation(request: HttpRequest, user: User, pk: int) -> HttpResponse:
    membership = Membership.objects.get(id=pk, user=user)
    if "accept" in request.POST:
        membership.accepted = True
        membership.save()
    else:
        membership.delete()
    return redirect("home")
