"""What a `git push` does to the branches of the remote."""

from sessions_app.common.shell.options import Argument, read_arguments


def with_refspecs_read(arguments: list[Argument]) -> list[Argument]:
    """Return git's arguments with each refspec of a push followed by what it means.

    `+cart:main` gives `--force main`, and `:main` gives `--delete main`.
    """
    if [argument.word for argument in arguments if not argument.option][:1] != ["push"]:
        return arguments
    read = []
    for argument in arguments:
        read.append(argument)
        if argument.option:
            continue
        if argument.word.startswith("+"):
            read.append(Argument(argument.word, "-f"))
        if argument.word.startswith(":"):
            read.append(Argument(argument.word, "-d"))
        branch = argument.word.removeprefix("+").rpartition(":")[2].removeprefix("refs/heads/")
        if branch != argument.word:
            read.append(Argument(branch))
    return read


def pushes_current_branch(words: list[str]) -> bool:
    """Return whether a git command pushes the branch that is checked out without naming it, as `git push` does."""
    arguments = read_arguments("git", words[1:])
    operands = [argument.word for argument in arguments if not argument.option]
    if operands[:1] != ["push"]:
        return False
    return operands[2:] in (["HEAD"], ["@"]) or (not operands[2:] and "--tags" not in words)
