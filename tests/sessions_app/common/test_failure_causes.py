import pytest

from sessions_app.common.failure_causes import cause_of


@pytest.mark.parametrize(
    ("command", "output", "cause"),
    [
        ("ls *.toml", "(eval):1: no matches found: *.toml", "glob"),
        ("curl https://example.com/?a=1", "zsh: no matches found: https://example.com/?a=1", "glob"),
        ("ls; echo ====", "a.txt\nzsh:1: === not found", "equals"),
        ("node -e 'a != b'", "a \\!= b\nSyntaxError: Invalid token", "bang"),
        ("cd web && npm test", "bash: line 1: cd: web: No such file or directory", "directory"),
        ("cd api && ls", "(eval):cd:1: no such file or directory: api", "directory"),
        ("cat docs", "cat: docs: Is a directory", "folder docs"),
        ("git add dist/a.js", "The following paths are ignored by one of your .gitignore files:\ndist", "ignored dist"),
        ("git push", "remote: You are not allowed to push code to protected branches on this project.", "protected"),
        ("rg cart", "/bin/bash: line 1: rg: command not found", "program rg"),
        ("ls | rg cart", "zsh: command not found: rg", "program rg"),
        ("rg cart", "'rg' is not recognized as an internal or external command,", "program rg"),
        ("npm test", "> vitest\r\n\r\nsh: 1: vitest: not found\r\n", "program vitest"),
        ("pytest --cov=shop", "pytest: error: unrecognized arguments: --cov=shop", "option pytest --cov"),
        ("cargo test --fast", "\x1b[31merror:\x1b[0m unexpected argument '--fast' found", "option cargo --fast"),
        ("ls -l | sort -hV", "sort: illegal option -- V", "option sort -V"),
        ("gh pr view --json title,age", 'Unknown JSON field: "age"', "option gh --json age"),
        ("npm run lint", 'npm error Missing script: "lint"', "subcommand npm lint"),
        ("git lfs pull", "git: 'lfs' is not a git command. See 'git --help'.", "subcommand git lfs"),
        ("make lint", "make: *** No rule to make target `lint'.  Stop.", "makefile"),
        (
            "python3 a.py",
            "Traceback (most recent call last):\nModuleNotFoundError: No module named 'yaml'",
            "library yaml",
        ),
        ("node a.js", "Error: Cannot find module 'zod'", "library zod"),
        ("pip install rich", "error: externally-managed-environment", "unmanaged"),
        ("rails test", "could not connect to port 5432", "rails test: could not connect to port _"),
        ("ship up && git push && git log", "ship: error: up is not allowed", "ship up: ship: error: up is not allowed"),
    ],
)
def test_a_lasting_cause_has_one_key(command, output, cause):
    assert cause_of(command, f"Exit code 1\n{output}") == cause


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("pytest -q", "FAILED test_cart.py - AssertionError"),
        ("pytest -q", "E   ModuleNotFoundError: No module named 'shop.cart'"),
        ("go test ./...", 'cli_test.go:9: got "unknown flag: --fast"'),
        ("npx prettier --check .", "[error] Code style issues found"),
        ("git commit -m wip", "error: 3 problems\nhusky - pre-commit script failed (code 1)"),
        ("git commit -m wip", "ruff.....Failed\n- hook id: ruff\n- exit code: 1"),
        ("git merge main", "Automatic merge failed; fix conflicts and then commit the result."),
        ("git switch -c fix", "fatal: a branch named 'fix' already exists"),
        ("terraform apply", "Error: request timed out"),
        ("grep -r cart .", ""),
        ("git fetch", "remote: Not Found\nfatal: the request timed out"),
        ("ls missing", "ls: cannot access 'missing': No such file or directory"),
        ("ship one && deploy two", "error: not allowed"),  # nothing says which of them failed
        ("echo 'unclosed", "zsh: command not found: x"),
        ("", "error"),
    ],
)
def test_ordinary_work_has_no_cause(command, output):
    assert cause_of(command, f"Exit code 1\n{output}") == ""
