"""Wrappers: programs that run a command given in their arguments, such as `sudo` and `bash -c`."""

from itertools import dropwhile

from sessions_app.common.shell.syntax import Command, is_assignment, parse
from sessions_app.common.shell.words import is_short_options, program, split_options

SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
# For each wrapper, its options that take a value.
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


def wrapped_commands(words: list[str]) -> list[Command]:
    """Return the commands that a wrapper runs. There are none if the command is no wrapper."""
    name = program(words[0])
    arguments = words[1:]
    if name in SHELLS:
        options, rest = split_options(arguments, "-o -O")
        runs_text = any(is_short_options(option) and "c" in option for option in options)
        return parse(rest[0]) if runs_text and rest else []
    if name == "eval":
        return parse(" ".join(arguments))
    if name == "find":
        starts = [index + 1 for index, word in enumerate(arguments) if word in ("-exec", "-execdir")]
        ends = [index for index, word in enumerate(arguments) if word in (";", "+")]
        return [Command(arguments[start:end]) for start, end in zip(starts, ends, strict=False)]
    if name not in _WRAPPERS:
        return []
    options, rest = split_options(arguments, _WRAPPERS[name])
    if name == "command" and {"-v", "-V"} & set(options):  # only looks the program up
        return []
    if name == "watch":
        return parse(" ".join(rest))
    if name in ("timeout", "gtimeout"):
        rest = rest[1:]  # the duration comes first
    return [Command(list(dropwhile(is_assignment, rest)))]
