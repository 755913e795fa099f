import json
import random
import string
import textwrap

import pytest

from sessions_app.transcripts.decoding import read_lines
from sessions_app.transcripts.redaction import MARK, redact

ALPHANUMERIC = string.ascii_letters + string.digits


def made_up(length, alphabet=ALPHANUMERIC):
    return "".join(random.Random(length).choices(alphabet, k=length))


SECRETS = [
    ("ghp_{}", made_up(36)),
    ("github_pat_{}", made_up(60)),
    ("glpat-{}", made_up(20)),
    ("KEY=sk-ant-api03-{}", made_up(93)),
    ("sk-proj-{}", made_up(70)),
    ("sk_live_{}", made_up(24)),
    ("AKIA{}", made_up(16, string.ascii_uppercase)),
    ("AIza{}", made_up(35)),
    ("xoxb-{}", made_up(40)),
    ("npm_{}", made_up(36)),
    ("hf_{}", made_up(34)),
    ("glcbt-64_{}", made_up(24)),
    ("gloas-{}", made_up(64)),
    ("abc8Q~{}", made_up(34)),
    ("dapi{}", made_up(32, "0123456789abcdef")),
    ("https://api.telegram.org/bot123456789:AA{}/getMe", made_up(33)),
    ("https://{}@git.example.com/shop.git", made_up(40, "0123456789abcdef")),
    ("https://example.com/maps?zoom=3&key={}&lang=en", made_up(32, "0123456789abcdef")),
    ("https://example.com/blob?sv=2024&sig={}", made_up(44)),
    ("Server=db;Uid=shop;Pwd={};Pooling=true", made_up(11)),
    ("Cookie: theme=dark; sessionid={}", made_up(32)),
    ("${{DB_PASSWORD:-{}}}", made_up(15)),
    ("DB_PASSWORD={}", "Autumn" + "2031!"),
    ("  POSTGRES_PASSWORD: {}", "Orbit" + "2031"),
    ('password: "{}"', "-".join(["maple", "orbit", "candle", "river"])),
    ("EMAIL_HOST_PASSWORD='{}'", " ".join(made_up(16, string.ascii_lowercase)[n : n + 4] for n in range(0, 16, 4))),
    ("SECRET_KEY = '[REDACTED](q{}'", made_up(30)),  # as release 1.0.0 left it
    ("ci.yml:\x1b[01;31m\x1b[Kghp_\x1b[m\x1b[K{}", made_up(36)),
    ("key.pem:1:-----BEGIN RSA " + "PRIVATE KEY-----\nkey.pem-2-{}", made_up(64)),
    ("(the start is cut off)\n{}\nAb==\n-----END " + "PRIVATE KEY-----", made_up(64)),
    ("zdt_{}", made_up(43)),
    (f"eyJ{made_up(17)}.eyJ{made_up(30)}.{{}}", made_up(43)),
    ("postgres://shop:{}@db.example.com/shop", made_up(9, string.ascii_lowercase)),
    ("https://ci:{}@example.com?to=a@b.example", made_up(12)),
    ("postgres://shop:{}@db.example.com/shop", "2024#Lantern"),
    ("postgres://shop:{}@db.example.com/shop", "Lantern?x=7"),
    ("postgres://shop:{}@db.example.com/shop", made_up(6) + "[/" + made_up(6)),
    ("redis://:{}@cache:6379", made_up(6) + "@" + made_up(5)),
    ("curl -H 'Authorization: Bearer {}'", made_up(32)),
    ("Authorization: Basic {}", made_up(28)),
    ("curl -s -u admin:{} https://example.com", made_up(11)),
    ('DB_PASSWORD="{}"', made_up(14)),
    ('{{"client_secret": "{}"}}', made_up(31)),
    ("aws_secret_access_key = {}", made_up(40)),
    ("api_key: {}", made_up(32, "0123456789abcdef")),
    ("login --password {}", made_up(18)),
    ("\x1b[1mghp_{}\x1b[0m", made_up(36)),
    ("-----BEGIN RSA " + "PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", made_up(64)),
    ("-----BEGIN " + "PRIVATE KEY-----\n{}\n(cut short)", made_up(64)),
]


