from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions_app.common.guards.judge import runs
from sessions_app.common.guards.matcher import path_matches, program_of
from sessions_app.common.guards.texts import is_added
from sessions_app.common.tools import edits_of
from tests.sessions_app.common.test_shell import seeded

COMMANDS = {
    "pip install": (
        ["pip3.12 install x", "sudo pip -q install x", "python3 -u -m pip install x", ".venv/bin/pip install ."],
        ["uv pip install x", "pipx install x", "pip list", "pip help install", "python x.py -m pip install"],
    ),
    "git push --force": (
        ["git -C app push origin main --force", "git -c a=b push --force=yes"],
        ["git push --force-with-lease", "git push; rm --force x", 'git commit -m "push --force"'],
    ),
    "git push": (["git --no-pager push"], ["git stash push", "git log --grep push", "git --no-pager help push"]),
    "git add -A|.": (["git add --all", "git add ."], ["git add ./cart.py"]),
    "npm run|run-script dev|build": (["npm run build", "npm run-script dev"], ["npm run check"]),
    "git push --force|-f": (["git push -uf origin", "git push --force"], ["git push -u origin"]),
    "rm -rf": (["rm -fr x", "rm -r -f x", "rm -rfv x", "ls | xargs rm -rf"], ["rm -r x", "rm -f x", "git rm -rf x"]),
    "git push main|master": (
        [
            "git push origin HEAD:main",
            "git push origin +main",
            "git push origin a:refs/heads/master",
            "git push o :main",
        ],
        ["git push origin main:cart", "git push origin HEAD:main-menu", "git push origin cart"],
    ),
    "git push -f main": (["git push origin +main", "git push origin main --force"], ["git push -f origin cart"]),
    "git push --delete": (["git push origin :cart", "git push -d origin cart"], ["git push origin cart:cart"]),
    "git push --force-with-lease": (["git push --force-with-lease=a:b", "git push --force-w"], ["git push --force"]),
    "git reset --hard": (["git reset --har", "git reset HEAD~ --hard"], ["git reset -- --hard", "git reset --help"]),
    "git commit -n": (
        ["git commit --no-verif", "git commit -qsanm x", "git commit -nm'a b'"],
        ["git commit -mnew", "git commit -m -n", "git commit -m --no-verify", "git commit --no-edit"],
    ),
    "git branch -C": (["git branch -C a b"], ["git -C shop branch"]),
    "git log -1": (["git log -1"], ["git log -15"]),
    "git -C": (["git -C shop branch"], ["git branch"]),
    "git stash drop": (["git stash drop -q"], ["git stash push -m drop", "git stash -m drop", "git stash drop -h"]),
    "git stash": (
        [f"{wrapper} git stash" for wrapper in ("rtk", "rtk proxy", "mise exec node@22 --", "op run --env-file .e --")]
        + ["direnv exec . git stash", "nix develop .#ci -c git stash", "nix-shell -p git --run 'git stash'"]
        + [
            "bash <<'EOF'\ngit stash\nEOF",
            "cat <<EOF | sh\ngit stash\nEOF",
            "echo git stash | sh",
            "sh <<< 'git stash'",
        ],
        [
            "git stash --help",
            "git -C stash log",
            "git -p log stash",
            "git log --grep stash",
            "mise run git stash",
            "cat <<EOF\ngit stash\nEOF",
            "bash x.sh <<EOF\ngit stash\nEOF",
            "bash -n <<< 'git stash'",
        ],
    ),
    "curl -X DELETE": (["curl -sXDELETE x", "curl --request=DELETE x", "curl x --request DELETE"], ["curl -X GET x"]),
    "kubectl delete --namespace=prod": (
        ["kubectl -n prod delete pod a", "kubectl delete -nprod pod a"],
        ["kubectl delete -n dev pod prod", "kubectl -n prod auth can-i delete pod"],
    ),
    "docker rm": (["docker rm a", "docker container rm a"], ["docker exec web rm a", "docker run --rm a"]),
    "terraform apply -auto-approve": (["terraform -chdir=a apply --auto-approve"], ["terraform apply"]),
    "npm install -g": (["npm -g install a", "npm i --global a"], ["npm install a"]),
    "psql": (["psql -h localhost"], ["psql --help"]),
    "rm -rf *": (["rm -rf *"], ["rm -rf build"]),
    "sed -i": (["sed -i.bak s/a/b/ x", "sed -Ei s/a/b/ x"], ["sed -n /-i/p x"]),
    "cat *.env": (["cat a prod.env"], ["cat 'about the .env'", "cat env"]),
    "find -ls": (["find . -ls"], ["find . -false"]),
    "alembic downgrade": (
        [
            f"{runner} alembic downgrade base"
            for runner in ("uv run", "uv --directory api run --with x --frozen", "uv run -- python -m", "poetry run")
        ]
        + ["uvx --from alembic==1 alembic downgrade -1", "conda run -n dev alembic downgrade base"],
        ["uv add alembic downgrade", "uv run echo alembic downgrade", "uv run alembic upgrade head"],
    ),
    "prisma migrate reset": (
        [f"{runner} migrate reset" for runner in ("npx -y prisma@5", "pnpm prisma", "pnpm -F db exec prisma")],
        ["pnpm add prisma migrate reset", "npm run prisma migrate reset"],
    ),
    "manage.py flush": (
        ["python3 -u manage.py flush", "uv run python api/manage.py flush", "uv run manage.py flush"],
        ["python -c manage.py flush", "python other.py manage.py flush"],
    ),
    "rm -r -f": (["rm -Rf x", "rm --force --recursive x", "rm -rf -- -x", "rm --rec --for x"], ["rm --force x"]),
    "git commit --no-verify": (["git commit -nm x", "git commit -m x --no-verify"], ["git commit -m x"]),
    "git --no-verify": (["git commit -n", "git push --no-verify"], ["git push -n", "git log -n 3"]),
    "git branch -D": (["git branch --delete --force x", "git branch -df x"], ["git branch -d x"]),
    "npm install": (
        ["npm i x", "npm --prefix web install"],
        ["npm run install", "npm --silent run install", "npm test -- install", "npm ci", "pnpm install"],
    ),
    "pnpm run build": (["pnpm build", "pnpm -F web run build"], ["pnpm add build"]),
    "npm run": (["npm run build"], ["npm ci"]),
    "yarn add": (["yarn global add x", "yarn workspace web add x"], ["yarn run add"]),
    "sudo": (["sudo ls", "env A=1 sudo ls"], ["man sudo"]),
    "pytest": (["python -m pytest", "uv run pytest"], ["uv add pytest"]),
    "=python": (["python x.py"], ["python3 x.py", ".venv/bin/python x.py", "uv run python x.py"]),
    "./deploy.sh prod": (["./deploy.sh prod", "/srv/deploy.sh prod", "bash -x deploy.sh prod"], ["./redeploy.sh prod"]),
    "deploy.sh": (["sh bin/deploy.sh"], ["bash -n deploy.sh", "cat deploy.sh"]),
}


