"""Whether one text says what another does."""

from learning.relevance import keywords


def statements(text: str) -> list[set[str]]:
    return [words for line in text.splitlines() if (words := keywords(line))]


def states(written: set[str], said: list[set[str]]) -> bool:
    return bool(said) and all(words <= written for words in said)