@pytest.mark.parametrize(("line", "secret"), SECRETS)
@pytest.mark.parametrize("spelling", ["plain", "ascii", "slashes", "broken", "nested"])
def test_a_secret_leaves_both_record_and_archive(line, secret, spelling):
    text = "café, then\n" + line.format(secret)
    record = {"type": "user", "text": json.dumps({"output": text}) if spelling == "nested" else text}
    raw = json.dumps(record, ensure_ascii=spelling == "ascii")
    raw = {"slashes": raw.replace("/", "\\/"), "broken": raw[:-1]}.get(spelling, raw)
    lines = read_lines(raw.encode() + b"\n")
    assert secret not in str(lines.records) and secret.encode() not in lines.archive[0]
    assert MARK.encode() in lines.archive[0]


def test_a_field_named_as_a_secret_is_redacted():
    record = {"input": {"password": made_up(12), "user": "shop"}}
    assert read_lines(json.dumps(record).encode()).records == [{"input": {"password": MARK, "user": "shop"}}]


def test_a_field_is_also_named_by_its_neighbour_or_its_list():
    record = {"env": [{"name": "STRIPE_KEY", "value": made_up(24)}], "api_keys": [made_up(20), made_up(21)]}
    wanted = {"env": [{"name": "STRIPE_KEY", "value": MARK}], "api_keys": [MARK, MARK]}
    assert read_lines(json.dumps(record).encode()).records == [wanted]


@pytest.mark.parametrize("prefix", ["", "+", "    12→", "deploy/keys/server.pem-12-", "# "])
def test_every_line_of_a_private_key_goes_and_what_follows_stays(prefix):
    body = textwrap.wrap(made_up(64 * 5 + 22, ALPHANUMERIC + "+/") + "==", 64)
    lines = ["-----BEGIN RSA " + "PRIVATE KEY-----", "Proc-Type: 4,ENCRYPTED", "", *body, "Restarting the server"]
    redacted = redact("\n".join(prefix + line for line in lines))
    assert not any(line[-12:] in redacted for line in body) and redacted.endswith("Restarting the server")


@pytest.mark.parametrize(
    "text",
    [
        "password = settings.DATABASE_PASSWORD",
        "token := fetchAccessToken(ctx)",
        "API_KEY=${OPENAI_API_KEY}",
        "secret: my-service-credentials",
        "postgres://shop:${PASSWORD}@db/shop",
        "postgres://user:password@localhost/shop",
        "Authorization: Bearer $TOKEN",
        "the bearer responsibility lies elsewhere",
        "max_tokens=100000000",
        "commit 9d41c7e3b2a19d41c7e3b2a19d41c7e3b2a19d41",
        "use crate::token::TokenKind;",
        'password = "test-password-123"',
        "SLACK_TOKEN=xoxb-your-bot-token-here",
        'token = r"[-!#$%&*+.^_|~0-9a-zA-Z]+"',
        'if text.startswith("-----BEGIN '
        + 'PRIVATE KEY-----"):\n    return text.partition("-----END PRIVATE KEY-----")',
        "public_key = " + made_up(44),
        "next_page_token: " + made_up(44),
        "http://localhost:5173/node_modules/@vite/client",
        "#define GL_STENCIL_PASS_DEPTH_FAIL 0x0B95",
        "socks5://<username>:<password>@proxy-host",
        "see task-" + made_up(40),
        "https://example.com:8080/@scope/package",
        "http://localhost:3000?to=a@b.example",
        "http://localhost:3000#/users/kim@b.example",
        "http://10.0.0.7:8025?q=7&from=kim.lee42@b.example&page=2",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_only_the_secret_goes_and_a_second_pass_changes_nothing():
    once = redact(f"é https://ci:{made_up(12)}@example.com and ghp_{made_up(36)} too")
    assert once == f"é https://ci:{MARK}@example.com and {MARK} too" == redact(once)


def test_a_putty_key_loses_its_private_lines():
    assert redact(f"Private-Lines: 2\n{made_up(64)}\n{made_up(40)}\nComment: deploy") == (
        f"Private-Lines: 2\n{MARK}\nComment: deploy"
    )
