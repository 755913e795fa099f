"""Thousands of made-up lines, both ways: secrets go whole, and ordinary code stays."""

import json
import random
import string

import pytest

from sessions_app.transcripts.decoding import read_lines
from sessions_app.transcripts.redaction import MARK, redact
from tests.sessions_app.transcripts.redaction import made_up

SPELLINGS = {
    "a record": lambda line: json.dumps({"text": line, "uuid": "1"}, ensure_ascii=False),
    "JSON inside a record": lambda line: json.dumps({"text": json.dumps({"output": f"$ cat\n{line}\nok"})}),
    "a torn record": lambda line: json.dumps({"text": f"{line}\nok", "uuid": "1"})[:-1],
}


def stored(line, spelling="a record"):
    return read_lines(SPELLINGS[spelling](line).encode()).archive[0].decode()


def kept_in_part(lines, spelling="a record"):
    """Return the lines of which five characters of the secret, in a row, were stored."""
    kept = []
    for line, secret in lines:
        archived, without = stored(line, spelling), SPELLINGS[spelling](line.replace(secret, MARK))
        pieces = (secret[start : start + 5] for start in range(len(secret) - 4))
        if any(piece in archived and piece not in without for piece in pieces):
            kept.append(line)
    return kept


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("kind", made_up.PASSWORDS | made_up.KEYS)
def test_each_kind_of_secret_goes_whole_99_times_in_100(kind, spelling):
    rng = random.Random(kind)
    templates = made_up.ASSIGNMENTS + (made_up.LOGINS if kind in made_up.PASSWORDS else [])
    lines = [made_up.secret_line(rng, rng.choice(templates), kind) for _ in range(500)]
    assert kept_in_part(lines, spelling)[5:] == []


@pytest.mark.parametrize("template", made_up.ASSIGNMENTS + made_up.LOGINS)
def test_each_syntax_loses_its_secret_and_nothing_else(template):
    rng = random.Random(template)
    for _ in range(5):
        line, secret = made_up.secret_line(rng, template, "letters and digits")
        once = json.loads(stored(line))["text"]
        assert once == line.replace(secret, MARK) == redact(once)


def test_a_quoted_password_may_hold_quotes_and_backslashes():
    rng = random.Random(1)
    secrets = [
        made_up.drawn(rng, string.ascii_letters + string.digits + string.punctuation, 16, 32) for _ in range(500)
    ]
    lines = [json.dumps({"password": secret, "user": "shop"}) for secret in secrets]
    assert [line for line in lines if json.loads(redact(line)) != {"password": MARK, "user": "shop"}][5:] == []


@pytest.mark.parametrize("template", made_up.CODE)
def test_ordinary_code_is_untouched(template):
    rng = random.Random(template)
    lines = [made_up.ordinary_line(rng, template) for _ in range(100)]
    assert [line for line in lines if redact(line) != line] == []
