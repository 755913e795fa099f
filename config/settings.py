"""Django's settings, built from `TOLDONCE_*` variables. docs/settings.md describes each."""

import os
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import django_stubs_ext
import environ
import tzlocal

from config.data_folder import data_folder
from config.environment import Environment, positive, stored_secret
from sessions_app.common.agents import PROVIDERS

django_stubs_ext.monkeypatch()

VERSION = version("toldonce")
DATA_DIR = data_folder()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
os.environ.setdefault("TIKTOKEN_CACHE_DIR", str(DATA_DIR / "tiktoken"))
# Both libraries read these when they load. ONNX Runtime would otherwise write a device id and start an uploader.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
env = Environment(DATA_DIR / "settings.env")


def _depths(value: str) -> list[tuple[int, int]]:
    """Returns (minutes, tokens) pairs. `15:100,1500` is 100 tokens for a gap of up to 15 minutes, else 1,500."""
    *steps, last = value.split(",")
    pairs = [step.split(":") for step in steps]
    return [*sorted((positive(minutes), positive(tokens)) for minutes, tokens in pairs), (10**9, positive(last))]


def _agent(name: str) -> str:
    if name.lower() not in ("", *PROVIDERS):
        raise ValueError
    return name.lower()


def _local_zone() -> str:
    try:
        return tzlocal.get_localzone_name() or "UTC"
    except (LookupError, ValueError):
        return "UTC"


# Toldonce
OFFLINE = env.flag("OFFLINE")
AUTH_DISABLED = env.flag("AUTH_DISABLED", os.environ.get("AUTH_DISABLED") == "1")
PUBLIC_URL = env.url("URL", "https", "http")
DATABASE_URL = env.url("DATABASE_URL", "postgres", "postgresql")
BROKER_URL = env.url("BROKER_URL", "redis", "rediss")
SCAN = env.flag("SCAN", not BROKER_URL)
EVENTS_PER_MINUTE = env.number("EVENTS_PER_MINUTE", 1000)
EVENTS_BURST = env.number("EVENTS_BURST", 500_000)
GUARD_WRAPPERS = [" ".join(name.split()) for name in env.text("GUARD_WRAPPERS").split(",") if name.strip()]
RULE_TOKENS = env.number("RULE_TOKENS", 1000)
BRIEFING_DEPTH = env.parsed(
    "BRIEFING_DEPTH", "15:100,240:300,1440:600,4320:1000,1500", _depths, "MINUTES:TOKENS pairs and a last TOKENS"
)
EMBEDDING_URL = env.url("EMBEDDING_URL", "https", "http")
EMBEDDING_MODEL = env.text("EMBEDDING_MODEL", "text-embedding-3-small" if EMBEDDING_URL else "Xenova/all-MiniLM-L6-v2")
EMBEDDING_API_KEY = env.text("EMBEDDING_API_KEY")
LLM_URL = env.url("LLM_URL", "https", "http")
LLM_MODEL = env.text("LLM_MODEL")
LLM_AGENT = env.parsed("LLM_AGENT", "", _agent, f"one of {', '.join(PROVIDERS)}")
LLM_API_KEY = env.text("LLM_API_KEY")
LLM_DAILY_TOKENS = env.number("LLM_DAILY_TOKENS", 200_000)
LLM_REQUEST_TOKENS = env.number("LLM_REQUEST_TOKENS", 12_000)
LLM_ANSWER_TOKENS = env.number("LLM_ANSWER_TOKENS", 4000)

# Mail
EMAIL_HOST = env.text("EMAIL_HOST")
EMAIL_PORT = env.number("EMAIL_PORT", 587)
EMAIL_HOST_USER = env.text("EMAIL_USER")
EMAIL_HOST_PASSWORD = env.text("EMAIL_PASSWORD")
EMAIL_USE_TLS, EMAIL_USE_SSL = env.parsed(
    "EMAIL_SECURITY",
    "ssl" if EMAIL_PORT == 465 else "starttls",
    lambda value: {"starttls": (True, False), "ssl": (False, True), "none": (False, False)}[value.lower()],
    "starttls, ssl or none",
)
EMAIL_TIMEOUT = 30
EMAIL_TO = env.text("EMAIL_TO")
DEFAULT_FROM_EMAIL = env.text("EMAIL_FROM", EMAIL_HOST_USER if "@" in EMAIL_HOST_USER else "toldonce@localhost")

# Django
DEBUG = env.flag("DEBUG")
SECRET_KEY = env.text("SECRET_KEY") or stored_secret(DATA_DIR / "secret_key")
TIME_ZONE = env.parsed("TIME_ZONE", _local_zone(), lambda name: ZoneInfo(name).key, "a zone such as Europe/Paris")
USE_I18N = False
ROOT_URLCONF = "config.urls"
APPEND_SLASH = True
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
INSTALLED_APPS = [
    "config",
    "learning",
    "sessions_app",
    "django.contrib.admin.apps.SimpleAdminConfig",  # the URLs load the admin, so commands need not
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_celery_beat",
    "django_htmx",
]
MIDDLEWARE = [
    "config.middleware.head_without_body",
    "config.middleware.security_policy",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "config.middleware.development_sign_in",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "learning.serving.local_client.refresh_after_change",
]
_package = Path(__file__).resolve().parent  # the wheel has the templates inside this package; a checkout, beside it
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_package / "templates" if (_package / "templates").is_dir() else _package.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

DATABASES: dict[str, dict[str, Any]] = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "toldonce.sqlite3",
        "OPTIONS": {
            # A deferred transaction that later writes fails at once, where an immediate one waits its turn.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=20000000; PRAGMA secure_delete=ON",
        },
    }
}
if DATABASE_URL:
    DATABASES["default"] = environ.Env.db_url_config(DATABASE_URL)
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
# Connections to SQLite stay open, or most hooks would wait while a new connection reads the schema.
DATABASES["default"] |= {"CONN_MAX_AGE": 600 if DATABASE_URL else None, "CONN_HEALTH_CHECKS": True}

# Sign-in
AUTH_USER_MODEL = "sessions_app.User"
AUTHENTICATION_BACKENDS = ["django.contrib.auth.backends.ModelBackend", "sesame.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
SESAME_ONE_TIME = True
SESAME_MAX_AGE = 3600
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "sign-in"
# Cookies ignore the port, and other apps on localhost use Django's default names.
SESSION_COOKIE_NAME = "toldonce_session"
CSRF_COOKIE_NAME = "toldonce_csrf"
SESSION_COOKIE_AGE = 90 * 86400
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.text("ALLOWED_HOSTS").replace(",", " ").split()]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
BEHIND_PROXY = PUBLIC_URL.startswith("https:")
SESSION_COOKIE_SECURE = BEHIND_PROXY
CSRF_COOKIE_SECURE = BEHIND_PROXY
SECURE_HSTS_SECONDS = 180 * 86400 if BEHIND_PROXY else 0

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "sessions_app.api.auth.DeviceAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["sessions_app.api.bodies.JSONParser"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "sessions_app.api.error_answers.handle",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Toldonce",
    "VERSION": VERSION,
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],  # the default hook names each enum for its field, and several are called `kind`
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}, "waitress.queue": {"level": "ERROR"}},
}

env.refuse_unknown()
