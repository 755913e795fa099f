"""What a shell call shows of commits, pushes, pull requests, merges and tests."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from django.conf import settings

from learning.text.formatting import one_line
from sessions_app.common.repository import TRUNKS
from sessions_app.common.shell.commands import commands
from sessions_app.common.shell.folders import Surroundings
from sessions_app.common.shell.outcome import ending_of, outcome_of
from sessions_app.common.shell.steps import steps
from sessions_app.common.tools import part_of
from sessions_app.transcripts.events import Event, Outcome
from sessions_app.transcripts.fields import as_text

_OF_INTEREST = re.compile(r"\b(git|gh|glab|gs|gt|rspec|jest|tox)\b|test")  # "git push", "npm run test:unit"
# "[main 9d41c7e] Add a cart"
_COMMITTED = re.compile(r"^\[(\S+|detached HEAD)(?: \(root-commit\))? ([0-9a-f]{7,12})\] (.+)", re.M)
# `git commit -m "Add a cart"`, or the first line of a here-document
_MESSAGE = re.compile(
    r"""commit\b[^\n]*?(?:<<-?\s*['"]?\w+['"]?[^\n]*\n\s*([^\n]+)|-[a-z]*m\s*(["'])([^\n$]+?)(?:\2|\n))"""
)
_PULL_REQUEST = re.compile(r"https://\S+/(?:pull|merge_requests)/(\d+)")  # "https://example.com/acme/shop/pull/12"
# "Merge pull request #12 from acme/cart"
_MERGE_COMMIT = re.compile(r"Merge pull request (#\d+) from [\w.-]+/(\S+)")
# "fatal: not a git repository", "! [rejected] main -> main"
_GIT_FAILED = re.compile(r"^(fatal|error):|\[(remote )?rejected\]|nothing to commit|no changes added|CONFLICT", re.M)
# "Pull request #12 is not mergeable"
_NOT_MERGED = re.compile(r"not mergeable|not allowed|GraphQL:|will be automatically merged|failed to", re.I)
_TEST_RUNNERS = {"pytest", "jest", "vitest", "rspec", "phpunit", "tox", "ctest", "nextest", "unittest"}
_TASK_RUNNERS = {"go", "cargo", "npm", "pnpm", "yarn", "bun", "make", "just", "mise", "task", "mix", "dotnet", "mvn"}
_TASK_RUNNERS |= {"gradle", "gradlew", "swift", "deno", "npx", "uv", "poetry", "python", "python3", "rake", "bundle"}


@dataclass
class ShellResults:
    commits: list[tuple[str, str, str]] = field(default_factory=list)  # branch if shown, hash if shown, subject
    pushed: bool = False
    pull_request: int = 0
    merges: list[str] = field(default_factory=list)
    discarded: bool = False  # the working tree's changes were stashed or thrown away
    test: tuple[str, str, bool] | None = None  # command, verdict, whether it failed


def read_results(call: Event, branch: str) -> ShellResults:
    """Returns what a shell call did. Exit codes are often hidden by a pipe, so the output has the last word."""
    results = ShellResults()
    output = call.tool_output
    if call.outcome not in (Outcome.OK, Outcome.FAILED) or not _OF_INTEREST.search(call.command):
        return results
    worked = call.outcome == Outcome.OK and not _GIT_FAILED.search(output)
    results.merges = [name for pair in _MERGE_COMMIT.findall(output) for name in pair]
    for words in commands(call.command):
        program, *arguments = _without_options(words)
        if "commit" in arguments[:1] or (program in ("gs", "gt") and "create" in arguments):
            results.commits = _COMMITTED.findall(output) or (_quiet_commit(call) if worked else [])
        elif program == "git" and arguments[:1] == ["push"]:
            shows_push = " -> " in output and "rejected]" not in output
            results.pushed = "--delete" not in words and (worked or shows_push)
        elif program == "git" and arguments[:1] == ["merge"] and worked and branch and branch in TRUNKS:
            results.merges += [name.removeprefix("origin/") for name in arguments[1:2] if not name.endswith(branch)]
        elif program == "git" and worked and _discards_changes(arguments, words):
            results.discarded = True
        elif program in ("gh", "glab") and arguments[1:2] == ["create"] and (opened := _PULL_REQUEST.search(output)):
            results.pull_request = int(opened[1][:9])
            results.pushed = True
        elif program in ("gh", "glab") and arguments[1:2] == ["merge"] and worked and "--auto" not in words:
            target = arguments[2].rpartition("/pull/")[2] if arguments[2:] else branch
            if not _NOT_MERGED.search(output):
                results.merges.append(f"#{target}" if target.isdigit() else target)
    results.test = _last_test(call)
    results.pushed = results.pushed or "push" in part_of(call.detail, "git")
    return results


def _discards_changes(arguments: list[str], words: list[str]) -> bool:
    return arguments == ["stash"] or arguments[:2] == ["stash", "push"] or "--hard" in words


def _without_options(words: list[str]) -> list[str]:
    """Returns the program's name and its arguments: `/bin/git -C shop push -f` gives `git push`."""
    rest = [word for before, word in pairwise(words) if word[:1] != "-" and before not in ("-C", "-c")]
    return [words[0].rpartition("/")[2], *rest]


def _quiet_commit(call: Event) -> list[tuple[str, str, str]]:
    """Returns the commit of a call whose output does not show it, going by the message in its command."""
    sha = as_text(part_of(call.detail, "git", "commit").get("sha"))[:7]
    message = _MESSAGE.search(call.command)
    return [("", sha, message[1] or message[3])] if message else []


def _runs_tests(words: list[str]) -> bool:
    program, *arguments = _without_options(words)
    named = any(word in _TEST_RUNNERS or re.match(r"test($|[:_-])", word) for word in arguments[:3])
    return program in _TEST_RUNNERS or (program in _TASK_RUNNERS and named)


def _last_test(call: Event) -> tuple[str, str, bool] | None:
    """Returns the last test run of a call whose result is known."""
    found = steps(call.command, Surroundings("", wrappers=settings.GUARD_WRAPPERS))
    ending = ending_of(call.outcome == Outcome.OK, bool(call.tool_input.get("run_in_background")), call.tool_output)
    for index, step in reversed(list(enumerate(found))):
        words = next((layer.words for layer in step.layers if _runs_tests(layer.words)), None)
        if words and (outcome := outcome_of(found, index, ending, call.tool_output)).result != "unknown":
            verdict = one_line(outcome.verdict or outcome.result, 100)
            return one_line(" ".join(words), 70), verdict, outcome.result == "failed"
    return None
