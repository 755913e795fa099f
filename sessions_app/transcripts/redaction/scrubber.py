"""Removing known secrets from text that quotes them alone or cut short, where no finder would see them."""

from dataclasses import dataclass, field

from sessions_app.transcripts.redaction import MARK, redact_value, secrets_in
from sessions_app.transcripts.redaction.randomness import randomness

FRAGMENT = 8  # characters of a secret, in a row, that give it away
_LEAST_BITS = 4  # of randomness in a fragment, so that the `insecure` of django-insecure-… stays wherever it occurs


@dataclass
class Scrubber:
    """Both methods take a text and the name of its field, as `map_strings` gives them."""

    secrets: set[str] = field(default_factory=set)
    fragments: set[str] = field(default_factory=set)

    def note(self, text: str, name: str) -> str:
        """Note the secrets in `text`, and return it redacted."""
        found = secrets_in(text, name)
        for secret in set(" ".join(found).replace(MARK, " ").split()) - self.secrets:
            pieces = (secret[start : start + FRAGMENT] for start in range(len(secret) - FRAGMENT + 1))
            fragments = {piece for piece in pieces if randomness(piece.encode()) >= _LEAST_BITS}
            # A password such as `postgres` is also an ordinary word.
            if fragments or (len(secret) >= FRAGMENT and any(map(str.isdigit, secret))):
                self.secrets.add(secret)
                self.fragments |= fragments
        return str(redact_value(text, name)) if found else text

    def scrub(self, text: str, name: str) -> str:
        """Return `text` redacted, and without the noted secrets or their fragments."""
        text = redact_value(text, name)
        for secret in sorted((secret for secret in self.secrets if secret in text), key=len, reverse=True):
            text = text.replace(secret, MARK)
        kept: list[str] = []
        position = 0
        for start in range(len(text) - FRAGMENT + 1) if self.fragments else ():
            if text[start : start + FRAGMENT] in self.fragments:
                if start > position or not kept:
                    kept += [text[position:start], MARK]
                position = start + FRAGMENT
        return "".join(kept) + text[position:]