@pytest.mark.parametrize("pattern", COMMANDS)
def test_a_command_pattern_is_a_program_and_the_words_after_it(pattern):
    stopped, passed = COMMANDS[pattern]
    assert [line for line in stopped + passed if runs(pattern, line)] == stopped
    assert all(program_of(pattern) in line for line in stopped)


@pytest.mark.parametrize(
    ("glob", "matched", "unmatched"),
    [
        ("src/gen/**", ["src/gen/a.py", "src/gen/a/b.py"], ["src/gen", "src/general/a.py", "x/src/gen/a.py"]),
        ("*.lock", ["uv.lock", "web/yarn.lock"], ["lock", "a.lock.py", ""]),
        ("./README.md", ["README.md"], ["docs/README.md"]),
        ("vendor", ["vendor/a/b.go", "x/vendor/a.go"], ["vendors/a.go"]),
        ("build/", ["build/a", "x/build/a"], ["build"]),
        ("src/*.py", ["src/a.py"], ["src/a/b.py"]),
        ("**/migrations/0*.py", ["migrations/01.py", "a/b/migrations/01.py"], ["a/migrations/x.py"]),
        ("app/[id].tsx", ["app/[id].tsx"], ["app/i.tsx"]),
    ],
)
def test_a_glob_reads_as_in_gitignore(glob, matched, unmatched):
    assert [path for path in matched + unmatched if path_matches(glob, path)] == matched


@seeded
@given(st.text("ab*?", min_size=1, max_size=6), st.text("ab", min_size=1, max_size=6))
def test_a_name_matches_as_fnmatch_has_it(glob, name):
    assert path_matches(glob, name) == fnmatchcase(name, glob)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ({"content": "x\nprint(1)"}, True),
        ({"content": "pprint(1); my_print(2)"}, False),
        ({"old_string": "print(1)", "new_string": "print(2)"}, False),
        ({"old_string": "print(1)", "new_string": "print(1); print(2)"}, True),
        ({"edits": [7, {"old_string": "", "new_string": "print(1)"}]}, True),
        ({"new_source": "print(1)"}, True),
        ({"content": None}, False),
    ],
)
def test_content_matches_only_when_it_is_added(call, expected):
    assert any(is_added("print(", old, new) for old, new in edits_of(call)) == expected
