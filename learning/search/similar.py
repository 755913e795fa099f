"""Sessions about the same thing as a given one."""

from dataclasses import dataclass

from learning.encoders.vectors import FULL, unpack
from learning.models.search import SessionVector
from learning.search import vector_index
from learning.search.listing import listed_sessions
from sessions_app.models import Session, User

MIN_SIMILARITY = 0.6  # one random pair of sessions in ten passes 0.54


@dataclass(frozen=True)
class Similar:
    session: Session  # as `listed_sessions` gives it
    similarity: float


def similar_sessions(user: User, session: Session, limit: int) -> list[Similar]:
    """Returns the sessions most like `session`, the most alike first. There are none without an embedding model."""
    visible = Session.objects.visible_to(user)
    own = SessionVector.objects.filter(session=session, session__in=visible).first()
    if not own:
        return []
    comparable = SessionVector.objects.filter(model=own.model)
    vector = unpack([own.vector], FULL)[0]
    near = dict(vector_index.nearest(comparable, visible.exclude(id=session.pk), vector, limit))
    found = listed_sessions(user).in_bulk(near)
    return [Similar(found[pk], cosine) for pk, cosine in near.items() if cosine >= MIN_SIMILARITY and pk in found]
