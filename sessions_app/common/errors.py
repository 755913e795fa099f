"""The one error that is shown to people."""


class UserError(Exception):
    """A request that cannot be carried out. The message names the cause, and is shown as it is.

    Any other exception is a fault in Toldonce: it is logged, and never shown as advice.
    """


class NotAllowedError(UserError):
    """A request that this caller may not make. A route answers it with 403."""
