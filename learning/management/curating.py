"""What the commands that change memories and guards have in common."""

from argparse import SUPPRESS
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from django.core.management import CommandError, CommandParser

from learning.management import everyday
from learning.management.arguments import add_scope
from learning.memories import undo
from learning.models.memories import Memory
from sessions_app.models import Project

MAX_ID_DIGITS = 17  # more would overflow the database's integers


class Command(everyday.Command):
    def add_arguments(self, parser: CommandParser) -> None:
        add_scope(parser)
        parser.add_argument("--yes", action="store_true", help="go ahead even if others lose a rule or a guard by it")
        parser.add_argument("--seen", action="append", default=[], help=SUPPRESS)  # `review` sends the stamp it showed

    def scope(self, project: str | None, all_projects: bool) -> Project | None:
        """Returns the project to list, or None for all of them. A folder that is in no project lists all."""
        if all_projects:
            return None
        return self.project(project) if project else self.project_here()

    def memory(self, id: str, own: bool = True) -> Memory:
        """Returns the memory that `id` names, as m12 or 12. With `own`, a teammate's rule is refused."""
        number = id.removeprefix("m")
        is_id = number.isdecimal() and len(number) <= MAX_ID_DIGITS
        memory = Memory.objects.visible_to(self.user).filter(id=int(number)).first() if is_id else None
        if not memory:
            raise CommandError(f"You have no memory {id}. `toldonce memories` lists them.")
        if own and memory.owner_id != self.user.pk:
            raise CommandError(f"{memory.label} is a rule of {memory.owner}'s, and only they can change it.")
        return memory

    def check_accepted(self, losses: Iterable[str], yes: bool) -> None:
        """Stops the command with any warning from `describe_loss`, unless --yes was given."""
        if not yes and (warning := " ".join(filter(None, losses))):
            raise CommandError(f"{warning} Nothing was changed. Add --yes to go ahead.")

    @contextmanager
    def changing(
        self, memories: Sequence[Memory], seen: Sequence[str], replaced: Sequence[Memory] = ()
    ) -> Iterator[None]:
        """Checks that the memories may be changed, and records the change inside so that `memories undo` works."""
        self.check_reach(*(memory.project for memory in [*memories, *replaced]))
        try:
            undo.check_seen(memories, seen)
            with undo.recorded(self.user, [*memories, *replaced]):
                yield
        except undo.OutOfDateError:
            raise CommandError("It has changed since it was shown, so nothing was done to it.") from None
