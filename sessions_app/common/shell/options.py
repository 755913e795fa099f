"""Reading a command's arguments as its program does, so that every way of writing an option reads the same."""

from typing import NamedTuple

from sessions_app.common.shell.runners import PACKAGE_MANAGERS
from sessions_app.common.shell.words import GIT_VALUE_OPTIONS

_MAX_BUNDLED = 4  # short options in one word, for a program that is not known. `-version` is one option.
_ONE_DASH_PROGRAMS = ("find", "go", "terraform", "tofu")  # `-count` is one option, the same as `--count`
_TAKE_PREFIXES = ("git", "rm", "cp", "mv", "chmod", "chown", "grep", "sed", "pip", "npm")  # `--har` for `--hard`
_CLUSTER_OPTIONS = "-n/--namespace= --context= --kubeconfig= -A/--all-namespaces"
# The options of a program, or of one of its subcommands. A slash joins spellings of one option, and `=` says that
# it takes a value. `-D:df` stands for `-d -f`. An option with one spelling and no value needs no entry.
_OPTIONS = {
    "rm": "-f/--force -r/-R/--recursive",
    "cp": "-f/--force -r/-R/--recursive",
    "mv": "-f/--force",
    "chmod": "-R/--recursive",
    "chown": "-R/--recursive",
    "grep": "-r/-R/--recursive -e/--regexp=",
    "sed": "-i/--in-place -n/--quiet/--silent -e/--expression=",
    "curl": "-k/--insecure -X/--request= -H/--header= -d/--data= -o/--output= -u/--user= -L/--location",
    "git": " ".join(f"{option}=" for option in GIT_VALUE_OPTIONS.split()),
    "git add": "-f/--force -A/--all -u/--update -p/--patch -n/--dry-run",
    "git branch": "-f/--force -d/--delete -m/--move -D:df -M:mf",
    "git checkout": "-f/--force -b= -B= -p/--patch",
    "git clean": "-f/--force -n/--dry-run -e/--exclude=",
    "git commit": "-n/--no-verify -a/--all -s/--signoff -S/--gpg-sign -m/--message= -F/--file= -C= -c= --author=",
    "git log": "--grep= --author= -S= -G= -n/--max-count=",
    "git merge": "-m/--message= -X/--strategy-option= -s/--strategy=",
    "git pull": "-r/--rebase -f/--force",
    "git push": "-f/--force -d/--delete -u/--set-upstream -n/--dry-run -o/--push-option=",
    "git rebase": "-i/--interactive -x/--exec= -X/--strategy-option=",
    "git restore": "-S/--staged -W/--worktree -s/--source=",
    "git rm": "-f/--force -n/--dry-run",
    "git stash": "-u/--include-untracked -a/--all -m/--message=",
    "git switch": "-f/--force/--discard-changes -c/--create= -C/--force-create=",
    "git tag": "-f/--force -d/--delete -a/--annotate -s/--sign -l/--list -m/--message= -F/--file=",
    "git worktree": "-f/--force -b= -B=",
    "gh": "-R/--repo=",
    "gh api": "-X/--method= -H/--header= -f/--raw-field= -F/--field=",
    "gh issue": "-t/--title= -b/--body= -F/--body-file= -l/--label= -S/--search=",
    "gh pr": "-t/--title= -b/--body= -F/--body-file= -l/--label= -S/--search= -B/--base= -H/--head=",
    "gh pr create": "-d/--draft -f/--fill",
    "gh pr merge": "-d/--delete-branch -s/--squash -r/--rebase -m/--merge",
    "docker": "-f/--force -v/--volumes -a/--all -d/--detach",
    "docker-compose": "-v/--volumes -d/--detach -f/--file=",
    "kubectl": f"{_CLUSTER_OPTIONS} -o/--output= -l/--selector=",
    "helm": _CLUSTER_OPTIONS,
    "pip": "-U/--upgrade -e/--editable= -r/--requirement= -i/--index-url=",
    "pytest": "-x/--exitfirst -k= -m= -p= -r= -n/--numprocesses= --lf/--last-failed",
    "cargo": "-p/--package= -r/--release -F/--features=",
    **dict.fromkeys(PACKAGE_MANAGERS, "-f/--force -g/--global -D/--save-dev"),
}
_HELP_WITH_H = ("git", "gh", "pip", "pytest", "cargo", "uv", "kubectl", "helm", *PACKAGE_MANAGERS)  # not `psql -h`


