from datetime import date
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.utils import timezone

from learning.management import everyday
from learning.management.arguments import add_since
from learning.reports import mailing
from learning.reports.digest import delivery, mail
from learning.reports.digest.compose import compose, start_of
from learning.text.formatting import day


class Command(everyday.Command):
    help = "Print the digest of the last 24 hours or since a day, or mail it now."
    examples = ("digest", "digest --since friday", "digest --send")

    def add_arguments(self, parser: CommandParser) -> None:
        add_since(parser)
        parser.add_argument("--send", action="store_true", help="mail it now; the daily one still goes at its hour")

    def handle(self, since: date | None, send: bool, **options: Any) -> None:
        address = mailing.address_of(self.user)
        if send and not settings.EMAIL_HOST:
            raise CommandError("No mail server is set. Set TOLDONCE_EMAIL_HOST; docs/dashboard.md has examples.")
        if send and not address:
            raise CommandError(f"{self.user} has no address. Give them one in the admin, or set TOLDONCE_EMAIL_TO.")
        digest = compose(self.user, timezone.now(), start_of(since, self.user) if since else None)
        if not digest:
            period = f"since {day(since)}" if since else "about the last 24 hours"
            self.stdout.write(f"Nothing to say {period}" + (", so nothing was sent." if send else "."))
        elif not send:
            self.stdout.write(mail.as_text(digest))
        else:
            try:
                delivery.send_now(self.user, digest, address)
            except mail.NotSent as error:
                raise CommandError(f"Could not send: {error}. Check TOLDONCE_EMAIL_*.") from None
            self.stdout.write(f"Sent to {address}.")
