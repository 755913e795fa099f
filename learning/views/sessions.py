"""The list of sessions, with search and filters."""

from django import forms
from django.core.paginator import Paginator
from django.db.models import Max, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from learning.models.quality import QualityAnchor
from learning.search.filters import Filters, matching_sessions
from learning.search.listing import listed_sessions
from learning.search.query import find
from learning.serving.recall import warm_up
from learning.views.base import view
from sessions_app.common.agents import name_of
from sessions_app.models import Project, Session, User
from sessions_app.projects.finding import named_project

SESSIONS_PER_PAGE = 40
HITS_PER_PAGE = 20
MAX_BRANCHES = 200  # the latest, that the Branch filter offers
# The text, the lowest score and the highest score of each band of quality
BANDS = {"well": ("Scored 70% or more", 0.7, None), "badly": ("Scored 40% or less", None, 0.4)}
QUALITIES = [
    ("", "Any"),
    *((name, band[0]) for name, band in BANDS.items()),
    *((label, f"Labelled {label}") for label in QualityAnchor.Label.values),
]


class SearchForm(forms.Form):
    q = forms.CharField(required=False)
    project = forms.CharField(required=False)
    provider = forms.CharField(required=False)
    branch = forms.CharField(required=False, widget=forms.TextInput({"list": "branches"}))
    file = forms.CharField(required=False, label="File touched")
    since = forms.DateField(required=False, label="From", widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(required=False, label="To", widget=forms.DateInput({"type": "date"}))
    quality = forms.ChoiceField(required=False, choices=QUALITIES)

    def filters(self) -> Filters:
        """Return the filters of the valid fields. The page shows what is wrong with the rest."""
        self.is_valid()
        given = {name: value for name, value in self.cleaned_data.items() if name != "q"}
        quality = given.pop("quality", "")
        if quality in BANDS:
            _, lowest, highest = BANDS[quality]
            return Filters(**given, min_quality=lowest, max_quality=highest)
        return Filters(**given, label=quality)


@view("GET")
def page(request: HttpRequest, user: User) -> HttpResponse:
    form = SearchForm(request.GET, label_suffix="")
    filters = form.filters()
    text = form.cleaned_data["q"]
    providers = Session.objects.visible_to(user).order_by("provider").values_list("provider", flat=True).distinct()
    project = named_project(user, filters.project) if filters.project else None
    in_project = Session.objects.visible_to(user).filter(Q(project=project) if project else Q())
    branches = in_project.exclude(git_branch="").values("git_branch").annotate(last=Max("ended_at")).order_by("-last")
    context = {
        "project": project,
        "branches": branches.values_list("git_branch", flat=True)[:MAX_BRANCHES],
        "form": form,
        "projects": Project.objects.visible_to(user),
        "providers": [(provider, name_of(provider)) for provider in providers],
        "narrowed": set(form.changed_data) - {"q", "project"},
    }
    if text:
        paginator = Paginator(find(user, text, filters), HITS_PER_PAGE)  # type: ignore[arg-type,var-annotated]
        hits = paginator.get_page(request.GET.get("page"))
        return render(request, "pages/sessions.html", context | {"text": text, "page": hits})
    warm_up(["search"])  # so that the first search does not wait for the model
    rows = listed_sessions(user).filter(id__in=matching_sessions(user, filters)).with_content()  # type: ignore[attr-defined]
    listing = Paginator(rows, SESSIONS_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "pages/sessions.html", context | {"page": listing})
