import shlex
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sessions_app.common.guards.judge import runs
from sessions_app.common.shell.commands import commands
from sessions_app.common.shell.folders import Surroundings
from sessions_app.common.shell.steps import steps

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a 1 && b 2 || c; d | e & f\ng |& h", "a 1,b 2,c,d,e,f,g,h"),
        ("A=1 B='x y' make all >out 2>&1 <in", "make all"),
        ("make \\\n  all # && rm x", "make all"),
        ("echo a#b", "echo a#b"),
        ("x=$(a); y=(b c); (d; { e; })", "a,d,e"),
        ("diff <(a) <(b)", "a,b,diff <(a) <(b)"),
        ("echo '$(a)' \\`b\\` $((1 << 2))\nc", "echo $(a) `b` $((1 << 2)),c"),
        ("if a; then b; elif ! c; then d; else e; fi", "a,b,c,d,e"),
        ("for x in a $(b); do c; done; for ((i=0; i<2; i++)); do d; done", "b,c,d"),
        ("case $x in a|b) c;; (d) e;& *) f; esac; g", "c,e,f,g"),
        ("[[ a > b && c ]] && d", "d"),
        ("f() { a; }; function g { b; }", "a,b"),
        ("cat <<A <<-'B' | wc\nx\nA\n\ty\n\tB\nz", "cat,wc,z"),
        ("x=$(cat <<'EOF'\nit's ) odd\nEOF\n) && a", "cat,a"),
        ("x=$(cat <<EOF\ntext\nEOF) && a", "cat,a"),
        ("cat <<< 'a b'\nc", "cat,c"),
        ("sudo -u root env -i A=1 timeout -s KILL 5 nice -n 2 a b", "a b"),
        ("bash -euo pipefail -c 'a; b' && sh script.sh", "a,b,sh script.sh"),
        ("ls | xargs -n 1 -I {} rm {}", "ls,rm {}"),
        ("find . -exec rm {} +", "find . -exec rm {} +,rm {}"),
        ("command -v a; watch -n 1 'b | c'", "command -v a,b,c"),
        ("a; echo 'unclosed; b", "a"),
        ("$(" * 5000, ""),
    ],
    ids=lambda value: value[:40],
)
def test_a_line_gives_the_commands_it_runs(line, expected):
    assert ",".join(" ".join(words) for words in commands(line)) == expected


def test_deeply_nested_evals_come_to_an_end():
    assert commands("eval $(" * 60 + "a" + ")" * 60)[0] == ["a"]


def test_wrappers_are_given_on_request():
    assert commands("sudo make", wrappers=True) == [["sudo", "make"], ["make"]]


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("cd api && make", "/shop/api"),
        ("(cd api); make", "/shop"),
        ("bash -c 'cd api'; make", "/shop"),
        ("cd api; (cd ../web && make)", "/shop/web"),
        ("cd api; git -C ../web status", "/shop/web"),
        ('cd "$somewhere"; make', ""),
    ],
)
def test_the_last_command_runs_where_cd_has_led(line, folder):
    assert steps(line, Surroundings("/shop"))[-1].folder == folder


# Ways to write a line around another: the first kind runs it, the second only mentions it.
RUNNING = [
    lambda line: f"true && {{ {line}\n}}",
    lambda line: f"( {line}\n) | cat",
    lambda line: f': "$( {line}\n)"',
    lambda line: f"X=1 env Y=2 bash -c {shlex.quote(line)}",
    lambda line: f"eval {shlex.quote(line)}",
    lambda line: f"if true; then {line}\nfi",
    lambda line: f"for x in 1; do {line}\ndone 2>&1",
    lambda line: f"case a in a) {line}\n;; esac",
    lambda line: f": it\\'s 'a \"b' \"c 'd\"; {line}",
]
MENTIONING = [
    lambda line: f": {shlex.quote(line)}",
    lambda line: ": # " + line.replace("\n", "\n# "),
    lambda line: f": <<'END{len(line)}'\n{line}\nEND{len(line)}",
    lambda line: f"X={shlex.quote(line)} true",
]


def wrapped(ways, line):
    for way in ways:
        line = way(line)
    return line


@seeded
@given(st.lists(st.sampled_from(RUNNING + MENTIONING), max_size=5))
def test_a_command_matches_exactly_when_nothing_around_it_only_mentions_it(ways):
    assert runs("pip install", wrapped(ways, "pip install x")) == all(way in RUNNING for way in ways)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs Bash")
@settings(seeded, max_examples=60)
@given(st.lists(st.sampled_from(RUNNING + MENTIONING), max_size=4))
def test_bash_agrees(ways):
    line = wrapped(ways, "printf mark >&3")
    ran = subprocess.run(["bash", "-c", f"exec 3>&1\n{line}"], capture_output=True, text=True).stdout == "mark"
    assert runs("printf mark", line) == ran


@seeded
@given(st.lists(st.text(), max_size=5))
def test_quoted_words_come_back_as_they_were(words):
    assert commands(shlex.join(["tool", *words])) == [["tool", *words]]


PIECES = [
    *" \n\t'\"`\\$(){}[]<>|&;#=!*",
    "<<",
    "$(",
    "[[",
    "a",
    "2",
    "case ",
    " in ",
    "esac",
    "for ",
    "eval ",
    "sh -c ",
]


@settings(seeded, max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.text())
def test_any_text_is_read_without_an_error(line):
    assert all(commands(line, wrappers=True))
