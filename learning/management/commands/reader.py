from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser

from learning.llm.asking import llm_for
from learning.management.reader_start import put_offer, turn_on
from learning.memories.reader.offer import decline, offer_for
from sessions_app.common.agents import PROVIDERS
from sessions_app.management import base


class Command(base.Command):
    help = "Have your own agent read your sessions for rules, or stop it."
    examples = ("reader", "reader on --agent claude")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "answer",
            nargs="?",
            choices=["on", "off", "ask"],
            help="ask makes the offer, unless you have answered it before",
        )
        parser.add_argument(
            "--agent", choices=PROVIDERS, help="the agent that reads (default: the first one installed)"
        )

    def handle(self, answer: str | None, agent: str | None, **options: Any) -> None:
        if answer == "ask":
            if offer := offer_for(self.user):
                put_offer(self.console, self.user, offer, ask=True)
            return
        if answer and (settings.LLM_MODEL or settings.LLM_AGENT):
            raise CommandError("The settings name an LLM. Change TOLDONCE_LLM_MODEL or TOLDONCE_LLM_AGENT instead.")
        if answer == "off":
            decline(self.user)
            self.stdout.write("No LLM reads your sessions. What was found so far stays.")
            return
        llm = llm_for(self.user.pk)
        changes_agent = answer and agent
        if llm and not changes_agent:
            self.stdout.write(f"{llm.name} reads your sessions. `toldonce learn --llm --only memories` reads history.")
            return
        offer = offer_for(self.user, again=True, agent=agent or "")
        if not offer:
            wanted = f"`{agent}` is not" if agent else f"None of {', '.join(PROVIDERS)} is"
            raise CommandError(f"{wanted} on this machine's PATH. docs/llm.md has the other ways to an LLM.")
        if answer:
            self.stdout.write(offer.text)
            turn_on(self.console, self.user, offer)
        else:
            self.stdout.write(f"{offer.text} To turn it on: `toldonce reader on`.")
