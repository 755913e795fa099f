"""Curating what was learned of sessions: feedback, quality labels and summaries."""

from collections.abc import Callable
from functools import partial

from django.contrib import admin
from django.db.models import F, Prefetch, QuerySet
from django.http import HttpRequest

from learning.admin.base import OwnedAdmin, for_each, session_link, time_column
from learning.feedback.labels import relabel
from learning.jobs import queue
from learning.models.feedback import Feedback
from learning.models.quality import QualityAnchor
from learning.models.summaries import Summary
from learning.quality.anchors import set_label
from learning.summaries.current import title_of, with_summary
from learning.text.formatting import one_line, percent
from sessions_app.models import Session

PROJECT_FILTER = ("session__project", admin.RelatedOnlyFieldListFilter)


def _label_actions(label_one: Callable[..., None]) -> list[Callable[..., None]]:
    actions = [for_each(one, f"Label {one}", partial(label_one, label=one)) for one in QualityAnchor.Label.values]
    return [*actions, for_each("unlabel", "Remove the label", partial(label_one, label=None))]


def _label_anchor(anchor: QualityAnchor, label: str | None) -> None:
    set_label(anchor.session, label)


def _relabel(feedback: Feedback, kinds: set[str]) -> None:
    relabel(feedback.session, feedback.uuid, kinds)


class FeedbackAdmin(OwnedAdmin[Feedback]):
    owner_field = "session__owner"
    list_display = [
        "said",
        "kind",
        "confidence_percent",
        "frustration_percent",
        "judged_by",
        time_column("timestamp", "When"),
    ]
    list_display_links = None
    list_filter = ["kind", "labelled", "author", PROJECT_FILTER]
    list_select_related = ["session"]
    search_fields = ["text"]
    ordering = ["-timestamp"]
    fields = ["text", "kind", "reason", "timestamp"]
    actions = [
        *(for_each(kind, f"Relabel as {kind}", partial(_relabel, kinds={kind})) for kind in Feedback.Kind.values),
        for_each("none", "Relabel as no feedback", partial(_relabel, kinds=set())),
    ]

    def said(self, feedback: Feedback) -> str:
        return session_link(feedback.session.sid, feedback.uuid, one_line(feedback.text, 200))

    @admin.display(description="Confidence", ordering="confidence")
    def confidence_percent(self, feedback: Feedback) -> str:
        return percent(feedback.confidence)

    @admin.display(description="Frustration", ordering="frustration")
    def frustration_percent(self, feedback: Feedback) -> str:
        return percent(feedback.frustration or None)

    @admin.display(description="Judged by", ordering="labelled")
    def judged_by(self, feedback: Feedback) -> str:
        return "you" if feedback.labelled else "Toldonce"


class SessionAdmin(OwnedAdmin[Session]):
    list_display = ["about", "project", time_column("started_at", "Started"), "label", "score", "page"]
    list_display_links = None
    list_filter = ["quality_anchor__label", ("project", admin.RelatedOnlyFieldListFilter)]
    list_select_related = ["project", "summary", "quality", "quality_anchor"]
    search_fields = ["summary__title", "^sid"]
    ordering = ["-started_at"]
    fields = ["sid", "project", "started_at"]
    actions = _label_actions(set_label)

    def about(self, session: Session) -> str:
        return one_line(title_of(session), 100)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Session]:
        return with_summary(super().get_queryset(request))

    def label(self, session: Session) -> str:
        return session.quality_anchor.label if hasattr(session, "quality_anchor") else "–"

    @admin.display(description="Quality", ordering=F("quality__score").asc(nulls_first=True))
    def score(self, session: Session) -> str:
        return percent(session.quality.score if hasattr(session, "quality") else None)

    def page(self, session: Session) -> str:
        return session_link(session.sid)


class QualityAnchorAdmin(OwnedAdmin[QualityAnchor]):
    owner_field = "session__owner"
    list_display = ["about", "label", time_column("labelled_at", "Labelled"), "page"]
    list_display_links = None
    list_filter = ["label", PROJECT_FILTER]
    ordering = ["-labelled_at"]
    actions = _label_actions(_label_anchor)

    def about(self, anchor: QualityAnchor) -> str:
        return one_line(title_of(anchor.session), 100)

    def get_queryset(self, request: HttpRequest) -> QuerySet[QualityAnchor]:
        return super().get_queryset(request).prefetch_related(Prefetch("session", with_summary(Session.objects.all())))

    def page(self, anchor: QualityAnchor) -> str:
        return session_link(anchor.session.sid)


class SummaryAdmin(OwnedAdmin[Summary]):
    """Summaries are derived, so an edit would be lost at the session's next turn."""

    owner_field = "session__owner"
    list_display = ["title", "text", "page"]
    list_filter = [PROJECT_FILTER]
    search_fields = ["title", "text"]
    ordering = ["-session__started_at"]
    fields = ["title", "text", "goal", "outcome", "files_changed", "page"]
    actions = [for_each("again", "Summarise again", lambda one: queue.request("summary", [one.session], now=True))]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Summary]:
        return super().get_queryset(request).select_related("session")

    def files_changed(self, summary: Summary) -> str:
        return ", ".join(summary.files) or "-"

    def page(self, summary: Summary) -> str:
        return session_link(summary.session.sid)