class Argument(NamedTuple):
    """An operand, an option or an option's value. `-rf` gives two of these, and so does `--method=POST`."""

    word: str  # the word that it is, or is part of
    option: str = ""  # in its usual spelling
    value: str | None = None  # the option's, if it is known to have one
    is_global: bool = False  # whether it stands before git's subcommand


def read_arguments(name: str, words: list[str]) -> list[Argument]:
    """Return the options and operands that the words give the program `name`."""
    arguments: list[Argument] = []
    subcommand = name
    spellings = _spellings(name)
    has_options = True
    remaining = iter(words)
    for word in remaining:
        if word == "--":
            has_options = name not in _TAKE_PREFIXES or name in PACKAGE_MANAGERS  # they pass options on to a script
            arguments.append(Argument(word))
        elif has_options and word.startswith("-") and word != "-":
            for option, value in _split_option(name, word, spellings):
                if value is None and f"{option}=" in spellings:
                    value = next(remaining, None)
                arguments.append(Argument(word, option, value, is_global=subcommand == "git"))
        else:
            arguments.append(Argument(word))
            spellings = ({} if subcommand == "git" else spellings) | _spellings(f"{subcommand} {word}")
            subcommand = f"{subcommand} {word}"[:40]
    return arguments


def is_option(name: str, given: str, wanted: str) -> bool:
    """Return whether the option `given` is `wanted`, or a prefix that the program `name` takes for it.

    A prefix that ends where a word does is an option of its own: `--force` is not `--force-with-lease`.
    """
    is_prefix = name in _TAKE_PREFIXES and given.startswith("--") and wanted.startswith(given)
    return given == wanted or (is_prefix and not wanted.startswith(f"{given}-"))


def asks_for_help(name: str, arguments: list[Argument]) -> bool:
    """Return whether the program only prints its help. What follows `--` is not for the program itself."""
    for argument in arguments:
        if argument.word == "--":
            break
        if argument.word == "--help" or (argument.word == "-h" and name in _HELP_WITH_H):
            return True
    return False


def _spellings(command: str) -> dict[str, list[str]]:
    """Return the usual options that each spelling stands for. An option that takes a value is there with `=` too."""
    spellings: dict[str, list[str]] = {}
    for entry in _OPTIONS.get(command, "").split():
        names, _, letters = entry.removesuffix("=").partition(":")
        usual = [f"-{letter}" for letter in letters] or names.split("/")[:1]
        spellings |= dict.fromkeys(names.split("/"), usual)
        if entry.endswith("="):
            spellings[f"{usual[0]}="] = usual
    return spellings


def _split_option(name: str, word: str, spellings: dict[str, list[str]]) -> list[tuple[str, str | None]]:
    """Return the options in one word, each with the value that the word gives it."""
    written, equals, attached = word.partition("=")
    value = attached if equals else None
    if name in _ONE_DASH_PROGRAMS:
        return [("-" + written.lstrip("-"), value)]
    if word.startswith("--"):
        completions = [one for one in spellings if is_option(name, written, one) and not one.endswith("=")]
        if written not in spellings and len(completions) == 1:
            [written] = completions
        return [(option, value) for option in spellings.get(written, [written])]
    letters = written[1:].partition(".")[0]  # `sed -i.bak`
    is_bundle = name in _OPTIONS or (letters.isalpha() and len(letters) <= _MAX_BUNDLED)
    if not is_bundle or letters.isdigit():  # `git log -15`
        return [(written, value)]
    options: list[tuple[str, str | None]] = []
    for end, letter in enumerate(letters, start=2):
        usual = spellings.get(f"-{letter}", [f"-{letter}"])
        if f"{usual[0]}=" in spellings:
            return [*options, (usual[0], word[end:].removeprefix("=") or None)]
        options += [(option, value) for option in usual]
    return options
