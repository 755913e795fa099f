"""Common ways of working, which people ask for again and again in words that make no rule.

"Does it need tests?" and "the linter is failing" say nothing when quoted. So each practice has its own line.
"""

import re
from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True)
class Practice:
    line: str  # what is suggested
    example: str
    pattern: str  # finds a request for it, or a complaint that it was left out


_CHECKS = r"(lint\w*|type.?check\w*|type errors?|tsc|mypy|ruff|eslint|clippy|rubocop|fmt|formatter|prettier)"
_NOTES = r"\b(?P<file>(status|progress|todo|tasks|roadmap|handoff|notes|backlog|journal)\.md)"
_DOCS = r"(docs|documentation|readme)"

PRACTICES = (
    Practice(
        "Add or update tests for new behaviour and bug fixes.",
        "can you add a test for that?",
        r"(add|write|include|need)(ing)? (\S+ ){0,3}tests?|(do we have|are there|is there) (\S+ ){0,2}tests?",
    ),
    Practice(
        "Write a failing test first, then the code (TDD).",
        "write the test first",
        r"tdd|test.driven|(write|do|add|with) (\S+ ){0,2}(tests? first|failing tests?)|red.green",
    ),
    Practice(
        "Run the linter and the tests before you finish, and fix what fails.",
        "the linter is failing again",
        rf"(run|fix) (\S+ ){{0,3}}{_CHECKS}|{_CHECKS} (\S+ ){{0,2}}(fail\w*|errors?|issues|warnings|pass\w*)"
        r"|(tests?|ci) (is |are )?(still )?(failing|fails|broken)|did you run (the |any )?tests",
    ),
    Practice(
        "Check a change to the interface in a browser before you call it done.",
        "did you test it in the browser?",
        r"(test|verify|check|confirm) (\S+ ){0,3}(in|with|using) (the |a )?(browser|playwright|puppeteer|chrome)",
    ),
    Practice(
        "Make separate commits for logically separate changes.",
        "fix those in separate commits",
        r"(separate|individual|atomic|logical|meaningful|small|granular) commits?|commit (per|after each|as you go)",
    ),
    Practice(
        "Start each piece of work on a new branch.",
        "do that on a new branch",
        r"(new|fresh|feature|separate) branch|(create|cut|make|start) a branch",
    ),
    Practice(
        "Open pull requests as drafts.",
        "push and open a draft PR",
        r"draft (pr|mr|pull request|merge request)s?|(pr|mr|pull request) as (a )?draft",
    ),
    Practice(
        "Reply to each review comment on the pull request once you have dealt with it.",
        "reply to the review comments",
        r"(reply|respond) (\S+ )?to (\S+ ){0,4}(comments?|threads?)",
    ),
    Practice(
        "Check whether review feedback is valid before you act on it.",
        "are those comments valid?",
        r"(comments?|feedback|findings?)\b.{0,40}\b(valid|legit\w*)|(valid|legit\w*) (comments?|feedback|findings?)",
    ),
    Practice(
        "Update the documentation when a change affects it.",
        "update the readme too",
        rf"updat(e|ing) (\S+ ){{0,2}}{_DOCS}|{_DOCS} (\S+ ){{0,2}}(updated|updating|up to date|out of date|outdated)",
    ),
    Practice(
        "Keep the changelog up to date.",
        "add it to the changelog",
        r"(update|add|bump) (\S+ ){0,4}change ?log|change ?log entr(y|ies)",
    ),
    Practice(
        "Avoid duplicated code: look for something to reuse before you write it again.",
        "isn't that duplicated code?",
        r"duplicat\w+ (code|logic)|(code|logic|the|avoid|reduce|much) duplication|(is|are|be) (\S+ )?duplicated"
        r"|re-?use (\S+ ){0,2}(existing|code|logic|helper|function|component)s?",
    ),
    Practice(
        "Remove the code that a change leaves unused.",
        "is there any dead code left?",
        r"(dead|unused) (code|functions?|imports?|methods?)",
    ),
    Practice(
        "Leave out code comments that add nothing.",
        "remove the obvious comments",
        r"(unnecessary|useless|redundant|obvious|excessive|too many) (code )?comments",
    ),
    Practice(
        "Choose the simplest solution that works.",
        "that is over-engineered",
        r"over.?(engineer|complicat)\w*|keep (it|this|things) simple|too (complex|complicated)|simplest",
    ),
    Practice(
        "Find the root cause of a problem and fix that, not its symptom.",
        "find the root cause first",
        r"(find|fix|identify|address) (\S+ ){0,2}root cause|band.?aids?",
    ),
    Practice(
        "After a fix, check the rest of the codebase for the same problem.",
        "check if it happens in other places",
        r"(check|search|look)\b.{0,60}"
        r"\b((other|more) places|(any|every)where else|(rest of the|whole|entire) code ?base)",
    ),
    Practice(
        "When asked a question or for an opinion, discuss it before you change any code.",
        "don't change anything, just tell me",
        r"(don['’]?t|do not) (change|fix|implement|edit|write|make) (any(thing| code| changes)|code yet)"
        r"|(without|before) (doing|making|changing) any(thing| changes)|let['’]?s (discuss|talk about (it|this))",
    ),
    Practice(
        "Use subagents for work that can be handed off.",
        "use subagents for this",
        r"(use|using|prefer) (a |parallel |multiple )?sub-?agents?",
    ),
    Practice(
        r"Update \g<file> when you finish a piece of work.",
        "update docs/PROGRESS.md please",
        rf"updat(e|ing) (the |our )?\S*?{_NOTES}",
    ),
    Practice(
        r"Read \g<file> first, to see where the work stands.",
        "look at TODO.md and carry on",
        rf"(read|check|look at) (the |our )?\S*?{_NOTES}",
    ),
)
_REQUESTS = {practice.line: re.compile(rf"\b({practice.pattern})\b", re.I) for practice in PRACTICES}
_DECLINED = re.compile(r"(?i)\b(don['’]?t|not|no|never|skip|without|stop)\b(?!,)[^,;.]*$")  # "no need to "


@lru_cache(256)
def practices_in(sentence: str) -> tuple[str, ...]:
    """The lines of the practices that `sentence` asks for."""
    found = ((line, match) for line, request in _REQUESTS.items() if (match := request.search(sentence)))
    return tuple(match.expand(line) for line, match in found if not _DECLINED.search(sentence[: match.start()]))
