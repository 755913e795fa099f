"""What the commands that change memories and guards have in common."""

from argparse import SUPPRESS
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.core.management import CommandError, CommandParser

from learning.management import everyday
from learning.management.arguments import add_scope
from learning.memories import undo
from learning.models.memories import Memory
from sessions_app.models import Project


class Command(everyday.Command):
    def add_arguments(self, parser: CommandParser) -> None:
        add_scope(parser)
        parser.add_argument("--seen", action="append", default=[], help=SUPPRESS)  # `review` sends a Memory.stamp

    def scope(self, project: str | None, all_projects: bool) -> Project | None:
        """The project to list, or None for all of them. A folder that is in no project lists all."""
        return None if all_projects else self.project(project) if project else self.project_here()

    def memory(self, id: str, own: bool = True) -> Memory:
        number = id.removeprefix("m")
        memories = Memory.objects.visible_to(self.user)
        if not (number.isdecimal() and len(number) < 18 and (memory := memories.filter(id=int(number)).first())):
            raise CommandError(f"You have no memory {id}. `toldonce memories` lists them.")
        if own and memory.owner_id != self.user.pk:
            raise CommandError(f"{memory.label} is a rule of {memory.owner}'s, and only they can change it.")
        return memory

    @contextmanager
    def changing(
        self, memories: Sequence[Memory], seen: Sequence[str], replaced: Sequence[Memory] = ()
    ) -> Iterator[None]:
        """Around a change, which `memories undo` can then take back."""
        self.check_reach(*(memory.project for memory in [*memories, *replaced]))
        try:
            undo.check_seen(memories, seen)
            with undo.recorded(self.user, [*memories, *replaced]):
                yield
        except undo.OutOfDateError:
            raise CommandError("It has changed since it was shown, so nothing was done to it.") from None
