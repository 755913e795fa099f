"""Reading a repository's rules file as a session starts, and telling the person what waits in it."""

from collections.abc import Callable
from threading import Event

from learning.memories.rules_files.offers import Version, describe_offers, offer, waiting_offers
from learning.models.serving import SeenRulesFile
from sessions_app.client.rules_file import NAME
from sessions_app.common.errors import UserError
from sessions_app.database.deferred import defer
from sessions_app.models import Project, User

WAIT = 0.3  # seconds that a briefing waits for a changed file's offers to be stored
HOW_TO_ACCEPT = "`toldonce memories` shows each, and `toldonce memories accept` takes all."


def notice_for(user: User, project: Project | None, version: Version, own_project: Callable[[], Project]) -> str:
    """Returns a line for the person, never for the agent. `own_project` is called only if there is news to store."""
    if version.is_news(SeenRulesFile.objects.filter(project=project).first()):
        stored = Event()
        mistake = ""

        def store() -> None:
            nonlocal project, mistake
            try:
                rules = version.rules()
                project = own_project()
                offer(project, version, rules)
            except UserError as error:
                mistake = str(error)
            stored.set()

        defer(store)
        if not stored.wait(WAIT):
            return f"Toldonce: {NAME} is being read. What is new in it will wait for you: {HOW_TO_ACCEPT}"
        if mistake:
            return f"Toldonce: {mistake}"
    offers = describe_offers(waiting_offers(user, project))
    return f"Toldonce: waiting for you in {NAME}: {offers}. {HOW_TO_ACCEPT}" if offers else ""
