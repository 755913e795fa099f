"""What a hook answers, whichever agent ran it. Each adapter encodes this as its agent's output."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # a tool call need not load the protocol
    from sessions_app.client.protocol import Served

MAX_MESSAGES = 5  # of each kind, when answers are combined; a patch may trip a guard in each of many files
CANNOT_ASK = (
    "This session cannot ask the user, so the call did not run. Tell the user, who can do it themselves, "
    "rather than working around the guard."
)
_WHAT_IS_LOST = {
    "PreToolUse": "this call was not checked against every guard",
    "Stop": "the guards on finishing may have missed something",
}


class HookAnswer(NamedTuple):
    """With every field empty, the hook says nothing. A hook can never allow a call that the agent would ask about."""

    context: str = ""  # for the model
    notice: str = ""  # for the person
    refusal: str = ""  # why the call must not run; it overrides a `question`
    question: str = ""  # why the person must be asked before the call runs
    send_back: str = ""  # why the agent may not finish its turn yet
    arguments: dict[str, Any] | None = None  # to use in place of the call's own
    servings: tuple["Served", ...] = ()  # for the receipt, once the answer is printed

    def without_question(self) -> "HookAnswer":
        """Returns the answer for a session that cannot ask the person: a question becomes a refusal."""
        if not self.question:
            return self
        return self._replace(question="", refusal=self.refusal or f"{self.question}\n{CANNOT_ASK}")


def combine(answers: list[HookAnswer]) -> HookAnswer:
    """Returns one answer that says what all of `answers` say. The strictest decides."""
    refusal = _join(answer.refusal for answer in answers)
    return HookAnswer(
        context=_join(answer.context for answer in answers),
        notice=_join(answer.notice for answer in answers),
        refusal=refusal,
        question="" if refusal else _join(answer.question for answer in answers),
        send_back=_join(answer.send_back for answer in answers),
        arguments=next((answer.arguments for answer in answers if answer.arguments), None),
        servings=tuple(served for answer in answers for served in answer.servings),
    )


def guards_failed(event: str, cause: str) -> HookAnswer:
    """Returns what the person is told when the guards could not do their work for an event."""
    lost = _WHAT_IS_LOST.get(event, "guards that require a command or an edit may miss this call")
    return HookAnswer(notice=f"Toldonce: {cause}, so {lost}. `toldonce status` says more.")


def _join(messages: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(filter(None, messages)))
    return "\n".join(distinct[:MAX_MESSAGES])
