"""Seeded generators of lines that hold a secret, and of ordinary lines that look as if they might."""

import base64
import string
import uuid

ALPHANUMERIC = string.ascii_letters + string.digits
DJANGO = string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)"
PUNCTUATED = ALPHANUMERIC + "!@#$%^&*()-_=+[]{};:,.<>?/|~"


def drawn(rng, alphabet, least, most=None):
    return "".join(rng.choices(alphabet, k=rng.randint(least, most or least)))


PASSWORDS = {
    "punctuation": lambda rng: drawn(rng, PUNCTUATED, 12, 32),
    "letters and digits": lambda rng: drawn(rng, ALPHANUMERIC, 12, 24),
    "small letters": lambda rng: drawn(rng, string.ascii_lowercase, 16),
    "capitals": lambda rng: drawn(rng, string.ascii_uppercase, 16, 24),
}
KEYS = {
    "django": lambda rng: rng.choice(["", "django-insecure-"]) + drawn(rng, DJANGO, 50),
    "hex": lambda rng: rng.randbytes(rng.choice([16, 20, 32])).hex(),
    "base64": lambda rng: base64.b64encode(rng.randbytes(rng.choice([24, 32, 64]))).decode(),
    "url-safe": lambda rng: drawn(rng, ALPHANUMERIC + "-_", 24, 64),
    "uuid": lambda rng: str(uuid.UUID(bytes=rng.randbytes(16), version=4)),
}
PASSWORD_NAMES = ["password", "DB_PASSWORD", "DB_PASSWORD_PROD", "DBPASS", "smtpPass", "MYSQL_PWD", "adminPassword"]
KEY_NAMES = [
    *("SECRET_KEY", "STRIPE_KEY", "SERVICE_ROLE_KEY", "API_KEY_STAGING", "apiKey", "client_secret", "authToken"),
    *("GH_PAT", "mailgun_key", "JWT_SECRET_2", "AUTH_SALT", "x-api-key"),
]
ASSIGNMENTS = [
    "NAME=VALUE",
    "export NAME='VALUE'",
    "    12→NAME=VALUE",
    ".env:3:NAME=VALUE",
    "+NAME=VALUE",
    "NAME=VALUE ./run.sh",
    'docker run -e "NAME=VALUE" shop',
    "NAME = VALUE",
    "  NAME: VALUE",
    "      - NAME=VALUE",
    "NAME: |\n  VALUE",
    'NAME = "VALUE"  # rotated in May',
    '{"NAME":"VALUE","port":5432}',
    "'NAME' => 'VALUE',",
    'NAME := "VALUE"',
    'NAME: str = "VALUE"',
    'const NAME: &str = "VALUE";',
    "const NAME = process.env.NAME || 'VALUE';",
    'NAME = SecretStr("VALUE")',
    "NAME = b'VALUE'",
    'NAME = (\n    "VALUE"\n)',
    'os.environ["NAME"] = "VALUE"',
    'os.getenv("NAME", "VALUE")',
    'env("NAME", default="VALUE")',
    'val NAME: String? = "VALUE"',
    "define('NAME', 'VALUE');",
    'connect(host="db", NAME="VALUE")',
    '#define NAME "VALUE"',
    "<NAME>VALUE</NAME>",
    '<add key="NAME" value="VALUE" />',
    "- name: NAME\n  value: VALUE",
    '{"name": "NAME", "value": "VALUE"}',
    "**NAME:** `VALUE`",
    "| NAME | VALUE |",
    "the NAME is VALUE",
    "\x1b[01;31m\x1b[KNAME\x1b[m\x1b[K=VALUE",
    '\x1b[34;1m"NAME"\x1b[0m: \x1b[32m"VALUE"\x1b[0m',
]
LOGINS = [
    "mysql -h db -u root -p'VALUE' shop",
    "mysqldump -uroot \\\n  -pVALUE shop",
    "sshpass -p 'VALUE' ssh dev@example.com",
    "docker login -u dev -p VALUE registry.example.com",
    "echo 'VALUE' | docker login -u dev --password-stdin",
    "redis-cli -h cache -a 'VALUE' ping",
    "sqlcmd -S db -U sa -P 'VALUE'",
    "ldapsearch -x -D cn=admin -w 'VALUE'",
    "curl -su 'admin:VALUE' https://example.com",
    "htpasswd -bc users dev 'VALUE'",
    "gh secret set DEPLOY --body 'VALUE'",
    "keytool -list -storepass VALUE",
    "deploy --password VALUE --yes",
    "deploy --db-password='VALUE'",
    "ENV DB_PASSWORD VALUE",
    "machine example.com login dev password VALUE",
    "requirepass VALUE",
    "CREATE USER shop WITH PASSWORD 'VALUE';",
    "ALTER USER shop IDENTIFIED BY 'VALUE';",
    'requests.get(url, auth=("dev", "VALUE"))',
    "ssh-keygen -t ed25519 -N 'VALUE' -f deploy",
    "http -a 'dev:VALUE' example.com",
    "$login = ConvertTo-SecureString 'VALUE' -AsPlainText",
    'sql.Open("mysql", "shop:VALUE@tcp(db:3306)/shop")',
    "db.example.com:5432:shop:dev:VALUE",
    "postgres://shop:VALUE@db.example.com/shop",
]


