"""Which commands only look at things, and so are not the work that a shell line does."""

from sessions_app.common.shell.words import program

# Programs that look at things, pass text along or steer the shell. They have no subcommands.
TEXT_TOOLS = frozenset(
    """
    cd pushd echo printf export set source . sleep true false test [ exit pwd which command type ls cat head tail wc
    grep rg find stat file sort uniq cut tr tee sed awk jq diff read lsof ps basename dirname
    """.split()  # noqa: SIM905
)
_LISTING_OPTIONS = ("--help", "--collect-only", "--list", "--listTests", "--list-tests", "--showConfig", "--no-run")
_LISTING_BY_PROGRAM = {
    "pytest": "--co --collectonly --fixtures --markers --setup-plan --setup-only -V",
    "go": "-list -c -n",
    "make": "-n --dry-run --just-print",
    "just": "-n --dry-run --show",
    "rspec": "--dry-run",
    "tox": "-l -a list",
    "vitest": "list",
    "ruff": "--show-files --show-settings",
}
_LOOKING_SUBCOMMANDS = frozenset(
    {
        "status",
        "log",
        "diff",
        "show",
        "list",
        "ls",
        "view",
        "ps",
        "info",
        "rev-parse",
        "rev-list",
        "help",
        "--help",
        "-h",
    }
)


def only_looks(words: list[str]) -> bool:
    """Returns whether a command changes nothing, as far as its first words show: `cat a.py`, `git status`, `npm -h`."""
    name = program(words[0])
    if name == "sed":
        return not any(word.startswith(("-i", "--in-place")) for word in words)
    return name in TEXT_TOOLS or not _LOOKING_SUBCOMMANDS.isdisjoint(words[1:3])


def only_informs(words: list[str]) -> bool:
    """Return whether a command is asked for its help, its version or a list, and so does none of its work."""
    if not words:
        return False
    options = {word.partition("=")[0] for word in words[1:]}
    is_last_option = words[-1] in ("-h", "--version")  # with a value, they name a host or the version to install
    lists = _LISTING_BY_PROGRAM.get(program(words[0]), "").split()
    return is_last_option or not options.isdisjoint([*_LISTING_OPTIONS, *lists])
