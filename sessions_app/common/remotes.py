"""Where a repository's remote is, read from the settings files of git and SSH."""

import os

_MAX_INCLUDE_DEPTH = 5


def remote_url(config_file: str) -> str:
    """Return the URL of `origin` in a repository's config file, else that of its first remote.

    A short name that `insteadOf` defines, as in `work:shop`, is written out. A URL that already names a real host
    is kept, since what replaces it is one person's mirror or login, and their teammates would not know it.
    """
    settings = _git_settings(config_file)
    urls = [(section, value) for section, name, value in settings if section.startswith("remote ") and name == "url"]
    url = next((value for section, value in urls if section == "remote origin"), urls[0][1] if urls else "")
    if not url or _is_real_host(normalise_remote(url).partition("/")[0]):
        return url
    replacements = {
        value: section.removeprefix("url ")
        for section, name, value in _personal_git_settings() + settings
        if name == "insteadof" and url.startswith(value)
    }
    prefix = max(replacements, key=len, default="")
    return replacements.get(prefix, "") + url.removeprefix(prefix)


def remote_of(config_file: str) -> str:
    """Return a repository's remote as `normalise_remote` spells it, with the real host for an SSH alias."""
    host, slash, path = normalise_remote(remote_url(config_file)).partition("/")
    if host and not _is_real_host(host):
        host = _ssh_host_name(host)
    return host + slash + path


def normalise_remote(url: str) -> str:
    """Return `host/a/b` for `git@Host:a/b.git` or `https://user:secret@host/a/b`, and "" for a local path."""
    scheme, separator, rest = url.strip().partition("://")
    if not separator:
        rest = scheme.replace(":", "/", 1) if ":" in scheme.partition("/")[0] else scheme
    host, _, path = rest.partition("/")
    host = host.rpartition("@")[2].partition(":")[0]
    path = path.partition("?")[0].strip("/").removesuffix(".git")
    return f"{host}/{path}".lower() if host.strip(".~") and path else ""


def read_text(path: str) -> str:
    """Return a small file's text without the blanks around it, or "" if it cannot be read."""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read().strip()
    except (OSError, ValueError):
        return ""


def _is_real_host(host: str) -> bool:
    """Return whether a name is like `example.com`, and not like the aliases `work` and `example.com-work`."""
    return "." in host and host.rpartition(".")[2].isalnum()


def _personal_git_settings() -> list[tuple[str, str, str]]:
    config_home = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    paths = ["/etc/gitconfig", f"{config_home}/git/config", os.environ.get("GIT_CONFIG_GLOBAL") or "~/.gitconfig"]
    return [setting for path in paths for setting in _git_settings(os.path.expanduser(path))]


def _git_settings(path: str, depth: int = 0) -> list[tuple[str, str, str]]:
    """Return the section, name and value of each setting in a git config file and the files that it may include."""
    settings = []
    section = ""
    for line in map(str.strip, read_text(path).splitlines()):
        if line.startswith("["):  # [remote "origin"]
            header, _, line = line[1:].partition("]")
            kind, _, subsection = header.partition(" ")
            section = kind.lower() + " " + subsection.strip(' "')
        name, _, value = map(str.strip, line.partition("="))
        value = value.split('"')[1] if value.startswith('"') else value.partition("#")[0].partition(";")[0].strip()
        if section.startswith("include") and name == "path" and depth < _MAX_INCLUDE_DEPTH:
            settings += _git_settings(os.path.join(os.path.dirname(path), os.path.expanduser(value)), depth + 1)
        elif value:
            settings.append((section, name.lower(), value))
    return settings


def _ssh_host_name(alias: str) -> str:
    """Return the `HostName` that ~/.ssh/config gives an alias, or the alias if it gives none."""
    hosts: list[str] = []
    for line in read_text(os.path.expanduser("~/.ssh/config")).lower().splitlines():
        keyword, *values = line.replace("=", " ").split() or [""]
        if keyword in ("host", "match"):
            hosts = values
        elif keyword == "hostname" and alias in hosts and values:
            return values[0].replace("%h", alias).removeprefix("ssh.")  # ssh.github.com is GitHub on port 443
    return alias
