import sys
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from rich.prompt import Confirm

from learning.llm import agents
from learning.llm.asking import llm_for
from learning.management.reader_start import try_in_server
from learning.memories.reader.offer import Offer, accept, decline, offer_for
from sessions_app.management import base


class Command(base.Command):
    help = "Have your own agent read your sessions for rules, or stop it."
    examples = ("reader", "reader on --agent claude")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "answer", nargs="?", choices=["on", "off", "ask"], help="ask: only if you have not answered"
        )
        parser.add_argument("--agent", choices=list(agents.NAMES), help="by default the first that is installed")

    def handle(self, answer: str | None, agent: str | None, **options: Any) -> None:
        if answer == "ask":
            if offer := offer_for(self.user):
                self._ask(offer)
            return
        if answer and (settings.LLM_MODEL or settings.LLM_AGENT):
            raise CommandError("The settings name an LLM. Change TOLDONCE_LLM_MODEL or TOLDONCE_LLM_AGENT instead.")
        if answer == "off":
            decline(self.user)
            self.stdout.write("No LLM reads your sessions. What was found so far stays.")
        elif (llm := llm_for(self.user.pk)) and not (answer and agent):
            self.stdout.write(f"{llm.name} reads your sessions. `toldonce learn --llm --only memories` reads history.")
        elif not (offer := offer_for(self.user, again=True, agent=agent or "")):
            wanted = f"`{agent}` is not" if agent else f"None of {', '.join(agents.NAMES)} is"
            raise CommandError(f"{wanted} on this machine's PATH. docs/llm.md has the other ways to an LLM.")
        elif answer:
            self.stdout.write(offer.text)
            self._accept(offer)
        else:
            self.stdout.write(f"{offer.text} To turn it on: `toldonce reader on`.")

    def _ask(self, offer: Offer) -> None:
        self.stdout.write(f"\n{offer.text}")
        if not (sys.stdin.isatty() and self.stdout.isatty()):
            self.stdout.write("To turn it on: `toldonce reader on`. To hear no more of it: `toldonce reader off`.")
        elif Confirm.ask("Turn it on?", default=True, console=self.console):
            self._accept(offer)
        else:
            decline(self.user)
            self.stdout.write("It stays off. `toldonce reader on` turns it on.")

    def _accept(self, offer: Offer) -> None:
        accept(self.user, offer, trial=try_in_server)
        self.stdout.write(f"{offer.name} is on, and answered a test question. The server reads your newest project first.")
