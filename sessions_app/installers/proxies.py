"""Whether an agent would send its MCP calls to a proxy. None of the agents exempts loopback by itself."""

from collections.abc import Mapping
from urllib.parse import urlsplit

PROXY_VARIABLES = ("HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy")
EXEMPTION_VARIABLES = ("NO_PROXY", "no_proxy")


def proxy_could_read(url: str, environment: Mapping[str, str]) -> bool:
    """Returns whether a program with this environment might show a proxy its requests to `url`, token included.

    Programs differ in which variables they read, so any proxy counts, and every list of exemptions must have the host.
    """
    if urlsplit(url).scheme == "https" or not any(environment.get(name) for name in PROXY_VARIABLES):
        return False
    lists = [_entries(environment[name]) for name in EXEMPTION_VARIABLES if name in environment]
    return not lists or not all(host_of(url) in entries or entries == ["*"] for entries in lists)


def exemptions_with(host: str, *environments: Mapping[str, str]) -> str:
    """Returns a value for NO_PROXY that has `host`, and every host that these environments exempt."""
    values = [environment.get(name, "") for environment in environments for name in EXEMPTION_VARIABLES]
    return ",".join(dict.fromkeys(_entries(",".join([*values, host]))))


def host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


def _entries(value: str) -> list[str]:
    return value.replace(",", " ").split()
