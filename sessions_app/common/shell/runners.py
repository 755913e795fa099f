"""Runners: programs that run another in a project's environment, such as `uv run`, `npx` and `python script.py`."""

import re

from sessions_app.common.shell.words import program, split_options

PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
# A package manager's own subcommands. Any other first word names a script or an installed program.
PACKAGE_COMMANDS = {
    *("install", "i", "ci", "add", "remove", "rm", "uninstall", "update", "upgrade", "up", "link", "unlink", "patch"),
    *("publish", "pack", "version", "audit", "init", "create", "env", "ls", "list", "why", "run", "exec", "dlx"),
}
# Options that take a value.
_UV_OPTIONS = (
    "-p --python -w --with --with-editable --with-requirements --from --project --directory --package --extra --group"
    " --only-group --no-group --env-file --index --index-url"
)
_NODE_OPTIONS = "-p --package -w --workspace --prefix -C --dir --cwd -F --filter"
_CONDA_OPTIONS = "-n --name -p --prefix --cwd"
_INTERPRETERS = ("python", "node", "tsx", "ruby", "php")
# For each runner: the subcommands that run something ("" if it needs none), and the options that take a value.
_RUNNERS: dict[str, tuple[tuple[str, ...], str]] = {
    "uv": (("run", "tool run"), _UV_OPTIONS),
    "uvx": (("",), _UV_OPTIONS),
    "poetry": (("run",), "-C --directory -P --project"),
    "pipx": (("run",), "--spec --python"),
    "pixi": (("run",), "-e --environment --manifest-path"),
    "npm": (("exec", "x"), _NODE_OPTIONS),
    "pnpm": (("exec", "dlx", ""), _NODE_OPTIONS.replace("-w ", "")),  # pnpm's -w takes no value
    "yarn": (("exec", "dlx", "run", ""), _NODE_OPTIONS),
    "bun": (("x", "run", ""), _NODE_OPTIONS),
    "bundle": (("exec",), ""),
    "deno": (("run",), "-c --config"),
    "dotenv": (("run", ""), "-e -f --file"),
    **dict.fromkeys(("npx", "pnpx", "bunx"), (("",), _NODE_OPTIONS)),
    **dict.fromkeys(("pipenv", "pdm", "hatch", "rye"), (("run",), "-e --env -p --project")),
    **dict.fromkeys(("conda", "mamba", "micromamba"), (("run",), _CONDA_OPTIONS)),
    **dict.fromkeys(_INTERPRETERS, (("",), "-W -X -r --require --import -I")),
}
_VERSION = re.compile(r"(?<=.)(@|==).*")  # the end of `prisma@5` or `ruff==1`, but not `@scope/tool`


def runner_name(word: str) -> str:
    """Return a program's name without its folder or version: `python` for `.venv/bin/python3.12`."""
    return program(word).rstrip("0123456789.")


def run_by(words: list[str]) -> list[str]:
    """Return the words of the command that a runner runs. There are none if this is no runner, or it runs nothing."""
    name = runner_name(words[0])
    if name not in _RUNNERS:
        return []
    subcommands, value_options = _RUNNERS[name]
    options, rest = split_options(words[1:], "-W -X" if name == "python" else value_options)
    if name in _INTERPRETERS and {"-c", "-e", "-p", "--eval", "--check", "-l"} & set(options):  # it runs no file
        return []
    for subcommand in map(str.split, subcommands):
        _, inner = split_options(rest[len(subcommand) :], value_options)
        if rest[: len(subcommand)] != subcommand or not inner:
            continue
        if name in PACKAGE_MANAGERS and not subcommand and inner[0] in PACKAGE_COMMANDS:
            return []
        return [_VERSION.sub("", inner[0]), *inner[1:]]
    return []