def secret_line(rng, template, kind):
    """Return `template` filled in, and the secret in it."""
    secret = (PASSWORDS | KEYS)[kind](rng)
    name = rng.choice(PASSWORD_NAMES if kind in PASSWORDS else KEY_NAMES)
    return template.replace("NAME", name).replace("VALUE", secret), secret


WORDS = (  # noqa: SIM905
    "user account request session config client server cache current next parsed stored default admin refresh access "
    "value header input form body options ctx cfg env db http jwt oauth2 sha256 utf8 base64 v2 id url tmp buf src req"
).split()
STEMS = ["token", "password", "secret", "key", "api_key", "auth", "credentials", "pass"]
CODE = [
    "{name} = {a}.{b}",
    "{name} = {a}.get({b!r})",
    '{name} = os.environ["{upper}"]',
    "{name} = {a}[i + 1]",
    "{name}, err := {a}.{camel}(ctx)",
    "{name} := {camel}(ctx, {b})",
    "const {name} = await {camel}();",
    "  {name}: {a}?.{camel},",
    "  {name}: Option<{title}>,",
    "def load({name}: {title}, {b}=None):",
    "connect({name}={a}_{b}, timeout=30)",
    "if {name} == {a}.{b}:",
    "use crate::{name}::{title};",
    "tests/test_{a}.py::test_{name}::test_{b}_v2 PASSED",
    "--- PASS: Test{title} (0.01s)",
    "{NAME}=${{{upper}}}",
    '{NAME}="$(cat /run/secrets/{a})"',
    "{NAME}: ${{{{ secrets.{upper} }}}}",
    "{NAME}=<your-{a}-here>",
    "{NAME}=your_{a}_here",
    "{NAME}_FILE=/run/secrets/{a}_{b}",
    '{NAME}_HEADER = "X-{title}"',
    '"{name}": "The {a} is required"',
    '{name} = f"{{{a}}}:{{{b}}}"',
    "deploy --{flag} ${upper}",
    "The {name} is refreshed whenever the {a} expires.",
    'cache_key = "{digest}"',
    '{name}_sha256 = "{digest}"',
    '{{"key": "{digest}"}}',
    "commit {digest}",
    "mkdir -p {a}/{b} && docker run -p 8080:80 {a}",
    "mysql -u root -p {a}_{b}",
]


def ordinary_line(rng, template):
    a, b = rng.sample(WORDS, 2)
    name = rng.choice(["", f"{rng.choice(WORDS)}_"]) + rng.choice(STEMS)
    spellings = {"camel": a + b.title(), "title": a.title() + b.title(), "upper": f"{a}_{b}".upper()}
    names = {"name": name, "NAME": name.upper(), "flag": name.replace("_", "-")}
    return template.format(a=a, b=b, digest=rng.randbytes(20).hex(), **spellings, **names)
