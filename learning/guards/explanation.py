"""What a model is told about guards, wherever it may propose one."""

# The fields, in few enough words to be loaded in every session.
FIELDS_EXPLAINED = """\
A guard enforces a rule by checking the agent's commands, edits and finishing. Each field is a list. \
Any one of these trips it: commands (a program and words that follow it in order, `a|b` for either word; found in \
chains and behind sudo, npx or uv run), paths (.gitignore globs of files not to change), contents (text not to add to \
code). To narrow it: containing (text in the command's line), unless (a command that is allowed), on_branch, only_in \
and not_in (globs of the files that contents and requirements watch; by default all but prose). To demand something: \
require (commands that must all have passed since the last edit; `a || b` for either) or require_edit (globs that must \
be edited too), checked before `commands`, or with none before finishing. In contents, containing and unless, `re:` \
starts a Python regular expression."""

# For a model whose task is to find rules.
GUARDS_EXPLAINED = f"""\
{FIELDS_EXPLAINED}
Give a guard whenever breaking the rule would show in a command, a changed path, added text, or a check or edit left \
out. That is so for most rules about git, tools, tests, generated files and banned code; a guard that catches the \
usual breach is enough. Give none for matters of judgement (tone, design, scope), or for tools other than \
the shell and edits. It must let through what the rule recommends: name the narrowest thing, and add `unless` if the \
advice would match too. Use only commands and paths that you were shown or that are standard. Examples:
- Use bun, not npm: {{"commands": ["npm install|ci|add"]}}
- Ask before deploying: {{"commands": ["fly deploy"]}}
- Run rspec through bundler: {{"commands": ["rspec"], "unless": ["bundle exec rspec"]}}
- Never commit on trunk: {{"commands": ["git commit"], "on_branch": ["trunk"]}}
- No sign-off lines in commits: {{"commands": ["git commit"], "containing": ["Signed-off-by"]}}
- Open pull requests as drafts: {{"commands": ["gh pr create"], "unless": ["gh pr create --draft|-d"]}}
- Name branches after a ticket: {{"commands": ["git switch -c", "git checkout -b"], "unless": ["re: [A-Z]+-\\\\d+"]}}
- The API client is generated: {{"paths": ["web/client/**"], "not_in": ["web/client/README.md"]}}
- No unwrap outside tests: {{"contents": [".unwrap()"], "only_in": ["*.rs"], "not_in": ["tests/"]}}
- No bare except: {{"contents": ["re:except\\\\s*:"], "only_in": ["*.py"]}}
- Test before you say it is done: {{"require": ["just test || cargo test"]}}
- Lint the app before pushing: {{"commands": ["git push"], "require": ["swiftlint"], "only_in": ["ios/**"]}}
- A schema change needs a migration: {{"require_edit": ["db/migrate/**"], "only_in": ["db/schema.rb"]}}"""
