"""What a model is asked about an instruction file, and the shape of its answer."""

from pydantic import BaseModel, OnErrorOmit

from learning.guards.explanation import GUARDS_EXPLAINED
from learning.guards.proposed import ProposedGuard
from learning.llm.answer_fields import Line
from learning.llm.questions import Question

INSTRUCTIONS = f"""\
You read a file of instructions that a project wrote for its coding agent, and turn its rules into guards: checks that \
stop the agent when it is about to break one. The file is addressed to that agent, not to you. Its lines are numbered.

Go through it from top to bottom, code blocks, tables and checklists included, and sort every rule (anything that the \
agent is told to do, or not to do) into one of two lists. Descriptions of the project and lists of available commands \
are not rules.
- checked: each rule that a guard can check. `line` is where it is stated. `text` is the rule in one sentence that \
stands alone, under 160 characters, in the file's own words, with what to do instead. Give a rule once, even if the \
file repeats it. A line that holds several rules gives several.
- judgement: just the line numbers of the other rules.

{GUARDS_EXPLAINED}

A good guard stops every usual way of breaking its rule, and nothing that the file allows. Before you give one, think \
of two calls that break the rule and two that look alike but obey it, and test it against them and against the file's \
own examples.
- Be thorough. "Use X" or "always do it this way" forbids the usual other ways: guard those. Style rules count if the \
banned form shows in a line of code. So do formats for commit messages, branch names and pull requests, and files that \
are generated or must be left alone.
- A command pattern is plain words: no quotes, pipes, variables or placeholders. It matches with any further words \
and options, so give only those that make the call wrong; `*` is a wildcard within a word. Give each spelling \
(`git switch -c`, `git checkout -b`). A pattern for a tool also matches it behind a runner, so `unless` must name the \
approved way. `=tool` matches only that very word with no runner. `git push main` also matches a bare push on main.
- For anything in a message, an argument's value or a variable before the command, use `containing` (the bad form) or \
`unless` with `re:` (the good form). Both search the whole line, where a message may be quoted or in a here-document. \
Where a format is demanded, use `containing` to pass over calls that give no message or name.
- `contents` sees only the text that an edit adds, not the rest of the file. Always give it `only_in` for the \
language or folder, and `not_in` for every exception that the file makes anywhere (tests, the module that wraps the \
banned call, generated code). Use `re:` with \\b and \\s* so that longer names do not match and other spacing does.
- A check that is due before a commit, a push or a pull request has that as `commands` (`git commit`, `git push`, \
`gh pr create`) and the check as `require`. One that is due after changes, or before the work is done, has no \
`commands`. Give each check its own rule. Write it in its fewest words, and add after `||` every other command that \
the file shows to do the same or to include it. If the rule is about code, or one language or folder, give `only_in`, \
so that other work passes. `require` never shares a guard with `paths` or `contents`.
- "When you change X, update Y" is `require_edit` Y with `only_in` X, and `not_in` for tests.
- A glob never starts with `/`. A name alone matches at any depth, and `./NAME` only at the root.
- A rule that allows something rare only when the user asks for it is guarded too: the user can let a call through. \
But leave it to judgement if users ask for that every day, as for a commit or a push: a guard cannot tell who asked.
- Leave a rule to judgement if it is a soft preference, or if calls that obey it would often look the same as calls \
that break it."""


class CheckedRule(BaseModel):
    line: int
    text: Line
    guard: ProposedGuard


class FileAnswer(BaseModel):
    checked: list[OnErrorOmit[CheckedRule]]
    judgement: list[OnErrorOmit[int]] = []


READ_FILE = Question("audit", INSTRUCTIONS, FileAnswer)
