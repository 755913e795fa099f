"""One real question to a user's LLM, which shows at once whether it can answer."""

from pydantic import BaseModel

from learning.jobs.queue import RetryAt
from learning.llm.asking import ask, llm_for
from learning.llm.backfill import NO_LLM
from learning.llm.questions import LlmUnavailable, Question
from sessions_app.common.errors import UserError
from sessions_app.models import User

TRIAL_SECONDS = 90
SIGN_IN_ADVICE = (
    "The server does not have the keys that your shell exports, so sign the agent in, or put its key in its own "
    "settings: `env` in Claude Code's settings.json, `codex login --with-api-key`, or Gemini's .env file."
)


class WordCount(BaseModel):
    words: int


TRIAL = Question("trial", "Count the words of the record.", WordCount, TRIAL_SECONDS)


def try_llm(user: User) -> None:
    """Asks the user's LLM from this process, with none of their history. Raises UserError if no answer comes."""
    llm = llm_for(user.pk)
    if not llm:
        raise UserError(NO_LLM)
    try:
        answer = ask(llm, TRIAL, "Tell your coding agent once.")
    except LlmUnavailable as error:
        raise UserError(f"{str(error).rstrip('.')}. {SIGN_IN_ADVICE}") from None
    except RetryAt:
        raise UserError(f"{llm.name} cannot be asked just now: a limit on its tokens is reached.") from None
    if not answer:
        raise UserError(f"{llm.name} answered a simple question with nothing that can be used.")
