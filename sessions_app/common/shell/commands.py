"""The commands that a shell line runs, looking through wrappers such as `sudo` and `bash -c`."""

from __future__ import annotations

from sessions_app.common.shell.syntax import Command, is_assignment, parse, simple_commands

SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
# Programs that run their arguments, and those of their options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -C -D -h -p -R -T -U --user --group --chdir",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "command": "",
    "builtin": "",
    "exec": "-a",
    "time": "-f -o",
    "nohup": "",
    "setsid": "",
    "caffeinate": "-t -w",
    "nice": "-n",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "timeout": "-k -s --kill-after --signal",
    "gtimeout": "-k -s --kill-after --signal",
    "watch": "-n --interval",
    "xargs": "-a -d -E -I -J -L -n -P -s",
}
MAX_UNWRAPPED = 200  # each `eval $(` within another doubles the work


def commands(line: str, wrappers: bool = False) -> list[list[str]]:
    """The words of each command, in the order they run, without variable prefixes or redirections. Never raises.

    `sudo make` gives `make`, and with `wrappers` `sudo make` too. Variables and substitutions stay as written.
    """
    found, waiting, unwrapped = [], simple_commands(line)[::-1], 0
    while waiting:
        words = waiting.pop()
        inner = [command.words for command in wrapped(words) if command.words] if unwrapped < MAX_UNWRAPPED else []
        if wrappers or not inner or program(words[0]) == "find":
            found.append(words)
        waiting += reversed(inner)
        unwrapped += bool(inner)
    return found


def program(word: str) -> str:
    """The name of a program, without its folder."""
    return word.rpartition("/")[2].rpartition("\\")[2].removesuffix(".exe")


def wrapped(words: list[str]) -> list[Command]:
    """The commands that a wrapper runs; none if this is no wrapper."""
    name, rest = program(words[0]), words[1:]
    if name in SHELLS:
        options, operands = split_options(rest, "-o -O")
        runs_text = any("c" in option for option in options if not option.startswith("--"))
        return parse(operands[0]) if runs_text and operands else []
    if name == "eval":
        return parse(" ".join(rest))
    if name == "find":
        starts = [at + 1 for at, word in enumerate(rest) if word in ("-exec", "-execdir")]
        ends = [at for at, word in enumerate(rest) if word in (";", "+")]
        return [Command(rest[start:end], [], ";", ()) for start, end in zip(starts, ends, strict=False)]
    if name not in _WRAPPERS:
        return []
    options, operands = split_options(rest, _WRAPPERS[name])
    if name == "command" and {"-v", "-V"} & set(options):  # only looks the program up
        return []
    start = int(name.endswith("timeout"))  # the duration
    while start < len(operands) and is_assignment(operands[start]):
        start += 1
    return parse(" ".join(operands)) if name == "watch" else [Command(operands[start:], [], ";", ())]


def split_options(words: list[str], with_value: str) -> tuple[list[str], list[str]]:
    """Split the leading options from what follows them."""
    options, at = [], 0
    while at < len(words) and words[at].startswith("-"):
        options.append(option := words[at])
        at += 2 if option in with_value.split() or (words[at + 1 : at + 2] == ["pipefail"]) else 1
    return options, words[at:]
