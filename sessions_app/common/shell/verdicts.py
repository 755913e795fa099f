"""What the output of a test runner, a linter or a build tool says of its result."""

import re
from typing import NamedTuple

from sessions_app.common.colours import strip_colours

_MAX_LINE_LENGTH = 300  # a verdict is at the start of a short line
_FAILURE = (
    r"(?<![\w.:])[1-9]\d* (?:\w+ )?(?:failed|failing|fail|failures?|errors?)\b(?!.* 0 remaining)",  # "1 failed"
    r"\b(?i:fail|failed|failures|errors)[:=]? ?[1-9]\d*(?:,|\)|$)",  # "Failures: 2,", "# fail 1"
    r"\b(?:FAIL|FAILED|FAILURES?)\b|^not ok |^\W*(?:✗|✘|✖(?!.*\(0 errors))",  # "--- FAIL: TestCart", "(fail) adds"
    r"^\(fail\)|^Failed!",
)
# These may also come from another command of the line, or from what a passing test logs.
_ERROR = (
    r"^Traceback |^panic: |^fatal: |^E {3}|^\*\* \(\w+\)|\bpanicked at\b",
    r"(?:^|: | - )(?:error|ERROR)(?:\[\w+\]| TS\d+)?:|^\w*Error\b.*:|^(?:\w+ )?ERROR ",  # "a.ts(1,2): error TS2322:"
    r"^\S+\.\w+:\d+:\d+: (?!warning|note)",  # "cart.go:12:3: undefined: total"
    r"\*\*\* |^npm (?:ERR!|error)|ELIFECYCLE|ERR_PNPM|^exit status [1-9]|with exit code:? [1-9]",  # "make: *** [test]"
    r"command not found|[Nn]o tests? (?:ran|found|files found)|^Killed|^Terminated|[Ww]ould reformat|^Interrupted",
)
_TEST_WORDS = r"test|spec|jest|tox|nox|mocha|bats|playwright|phpunit"
# For each kind of command: the words that tell the kind, and the signs that such a command passed.
_SUCCESS = {
    _TEST_WORDS: (
        r"\b[1-9]\d* (?:tests? )?(?:passed|passing|pass)\b",  # "21 passed"
        r"^ok\s+\S+\s+(?:[\d.]+s|\(cached\))(?!.*no tests to run)|^PASS$|^OK\b",  # "ok  example.com/shop 0.2s"
        r"\b[1-9]\d* \w+, (?:with )?0 failures|\bFailures: 0\b|\bpass [1-9]|^Passed!",  # "8 examples, 0 failures"
        r"(?i:all tests passed)|^BUILD SUCCESS|\] BUILD SUCCESS|\bTEST SUCCEEDED",
    ),
    r"lint|ruff|mypy|pyright|tsc|typecheck|clippy|rubocop|biome|prettier|black|fmt|format|vet": (
        r"^All checks passed|^Success: no issues|^(?:Found )?0 (?:errors|issues)|\b(?:and|found) 0 errors|\(0 errors",
        r"no offenses detected|No ESLint warnings|^All matched files use|files? (?:already formatted|left unchanged)",
        r" 0 remaining\)|^Checked \d+ files? in|^\s*Finished .* in \d",  # Biome and Cargo
    ),
    r"build|compile|cargo|tsc": (
        r"(?i:build (?:success|succeeded|complete)|compiled successfully|\bbuilt in \d|successfully built)",
        r"^\s*Finished .* in \d",
    ),
}


class Shown(NamedTuple):
    """The lines of an output that best show a failure, an error and a success. Any may be empty."""

    failure: str
    error: str
    success: str


def read(words: list[str], output: str) -> Shown:
    """Return what a line's output shows of the command `words`.

    Any sign of failure counts. A sign of success must suit the command: a linter's says nothing of the tests.
    """
    lines = [line[:_MAX_LINE_LENGTH].rstrip() for line in strip_colours(output).splitlines()]
    name = " ".join(words[:3])
    signs = next((signs for kind, signs in _SUCCESS.items() if re.search(kind, name)), None)
    return Shown(
        _best_line(_FAILURE, lines), _best_line(_ERROR, lines), _best_line(signs or sum(_SUCCESS.values(), ()), lines)
    )


def ends_in_failed_tests(words: list[str], output: str) -> bool:
    """Return whether a test run's last line is a failure, as when a script drops its runner's exit status."""
    if not re.search(_TEST_WORDS, " ".join(words[:3])):
        return False
    last = read(words, output.rstrip().rpartition("\n")[2])
    return bool(last.failure or last.error) and read(words, output).success in ("", last.failure)


def _best_line(signs: tuple[str, ...], lines: list[str]) -> str:
    """Return the last line with the first of the signs, which is a count, or else the first line with any."""
    found = list(filter(re.compile("|".join(signs)).search, lines))
    counts = list(filter(re.compile(signs[0]).search, found))
    return next(iter(counts[-1:] + found), "").strip("=- ")
