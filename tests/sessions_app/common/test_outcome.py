import subprocess
from itertools import product

import pytest

from sessions_app.common.guards.matcher import command_matches
from sessions_app.common.shell.folders import Surroundings
from sessions_app.common.shell.outcome import ending_of, outcome_of, passed_before
from sessions_app.common.shell.steps import steps

SHOP = Surroundings("/shop", "/shop", "main")


def result(line, output="", succeeded=True):
    """Return the result of the line's first command."""
    return outcome_of(steps(line, SHOP), 0, ending_of(succeeded, False, output), output).result


@pytest.mark.parametrize(
    "line",
    [
        *("A", "A && B", "A; B", "A || B", "B || A", "A | B", "A |& B", "B | A", "A && B | B", "A && B &", "A & B"),
        *("! A", "! B | A", "(A && B) | cat", "{ A && B; } | cat", "B || (B && A)", "B || { B; A; }", "A; x=$?"),
        *("if A; then B; fi", "if B; then A; fi", "if B; then B; else A; fi", "while A; do break; done"),
        *("B && echo $(A)", "echo `A`", "export x=$(A)", "A; [[ 1 ]]", "case 1 in 2) A;; esac", "f() { A; }"),
        *("set -o pipefail; A | B", "(set -o pipefail); A | B", "set -o pipefail; set +o pipefail; A | B"),
        *("bash -c 'A && B' | cat", "bash -c 'A' &", "B || bash -c 'B; A'", "bash -o pipefail -c 'A | B'"),
        *("B || (B; A)", "A; (( 1 ))", "cat <(A)", "A\nB", "A &&\nB", "f() ( A )"),
    ],
)
def test_no_command_passes_that_bash_did_not_see_pass(line, tmp_path):
    found = steps(line, SHOP)
    for name, (a, b) in enumerate(product((0, 1), repeat=2)):
        mark = tmp_path / str(name)
        functions = f"A() {{ : > {mark}; return {a}; }}; B() {{ return {b}; }}; export -f A B\n"
        status = subprocess.run(["bash", "-c", functions + line], capture_output=True, check=False).returncode
        for index, step in enumerate(found):
            outcome = outcome_of(found, index, ending_of(status == 0, False, ""), "")
            if step.command.words == ["A"] and outcome.result == "passed":
                assert mark.exists() and a == 0


@pytest.mark.parametrize(
    ("line", "output", "expected"),
    [
        ("pytest && git commit", "", "passed"),
        ("pytest | tail", "\x1b[32m3 passed\x1b[0m, 1 xfailed in 0.1s", "passed"),
        ("pytest | tail", "1 failed, 3 passed in 0.1s", "failed"),
        ("pytest | tail", "3 passed, 1 error in 0.1s", "failed"),
        ("pytest | tail", "", "unknown"),
        ("pytest | tail; git push", "3 passed\nfatal: no remote", "unknown"),
        ("npm test", "Tests: 1 failed, 3 passed", "failed"),
        ("npm test", "Tests: 3 passed\nERROR logged by a test", "passed"),
        ("pytest | tail; ruff check", "All checks passed!", "unknown"),
        ("ruff check | tail && git commit", "[main 1234567] Make 3 tests pass", "unknown"),
        ("ruff check | tail", "Found 2 errors.", "failed"),
        ("ruff check --fix | tail", "Found 2 errors (2 fixed, 0 remaining).", "passed"),
        ("tsc | head", "a.ts(1,2): error TS2322: no", "failed"),
        ("cargo test | tail", "test result: ok. 4 passed; 0 failed; 0 ignored", "passed"),
        ("rspec || true", "8 examples, 1 failure", "failed"),
        ("go test ./... | head -5", "ok  \tshop/a\t0.2s", "passed"),
        ("go test ./... | head -1", "ok  \tshop/a\t0.2s", "unknown"),
        ("go test ./... | grep ^ok", "ok  \tshop/a\t0.2s", "unknown"),
        ("go test ./... | grep -E 'ok|FAIL'", "ok  \tshop/a\t0.2s", "passed"),
        ('tsc; echo "exit: $?"', "exit: 0", "passed"),
        ('tsc; echo "exit: $?"', "exit: 2", "failed"),
        ('tsc | tail; echo "exit: $?"', "exit: 0", "unknown"),
        ('tsc | tail; echo "exit: ${PIPESTATUS[0]}"', "exit: 0", "passed"),
        ("tsc && echo fine || echo broken", "fine", "passed"),
        ("tsc; echo fine", "fine", "unknown"),
        ("pytest &", "3 passed", "unknown"),
        ("pytest", "Command running in background with ID: b1", "unknown"),
        ("pytest | tail", "Command timed out after 2m 0s\n3 passed", "unknown"),
        *((f"uv run pytest {flag}", "", "unknown") for flag in ("--help", "-h", "--version", "--collect-only", "--co")),
        ("make -n test", "", "unknown"),
    ],
)
def test_a_hidden_status_is_read_from_the_output(line, output, expected):
    assert result(line, output) == expected


def test_a_line_that_failed_may_hold_a_command_that_passed():
    assert result("pytest", "3 passed", succeeded=False) == "failed"
    assert result("pytest && git push", "3 passed", succeeded=False) == "passed"
    assert result("pytest && git push", "", succeeded=False) == "unknown"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ruff check && git commit", True),
        ('ruff check && git add . && git commit -m "$(cat a; cat b)"', True),
        ("ruff check && echo a | git commit -F -", True),
        ("set -o pipefail; ruff check | tail && git commit", True),
        ("ruff check | tail && git commit", False),
        ("ruff check; git commit", False),
        ("ruff check || git commit", False),
        ("ruff check --help && git commit", False),
    ],
)
def test_a_line_reaches_a_step_only_past_what_is_chained_before_it(line, expected):
    found = steps(line, SHOP)
    assert ("ruff" in [found[index].command.words[0] for index in passed_before(found, len(found) - 1)]) == expected


@pytest.mark.parametrize(
    "line",
    [
        "cat > a <<'EOF'\none $x\n\ttwo\nEOF",
        "cat <<-EOF | tee a\n\tone\n\tEOF",
        "echo one two >> a",
        "echo -e 'one\\ntwo' | tee -a a",
        "printf '%s\\n' one two > a",
        "printf '%s=%s\\n' one two > a",
        "echo -n one > a",
        "echo '- one' > a",
        "bash -c 'echo one' > a",
    ],
)
def test_a_change_holds_the_text_that_bash_writes(line, tmp_path):
    (tmp_path / "a").write_text("old\n")
    subprocess.run(["bash", "-c", line], cwd=tmp_path, check=True, capture_output=True)
    [change] = [change for step in steps(line, SHOP) for change in step.changes]
    assert ("old\n" if change.appends else "") + change.text == (tmp_path / "a").read_text()


def matches(pattern, line, around=SHOP):
    return any(command_matches(pattern, layer.words) for step in steps(line, around) for layer in step.layers)


def test_a_push_that_names_no_branch_lands_on_the_current_one():
    assert matches("git push main", "git push") and matches("git push main", "git push -u origin HEAD")
    for line in ("git push --tags", "git push origin cart", "git switch -c cart && git push"):
        assert not matches("git push main", line)


def test_the_person_can_add_wrappers():
    around = Surroundings("/shop", wrappers=("with-env", "vault exec"))
    for line in ("bin/with-env -q git stash", "vault exec prod -- git stash"):
        assert matches("git stash", line, around) and not matches("git stash", line)
    assert not matches("git stash", "vault read git stash", around)
