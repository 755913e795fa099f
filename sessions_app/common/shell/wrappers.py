"""Wrappers: programs that run a command given in their arguments, such as `sudo` and `bash -c`."""

from collections.abc import Sequence
from itertools import dropwhile

from sessions_app.common.shell.syntax import Command, is_assignment, parse
from sessions_app.common.shell.words import is_short_options, program, split_options, with_previous

SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
# Wrappers whose command follows their options. Each has its options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -C -D -h -p -R -T -U --user --group --chdir",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "time": "-f -o",
    "caffeinate": "-t -w",
    "nice": "-n",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "timeout": "-k -s --kill-after --signal",
    "gtimeout": "-k -s --kill-after --signal",
    "watch": "-n --interval",
    "xargs": "-a -d -E -I -J -L -n -P -s",
    "flock": "-w -E --timeout",
    "xvfb-run": "-n -s",
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "unbuffer", "chronic", "cross-env"), ""),
    **dict.fromkeys(("rtk", "rtk proxy", "rtk err", "rtk test", "rtk summary"), ""),
    **dict.fromkeys(("direnv exec", "asdf exec", "rbenv exec", "pyenv exec"), ""),
}
_OPERAND_FIRST = ("timeout", "gtimeout", "flock", "direnv exec")  # a duration, a lock or a folder precedes the command
# Wrappers whose command follows `--`, or their options if there is no `--`. Those that the person adds are read so too.
_AFTER_DASHES = ("mise exec", "mise x", "op run", "doppler run", "infisical run", "aws-vault exec", "devbox run")
# Wrappers that have options for their command, which is one quoted line or all the words that follow.
_COMMAND_OPTIONS = {
    **dict.fromkeys(("nix develop", "nix shell", "mise exec", "mise x", "doppler run"), ("-c", "--command")),
    "nix-shell": ("--run", "--command"),
}


def wrapped_commands(command: Command, more_wrappers: Sequence[str] = ()) -> list[Command]:
    """Return the commands that a wrapper runs. There are none if the command is no wrapper.

    Each of `more_wrappers` is a program's name, with its subcommand if it needs one: "with-env", "vault exec".
    """
    name = program(command.words[0])
    arguments = command.words[1:]
    if name in SHELLS:
        options, rest = split_options(arguments, "-o -O")
        letters = "".join(filter(is_short_options, options))
        if "c" in letters:
            return parse(rest[0]) if rest else []
        reads_input = "n" not in letters and ("s" in letters or not rest)  # -n only checks the syntax
        return parse("".join(command.inputs)) if reads_input else []
    if name == "eval":
        return parse(" ".join(arguments))
    if name == "find":
        starts = [index + 1 for index, word in enumerate(arguments) if word in ("-exec", "-execdir")]
        ends = [index for index, word in enumerate(arguments) if word in (";", "+")]
        return [Command(arguments[start:end], status="hidden") for start, end in zip(starts, ends, strict=False)]
    after_dashes = (*_AFTER_DASHES, *more_wrappers)
    for length in reversed(range(min(len(arguments), 3))):
        wrapper = " ".join([name, *arguments[:length]])
        if wrapper in _WRAPPERS or wrapper in _COMMAND_OPTIONS or wrapper in after_dashes:
            return _run_by(wrapper, arguments[length:], wrapper in after_dashes)
    return []


def _run_by(wrapper: str, arguments: list[str], is_after_dashes: bool) -> list[Command]:
    options, rest = split_options(arguments, _WRAPPERS.get(wrapper, ""))
    if is_after_dashes and "--" in arguments:
        rest = arguments[arguments.index("--") + 1 :]
    elif wrapper in _OPERAND_FIRST:
        rest = rest[1:]
    elif wrapper in _COMMAND_OPTIONS:
        for index, (previous, _) in enumerate(with_previous(arguments)):
            if previous in _COMMAND_OPTIONS[wrapper]:
                rest = arguments[index:]
                return parse(rest[0]) if len(rest) == 1 else [Command(rest)]
        if not is_after_dashes:
            return []
    if wrapper == "command" and {"-v", "-V"} & set(options):  # only looks the program up
        return []
    if wrapper == "watch":
        return parse(" ".join(rest))
    return [Command(list(dropwhile(is_assignment, rest)))]
