from collections import Counter
from typing import Any

from django.core.management import CommandParser
from django.db.models import Count, Max

from learning.management import arguments, everyday
from learning.management.layout import table
from learning.models.memories import Memory
from learning.text.formatting import day
from sessions_app.models import Location, Project, Session
from sessions_app.projects.ignored import is_ignored


class Command(everyday.Command):
    help = "List your projects, the latest worked on first. The first column is what --project takes."
    examples = ("projects", "projects --json")

    def add_arguments(self, parser: CommandParser) -> None:
        arguments.add_json(parser)

    def handle(self, **options: Any) -> None:
        rows = self._rows()
        if options["json"]:
            self.print_json(rows)
        elif rows:
            headings = ("Project", "Sessions", "Rules", "Suggested", "Last active", "Where")
            table(self.console, headings, map(self._cells, rows), flexible=("Where",))
        else:
            self.stdout.write(f"No project yet. {self.history_advice}")

    def _rows(self) -> list[dict[str, Any]]:
        sessions = Session.objects.visible_to(self.user).with_content().values_list("project")
        session_counts = dict(sessions.annotate(Count("id")))
        last_active = dict(sessions.annotate(Max("ended_at")))
        memories = Counter(Memory.objects.visible_to(self.user).values_list("project", "status"))
        places = Location.objects.filter(owner=self.user).order_by("-id")
        first_place = dict(places.values_list("project", "address"))  # the oldest comes last, and so is kept
        rows = [
            {
                "slug": project.slug,
                "owner": project.owner.username,
                "where": project.remote or first_place.get(project.pk, ""),
                "ignored": is_ignored(project),
                "sessions": session_counts.get(project.pk, 0),
                "last_active": last_active.get(project.pk),
                "rules": memories[project.pk, Memory.Status.ACTIVE],
                "suggested": memories[project.pk, Memory.Status.SUGGESTED],
            }
            for project in Project.objects.visible_to(self.user).select_related("owner")
        ]
        return sorted(rows, key=_last_active, reverse=True)

    def _cells(self, row: dict[str, Any]) -> tuple[object, ...]:
        notes = ["(ignored)"] if row["ignored"] else []
        notes += [f"(shared by {row['owner']})"] if row["owner"] != self.user.username else []
        last = day(row["last_active"]) if row["last_active"] else ""
        return row["slug"], row["sessions"], row["rules"], row["suggested"], last, " ".join([*notes, row["where"]])


def _last_active(row: dict[str, Any]) -> float:
    return float(row["last_active"].timestamp()) if row["last_active"] else 0
