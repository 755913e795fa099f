"""Runners: programs that run another in a project's environment, such as `uv run`, `npx` and `python script.py`."""

from __future__ import annotations

from sessions_app.common.shell.commands import program, split_options

PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
# What they do themselves. Any other first word names a script or an installed program.
PACKAGE_COMMANDS = {
    *("install", "i", "ci", "add", "remove", "rm", "uninstall", "update", "upgrade", "up", "link", "unlink", "patch"),
    *("publish", "pack", "version", "audit", "init", "create", "env", "ls", "list", "why", "run", "exec", "dlx"),
}
_UV = (
    "-p --python -w --with --with-editable --with-requirements --from --project --directory --package --extra --group"
    " --only-group --no-group --env-file --index --index-url"
)
_NODE = "-p --package -w --workspace --prefix -C --dir --cwd -F --filter"
_CONDA = "-n --name -p --prefix --cwd"
# By program: the subcommands that run something ("" if it needs none), and the options that take a value.
_RUNNERS: dict[str, tuple[tuple[str, ...], str]] = {
    "uv": (("run", "tool run"), _UV),
    "uvx": (("",), _UV),
    "poetry": (("run",), "-C --directory -P --project"),
    "pipx": (("run",), "--spec --python"),
    "pixi": (("run",), "-e --environment --manifest-path"),
    "npm": (("exec", "x"), _NODE),
    "pnpm": (("exec", "dlx", ""), _NODE.replace("-w ", "")),
    "yarn": (("exec", "dlx", "run", ""), _NODE),
    "bun": (("x", "run", ""), _NODE),
    "bundle": (("exec",), ""),
    "deno": (("run",), "-c --config"),
    "dotenv": (("run", ""), "-e -f --file"),
    **dict.fromkeys(("npx", "pnpx", "bunx"), (("",), _NODE)),
    **dict.fromkeys(("pipenv", "pdm", "hatch", "rye"), (("run",), "-e --env -p --project")),
    **dict.fromkeys(("conda", "mamba", "micromamba"), (("run",), _CONDA)),
    **dict.fromkeys(("python", "node", "tsx", "ruby", "php"), (("",), "-W -X -r --require --import -I")),
}
_INTERPRETERS = ("python", "node", "tsx", "ruby", "php")
RUNNERS = tuple(_RUNNERS)


def runner_name(word: str) -> str:
    """`.venv/bin/python3.12` is `python`."""
    return program(word).rstrip("0123456789.")


def run_by(words: list[str]) -> list[str]:
    """The command that a runner runs; nothing if this is no runner, or runs none."""
    if (name := runner_name(words[0])) not in _RUNNERS:
        return []
    subcommands, with_value = _RUNNERS[name]
    options, rest = split_options(words[1:], "-W -X" if name == "python" else with_value)
    if name in _INTERPRETERS and {"-c", "-e", "-p", "--eval", "--check", "-l"} & set(options):
        return []
    for subcommand in map(str.split, subcommands):
        if rest[: len(subcommand)] == subcommand and (inner := split_options(rest[len(subcommand) :], with_value)[1]):
            if name in PACKAGE_MANAGERS and not subcommand and inner[0] in PACKAGE_COMMANDS:
                return []
            return [inner[0][:1] + inner[0][1:].partition("@")[0].partition("==")[0], *inner[1:]]  # prisma@5, ruff==1
    return []
