"""The guards that the approval dialog has shown.

The dialog shows a call's arguments, and Yes sends the same ones. For the person to read only a sentence, the sentence
takes the guard's place among the arguments, and what it stands for is kept here.
"""

from datetime import timedelta

from django.utils import timezone

from learning.guards.description import Description
from learning.models.guards import ShownGuard
from sessions_app.common.errors import UserError
from sessions_app.common.guards.sentence import describe
from sessions_app.models import User

KEPT_FOR = timedelta(days=3)  # a dialog may stay open over a weekend


def show_guard(user: User, description: Description, mode: str) -> str:
    """Returns the guard's sentence, which `guard_shown_as` will know."""
    sentence = describe(description, mode)
    ShownGuard.objects.filter(at__lt=timezone.now() - KEPT_FOR).delete()
    ShownGuard.objects.create(user=user, sentence=sentence, patterns=description.as_dict(), mode=mode)
    return sentence


def guard_shown_as(user: User, sentence: str) -> tuple[Description, str]:
    """Returns the patterns and the mode that a sentence stood for. Raises UserError if no dialog has shown it."""
    shown = ShownGuard.objects.filter(user=user, sentence=sentence).order_by("id").last()
    if not shown:
        raise UserError('Give `guard` as an object, such as {"commands": ["git stash"]}.')
    return Description.from_dict(shown.patterns), shown.mode
