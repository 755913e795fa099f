"""Finding sessions from what a user may see."""

from sessions_app.models import Session, User


def find_session(user: User, sid: str) -> Session:
    """By its id, or by as much of its start as is unique. The user's own comes before a shared one."""
    visible = Session.objects.visible_to(user).select_related("project")
    if exact := sorted(visible.filter(sid=sid), key=lambda session: session.owner_id != user.pk):
        return exact[0]
    near = list(visible.filter(sid__startswith=sid)[:2]) if len(sid) >= 4 else []
    if len(near) != 1:
        raise Session.DoesNotExist(
            f"Several sessions start with {sid!r}." if near else f"No session has the id {sid!r}."
        )
    return near[0]
